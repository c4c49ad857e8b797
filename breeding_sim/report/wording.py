"""Numbers and lists as a reader would write them."""

import math
from collections.abc import Sequence

import pandas as pd

from breeding_sim.scoring.error_rules import Clusters

_LEAST_PLAIN_EXPONENT = -5


def with_error(estimate: float, se: float) -> str:
    """`0.624 ± 0.011`: two digits of the error. Without an error, three digits of the estimate."""
    if not se > 1e-9 * abs(estimate):
        return f"{estimate:z.3g}" if abs(estimate) < 1000 else f"{estimate:,.0f}"
    if (exponent := math.floor(math.log10(max(abs(estimate), se)))) < _LEAST_PLAIN_EXPONENT:
        return f"({with_error(estimate / 10**exponent, se / 10**exponent)})e{exponent}"
    decimals = max(1 - math.floor(math.log10(se)), 0)
    return f"{estimate:z.{decimals}f} ± {se:.{decimals}f}"


def intervals_note(errors: pd.Series, marks: str) -> str:
    """For a caption: what the `Bars` or `Bands` are, given their standard errors."""
    return f"{marks} are 95% intervals." if errors.notna().any() else "One replicate gives no intervals."


def replicates_needed(count: float, most: int = Clusters.most_needed) -> str:
    """`about 1,300`: rounded up to two digits, as it is only a guide. Empty if there is no count."""
    if not math.isfinite(count):
        return "" if math.isnan(count) else f"more than {most:,}"
    unit = 10 ** max(math.floor(math.log10(count)) - 1, 0)
    return f"about {math.ceil(count / unit) * unit:,}"


def in_prose(names: Sequence[str], most: int = 4) -> str:
    """`A, B and C`, with a count in place of the end of a long list."""
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
