"""Small inputs that the tests of this package share."""

from pathlib import Path

import numpy as np
import pandas as pd

from breeding_sim.data.load import load_data

CASES = Path(__file__).parents[1] / "cases"
EXPORTS, FAULTS = CASES / "exports", CASES / "faults"


def load_base(**changes):
    """The base case under the cases' model, with any option replaced."""
    options = {
        "genotypes": CASES / "base/genotypes.csv",
        "phenotypes": CASES / "base/phenotypes.csv",
        "trait": "yield",
        "factors": ["site"],
        "covariates": ["moisture"],
    }
    return load_data(**options | changes)


def base_genotypes():
    return pd.read_csv(CASES / "base/genotypes.csv", index_col="id")


def base_phenotypes():
    return pd.read_csv(CASES / "base/phenotypes.csv")


def dosages(genotypes):
    return genotypes.read(np.arange(len(genotypes.markers)))


def written(folder, name, content, encoding="utf-8"):
    path = folder / name
    path.write_bytes(content.encode(encoding))
    return path


def assert_same_dataset(found, expected, tolerance=1e-10):
    assert found.ids == expected.ids
    assert found.relationships.keys() == expected.relationships.keys()
    for term, matrix in expected.relationships.items():
        np.testing.assert_allclose(found.relationships[term], matrix, rtol=0, atol=tolerance)
    for field in ("individual", "response", "weights", "fixed"):
        np.testing.assert_array_equal(getattr(found.records, field), getattr(expected.records, field))
