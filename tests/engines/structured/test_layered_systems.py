"""Every algebra against the textbook's, in which all Kronecker products and inverses are written out."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from layered_data import trial
from scipy import sparse
from textbook import effects_covariance, projection, restricted_deviance

from breeding_sim.engines.sampler.differences import jacobian
from breeding_sim.engines.structured.choice import systems_for
from breeding_sim.engines.structured.likelihood import Likelihood
from breeding_sim.engines.structured.search import starting_parameters
from breeding_sim.engines.structured.sparse_factor import Elimination, SparseFactor
from breeding_sim.model.methods import resolve_method
from breeding_sim.model.model import build_model
from breeding_sim.model.structure.views import Views

# Each with the algebras that can express it, where "linked" is blocks that some term links.
MODELS = {
    "common": ({"environments": 3, "gxe": "common", "gaps": 0.2}, {"Rotated", "Block", "linked"}),
    "unstructured": ({"environments": 3, "gxe": "unstructured", "gaps": 0.2}, {"Rotated", "Block"}),
    "factors and fields": (
        {"environments": 6, "gxe": "factor", "gaps": 0.2, "replicates": 2, "field": True, "lines": 12},
        {"Block", "linked"},
    ),
    "maternal": (
        {"traits": 2, "kin": "pedigree", "maternal": True, "gaps": 0.2, "blocks": True, "weighted": True},
        {"Sparse", "Block"},
    ),
    "single step": (
        {"traits": 2, "environments": 3, "gxe": "common", "kin": "single step", "gaps": 0.2},
        {"Rotated", "Sparse", "Block", "linked"},
    ),
    "varieties": (
        {"traits": 2, "environments": 3, "gxe": "factor", "kin": "none", "gaps": 0.1},
        {"Sparse", "Block", "linked"},
    ),
}


def views_of(data, method="A-REML"):
    return Views(build_model(resolve_method(method), data).structure)


def somewhere(structure):
    start = starting_parameters(structure)
    return start + 0.1 * np.random.default_rng(0).normal(size=len(start))


@pytest.mark.parametrize("name", MODELS)
def test_each_system_gives_the_textbook_likelihood_and_effects(name):
    choices, expected = MODELS[name]
    views = views_of(trial(**choices), "ADX-REML" if "field" in choices else "A-REML")
    structure, scaled = views.structure, views.structure.standardised
    design, parameters = structure.design.toarray(), somewhere(structure)

    def records_covariance(parameters):
        return design @ effects_covariance(structure, parameters) @ design.T

    effects = effects_covariance(structure, parameters)
    projected = projection(records_covariance(parameters), scaled.fixed)
    errors = effects - effects @ design.T @ projected @ design @ effects
    direction = np.random.default_rng(1).normal(size=len(parameters))
    above, below = (records_covariance(parameters + step * direction) for step in (1e-5, -1e-5))
    change = (above - below) / 2e-5
    working = change @ projected @ scaled.response
    moved = jacobian(structure.components_at, parameters) @ direction
    deviance = restricted_deviance(records_covariance(parameters), scaled.fixed, scaled.response)

    used = set()
    for system in systems_for(views):
        used.add("linked" if getattr(system, "linked", 0) else type(system).__name__.removesuffix("System"))
        point = Likelihood(system).at(parameters)
        assert point.deviance == pytest.approx(deviance, abs=1e-6)
        slope = np.vdot(projected, change) - working @ projected @ scaled.response
        assert point.gradient @ moved == pytest.approx(slope, rel=1e-6)
        assert moved @ point.curvature @ moved == pytest.approx(working @ projected @ working, rel=1e-6)
        assert point.estimates[0] == pytest.approx(effects @ design.T @ projected @ scaled.response, abs=1e-7)
        for target in views.distinct_targets:
            variance = np.diag(target.design @ errors @ target.design.T)
            assert point.error_variance(target) == pytest.approx(variance, abs=1e-6)
    assert used == expected


@pytest.mark.parametrize("name", ["factors and fields", "maternal", "single step"])
def test_simulated_errors_have_the_exact_variances(name):
    views = views_of(trial(**MODELS[name][0]))
    point = Likelihood(systems_for(views)[0]).at(somewhere(views.structure))
    random, fixed, _ = point.errors(8000, np.random.default_rng(0))
    # Five standard errors of a variance.
    assert np.mean(fixed**2, axis=1) == pytest.approx(point.fixed_variance, rel=0.08)
    for target in views.distinct_targets:
        simulated = np.mean((target.design @ random) ** 2, axis=1)
        assert simulated == pytest.approx(point.error_variance(target), rel=0.08)


@settings(max_examples=15)
@given(size=st.integers(1, 150), neighbours=st.floats(0, 6), seed=st.integers(0, 999))
def test_the_sparse_factor_agrees_with_a_dense_inverse(size, neighbours, seed):
    rng = np.random.default_rng(seed)
    root = sparse.random_array((size, size), density=min(1, neighbours / 2 / size), rng=rng)
    matrix = sparse.csr_array(root @ root.T + sparse.eye_array(size))
    factor, inverse = SparseFactor(Elimination.of(matrix), matrix), np.linalg.inv(matrix.toarray())
    rows, columns = (own.astype(np.intp) for own in matrix.nonzero())
    assert factor.log_determinant == pytest.approx(-np.linalg.slogdet(inverse)[1])
    assert factor.solve(np.eye(size)) == pytest.approx(inverse, abs=1e-12)
    assert factor.inverse_at(rows, columns) == pytest.approx(inverse[rows, columns])
