"""What makes quadrature quick, against the long way round."""

from dataclasses import replace

import numpy as np
import pytest
from small_models import field_records, model_of, trial
from textbook import Plain, PlainPosterior

from breeding_sim.data.dataset import EFFECTS, Grouping, Records
from breeding_sim.engines.estimators import estimator_for
from breeding_sim.engines.gaussian.contrasts import ContrastSystem
from breeding_sim.engines.quadrature import engine, grid, scattered
from breeding_sim.engines.quadrature.completion import Completion
from breeding_sim.engines.quadrature.options import QuadratureOptions
from breeding_sim.evaluation.sensitivity import other_priors
from breeding_sim.model.fit import Status

OPTIONS = QuadratureOptions()


def split(kind, median, *children):
    return {"split": kind, "children": children} | ({"median": median} if median else {})


NONADDITIVE = split("pcm", 0.67, "dominance", "epistasis")
TREES = {
    "PCM at the root": split("pcm", 0.25, split("pcm", 0.85, "additive", NONADDITIVE), "residual"),
    "the residual first": split("pc0", 0.6, "residual", split("beta", 0.7, "additive", NONADDITIVE)),
    "the residual last of all": split(
        "pc0", 0.3, "additive", split("pcm", 0.2, "dominance", split("pc0", 0.1, "epistasis", "residual"))
    ),
    "two pairs": split("dirichlet", None, split("pc0", 0.4, "additive", "residual"), NONADDITIVE),
}


def under(root, data, method="ADX-tree"):
    return model_of(method, data, prior={"kind": "tree", "root": root})


def distance(first, second):
    """The largest of any genetic mean or sd, in typical posterior sds."""
    gaps = [
        np.abs(getattr(first[name], moment) - getattr(second[name], moment)).max()
        for name in set(EFFECTS) & set(first)
        for moment in ("mean", "sd")
    ]
    return max(gaps) / second["genetic"].sd.mean()


def uneven_records(lines=420, heritability=0.5):
    """Lines with no, one or several records of very different weights, in many small blocks."""
    rng, base = np.random.default_rng(3), trial(3, lines, markers=500, heritability=heritability)
    individual = np.append(np.arange(lines - 60), rng.integers(40, size=80))
    weights, blocks = rng.lognormal(0, 0.7, len(individual)), rng.integers(120, size=len(individual))
    response = base.records.response[individual] + rng.normal(0, 0.4, 120)[blocks]
    response += rng.normal(0, 0.5 / weights**0.5)
    fixed = np.column_stack([np.ones(len(individual)), rng.normal(size=len(individual))])
    groupings = {"block": Grouping(tuple(map(str, range(120))), blocks)}
    return replace(base, records=Records(individual, response, weights, fixed, ("mu", "x"), groupings))


@pytest.mark.parametrize("tree", TREES)
def test_any_tree_is_integrated_on_the_grid(tree):
    model = under(TREES[tree], trial(1, lines=14))
    found, twin = grid.integrate(model, ContrastSystem(model).targets, OPTIONS), PlainPosterior(model, 2**15)
    for name in EFFECTS:
        mean, sd = twin.mean_and_sd(name)
        tolerance = 0.01 * found.values["genetic"].sd.mean()  # mostly the twin's Monte Carlo error
        np.testing.assert_allclose(found.values[name].mean, mean, atol=tolerance)
        np.testing.assert_allclose(found.values[name].sd, sd, atol=tolerance)
    np.testing.assert_allclose(found.mean_variances, list(twin.mean_variances.values()), rtol=0.02)


@pytest.mark.parametrize("heritability", [0.2, 0.35, 0.5, 0.7])
def test_a_posterior_narrower_than_the_lattice_is_resolved(heritability):
    data = trial(2, lines=500, markers=100, heritability=heritability)
    model = under(split("beta", 0.5, "residual", "additive") | {"concentration": 0.2}, data, "A-tree")
    system = ContrastSystem(model)
    on_grid = grid.integrate(model, system.targets, OPTIONS)
    from_nodes = scattered.integrate(model, system, OPTIONS)
    assert distance(on_grid.values, from_nodes.values) < 2 * OPTIONS.tolerance


def test_completed_moments_match_the_textbook():
    model, rng = model_of("ADX-tree", uneven_records()), np.random.default_rng(0)
    system = ContrastSystem(model, OPTIONS.tolerance)
    rows = np.array([0.4, 0.1, 0.05, 0.2, 0.15, 0.3]) * rng.lognormal(0, 0.3, (24, 6))
    in_full = []
    system.moments = lambda row, moments=system.moments: in_full.append(row) or moments(row)
    completed = (completion := Completion(system)).moments(rows, OPTIONS.tolerance)
    assert len(in_full) < 16 and 0 < completion.error <= OPTIONS.tolerance

    others = [at for at, row in enumerate(rows) if not any(np.array_equal(row, one) for one in in_full)][:4]
    plain = Plain(model, rows[others])
    for name, target in system.targets.items():
        means, variances = plain.moments(name)
        found = np.array([completed[at][name] for at in others])
        typical = np.sqrt(variances).mean()
        np.testing.assert_allclose(target.offset + found[:, 0], means, atol=1e-4 * typical)
        np.testing.assert_allclose(found[:, 1] ** 0.5, variances**0.5, atol=2 * OPTIONS.tolerance * typical)


@pytest.mark.parametrize("residual", [1, 1e-2, 1e-7])
def test_single_precision_is_used_only_where_it_suffices(residual):
    model = model_of("AD-tree", trial(4, lines=320, markers=100))  # with singular matrices
    variances = np.array([0.5, 0.1, residual])
    rough, exact = ContrastSystem(model, OPTIONS.tolerance), ContrastSystem(model)
    first, second = rough.evaluate(variances), exact.evaluate(variances)
    assert first.solution.dtype == (np.float32 if residual > 1e-3 else np.float64)
    assert first.log_determinant == pytest.approx(second.log_determinant, abs=0.003)
    assert first.squares == pytest.approx(second.squares, rel=1e-5)
    (means, spread), (exact_means, exact_spread) = (
        one.moments(variances)["genetic"] for one in (rough, exact)
    )
    np.testing.assert_allclose(means, exact_means, atol=0.001 * exact_spread.mean() ** 0.5)
    np.testing.assert_allclose(spread, exact_spread, rtol=0.001)
    drawn, exactly = (
        one.draw(np.outer([0.7, 1, 1.3], variances), np.random.default_rng(0)) for one in (rough, exact)
    )
    np.testing.assert_allclose(drawn["genetic"], exactly["genetic"], atol=0.01 * exact_spread.mean() ** 0.5)


@pytest.mark.parametrize(
    ("method", "data"),
    [
        ("ADX-tree-expert", trial(6, lines=150, markers=200)),
        ("A-tree-broad", uneven_records()),
        ("AD-comp", field_records(1)),
        ("bpcrr", trial(6, lines=60)),
    ],
)
def test_another_prior_reweighs_the_first_fit(method, data):
    model = model_of(method, data)
    first = engine.fit(model, OPTIONS, np.random.default_rng(0))
    for belief in other_priors(model.belief, model.names).values():
        reweighed = first.under_prior(belief, 0.03)
        afresh = engine.fit(replace(model, belief=belief), OPTIONS, np.random.default_rng(0))
        assert reweighed.status == Status.OK
        assert distance(reweighed.values, afresh.values) < min(
            0.03, distance(first.values, afresh.values) / 2
        )
        heritability = afresh.variances["broad_heritability"]
        assert reweighed.variances["broad_heritability"].mean == pytest.approx(
            heritability.mean, abs=0.03 * heritability.sd
        )


@pytest.mark.parametrize("data", [trial(0, lines=260), field_records(0)])
def test_a_fit_tells_its_progress(data):
    told = []
    fit = estimator_for("AD-tree-broad", progress=lambda *both: told.append(both)).fit(data, rng=None)
    done, totals = np.array(told).T
    assert np.all(np.diff(done) > 0) and np.all(done < totals)
    assert done[-1] >= fit.diagnostics["factorisations"] and done[-1] > totals[-1] / 2
