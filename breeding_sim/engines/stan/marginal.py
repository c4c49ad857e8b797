"""The engine `stan`: sample the variances with the effects integrated out, then the effects given those."""

from typing import Any

import numpy as np

from breeding_sim.engines.stan.compilation import compiled
from breeding_sim.engines.stan.options import StanOptions
from breeding_sim.engines.stan.posterior import fit_from_draws
from breeding_sim.engines.stan.prior_data import prior_data
from breeding_sim.engines.stan.regression import Regression, as_regression
from breeding_sim.engines.stan.sampling import SamplerError, sample
from breeding_sim.model.fit import Fit, Status
from breeding_sim.model.model import Model


def prepare() -> None:
    compiled("marginal")


def fit(model: Model, options: StanOptions, rng: np.random.Generator) -> Fit:
    regression = as_regression(model)
    try:
        chains = sample("marginal", marginal_data(model, regression), options, rng)
    except SamplerError as error:
        return Fit(Status.FAILED, message=str(error))
    # Given the random effects, the fixed ones are least squares on an orthogonal design.
    effects, count = chains.variables["effects"], len(regression.response)
    centre = -effects @ (regression.design.T @ regression.fixed_design) / count
    spread = np.exp(chains.variables["log_variance"][:, -1:] / 2) / np.sqrt(count)
    return fit_from_draws(
        model, regression, options, chains, fixed=rng.normal(centre, spread), effects=effects
    )


def marginal_data(model: Model, regression: Regression) -> dict[str, Any]:
    """The data block of models/marginal.stan."""
    count, fixed_count = regression.fixed_design.shape
    along_fixed = regression.fixed_design @ (regression.fixed_design.T @ regression.design) / count
    directions, reach, mixtures = np.linalg.svd(regression.design - along_fixed, full_matrices=False)
    reached = reach > 1e-9 * reach[0]
    contrasts = directions[:, reached].T @ regression.response
    return {
        "n_contrasts": len(contrasts),
        "n_terms": len(regression.roots),
        "term_size": regression.term_sizes,
        "contrasts": contrasts,
        "design": reach[reached, np.newaxis] * mixtures[reached],
        "n_pure_noise": count - fixed_count - len(contrasts),
        "pure_noise_squares": np.sum((regression.response - directions[:, reached] @ contrasts) ** 2),
        **prior_data(model.prior, regression.unit),
    }
