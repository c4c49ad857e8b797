"""A fit from point estimates of the variances: best linear unbiased predictions, as if they were true."""

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.engines.gaussian.contrasts import ContrastSystem
from breeding_sim.model.distributions import NormalMixture
from breeding_sim.model.fit import Draws, Fit, Status
from breeding_sim.model.model import Model


def fit_at(model: Model, variances: Floats, covariance: Floats, failure: str, evaluations: int) -> Fit:
    """`covariance` is that of the estimates. `failure` is empty if the optimiser converged."""
    system = ContrastSystem(model)

    def draw(count: int, rng: np.random.Generator) -> Draws:
        repeated = np.tile(variances, (count, 1))
        return Draws(model.named(repeated), system.draw(repeated, rng))

    # The delta method, by a small step in each variance.
    step = 1e-7 * variances.sum()
    estimates = {}
    for name, values in model.named(
        np.vstack([variances, variances + step * np.eye(len(variances))])
    ).items():
        slopes = (values[1:] - values[0]) / step
        estimates[name] = NormalMixture.normal(values[0], np.sqrt(np.abs(slopes @ covariance @ slopes)))
    targets, moments = system.targets, system.moments(variances)
    return Fit(
        status=Status.NOT_CONVERGED if failure else Status.OK,
        values={
            name: NormalMixture.normal(targets[name].offset + mean, np.sqrt(variance))
            for name, (mean, variance) in moments.items()
        },
        variances=estimates,
        diagnostics={"factorisations": evaluations},
        message=failure,
        draw=draw,
    )
