"""Integration on a grid of rays, for a few terms.

Each ray is exact in the explained share, which is where the posterior varies most and has its long tail.
Between rays the log likelihood and the moments are interpolated.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from scipy import special

from breeding_sim.engines.gaussian.targets import Target
from breeding_sim.engines.quadrature.averaging import Integrated
from breeding_sim.engines.quadrature.cell_sums import gathered, lagrange_taps, scattered_sums
from breeding_sim.engines.quadrature.cloud import Cloud, Integrand
from breeding_sim.engines.quadrature.directions import Lattice
from breeding_sim.engines.quadrature.grid_posterior import GAIN_PER_KNOT, GridPosterior
from breeding_sim.engines.quadrature.knots import MOST_KNOTS, Knots
from breeding_sim.engines.quadrature.options import MOST_GRID_CONTRASTS, SHARE_LENIENCY, QuadratureOptions
from breeding_sim.engines.quadrature.prior_rule import prior_rule, splits_residual_first
from breeding_sim.engines.quadrature.proposal import Proposal
from breeding_sim.engines.quadrature.ray_table import RayLikelihood, RayTable
from breeding_sim.engines.quadrature.rays import Stations
from breeding_sim.engines.quadrature.tridiagonal import Tridiagonal
from breeding_sim.model.mixture_crps import mixture_crps
from breeding_sim.model.model import Model
from breeding_sim.model.priors.base import GammaTotalPrior

_MOST_CONTRASTS_OF_ANY_TREE = 250  # narrower posteriors need too fine a lattice over three splits
_FEW_CONTRASTS = 128  # up to here posteriors are wide, so all priors can use the same rays
_MOST_ENTRIES = 25_000_000  # of the table, before a refinement that can double it
# With more contrasts and a larger error, further rays seldom suffice, and cost more than scattered nodes.
_COSTLY_CONTRASTS, _FAR_OFF = 400, 1.0
_MOST_STATIONS = 400
_MOST_CELLS = 150_000


class Refined(NamedTuple):
    posterior: GridPosterior
    likelihood: RayLikelihood
    error: float


def suits(model: Model) -> bool:
    """For a model that has matrices."""
    prior = model.prior
    if not isinstance(prior, GammaTotalPrior):
        return False
    most = MOST_GRID_CONTRASTS if splits_residual_first(prior) else _MOST_CONTRASTS_OF_ANY_TREE
    return len(model.terms) == 1 or (len(model.terms) <= 3 and len(model.rotated.contrasts) <= most)


def integrate(model: Model, targets: Mapping[str, Target], options: QuadratureOptions) -> Integrated | None:
    """None if the tolerance is out of reach, as when the posterior lies near a singular direction."""
    return _integrate(RayTable(model, targets), model, options)


def _integrate(table: RayTable, model: Model, options: QuadratureOptions) -> Integrated | None:
    if not suits(model) or (found := refined(model, table, options)) is None:
        return None
    posterior, likelihood, error = found
    cloud = partial(_cloud, Integrand(model.prior, model.rotated.degrees_of_freedom), found, options)
    rays = len(likelihood.knots.picks)

    def reweigh(other: Model, options: QuadratureOptions) -> Integrated | None:
        return _integrate(table.copy(), other, options)

    return Integrated(posterior.mixtures(), posterior.mean_variances(), cloud, error, rays, reweigh)


def refined(model: Model, table: RayTable, options: QuadratureOptions) -> Refined | None:
    """Until the table's targets are within the tolerance. It may hold the rays of another prior."""
    prior, degrees = model.prior, model.rotated.degrees_of_freedom
    assert isinstance(prior, GammaTotalPrior)
    contrasts, axes = len(model.rotated.contrasts), len(model.terms) - 1
    # A posterior narrows with more contrasts; starting near the stations it needs saves refinements.
    stations = 4 * int(np.ceil(2.8 * contrasts**0.25))
    rule = prior_rule(prior, *_first_steps(axes + (not splits_residual_first(prior)), axes + 1, stations))
    if table.rays:
        knots = table.likelihood.knots
        rule = prior_rule(prior, rule.lattice, table.likelihood.stations)
    elif contrasts <= _FEW_CONTRASTS:
        knots = Knots.standard(axes)
    else:
        knots = Knots.following(rule.coordinates, special.softmax(rule.log_direction_masses))
    while True:
        table.fill(knots, rule.stations)
        posterior = GridPosterior(rule, table, degrees)
        *between_rays, along_rays, over_directions, _ = errors = posterior.errors()
        if (largest := errors.max()) <= options.tolerance:
            return Refined(posterior, table.likelihood, float(largest))
        if table.entries > _MOST_ENTRIES or (
            contrasts > _COSTLY_CONTRASTS and largest > _FAR_OFF and axes > 1
        ):
            return None
        if largest in between_rays:
            rough = [axis for axis, error in enumerate(between_rays) if error > options.tolerance]
            # Give up as soon as the knots that are left cannot be expected to close the gap.
            spare = MOST_KNOTS - max(map(knots.count, rough))
            if (
                largest > options.tolerance * GAIN_PER_KNOT**spare
                or len(knots.picks) >= options.most_factorisations
            ):
                return None
            for axis in rough:
                knots = knots.extended(axis, rule.coordinates, posterior.weights[0].sum(axis=1))
        elif np.isnan(largest) or rule.log_masses.size > _MOST_CELLS or rule.stations.count > _MOST_STATIONS:
            return None
        elif largest == along_rays:
            rule = prior_rule(prior, rule.lattice, Stations(2 * rule.stations.count))
        elif largest == over_directions:
            rule = prior_rule(prior, replace(rule.lattice, step=0.7 * rule.lattice.step), rule.stations)
        else:
            rule = prior_rule(prior, replace(rule.lattice, reach=1.4 * rule.lattice.reach), rule.stations)


def prepare() -> None:
    """Compile the kernels, and the one that scores these posteriors."""
    Tridiagonal(np.eye(3)).factorise(np.ones(2), np.ones(2), np.ones(3)).quadratic_forms(np.eye(3))
    firsts, taps = lagrange_taps(np.zeros(2), 8)
    gathered(np.eye(2), firsts, taps, np.ones((8, 2)))
    scattered_sums(np.eye(2), firsts, firsts, taps, np.eye(2), 8)
    mixture_crps(np.eye(2), np.ones((2, 2)), np.full(2, 0.5), np.zeros(2))


@cache
def _first_steps(axes: int, splits: int, stations: int) -> tuple[Lattice, Stations]:
    """The same objects for every fit, because they keep their points."""
    return Lattice(axes, splits), Stations(stations)


def _cloud(integrand: Integrand, grid: Refined, options: QuadratureOptions) -> Cloud | None:
    """None if it has strayed from the grid, whose errors vouch for the polynomials only at its own cells.

    Near a singular direction they can swing to a false peak between the cells, and the cloud then finds it.
    """
    with np.errstate(all="ignore"):
        proposal, _ = integrand.adapt(grid.likelihood, Proposal.standard(len(integrand.prior.names)), 512)
        cloud = integrand.cloud(grid.likelihood, {proposal: 4096})
        return cloud if grid.posterior.distance_of(cloud) <= SHARE_LENIENCY * options.tolerance else None
