"""Both spaces of the algebra against the textbook formulas, at given variances."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from small_models import field_records, model_of, trial
from textbook import Plain, relationship_of

from breeding_sim.engines.gaussian.contrasts import ContrastSystem
from breeding_sim.engines.gaussian.equations import EquationSystem
from breeding_sim.model.terms import Relatives

DESIGNS = {
    "one record each": lambda seed: trial(seed, lines=40),
    "more records than effects": lambda seed: field_records(seed, records=60, groupings=("block", "year")),
    "fewer records than effects": lambda seed: field_records(seed, lines=14, records=16),
    "many alike": lambda seed: field_records(seed, lines=200, records=260),
}
SYSTEMS = {
    "contrasts": lambda data: (model := model_of("ADX-tree", data), ContrastSystem(model)),
    "equations": lambda data: (
        model := model_of("bpcrr", data, components={"count": 6}),
        EquationSystem(model),
    ),
}
each_system = pytest.mark.parametrize("space", SYSTEMS)
seeds, designs = st.integers(0, 10**6), st.sampled_from(list(DESIGNS))


def case(space, design, seed):
    model, system = SYSTEMS[space](DESIGNS[design](seed))
    return model, system, np.random.default_rng(seed).lognormal(-1, 1.5, (2, len(model.names)))


@each_system
@given(design=designs, seed=seeds)
def test_likelihood_and_moments(space, design, seed):
    model, system, variances = case(space, design, seed)
    plain = Plain(model, variances)
    expected = np.diff(plain.restricted_log_determinant + plain.squares)[0]
    assert system.evaluate(variances[1]).deviance - system.evaluate(variances[0]).deviance == pytest.approx(
        expected, abs=1e-6
    )
    moments = system.moments(variances[0])
    for name in ("genetic", "fixed", *model.names[:-1]):
        mean, variance = plain.moments(name)
        np.testing.assert_allclose(system.targets[name].offset + moments[name][0], mean[0], atol=1e-7)
        np.testing.assert_allclose(moments[name][1], variance[0], atol=1e-7)


@each_system
@given(design=designs, seed=seeds)
def test_derivatives(space, design, seed):
    model, system, (variances, _) = case(space, design, seed)
    gradient, curvature = system.evaluate(variances).derivatives()
    steps = np.diag(1e-4 * variances)
    slopes = [
        (system.evaluate(variances + step).deviance - system.evaluate(variances - step).deviance) / 2e-4
        for step in steps
    ]
    np.testing.assert_allclose(gradient * variances, slopes, rtol=1e-5, atol=1e-5)
    projection = Plain(model, variances[None]).projection[0]
    kernels = [relationship_of(term)[np.ix_(term.level, term.level)] for term in model.terms]
    variates = np.array([*kernels, np.diag(1 / model.records.weights)]) @ projection @ model.records.response
    np.testing.assert_allclose(curvature, variates @ projection @ variates.T, rtol=1e-6, atol=1e-6)


@each_system
@pytest.mark.parametrize("design", list(DESIGNS)[:3])
def test_each_draw_follows_its_own_variances(space, design):
    model, system, variances = case(space, design, 3)
    count, plain = 4000, Plain(model, variances)
    draws = system.draw(np.repeat(variances, count, axis=0), np.random.default_rng(0))
    for name in ("genetic", "fixed", *model.names[:-1]):
        means, conditional = plain.moments(name)
        standard = (draws[name].reshape(2, count, -1) - means[:, None]) / np.sqrt(conditional[:, None])
        assert np.abs(standard.mean(axis=1)).max() < 4.5 / np.sqrt(count)
        assert np.abs(standard.std(axis=1) - 1).max() < 4.5 / np.sqrt(2 * count)


@each_system
def test_a_candidate_with_a_lines_genotype_gets_its_value(space):
    data = field_records(1)
    model, system = SYSTEMS[space](data)
    if space == "contrasts":
        candidates = {
            name: Relatives(matrix[:, -3:], np.diag(matrix)[-3:])
            for name, matrix in data.relationships.items()
        }
    else:
        candidates = {"additive": data.components(9).scores[-3:]}
    moments = type(system)(replace(model, candidates=candidates)).moments(np.linspace(1, 2, len(model.names)))
    for name in ("genetic", "additive"):
        np.testing.assert_allclose(moments[f"candidate_{name}"], np.array(moments[name])[:, -3:], atol=1e-9)
