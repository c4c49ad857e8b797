"""The stand-in for the deviance, against the deviance."""

import numpy as np
import pytest
from layered_data import trial
from scipy import optimize

from breeding_sim.engines.structured.choice import cheapest_system
from breeding_sim.engines.structured.likelihood import Likelihood
from breeding_sim.engines.structured.search import Quadratic, maximise
from breeding_sim.engines.structured.surrogate import Surrogate
from breeding_sim.model.methods import resolve_method
from breeding_sim.model.model import build_model
from breeding_sim.model.structure.views import Views


def at_optimum(data):
    likelihood = Likelihood(cheapest_system(Views(build_model(resolve_method("A-REML"), data).structure)))
    return likelihood, maximise(likelihood, 100)[0]


@pytest.mark.parametrize("factors", [(0.85, 1), (1.2, 1), (1, 0.9), (1, 1.15)])
def test_it_removes_most_of_a_quadratics_error_in_a_balanced_trial(factors):
    likelihood, best = at_optimum(trial(lines=100, kin="none", replicates=6))
    other = likelihood.at(best.parameters * factors)
    rise = other.deviance - best.deviance
    error = Surrogate.at(best)(other.components)[0] - rise
    assert abs(error) < 0.15 * abs(Quadratic.at(best)(other.components) - rise)


def test_its_gradient_is_that_of_its_value_and_can_be_matched():
    likelihood, best = at_optimum(trial(lines=40, field=True, replicates=2))
    other = likelihood.at(0.9 * best.parameters + 0.02)
    surrogate = Surrogate.at(best).matching(other.components[np.newaxis], other.gradient[np.newaxis])
    numerical = optimize.approx_fprime(other.components, lambda point: surrogate(point)[0], 1e-8)
    assert numerical == pytest.approx(other.gradient, rel=1e-3, abs=1e-4)
    assert surrogate(other.components)[1] == pytest.approx(other.gradient)
