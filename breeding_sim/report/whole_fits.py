"""The section on the methods that were fitted once to all records of each trial."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from breeding_sim.data.wording import counted
from breeding_sim.model.fit import Status
from breeding_sim.report.results import StudyResults
from breeding_sim.report.sections import Block, Section, Table, Text
from breeding_sim.report.wording import with_error

_WHOLE_MEANS = {
    "variance": "Additive variance",
    "bias": "Bias",
    "coverage": "Coverage",
    "heritability": "Heritability",
    "cpu_seconds": "CPU seconds",
}
_MOST_ROWS_UNFOLDED = 40


def whole_fits_section(results: StudyResults) -> Section:
    title, data = "Fits to all records", results.folded
    if data is None or not data.whole_methods:
        return Section(title, [])
    fits = data.whole_fits.drop(columns="trace")
    stable, first = fits["status"] == Status.OK, fits[fits["replicate"] == fits["replicate"].min()]
    labels = {method.name: method.label for method in data.whole_methods}
    shown = _named(first, labels, results).assign(
        **{
            "Additive variance": _with_errors(first["variance"], first["sd"]),
            "Heritability": first["heritability"].round(3),
            "CPU seconds": first["cpu_seconds"].round(2),
            "Status": first["status"],
            "Message": first["message"],
        }
    )
    count = Text(f"Of {counted(len(fits), 'fit')}, {stable.sum():,} ended stable.", caution=not stable.all())
    blocks: list[Block] = [count]
    caption = (
        "The sample variance of the recorded individuals' additive values, over joint posterior draws: its "
        "mean ± its sd. A method without draws has none."
    )
    if results.has_populations:
        blocks.append(_over_populations(fits, labels, results))
        caption += " This is the first population; the file has them all."
    return Section(title, [*blocks, Table("whole_fits", caption, fits, shown, folded=True)])


def _over_populations(fits: pd.DataFrame, labels: Mapping[str, str], results: StudyResults) -> Table:
    keys, truth, stable = ["scenario", "trial", "method"], fits["true_variance"], fits["status"] == Status.OK
    covered = truth.between(fits["lower"], fits["upper"]).astype(float)
    fits = fits.assign(
        stable=stable,
        bias=fits["variance"] - truth,
        coverage=covered.where(truth.notna() & fits["lower"].notna()),
    )
    # As in every summary, estimates count if the fit is stable, and times always.
    fits.loc[~stable, [name for name in _WHOLE_MEANS if name != "cpu_seconds"]] = np.nan
    groups = fits.groupby(keys, sort=False)
    means, errors = groups[list(_WHOLE_MEANS)].mean(), groups[list(_WHOLE_MEANS)].sem().add_suffix("_se")
    counts = groups["stable"].agg(populations="size", stable="sum")
    order = [column for name in _WHOLE_MEANS for column in (name, f"{name}_se")]
    rows = counts.join(means.join(errors)[order]).reset_index()
    cells = {title: _with_errors(rows[name], rows[f"{name}_se"]) for name, title in _WHOLE_MEANS.items()}
    shown = _named(rows, labels, results).assign(Stable=rows["stable"], **cells)
    caption = (
        "Means over the populations in which the fit was stable, ± one Monte Carlo standard error. Bias is "
        "the estimated additive variance less the true one, and coverage is of its 95% interval."
    )
    return Table("whole_fit_means", caption, rows, shown, folded=len(rows) > _MOST_ROWS_UNFOLDED)


def _named(rows: pd.DataFrame, labels: Mapping[str, str], results: StudyResults) -> pd.DataFrame:
    scenario = {"Scenario": rows["scenario"]} if results.has_scenarios else {}
    return pd.DataFrame(scenario | {"Trial": rows["trial"], "Method": rows["method"].map(labels)})


def _with_errors(estimates: pd.Series, errors: pd.Series) -> pd.Series:
    return pd.Series(map(with_error, estimates, errors), estimates.index).where(estimates.notna())
