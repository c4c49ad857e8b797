"""ML as Hem et al. (2021) ran it: NLopt's L-BFGS over the intercept and log variances, from zero.

It depends on the trait's units and can fail, which is what their Table 2 counts. `newton` does neither.
"""

from contextlib import suppress

import nlopt
import numpy as np
from pydantic import Field

from breeding_sim.arrays import Floats
from breeding_sim.engines.gaussian.deviance import Deviance
from breeding_sim.engines.likelihood.estimates import fit_at
from breeding_sim.model.fit import Fit
from breeding_sim.model.model import Model
from breeding_sim.settings import Settings


class LbfgsOptions(Settings):
    """ML as Hem et al. (2021) ran it, by NLopt's L-BFGS. It depends on the trait's units.

    The bounds are the paper's. The stopping rules are the defaults of nloptr, which the paper used.
    """

    least_log_residual: float = -20
    """The lower bound of the log of the residual variance."""
    least_log_variance: float = -50
    """The lower bound of the log of every other variance."""
    relative_step: float = Field(default=1e-6, gt=0)
    """The search stops when a step changes the parameters by less than this fraction."""
    most_evaluations: int = Field(default=1000, ge=1)
    """The most evaluations of the likelihood."""


def fit(model: Model, options: LbfgsOptions, rng: np.random.Generator) -> Fit:
    deviance = Deviance.of(model.rotated, restricted=False)
    fixed_count, count = len(model.rotated.least_squares), len(model.names)
    visited = [(np.inf, np.ones(count))]

    def objective(parameters: Floats, gradient: Floats) -> float:
        """Minus the log likelihood."""
        variances, value = np.exp(parameters[fixed_count:]), np.inf
        gradient[:] = np.nan
        with suppress(np.linalg.LinAlgError):
            point = deviance.at(variances, parameters[:fixed_count])
            if np.isfinite(point.deviance):
                value = point.deviance / 2
                gradient[:fixed_count] = point.fixed_gradient / 2
                gradient[fixed_count:] = variances * point.gradient() / 2
        visited.append((value, variances))
        return value

    optimiser = nlopt.opt(nlopt.LD_LBFGS, fixed_count + count)
    optimiser.set_exceptions_enabled(False)
    optimiser.set_min_objective(objective)
    optimiser.set_lower_bounds(
        [-np.inf] * fixed_count + [options.least_log_variance] * (count - 1) + [options.least_log_residual]
    )
    optimiser.set_xtol_rel(options.relative_step)
    optimiser.set_maxeval(options.most_evaluations)
    with np.errstate(all="ignore"):
        optimiser.optimize(np.zeros(fixed_count + count))
    code = optimiser.last_optimize_result()

    converged = code in (nlopt.SUCCESS, nlopt.FTOL_REACHED, nlopt.XTOL_REACHED)
    _, variances = min(visited, key=lambda visit: visit[0])
    failure = "" if converged else f"L-BFGS did not converge (NLopt result {code})."
    return fit_at(model, variances, np.full((count, count), np.nan), failure, len(visited) - 1)
