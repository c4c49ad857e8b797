"""A prior as the data that models/prior_data.stan describes."""

from typing import Any

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import logit

from breeding_sim.arrays import Floats
from breeding_sim.errors import InputError
from breeding_sim.model.priors.base import Prior
from breeding_sim.model.priors.component_prior import ComponentPrior
from breeding_sim.model.priors.splits import BetaProportion, Proportion
from breeding_sim.model.priors.tree_prior import TreePrior

# Knots as offsets from the median's logit, spaced about as in makemyprior. A PCM density jumps at its
# median; the two middle knots straddle the jump, so smoothing it moves next to no mass across.
_NEAR = 0.17 * (np.arange(30) + 0.5)
_ABOVE = np.concatenate([_NEAR, np.geomspace(_NEAR[-1], 500, 31)[1:]])
_OFFSETS = np.concatenate([-_ABOVE[::-1], _ABOVE])


def prior_data(prior: Prior, unit: float) -> dict[str, Any]:
    """For a response that was divided by `unit`."""
    if not isinstance(prior, ComponentPrior | TreePrior):
        raise InputError("Stan takes no Gamma prior or known variance. Use the engine quadrature.")
    partitions = () if isinstance(prior, ComponentPrior) else prior.partitions[::-1]
    nodes = [{name} for name in prior.names] + [{*part.first, *part.second} for part in partitions]
    parent = np.zeros(len(nodes), dtype=int)
    power = np.zeros(len(nodes))
    sd_rate = np.zeros(len(nodes))
    if isinstance(prior, ComponentPrior):
        power[:], sd_rate[:] = 0.5, prior.rates * unit
    elif prior.total is not None:
        power[-1], sd_rate[-1] = 0.5, prior.total.rate * unit

    split_nodes, splines = [], []
    for node, part in enumerate(partitions, start=len(prior.names)):
        children = np.array([nodes.index(set(part.first)), nodes.index(set(part.second))])
        parent[children] = node + 1
        if isinstance(part.proportion, BetaProportion):
            power[children] += part.proportion.first, part.proportion.second
            power[node] -= part.proportion.first + part.proportion.second
        else:
            split_nodes.append(children + 1)
            splines.append(log_density_spline(part.proportion))
    return {
        "n_nodes": len(nodes),
        "parent": parent,
        "power": power,
        "sd_rate": sd_rate,
        "n_splits": len(splines),
        "n_knots": len(_OFFSETS),
        "split_nodes": split_nodes,
        "knots": [knots for knots, _ in splines],
        "pieces": [pieces for _, pieces in splines],
    }


def log_density_spline(proportion: Proportion) -> tuple[Floats, Floats]:
    """The knots of a natural cubic spline in the logit, and its pieces with a straight one at each end."""
    knots = logit(proportion.median) + _OFFSETS
    spline = CubicSpline(knots, proportion.log_density(knots), bc_type="natural")
    below, above = ([0, 0, spline(end, 1), spline(end)] for end in knots[[0, -1]])
    return knots, np.vstack([below, spline.c.T, above])
