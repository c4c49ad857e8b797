"""What every engine adds to a fit without matrices: its numerical error, and the markers' effects."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.data.relationships import MARKER_TERMS
from breeding_sim.engines.matrix_free.iterative import IterativeSystem
from breeding_sim.engines.matrix_free.system import SIMULATIONS, MatrixFreeSystem, NumericalError
from breeding_sim.model.distributions import Sample
from breeding_sim.model.fit import Fit, Status
from breeding_sim.model.model import Model
from breeding_sim.threads import kernel_threads

_MOST_ERROR = NumericalError(values=0.05, sds=0.05, variances=0.2)


def fit_without_matrices(
    model: Model,
    search: Callable[[IterativeSystem], Floats],
    fit_with: Callable[[MatrixFreeSystem], Fit],
    rng: np.random.Generator,
) -> Fit:
    """`search` is as for `MatrixFreeSystem`."""
    with kernel_threads():
        try:
            system = MatrixFreeSystem(model, search, rng)
        except np.linalg.LinAlgError:
            return Fit(Status.FAILED, message="The equations could not be solved. Do the records have noise?")
        if (fit := fit_with(system)).status == Status.FAILED:
            return fit
        error = system.numerical_error(np.array([fit.variances[name].mean for name in model.names]))
        variances = _drawn_variances(fit, model, rng)
        terms: list[str] = [term for term in MARKER_TERMS if term in fit.values]
        effects = {term: system.marker_effects(term, fit.values[term].mean, variances, rng) for term in terms}
    diagnostics = {"value_error": error.values, "sd_error": error.sds, "variance_error": error.variances}
    fit = replace(fit, diagnostics={**fit.diagnostics, **diagnostics}, effects_by_term=effects)
    if all(np.less_equal(error, _MOST_ERROR)):
        return fit
    return replace(
        fit,
        status=Status.INACCURATE if fit.status == Status.OK else fit.status,
        message=f"{fit.message} The numerical error of working without matrices is large.".strip(),
    )


def _drawn_variances(fit: Fit, model: Model, rng: np.random.Generator) -> Floats:
    """Likelihood estimates are taken as they are."""
    variances = [fit.variances[name] for name in model.names]
    if not (samples := [one for one in variances if isinstance(one, Sample)]):
        return np.tile([one.mean for one in variances], (SIMULATIONS, 1))
    chosen = rng.choice(len(samples[0].weights), SIMULATIONS, p=samples[0].weights)
    return np.column_stack([one.points[chosen] for one in samples])
