"""Integration from scattered nodes, for any prior and up to about eight variances.

Three things are approximate: the likelihood between its nodes, the cloud's finite size, and the moments
between theirs. Each is refined until its effect on the results is within the tolerance.
"""

import numpy as np
from scipy import special

from breeding_sim.arrays import Floats
from breeding_sim.engines.gaussian.system import System
from breeding_sim.engines.quadrature.averaging import Integrated, largest_change
from breeding_sim.engines.quadrature.cloud import Cloud, Integrand, Proposal
from breeding_sim.engines.quadrature.mode import proposal_at_mode
from breeding_sim.engines.quadrature.moments import Moments
from breeding_sim.engines.quadrature.options import QuadratureOptions
from breeding_sim.engines.quadrature.spline import Spline
from breeding_sim.engines.quadrature.surface import Surface
from breeding_sim.model.model import Model

_SETTLED = 0.1  # a change in log likelihood this small shows that the nodes have found the posterior
_PATIENCE = 60  # a spline that needs more than this many times its fewest nodes is not converging
_STREAMS = 4
_MOST_HELPERS = 8  # further proposals, for the bends and second modes that one cannot cover
_MOST_POINTS = 400_000
_SHARE_LENIENCY = 5  # shares are reported to fewer digits than genetic values are ranked on


def integrate(model: Model, system: System, options: QuadratureOptions) -> Integrated:
    integrand = Integrand(model.prior, model.least_squares.degrees_of_freedom)
    surface = Surface(system, integrand, proposal_at_mode(system, model.prior, model.least_squares))
    most_nodes = min(options.most_factorisations, _PATIENCE * Spline.fewest_nodes(len(model.terms)))
    surface.refine()
    while surface.change > _SETTLED and len(surface.nodes) < most_nodes:
        surface.refine()

    size, helpers = 4096, list[Proposal]()

    def draw_cloud() -> tuple[Cloud, Floats]:
        """With its weights: as they are, under the previous likelihood, and in each stream alone."""
        counts = {surface.proposal: size, **dict.fromkeys(helpers, size // 4)}
        cloud = integrand.cloud(surface.likelihood, counts, streams=_STREAMS)
        streams = np.repeat(np.eye(_STREAMS), len(cloud.weights) // _STREAMS, axis=1) * cloud.weights
        before = special.softmax(surface.previous_log_weights(cloud))
        return cloud, np.vstack([cloud.weights, before, streams / streams.sum(axis=1, keepdims=True)])

    cloud, weights = draw_cloud()
    moments = Moments(system, cloud, surface.residual_scale)
    while True:
        of_likelihood, of_cloud, of_moments = errors = _errors(cloud, weights, moments)
        factorisations = len(surface.nodes) + len(moments.nodes)
        affordable = factorisations < most_nodes
        if of_likelihood > max(options.tolerance, of_cloud / 2) and affordable:
            surface.refine(cloud)
        elif (
            of_cloud > options.tolerance and len(helpers) < _MOST_HELPERS and (helper := cloud.underserved())
        ):
            helpers.append(helper)
        elif of_cloud > options.tolerance and 2 * len(cloud.weights) <= _MOST_POINTS:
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
        cloud, weights = draw_cloud()


def _errors(cloud: Cloud, weights: Floats, moments: Moments) -> Floats:
    """How far the results move with the previous likelihood, between streams, and with the previous nodes."""
    values = moments.summarise(cloud, weights)
    shares = weights @ cloud.shares
    share_sds = np.sqrt(cloud.weights @ (cloud.shares - shares[0]) ** 2)
    changes = np.maximum(
        largest_change(values, values), (np.abs(shares - shares[0]) / share_sds).max(axis=1) / _SHARE_LENIENCY
    )
    two_standard_errors = 2 * np.sqrt(np.sum(changes[2:] ** 2) / (_STREAMS * (_STREAMS - 1)))
    coarse = moments.summarise(cloud, weights[:1], previous=True)
    return np.array([changes[1], two_standard_errors, largest_change(values, coarse)[0]])
