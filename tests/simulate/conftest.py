import numpy as np
import pytest
from simulate import plain


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def parents(rng):
    return plain.random_population(rng)[0]
