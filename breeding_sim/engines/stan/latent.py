"""The engine `stan-latent`: sample the effects with the variances, as Hem et al. (2021) did."""

from typing import Any

import numpy as np
from scipy import sparse

from breeding_sim.arrays import Floats
from breeding_sim.engines.stan.compilation import compiled
from breeding_sim.engines.stan.options import LatentStanOptions
from breeding_sim.engines.stan.posterior import fit_from_draws
from breeding_sim.engines.stan.prior_data import prior_data
from breeding_sim.engines.stan.regression import Regression, as_regression
from breeding_sim.engines.stan.sampling import SamplerError, sample
from breeding_sim.model.fit import Fit, Status
from breeding_sim.model.model import Model

_TILE = 4  # as in models/latent.hpp


def prepare() -> None:
    compiled("latent")


def fit(model: Model, options: LatentStanOptions, rng: np.random.Generator) -> Fit:
    regression = as_regression(model)
    start = _zero_start(regression) if options.start == "zero" else None
    try:
        chains = sample("latent", latent_data(model, regression, options), options, rng, start=start)
    except SamplerError as error:
        return Fit(Status.FAILED, message=str(error))
    effects = chains.variables["effects"]
    if options.parameterisation == "non-centred":
        scales = np.exp(chains.variables["log_variance"][:, :-1] / 2)
        effects = effects * np.repeat(scales, regression.term_sizes, axis=1)
    return fit_from_draws(
        model, regression, options, chains, fixed=chains.variables["fixed"], effects=effects
    )


def latent_data(model: Model, regression: Regression, options: LatentStanOptions) -> dict[str, Any]:
    """The data block of models/latent.stan."""
    design = _padded(np.hstack([regression.design, regression.fixed_design]))
    tiled = sparse.bsr_array(design, blocksize=(_TILE, _TILE)).sorted_indices()
    per_prior_sd = 0 if options.intercept_variance is None else options.intercept_variance**-0.5
    return {
        "n_records": len(regression.response),
        "n_fixed": len(regression.least_squares),
        "n_terms": len(regression.roots),
        "term_size": regression.term_sizes,
        "n_bands": len(design) // _TILE,
        "n_tiles": len(tiled.indices),
        "response": _padded(regression.response),
        "tiles": tiled.data.ravel(),
        "tile_column": tiled.indices,
        "band_start": tiled.indptr,
        "intercept_offset": per_prior_sd * regression.least_squares[0],
        "intercept_weights": per_prior_sd * regression.to_fixed[0],
        "centred": int(options.parameterisation == "centred"),
        **prior_data(model.prior, regression.unit),
    }


def _padded(array: Floats) -> Floats:
    return np.pad(array, [(0, -length % _TILE) for length in array.shape])


def _zero_start(regression: Regression) -> dict[str, Floats]:
    """Where every parameter would be zero, had the response kept its own units."""
    return {
        "fixed": np.linalg.solve(regression.to_fixed, -regression.least_squares),
        "log_variance": np.full(len(regression.roots) + 1, -2 * np.log(regression.unit)),
        "effects": np.zeros(sum(regression.term_sizes)),
    }
