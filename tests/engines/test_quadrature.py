"""The quadrature engine against a slow twin, against itself by another scheme, and against outside values."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats
from small_models import field_records, model_of, parents_and_hybrids, trial, unequal_effects
from textbook import PlainPosterior, prior_draws, relationship_of

from breeding_sim.data.dataset import EFFECTS, Dataset
from breeding_sim.engines.gaussian.contrasts import ContrastSystem
from breeding_sim.engines.gaussian.equations import EquationSystem
from breeding_sim.engines.quadrature import engine, grid, scattered
from breeding_sim.engines.quadrature.directions import Lattice
from breeding_sim.engines.quadrature.grid_posterior import GridPosterior
from breeding_sim.engines.quadrature.knots import Knots
from breeding_sim.engines.quadrature.options import QuadratureOptions
from breeding_sim.engines.quadrature.prior_rule import prior_rule
from breeding_sim.engines.quadrature.ray_table import RayTable
from breeding_sim.engines.quadrature.rays import Stations
from breeding_sim.model.fit import Status
from breeding_sim.model.methods import resolve_method
from breeding_sim.model.model import build_model

TABLE_2 = [
    f"{terms}-{prior}"
    for terms in ("A", "AD", "ADX")
    for prior in ("tree", "tree-expert", "comp", "comp-expert")
] + ["ADX-tree-opposite"]
PROPER_TREE = {
    "kind": "tree",
    "total": {"upper": 2, "probability": 0.1},
    "root": {
        "split": "pc0",
        "median": 0.4,
        "children": [{"split": "pcm", "median": 0.7, "children": ["additive", "dominance"]}, "residual"],
    },
}


def fit(model, **options):
    return engine.fit(model, QuadratureOptions(**options), np.random.default_rng(0))


def assert_matches_twin(model):
    result, twin = fit(model), PlainPosterior(model, 2**15)
    assert result.status == Status.OK
    for name in ("genetic", "fixed", *model.names[:-1]):
        mean, sd = twin.mean_and_sd(name)
        # The twin's own Monte Carlo error is most of this.
        tolerance = 0.01 * (sd if name == "fixed" else max(sd.mean(), result.values["genetic"].sd.mean()))
        assert np.all(np.abs(result.values[name].mean - mean) < tolerance), name
        assert np.all(np.abs(result.values[name].sd - sd) < tolerance), name
    for name, mean in twin.mean_variances.items():
        assert result.variances[name].mean == pytest.approx(mean, abs=0.02 * result.variances[name].sd + 1e-9)


@pytest.mark.parametrize("method", TABLE_2)
def test_table_2_settings_match_the_twin(method):
    assert_matches_twin(model_of(method, trial(1, lines=14)))


@pytest.mark.parametrize(
    ("method", "changes"),
    [
        ("ADX-tree-expert", {}),
        ("ADX-tree-broad", {}),
        ("A-comp-expert", {}),
        ("A-tree", {}),
        ("AD-tree", {"prior": PROPER_TREE}),
        ("animal", {"prior": {"additive": "bound"}}),
        ("bpcrr-fixed", {"components": {"count": 5, "scaling": "unit"}}),
        ("bpcrr", {"components": {"count": 5}}),
        ("bpcrr", {"components": {"count": 5}, "prior": {"additive": "gamma"}}),
    ],
)
def test_field_records_match_the_twin(method, changes):
    assert_matches_twin(model_of(method, field_records(2, records=20), **changes))


HARD_TRIALS = {
    "ordinary": {"lines": 80, "markers": 400},
    "fewer markers than lines": {"lines": 120, "markers": 25},
    "hardly any genes": {"lines": 150, "markers": 200, "heritability": 0.001},
    "a narrow posterior": {"lines": 200, "markers": 300, "heritability": 0.9},
}


@pytest.mark.parametrize("kind", HARD_TRIALS)
@pytest.mark.parametrize("method", ["AD-tree-expert", "ADX-comp", "ADX-tree-opposite", "ADX-tree-broad"])
def test_the_two_schemes_agree(method, kind):
    model, options = model_of(method, trial(5, **HARD_TRIALS[kind])), QuadratureOptions()
    system = ContrastSystem(model)
    on_grid = grid.integrate(model, system.targets, options)
    from_nodes = scattered.integrate(model, system, options)
    assert from_nodes.error <= options.tolerance
    tolerance = 2 * options.tolerance * on_grid.values["genetic"].sd.mean()
    for name in set(EFFECTS) & set(on_grid.values):
        np.testing.assert_allclose(on_grid.values[name].mean, from_nodes.values[name].mean, atol=tolerance)
        np.testing.assert_allclose(on_grid.values[name].sd, from_nodes.values[name].sd, atol=tolerance)


def test_singular_matrices_and_hardly_any_noise():
    """Polynomials between rays fail here, and must not be believed."""
    assert_matches_twin(model_of("AD-tree-expert", trial(5, lines=24, markers=10, heritability=0.995)))


def test_variances_do_not_climb_a_false_peak_between_the_rays():
    """Here the polynomials have one at a residual of zero, which no cell of the grid meets."""
    model = model_of("AD-tree-expert", parents_and_hybrids(1, parents=25, crosses=120, heritability=0.6))
    result, twin = fit(model), PlainPosterior(model, 2**9)
    draws = result.draw(2000, np.random.default_rng(0)).variances
    for name, mean in twin.mean_variances.items():
        assert draws[name].mean() == pytest.approx(mean, abs=0.2 * draws[name].std()), name


@pytest.mark.parametrize("seed", range(3))
def test_a_false_peak_that_holds_all_the_weight_counts_as_an_error(seed):
    """Pure dominance is singular, so its ray ends in a cliff. The polynomials swing up two knots away."""
    model = model_of("AD-tree-expert", parents_and_hybrids(seed, parents=25, crosses=120, heritability=0.6))
    knots = Knots(((0.6, -0.66, 0.93, -1, -0.21, 0.32, 0.1, 0.72),), tuple((k,) for k in range(8)))
    rule = prior_rule(model.prior, Lattice(axes=1, splits=2, step=0.28), Stations(60))
    table = RayTable(model, ContrastSystem(model, 0.003).targets)
    table.fill(knots, rule.stations)
    table.likelihood.coefficients[0, :, -1] -= 1e5 * knots.to_coefficients[:, 3]  # a deeper cliff
    with np.errstate(all="ignore"):
        posterior = GridPosterior(rule, table, model.rotated.degrees_of_freedom)
        between_rays, _, over_directions, _ = posterior.errors()
    assert posterior.weights[0].max() > 0.99
    assert between_rays >= 1
    assert over_directions >= 1


@settings(max_examples=10)
@given(
    method=st.sampled_from(["AD-tree-expert", "AD-tree-broad", "AD-comp", "ADX-tree-broad"]),
    seed=st.integers(0, 99),
    heritability=st.floats(0.3, 0.8),
)
def test_the_points_of_a_variance_have_its_mean(method, seed, heritability):
    model = model_of(method, parents_and_hybrids(seed, parents=20, crosses=80, heritability=heritability))
    variances = fit(model).variances
    for variance in map(variances.get, model.names):
        assert variance.weights @ variance.points == pytest.approx(variance.mean, abs=0.03 * variance.sd)


@pytest.mark.parametrize("kind", ["one record each", "field records"])
@pytest.mark.parametrize("method", ["bpcrr", "bpcrr-fixed"])
def test_a_loose_tolerance_saves_nodes_and_is_met(method, kind):
    data = trial(3, 300, 400) if kind == "one record each" else field_records(3, lines=200, records=500)
    model = model_of(method, data, components={"count": 100})
    with patch.object(EquationSystem, "moments", autospec=True, side_effect=EquationSystem.moments) as nodes:
        tight, for_tight = fit(model), nodes.call_count
        loose = fit(model, tolerance=0.03)
    assert nodes.call_count - for_tight < for_tight
    allowed = 0.03 * tight.values["genetic"].sd.mean()
    np.testing.assert_allclose(loose.values["genetic"].mean, tight.values["genetic"].mean, atol=allowed)
    np.testing.assert_allclose(loose.values["genetic"].sd, tight.values["genetic"].sd, atol=allowed)


@pytest.mark.parametrize("sds", [{2: 3}, {5: 20, 40: 0.01}])
def test_a_loose_term_beside_tight_ones(sds):
    """Few levels and many records make a thin, bent ridge. The check samples it with the exact likelihood."""
    model = model_of("A-tree-expert", unequal_effects(0, lines=25, records=3000, sds=sds))
    result, system = fit(model), ContrastSystem(model)
    assert result.status == Status.OK

    logs = np.log([result.variances[name].points for name in model.names])
    weights = result.variances["residual"].weights
    wider = stats.multivariate_t(logs @ weights, 1.5 * np.cov(logs, aweights=weights), df=4, seed=0)
    sampled = wider.rvs(6000)
    log_weights = -wider.logpdf(sampled) - [
        point.deviance / 2 for point in map(system.evaluate, np.exp(sampled))
    ]
    for part in model.prior.partitions:
        first, second = (
            special.logsumexp(sampled[:, np.isin(model.names, side)], axis=1)
            for side in (part.first, part.second)
        )
        log_weights += part.proportion.log_density(first - second)
    exact = special.softmax(log_weights)
    errors = (exact @ sampled - logs @ weights) / np.sqrt(exact**2 @ (sampled - exact @ sampled) ** 2)
    assert np.abs(errors).max() < 4
    assert 1 / (exact @ exact) > 1000


@pytest.mark.parametrize("data", [trial(0, lines=60), field_records(0)])
def test_an_unreachable_tolerance_is_admitted(data, monkeypatch):
    monkeypatch.setattr(scattered, "_MOST_POINTS", 0)
    result = fit(model_of("AD-tree", data), tolerance=1e-5, most_factorisations=4)
    assert result.status == Status.INACCURATE
    assert result.diagnostics["integration_error"] > 1e-5
    assert "integration error" in result.message


def test_more_variances_than_quadrature_takes_are_sampled():
    result = fit(model_of("ADX-tree", field_records(0, groupings=tuple("abcdefg"))), effective_draws=50)
    assert result.status == Status.OK and result.diagnostics["effective_draws"] >= 50
    assert set("abcdefg") < result.values.keys() & result.variances.keys()


@settings(max_examples=8)
@given(
    method=st.sampled_from(["ADX-tree-expert", "AD-comp", "A-comp-expert", "bpcrr", "bpcrr-fixed"]),
    repeated=st.booleans(),
    factor=st.sampled_from([1e-4, -3.0, 1e5]),
    origin=st.floats(-1e3, 1e3),
)
def test_units_and_origin_do_not_matter(method, repeated, factor, origin):
    data = field_records(4) if repeated else trial(4)
    moved = replace(data, records=replace(data.records, response=factor * (data.records.response + origin)))
    first, second = fit(model_of(method, data)), fit(model_of(method, moved))
    np.testing.assert_allclose(
        second.values["genetic"].mean / factor, first.values["genetic"].mean, atol=1e-6
    )
    assert second.variances["additive"].mean / factor**2 == pytest.approx(
        first.variances["additive"].mean, rel=1e-5
    )


def test_draws_agree_with_the_marginals():
    result = fit(model_of("ADX-tree-expert", trial(7, lines=30)))
    draws = result.draw(20_000, np.random.default_rng(0))
    np.testing.assert_allclose(
        sum(draws.values[name] for name in EFFECTS[1:]), draws.values["genetic"], atol=1e-9
    )
    for name in EFFECTS:
        for probability in (0.025, 0.25, 0.5, 0.9):
            below = (draws.values[name] < result.values[name].quantile(probability)).mean(axis=0)
            assert np.abs(below - probability).max() < 0.015


@pytest.mark.parametrize(
    ("method", "changes"), [("AD-tree", {"prior": PROPER_TREE}), ("AD-comp", {"prior": {"unit": 3}})]
)
def test_calibration(method, changes):
    """With the truth drawn from the prior, its posterior rank is uniform."""
    rng, base = np.random.default_rng(11), trial(11, lines=25, markers=80)
    template = model_of(method, base, **changes)
    ranks = []
    for variances in rng.permutation(prior_draws(template, 2**14)[0])[:200]:
        additive, dominance = (
            rng.multivariate_normal(np.zeros(25), variance * relationship_of(term), method="eigh")
            for term, variance in zip(template.terms, variances, strict=False)
        )
        response = additive + dominance + rng.normal(0, np.sqrt(variances[-1]), 25)
        result = fit(model_of(method, Dataset.one_record_each(response, base.relationships), **changes))
        truths = {"additive": additive, "dominance": dominance, "genetic": additive + dominance}
        ranks.append(
            [result.variances[name].cdf(truth) for name, truth in zip(template.names, variances, strict=True)]
            + [result.values[name].cdf(truth)[0] for name, truth in truths.items()]
        )
    assert stats.kstest(ranks, "uniform").pvalue.min() > 0.002


@pytest.mark.parametrize(
    "method", ["A-tree-expert", "AD-tree-expert", "ADX-tree-expert", "A-comp-expert", "ADX-tree"]
)
def test_reference_posteriors(reference_data, wheat_data, method):
    method = resolve_method(method, as_published=True)
    result, folder = fit(build_model(method, wheat_data)), reference_data / "reference/priors"
    values = pd.read_csv(folder / "posterior_genetic_values.csv").query("setting == @method.label")
    assert len(values)
    for effect, rows in values.groupby("effect"):
        posterior = result.values[dict(zip("gadx", EFFECTS, strict=True))[effect]]
        np.testing.assert_allclose(posterior.mean, rows.quad_mean, atol=0.002)
        np.testing.assert_allclose(posterior.sd, rows.quad_sd, atol=0.002)
        for percent in (2.5, 25, 50, 75, 97.5):
            errors = (posterior.quantile(percent / 100) - rows[f"q{percent}"]) / rows[f"mcse_q{percent}"]
            assert np.sqrt(np.mean(errors**2)) < 1.5

    names = {
        "p_g": "broad_heritability",
        "p_a": "additive_share",
        "p_d": "dominance_share",
        "var_P": "phenotypic",
    }
    names |= dict(zip((f"var_{letter}" for letter in "gadxe"), (*EFFECTS, "residual"), strict=True))
    parameters = pd.read_csv(folder / "posterior_parameters.csv").query("setting == @method.label")
    assert len(parameters)
    for _, row in parameters.iterrows():
        posterior = result.variances[names[row.parameter]]
        assert posterior.mean == pytest.approx(row.quad_mean, abs=0.01 * row.quad_sd)
        assert posterior.sd == pytest.approx(row.quad_sd, rel=0.03)
        for percent in (2.5, 25, 50, 75, 97.5):
            assert posterior.quantile(percent / 100) == pytest.approx(
                row[f"q{percent}"], abs=4 * row[f"mcse_q{percent}"]
            )
