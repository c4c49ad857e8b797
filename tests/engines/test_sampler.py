"""The chain, and the normal distribution that guides it, on densities that are known in closed form."""

from math import gamma
from types import SimpleNamespace

import numpy as np
import pytest

from breeding_sim.engines.convergence import MOST_DIVERGENT
from breeding_sim.engines.sampler.chain import Chain, State
from breeding_sim.engines.sampler.normal import Normal
from breeding_sim.engines.structured.sampling import _from_chain


class SteepWalls:
    """exp(−4x⁴), on whose walls the chain's first step is too long."""

    def __init__(self):
        self.likelihood = SimpleNamespace(structure=SimpleNamespace(components_at=np.copy))

    def at(self, place):
        point = SimpleNamespace(parameters=place, estimates=(place, place))
        return State(place, 4 * np.sum(place**4), 16 * place**3, point)


def draws(gradients):
    chain = Chain(SteepWalls(), Normal(np.zeros(2), np.eye(2)), np.random.default_rng(1))
    return _from_chain(chain, 400, gradients)


def test_a_chain_that_diverges_starts_again_with_shorter_steps_if_it_can_afford_to():
    assert draws(gradients=20).diagnostics["divergent_share"] > MOST_DIVERGENT
    sampled = draws(gradients=100_000)
    assert sampled.diagnostics["divergent_share"] < MOST_DIVERGENT
    assert np.var(sampled.visited.parameters) == pytest.approx(gamma(3 / 4) / gamma(1 / 4) / 2, rel=0.15)


def test_a_normal_density_is_recovered_from_its_slopes_at_any_points():
    rng = np.random.default_rng(0)
    mean, root, points = rng.normal(size=4), rng.normal(size=(4, 4)), rng.uniform(size=(9, 4))
    slopes = np.linalg.solve(root @ root.T, (points - mean).T).T
    found = Normal(np.zeros(4), np.eye(4)).refitted(points, slopes, trust=0)
    assert found.mean == pytest.approx(mean) and found.root @ found.root.T == pytest.approx(root @ root.T)
