"""A small, seeded run of benchmarks/reference_schemes/compare.py."""

import runpy
from pathlib import Path

import pytest

compare = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/reference_schemes/compare.py"))[
    "compare"
]

LIMIT = 4.5  # z is roughly Student's t with 9 degrees of freedom, and there are 90 statistics


@pytest.mark.parametrize(
    ("scheme", "statistics"),
    [
        ("a_line_phenotypic", 16),
        ("b_line_genomic", 16),
        ("c_two_part", 22),
        ("d_hybrid", 24),
        ("e_livestock", 12),
    ],
)
def test_a_scheme_agrees_with_alphasimr(reference_data, scheme, statistics):
    table, _ = compare(reference_data / "reference/schemes", scheme, 10, seed=1)
    assert len(table) == statistics
    assert table.index[~(table.z.abs() < LIMIT)].tolist() == []
