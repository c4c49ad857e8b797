"""Why fits failed, or did not end stable."""

import textwrap
from collections.abc import Mapping

import pandas as pd

from breeding_sim.data.wording import counted
from breeding_sim.model.fit import Status
from breeding_sim.report.sections import Block, Table, Text
from breeding_sim.report.wording import in_prose

_NUMBER = r"\d+(?:[.,]\d+)*(?:e[-+]?\d+)?"
_LONGEST_SHOWN = 400  # characters; an external program can print pages
_CAPTION = (
    "Why fits failed or were unstable. Messages that differ only in their numbers are counted together."
)


def reason_blocks(fits: pd.DataFrame, labels: Mapping[str, str]) -> list[Block]:
    """`fits` has a row for each fit: method, status, message, and the columns that say which fit it is."""
    unstable = fits[fits["status"] != Status.OK.value].astype(str).fillna({"message": ""})
    if unstable.empty:
        return []
    scenario = ["scenario"] if "scenario" in fits else []
    place = [name for name in fits if name not in ("scenario", "method", "status", "message")]
    reasons = unstable.assign(reason=unstable["message"].str.replace(_NUMBER, "#", regex=True))
    kinds = ["method", "status", "reason"]
    rows = reasons.groupby([*scenario, *kinds], sort=False).agg(
        message=("message", "first"),
        fits=("message", "size"),
        **{f"first_{name}": (name, "first") for name in place},
    )
    rows = rows.reset_index().assign(failed=lambda frame: frame["status"] == Status.FAILED.value)
    rows = rows.sort_values(["failed", "fits"], ascending=False, kind="stable")
    several = bool(scenario) and fits["scenario"].nunique() > 1
    shown = pd.DataFrame(
        {
            "Method": labels[method],
            "Status": status.replace("_", " "),
            "Fits": own["fits"].sum(),
            **({"Scenarios": _where(own["scenario"], fits["scenario"].nunique())} if several else {}),
            "Message": textwrap.shorten(own["message"].iloc[0], _LONGEST_SHOWN, placeholder=" …"),
        }
        for (method, status, _), own in rows.groupby(kinds, sort=False)
    )
    table = Table(
        "messages", _CAPTION, rows.drop(columns=["reason", "failed"]), shown, not rows["failed"].any()
    )
    return [table]


def failure_caution(fits: pd.DataFrame, labels: Mapping[str, str]) -> list[Text]:
    """For the top of a report, so that no failure goes unseen."""
    counts = (
        (fits["status"] == Status.FAILED.value).groupby(fits["method"], observed=True).agg(["sum", "size"])
    )
    parts = [
        f"{failed:,} of {counted(size, 'fit')} of {labels[method]}"
        for method, failed, size in counts.sort_values("sum", ascending=False, kind="stable").itertuples()
        if failed
    ]
    if not parts:
        return []
    return [Text(f"Some fits failed: {in_prose(parts)}. The section on stability gives the reasons.", True)]


def _where(scenarios: pd.Series, total: int) -> str:
    if len(scenarios) == total:
        return "all"
    return scenarios.iloc[0] if len(scenarios) == 1 else f"{len(scenarios)} of {total}"
