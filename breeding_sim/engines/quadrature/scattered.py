"""Integration from scattered nodes, for any prior and up to about eight variances.

Three things are approximate: the likelihood between its nodes, the cloud's finite size, and the moments
between theirs. Each is refined until its effect on the results is within the tolerance.
"""

from functools import partial

import numpy as np
from scipy import special

from breeding_sim.engines.gaussian.system import System
from breeding_sim.engines.quadrature.averaging import Integrated, largest_change
from breeding_sim.engines.quadrature.cloud import Cloud, Integrand
from breeding_sim.engines.quadrature.mode import find_mode
from breeding_sim.engines.quadrature.moments import Moments
from breeding_sim.engines.quadrature.options import SHARE_LENIENCY, QuadratureOptions, spare_operations
from breeding_sim.engines.quadrature.proposal import Proposal
from breeding_sim.engines.quadrature.spline import Spline
from breeding_sim.engines.quadrature.surface import Surface
from breeding_sim.model.model import Model

_SETTLED = 0.1  # a change in log likelihood this small shows that the nodes have found the posterior
_USUAL = 12  # times a spline's fewest nodes are factorised in a fit and two reweighings
_PATIENCE = 60  # a spline that needs more than this many times its fewest nodes is not converging
_CHANGE_PER_ERROR = 10  # of the log likelihood, per unit of a loose tolerance
_STREAMS = 4
_FIRST_POINTS = 4096  # in each
_MOST_EXTRAS = 8  # further proposals, for the bends and second modes that one cannot cover
_MOST_POINTS = 700_000


def settled(model: Model, system: System, options: QuadratureOptions, change: float) -> Surface:
    """With the first nodes, until the last of them `change` the log likelihood by no more than that."""
    integrand = Integrand(model.prior, model.least_squares.degrees_of_freedom)
    surface = Surface(system, integrand, find_mode(system, model.prior, model.least_squares), model.tally)
    _settle(surface, _most_nodes(model, options), change)
    return surface


def _settle(surface: Surface, most_nodes: int, change: float) -> None:
    surface.refine()
    while surface.change > change and len(surface.nodes) < most_nodes:
        surface.refine()


def integrate(model: Model, system: System, options: QuadratureOptions) -> Integrated:
    model.tally.expect(_USUAL * Spline.fewest_nodes(len(model.terms)))
    surface = settled(model, system, options, _SETTLED)
    # One refinement can change little by luck. Where nodes are cheap, do not rely on it.
    affordable = spare_operations(options.tolerance) / system.size**3
    if len(surface.nodes) < min(_most_nodes(model, options) / 8, affordable):
        surface.refine()
        surface.refine()
    cloud = cloud_of(surface, [], _FIRST_POINTS)
    moments = Moments(system, cloud, surface.mode, model, options.tolerance)
    return _refined(model, surface, cloud, moments, options)


def _reweighed(
    surface: Surface, cloud: Cloud, moments: Moments, model: Model, options: QuadratureOptions
) -> Integrated | None:
    """A few new nodes test the interpolation where the new posterior lies, and more follow if it fails."""
    surface = surface.under(model.prior, cloud)
    _settle(surface, _most_nodes(model, options), max(_SETTLED, _CHANGE_PER_ERROR * options.tolerance))
    cloud = cloud_of(surface, [], _FIRST_POINTS)
    found = _refined(model, surface, cloud, moments.under(cloud, options.tolerance), options)
    return found if found.error <= options.tolerance else None


def _refined(
    model: Model, surface: Surface, cloud: Cloud, moments: Moments, options: QuadratureOptions
) -> Integrated:
    size = _FIRST_POINTS
    extras = list[Proposal]()
    most_nodes = _most_nodes(model, options)
    while True:
        of_likelihood, of_cloud = _errors(cloud, surface, moments)
        rough = of_cloud > options.tolerance
        if of_likelihood > max(options.tolerance, of_cloud / 2) and len(surface.nodes) < most_nodes:
            surface.refine(cloud)
        elif (
            rough and len(extras) < _MOST_EXTRAS and (extra := cloud.underserved(surface.proposal.ratios_of))
        ):
            extras.append(extra)
        elif rough and 2 * len(cloud.weights) <= _MOST_POINTS:
            size *= 2
        else:
            break
        cloud = cloud_of(surface, extras, size)
    moments.take_sample(cloud)
    while (of_moments := moments.change(cloud)) > options.tolerance and len(moments.nodes) < most_nodes:
        moments.refine(cloud)

    values = moments.mixtures(cloud, surface.integrand.degrees_of_freedom)
    error = float(np.max([of_likelihood, of_cloud, of_moments, moments.completion_error]))
    factorisations = len(surface.nodes) + len(moments.nodes)
    reweigh = partial(_reweighed, surface, cloud, moments)
    return Integrated(values, cloud.weights @ cloud.variances, lambda: cloud, error, factorisations, reweigh)


def _most_nodes(model: Model, options: QuadratureOptions) -> int:
    return min(options.most_factorisations, _PATIENCE * Spline.fewest_nodes(len(model.terms)))


def cloud_of(surface: Surface, extras: list[Proposal], size: int) -> Cloud:
    integrand = surface.integrand
    counts = {surface.proposal: size, **dict.fromkeys(extras, size // 4)}
    if surface.proposal.ratios_of is not None:
        # Log ratios do not reach the prior's far tail.
        counts[Proposal.standard(len(integrand.prior.names))] = size // 16
    return integrand.cloud(surface.likelihood, counts, streams=_STREAMS)


def _errors(cloud: Cloud, surface: Surface, moments: Moments) -> tuple[float, float]:
    """How far the results move with the previous likelihood, and three standard errors over the streams."""
    streams = np.repeat(np.eye(_STREAMS), len(cloud.weights) // _STREAMS, axis=1) * cloud.weights
    before = special.softmax(surface.previous_log_weights(cloud))
    weights = np.vstack([cloud.weights, before, streams / streams.sum(axis=1, keepdims=True)])
    values, shares = moments.summarise(cloud, weights), weights @ cloud.shares
    share_sds = np.sqrt(cloud.weights @ (cloud.shares - shares[0]) ** 2)
    of_shares = (np.abs(shares - shares[0]) / share_sds).max(axis=1) / SHARE_LENIENCY
    changes = np.maximum(largest_change(values, values), of_shares)
    return changes[1], 3 * np.sqrt(np.sum(changes[2:] ** 2) / (_STREAMS * (_STREAMS - 1)))
