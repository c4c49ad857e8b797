"""Fitting among many fits: whatever goes wrong with a method becomes a failed fit, and the cost is kept."""

import logging
import os
import time

import numpy as np

from breeding_sim.data.dataset import Dataset
from breeding_sim.errors import InputError
from breeding_sim.model.fit import Estimator, Fit, Status
from breeding_sim.model.shared_work import reused_seconds

_log = logging.getLogger(__name__)


def attempt_fit(estimator: Estimator, data: Dataset, rng: np.random.Generator) -> tuple[Fit, float]:
    """The fit, and the CPU seconds that it took."""
    start = cpu_seconds()
    try:
        fit = _checked(estimator.fit(data, rng=rng))
    except (MemoryError, OSError):
        # The machine's fault, not the method's. A stored row would outlive the cause.
        raise
    except Exception as error:
        _log.info("The fit failed.", exc_info=True)
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        fit = Fit(Status.FAILED, message=f"{kind}{error}")
    return fit, cpu_seconds() - start


def cpu_seconds() -> float:
    """Of this process and its finished children, such as Stan.

    Work that a fit takes over from an earlier one counts again, so each costs what it would alone.
    """
    times = os.times()
    return time.process_time() + times.children_user + times.children_system + reused_seconds()


def _checked(fit: Fit) -> Fit:
    undefined = [name for name, values in fit.values.items() if not np.isfinite(values.mean).all()]
    if undefined and fit.status != Status.FAILED:
        message = f"Estimates are not finite: {', '.join(undefined)}. {fit.message}".strip()
        return Fit(Status.FAILED, diagnostics=fit.diagnostics, message=message)
    return fit
