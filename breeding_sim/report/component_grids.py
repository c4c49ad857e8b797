"""A study's scores laid out by family of method and number of principal components."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from breeding_sim.model.additive_forms import chosen_components
from breeding_sim.model.beliefs import Ridge
from breeding_sim.model.fit import Status
from breeding_sim.model.methods import COUNT_SEPARATOR, Method
from breeding_sim.report.results import StudyResults
from breeding_sim.report.wording import in_prose

_KINDS = ["method", "label", "family", "engine", "k", "share", "best", "fixed", "unit", "vanraden"]


def fold_scores(results: StudyResults) -> pd.DataFrame:
    """`results.folds` with the columns of `_kinds`. Unlike the summaries, it keeps unconverged fits."""
    return (
        _with_kinds(results.folds, results.methods, results)
        if results.folded
        else pd.DataFrame(columns=_KINDS)
    )


def whole_fits(results: StudyResults) -> pd.DataFrame:
    """Likewise, the fits to all records."""
    data = results.folded
    if data is None or not data.whole_methods:
        return pd.DataFrame(columns=[*_KINDS, "trial", "variance", "heritability", "trace"])
    return _with_kinds(data.whole_fits, data.whole_methods, results)


def unstable_note(rows: pd.DataFrame) -> str:
    """For the caption of a figure that shows these fits."""
    counts = (rows["status"] != Status.OK).groupby(rows["label"], sort=False).agg(["sum", "size"])
    parts = [f"{bad} of {size} of {label}" for label, bad, size in counts.itertuples() if bad]
    return f" It includes fits that did not end stable: {in_prose(parts, most=len(parts))}." if parts else ""


def _with_kinds(fits: pd.DataFrame, methods: Sequence[Method], results: StudyResults) -> pd.DataFrame:
    kinds = pd.DataFrame([_kinds(method, results) for method in methods], columns=_KINDS)
    return fits[fits["status"] != Status.FAILED].merge(kinds, on="method")


def _kinds(method: Method, results: StudyResults) -> dict[str, object]:
    """`k` is the number of components that were used, and `share` is theirs of the markers' variance."""
    choice = method.components
    used = chosen_components(results.example, choice) if choice else None
    return {
        "method": method.name,
        "label": method.label,
        "family": family_of(method),
        "engine": method.engine,
        "k": len(used) if used else np.nan,
        "share": used.cumulative_share[-1] if used else np.nan,
        "best": bool(choice and choice.count == "best"),
        "fixed": isinstance(method.prior, Ridge) and method.prior.additive == "fixed",
        "unit": bool(choice and choice.scaling == "unit"),
        "vanraden": method.vanraden,
    }


def family_of(method: Method) -> str:
    return method.label.partition(COUNT_SEPARATOR)[0]
