"""Joint draws of all effects, each given its own draw of the variances."""

import numpy as np
from scipy.linalg import lapack

from breeding_sim.arrays import Floats
from breeding_sim.data.dataset import GENETIC_TERMS
from breeding_sim.engines.gaussian.algebra import solve_each
from breeding_sim.model.model import Model


def draw_effects(model: Model, variances: Floats, rng: np.random.Generator) -> dict[str, Floats]:
    """Draw from the prior, then correct by how far the records it implies are from the real ones."""
    rotated, count = model.rotated, len(variances)
    sds = np.sqrt(variances.T)
    contrasts = sds[-1] * rng.standard_normal((len(rotated.contrasts), count))
    fixed_error = sds[-1] * _correlated(rotated.least_squares_variances[-1], count, rng)
    effects = {}
    for index, term in enumerate(model.terms):
        effects[term.name] = sds[index] * (
            rng.standard_normal((term.size, count))
            if term.relationship is None
            else _correlated(term.relationship, count, rng)
        )
        on_fixed, on_contrasts = rotated.impact(index, effects[term.name])
        fixed_error += on_fixed
        contrasts += on_contrasts

    surprise = solve_each(rotated, variances, rotated.contrasts[:, np.newaxis] - contrasts)
    for index, term in enumerate(model.terms):
        effects[term.name] += variances[:, index] * (rotated.effect_covariances[index].T @ surprise)
        fixed_error += variances[:, index] * (rotated.least_squares_covariances[index].T @ surprise)
    genetic = np.sum([effects[name] for name in GENETIC_TERMS if name in effects], axis=0)
    return {
        "genetic": genetic.T,
        **{name: draws.T for name, draws in effects.items()},
        "fixed": rotated.least_squares - fixed_error.T,
    }


def _correlated(covariance: Floats, count: int, rng: np.random.Generator) -> Floats:
    # Pivoting copes with singular matrices; unit diagonals keep its cut-off free of each element's units.
    sds = np.sqrt(np.maximum(np.diag(covariance), 1e-300))
    factor, pivots, rank, _ = lapack.dpstrf(covariance / np.outer(sds, sds), lower=True)
    draws = np.empty((len(covariance), count))
    draws[pivots - 1] = np.tril(factor)[:, :rank] @ rng.standard_normal((rank, count))
    return sds[:, np.newaxis] * draws
