"""Integration from scattered nodes, for any prior and up to about eight variances.

Three things are approximate: the likelihood between its nodes, the cloud's finite size, and the moments
between theirs. Each is refined until its effect on the results is within the tolerance.
"""

import numpy as np
from scipy import special

from breeding_sim.arrays import Floats
from breeding_sim.engines.gaussian.system import System
from breeding_sim.engines.quadrature.averaging import Integrated, largest_change
from breeding_sim.engines.quadrature.cloud import Cloud, Integrand
from breeding_sim.engines.quadrature.mode import proposal_at_mode
from breeding_sim.engines.quadrature.moments import Moments
from breeding_sim.engines.quadrature.options import QuadratureOptions
from breeding_sim.engines.quadrature.surface import Surface
from breeding_sim.model.model import Model

_SETTLED = 0.1  # a change in log likelihood this small shows that the nodes have found the posterior
_STREAMS = 4
_MOST_POINTS = 2**19
_SHARE_LENIENCY = 5  # shares are reported to fewer digits than genetic values are ranked on


def integrate(model: Model, system: System, options: QuadratureOptions) -> Integrated:
    integrand = Integrand(model.prior, model.least_squares.degrees_of_freedom)
    surface = Surface(system, integrand, proposal_at_mode(system, model.prior, model.least_squares))
    surface.refine()
    while surface.change > _SETTLED and len(surface.nodes) < options.most_factorisations:
        surface.refine()

    size = 4096
    cloud = integrand.cloud(surface.likelihood, surface.proposal, size, streams=_STREAMS)
    moments = Moments(system, cloud)
    while True:
        of_likelihood, of_cloud, of_moments = errors = _errors(cloud, surface, moments)
        factorisations = len(surface.nodes) + len(moments.nodes)
        affordable = factorisations < options.most_factorisations
        if of_likelihood > options.tolerance and affordable:
            surface.refine()
        elif of_cloud > options.tolerance and _STREAMS * size < _MOST_POINTS:
            size *= 2
        elif of_moments > options.tolerance and affordable:
            moments.refine(cloud)
            continue
        else:
            return Integrated(
                moments.mixtures(cloud, integrand.degrees_of_freedom),
                cloud,
                float(errors.max()),
                factorisations,
            )
        cloud = integrand.cloud(surface.likelihood, surface.proposal, size, streams=_STREAMS)


def _errors(cloud: Cloud, surface: Surface, moments: Moments) -> Floats:
    """How far the results move with the previous likelihood, between streams, and with the previous nodes."""
    before = special.softmax(surface.previous_log_weights(cloud))
    streams = np.repeat(np.eye(_STREAMS), len(before) // _STREAMS, axis=1) * cloud.weights
    weights = np.vstack([cloud.weights, before, streams / streams.sum(axis=1, keepdims=True)])
    values = moments.summarise(cloud, weights)
    shares = weights @ cloud.shares
    share_sds = np.sqrt(cloud.weights @ (cloud.shares - shares[0]) ** 2)
    changes = np.maximum(
        largest_change(values, values), (np.abs(shares - shares[0]) / share_sds).max(axis=1) / _SHARE_LENIENCY
    )
    two_standard_errors = 2 * np.sqrt(np.sum(changes[2:] ** 2) / (_STREAMS * (_STREAMS - 1)))
    coarse = moments.summarise(cloud, weights[:1], previous=True)
    return np.array([changes[1], two_standard_errors, largest_change(values, coarse)[0]])
