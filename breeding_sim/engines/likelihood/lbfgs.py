"""ML as Hem et al. (2021) ran it: NLopt's L-BFGS over the intercept and log variances, from zero.

It depends on the trait's units and can fail, which is what their Table 2 counts. `newton` does neither.
"""

import nlopt
import numpy as np
from pydantic import Field

from breeding_sim.arrays import Floats
from breeding_sim.engines.gaussian.deviance import Deviance
from breeding_sim.engines.likelihood.estimates import fit_at
from breeding_sim.model.fit import Fit
from breeding_sim.model.model import Model
from breeding_sim.settings import Settings

# The paper gives no gradient, and without one nloptr takes central differences with this step.
_DIFFERENCE = float(np.finfo(float).eps) ** (1 / 3)


class LbfgsOptions(Settings):
    """The bounds are the paper's; the stopping rules are the defaults of nloptr, which it used."""

    least_log_residual: float = -20
    least_log_variance: float = -50
    relative_step: float = Field(default=1e-6, gt=0)
    most_evaluations: int = Field(default=1000, ge=1)


def fit(model: Model, options: LbfgsOptions, rng: np.random.Generator) -> Fit:
    deviance = Deviance.of(model.rotated, restricted=False)
    fixed_count, count = len(model.rotated.least_squares), len(model.names)
    visited = [(np.inf, np.ones(count))]

    def minus_log_likelihood(parameters: Floats) -> float:
        try:
            value = deviance.at(np.exp(parameters[fixed_count:]), parameters[:fixed_count]).value / 2
        except np.linalg.LinAlgError:
            return np.inf
        return value if np.isfinite(value) else np.inf

    def objective(parameters: Floats, gradient: Floats) -> float:
        with np.errstate(all="ignore"):
            for index, step in enumerate(_DIFFERENCE * np.eye(len(parameters))):
                rise = minus_log_likelihood(parameters + step) - minus_log_likelihood(parameters - step)
                gradient[index] = rise / (2 * _DIFFERENCE)
            visited.append((minus_log_likelihood(parameters), np.exp(parameters[fixed_count:])))
        return visited[-1][0]

    optimiser = nlopt.opt(nlopt.LD_LBFGS, fixed_count + count)
    optimiser.set_exceptions_enabled(False)
    optimiser.set_min_objective(objective)
    optimiser.set_lower_bounds(
        [-np.inf] * fixed_count + [options.least_log_variance] * (count - 1) + [options.least_log_residual]
    )
    optimiser.set_xtol_rel(options.relative_step)
    optimiser.set_maxeval(options.most_evaluations)
    optimiser.optimize(np.zeros(fixed_count + count))
    code = optimiser.last_optimize_result()

    converged = code in (nlopt.SUCCESS, nlopt.FTOL_REACHED, nlopt.XTOL_REACHED)
    _, variances = min(visited, key=lambda visit: visit[0])
    failure = "" if converged else f"L-BFGS did not converge (NLopt result {code})."
    return fit_at(
        model,
        variances,
        np.full((count, count), np.nan),
        failure,
        len(visited) * (2 * (fixed_count + count) + 1),
    )
