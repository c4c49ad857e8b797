import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from breeding_sim.data.dataset import GENETIC_TERMS, Dataset

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def reference_data():
    """The folder of reference files whose licences keep them out of this repository."""
    folder = os.environ.get("BREEDING_SIM_REFERENCE_DATA")
    if not folder:
        pytest.skip("BREEDING_SIM_REFERENCE_DATA does not name the folder of third-party reference data")
    return Path(folder)


@pytest.fixture(scope="session")
def wheat_data(reference_data):
    """The 100 simulated lines that ship with the R package makemyprior."""
    arrays = np.load(reference_data / "reference/priors/wheat_data.npz")
    matrices = dict(zip(GENETIC_TERMS, (arrays["A"], arrays["D"], arrays["X"]), strict=True))
    return Dataset.one_record_each(arrays["y"], matrices)
