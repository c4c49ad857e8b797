"""Numbers and lists in a report's sentences."""

import pytest

from breeding_sim.report.wording import in_prose, replicates_needed, with_error


def test_the_replicates_needed_are_rounded_up():
    counts = [7, 1201, float("inf"), float("nan")]
    assert list(map(replicates_needed, counts)) == ["about 7", "about 1,300", "more than 100,000", ""]


@pytest.mark.parametrize(
    ("estimate", "se", "text"),
    [
        (0.62449, 0.0112, "0.624 ± 0.011"),
        (-1e-5, 0.25, "0.00 ± 0.25"),
        (1234.5, 120, "1234 ± 120"),
        (0.62449, float("nan"), "0.624"),
        (1, 0, "1"),
        (0.000123, 4.1e-6, "0.0001230 ± 0.0000041"),
        (-3.216e-7, 1.4e-8, "(-3.22 ± 0.14)e-7"),
    ],
)
def test_estimates_are_rounded_to_their_error(estimate, se, text):
    assert with_error(estimate, se) == text


def test_long_lists_are_counted():
    found = [in_prose(list(names)) for names in ("a", "abc", "abcdef")]
    assert found == ["a", "a, b and c", "a, b, c and 3 others"]
