"""Phenotype selection, and what becomes of any estimator that goes wrong among many."""

from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest

from breeding_sim.data.dataset import Dataset, Grouping, Records
from breeding_sim.engines.attempts import attempt_fit
from breeding_sim.engines.estimators import estimator_for
from breeding_sim.errors import InputError
from breeding_sim.model.fit import Fit, Status


def test_phenotype_selection_averages_corrected_records():
    fixed = np.array([[1, 0], [1, 1], [1, 0], [1, 1.0]])
    records = Records(np.array([0, 0, 1, 1]), np.array([1, 11, 3, 13.0]), np.ones(4), fixed, ("mu", "site"))
    records = replace(records, groupings={"plot": Grouping(("p",), np.zeros(4, dtype=int))})
    result = estimator_for("phenotype").fit(Dataset(("a", "b", "untested"), {}, records), rng=None)
    assert result.values["genetic"].mean == pytest.approx([-1, 1, 0])


def attempt(outcome):
    """Of an estimator that raises or returns this."""
    return attempt_fit(SimpleNamespace(fit=Mock(side_effect=[outcome])), None, None)[0]


@pytest.mark.parametrize(
    ("outcome", "message"),
    [
        (InputError("Too few records."), "Too few records."),
        (ValueError("bad shape"), "ValueError: bad shape"),
        (Fit.of_estimates(genetic=[1, np.nan]), "Estimates are not finite: genetic."),
    ],
)
def test_a_methods_fault_is_a_failed_fit(outcome, message):
    fit = attempt(outcome)
    assert (fit.status, fit.message) == (Status.FAILED, message)


@pytest.mark.parametrize("fault", [MemoryError, OSError])
def test_the_machines_fault_is_no_result(fault):
    with pytest.raises(fault):
        attempt(fault())
