"""The sections on a cross-validation's scores, which the report of `cv` and those of studies share.

`folds` has the columns of folds.csv, and `trial`. Trials are summarised apart. `own` has the user's metrics.
"""

from collections.abc import Callable, Mapping, Sequence

import pandas as pd

from breeding_sim.data.wording import counted
from breeding_sim.model.fit import Status
from breeding_sim.report.differences import REPEATS_RULE, difference_columns
from breeding_sim.report.fold_metrics import NO_METRICS, has_corrections, heading, shown_metrics
from breeding_sim.report.forest import forest_plot
from breeding_sim.report.heat_maps import heat_maps
from breeding_sim.report.reasons import reason_blocks
from breeding_sim.report.results import OwnMetrics
from breeding_sim.report.sections import Block, Chart, Section, Table, Text
from breeding_sim.report.wording import with_error
from breeding_sim.scoring.fold_summaries import COMPARED, METRICS, compare_folds, summarise_folds

_MOST_METHODS_DRAWN = 8  # their pairs fill a page
_MOST_ROWS_UNFOLDED = 100
_MEANINGS = (
    "Correlation compares each held-out individual's mean record with its predicted genetic value; higher "
    "is better. A slope of 1 means that predicted differences come true in full, and below 1 that they are "
    "exaggerated. CRPS is the error of the whole predictive distribution of a record, in the trait's units; "
    "lower is better. Coverage is the share of records inside their 95% predictive interval."
)
_CORRECTED = (
    " The corrected columns first take the estimated fixed and other random effects out of the records. "
    "Read those to judge the genetics; read the others to compare with figures on raw records."
)


def scores_section(folds: pd.DataFrame, labels: Mapping[str, str], own: OwnMetrics = NO_METRICS) -> Section:
    means = _by_trial(summarise_folds, folds, [*METRICS, *own])
    if means.empty:
        return Section("Scores", [])
    visible = means[means["metric"].isin([*shown_metrics(folds, METRICS), *own])]
    cells = visible.assign(cell=list(map(with_error, visible["mean"], visible["se"])))
    shown = pd.DataFrame(
        {
            **({"Trial": trial} if folds["trial"].nunique() > 1 else {}),
            "Method": labels[method],
            **dict(zip(rows["metric"].map(heading), rows["cell"], strict=True)),
        }
        for (trial, method), rows in cells.groupby(["trial", "method"], sort=False)
    )
    meanings = _MEANINGS + _CORRECTED * has_corrections(folds)
    folded = len(shown) > _MOST_ROWS_UNFOLDED
    blocks: list[Block] = [
        Text(meanings),
        Table("scores", "Means over the stable folds.", means, shown, folded),
    ]
    mine = means[means["metric"].isin(list(own))]
    if len(mine) and folds["trial"].nunique() == 1:
        points = mine.assign(row=mine["method"].map(labels), panel=mine["metric"], estimate=mine["mean"])
        figure = forest_plot(points, axis_label="Mean")
        blocks.append(Chart("own_metrics", "Your metrics, with 95% intervals.", figure))
    elif len(mine):
        cells = mine.assign(row=mine["trial"], column=mine["method"].map(labels), value=mine["mean"])
        figure = heat_maps(cells.assign(panel=cells["metric"]))
        blocks.append(Chart("own_metrics", "The means of your metrics.", figure))
    return Section("Scores", blocks)


def pairs_section(folds: pd.DataFrame, labels: Mapping[str, str], own: OwnMetrics = NO_METRICS) -> Section:
    pairs = _by_trial(compare_folds, folds, [*COMPARED, *own])
    if pairs.empty:
        return Section("Pairwise comparisons", [])
    place = {name: index for index, name in enumerate(labels)}
    once = pairs[
        (pairs["method"].map(place) < pairs["other"].map(place))
        & pairs["metric"].isin([*shown_metrics(folds, COMPARED), *own])
    ]
    once = once.assign(
        panel=once["metric"].map(heading), row=once["method"].map(labels) + " − " + once["other"].map(labels)
    )
    blocks: list[Block] = [
        Text(
            "Each difference is taken fold by fold. The luck of the folds then cancels, so two methods can "
            "differ clearly even though their own intervals overlap."
        )
    ]
    one_trial = folds["trial"].nunique() == 1
    if one_trial and len(labels) <= _MOST_METHODS_DRAWN:
        axis_label = "Difference (correlation: higher is better; CRPS: lower is better)"
        figure = forest_plot(once.assign(estimate=once["difference"]), axis_label=axis_label, reference=0)
        blocks.append(Chart("pairs", "The first method minus the second, with 95% intervals.", figure))
    shown = pd.DataFrame(
        {
            **({} if one_trial else {"Trial": once["trial"]}),
            "Score": once["panel"],
            "Methods": once["row"],
            **difference_columns(once),
        }
    )
    table = Table("pairs", "The differences, with their standard errors.", pairs, shown, folded=True)
    return Section("Pairwise comparisons", [*blocks, Text(REPEATS_RULE), table])


def endings_section(folds: pd.DataFrame, labels: Mapping[str, str]) -> Section:
    stable = folds["status"] == Status.OK
    scenario = ["scenario"] if "scenario" in folds and folds["scenario"].nunique() > 1 else []
    counts = folds.assign(stable=stable).groupby([*scenario, "method"], sort=False)
    endings = counts.agg(
        fits=("stable", "size"), stable=("stable", "sum"), cpu_seconds=("cpu_seconds", "mean")
    )
    rows = endings.reset_index()
    shown = rows.assign(method=rows["method"].map(labels)).rename(columns=str.capitalize)
    shown = shown.rename(columns={"Cpu_seconds": "CPU seconds per fit"})
    blocks: list[Block] = [
        Text(
            f"Of {counted(len(folds), 'fit')}, {stable.sum():,} ended stable. Only those are summarised.",
            caution=not stable.all(),
        ),
        Table("fits", "How each method's fits ended.", rows, shown, folded=bool(scenario)),
    ]
    which = [name for name in ("scenario", "trial", "repeat", "fold") if name in folds]
    reasons = reason_blocks(folds[[*which, "method", "status", "message"]], labels)
    return Section("Stability and cost", [*blocks, *reasons])


def _by_trial(
    summary: Callable[[pd.DataFrame, Sequence[str]], pd.DataFrame],
    folds: pd.DataFrame,
    metrics: Sequence[str],
) -> pd.DataFrame:
    keys = ["scenario", "trial"] if "scenario" in folds else ["trial"]
    parts = {key: summary(rows, metrics) for key, rows in folds.groupby(keys, sort=False)}
    return pd.concat(parts, names=keys).reset_index(keys).reset_index(drop=True)
