import os
from pathlib import Path

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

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
