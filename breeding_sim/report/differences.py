"""Tables of paired differences on the page, and what it would take to resolve them."""

import pandas as pd

from breeding_sim.report.wording import replicates_needed, with_error
from breeding_sim.scoring.power import MOST_REPEATS, POWER

PLANNING_RULE = (
    f"“Replicates needed” is the total that would resolve a difference with {POWER:.0%} probability if its "
    "true size were the one observed, given how it varies between programmes. But a difference within its "
    "error may truly be larger, or zero, so the number is only a guide. “Detectable” does not depend on the "
    f"observed size: it is the true difference that the present replicates resolve with {POWER:.0%} "
    "probability. A difference that large is unlikely to have been missed."
)
REPEATS_RULE = (
    f"“Detectable” is the true difference that these folds resolve with {POWER:.0%} probability. “Repeats "
    "needed” is the total that would do so for the observed difference, which is itself uncertain. Repeats "
    f"reuse the records, so mostly not even {MOST_REPEATS} would: that takes more data."
)


def difference_columns(tests: pd.DataFrame) -> dict[str, list[str]]:
    """By heading, the cells for rows that have the columns of `paired_differences` or `compare_folds`."""
    columns = {
        "Difference": list(map(with_error, tests["difference"], tests["se"])),
        "Resolved": ["yes" if resolved else "no" for resolved in tests["resolved"]],
        "Detectable": [f"{size:.2g}" if size > 0 else "" for size in tests["detectable"]],
    }
    if "repeats_needed" in tests:
        return columns | {"Repeats needed": list(map(_repeats, tests["repeats_needed"]))}
    return columns | {"Replicates needed": list(map(replicates_needed, tests["replicates_needed"]))}


def _repeats(count: float) -> str:
    if pd.isna(count):
        return ""
    return f"{count:.0f}" if count <= MOST_REPEATS else "more data"
