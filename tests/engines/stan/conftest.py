import numpy as np
import pytest

from breeding_sim.data.dataset import Dataset, Grouping, Records
from breeding_sim.data.relationships import relationships_from_dosages


def _effects(rng, relationship, variance):
    return rng.multivariate_normal(np.zeros(len(relationship)), variance * relationship, method="eigh")


@pytest.fixture(scope="session")
def trial():
    """One record per line. Lines come as pairs of clones, so the residual variance cannot approach zero,
    which is where the latent sampler is known to fail."""
    rng = np.random.default_rng(1)
    relationships = relationships_from_dosages(np.repeat(rng.binomial(2, 0.4, (17, 40)), 2, axis=0))
    response = 12 + _effects(rng, relationships["additive"], 1.5) + rng.normal(0, 2, 34)
    return Dataset.one_record_each(response, relationships)


@pytest.fixture(scope="session")
def field_data():
    """Weighted, repeated records in large units, with fixed and random effects and unrecorded individuals."""
    rng = np.random.default_rng(2)
    relationships = relationships_from_dosages(rng.binomial(2, 0.4, (21, 40)))
    individual = rng.permutation(np.concatenate([np.arange(18), rng.integers(18, size=45)]))
    count = len(individual)
    block, year = rng.integers(5, size=count), rng.integers(6, size=count)
    weights = rng.uniform(0.5, 3, count)
    fixed = np.column_stack([np.ones(count), rng.integers(2, size=count), rng.normal(2000, 5, count)])
    response = 300 * (
        fixed @ [-90, 1, 0.05]
        + _effects(rng, relationships["additive"], 0.5)[individual]
        + rng.normal(0, 0.5, 5)[block]
        + rng.normal(0, 0.5, 6)[year]
        + rng.normal(0, weights**-0.5)
    )
    groupings = {"block": Grouping(tuple("abcde"), block), "year": Grouping(tuple("123456"), year)}
    records = Records(individual, response, weights, fixed, ("intercept", "sex", "day"), groupings)
    return Dataset(tuple(map(str, range(21))), relationships, records)
