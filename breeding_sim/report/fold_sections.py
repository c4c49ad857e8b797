"""The sections on a cross-validation's scores, which the report of `cv` and those of studies share.

`folds` has the columns of folds.csv, and `trial`. Trials are summarised apart. `own` has the user's metrics.
"""

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType

import pandas as pd

from breeding_sim.data.wording import counted
from breeding_sim.model.fit import Status
from breeding_sim.report.differences import REPEATS_RULE, difference_columns
from breeding_sim.report.forest import forest_plot
from breeding_sim.report.heat_maps import heat_maps
from breeding_sim.report.questions import SIGNS
from breeding_sim.report.reasons import reason_blocks
from breeding_sim.report.results import OwnMetrics
from breeding_sim.report.sections import Answer, Block, Chart, Section, Table, Text
from breeding_sim.report.wording import listed, with_error
from breeding_sim.scoring.fold_summaries import COMPARED, METRICS, compare_folds, summarise_folds
from breeding_sim.scoring.summaries import ERROR_RATE, MINIMUM_STABILITY

HEADINGS = {
    "correlation": "Correlation",
    "slope": "Slope",
    "crps": "CRPS",
    "corrected_correlation": "Corrected correlation",
    "corrected_slope": "Corrected slope",
    "coverage": "Coverage",
}
_NONE: OwnMetrics = MappingProxyType({})
_MOST_METHODS_DRAWN = 8  # their pairs fill a page
_MOST_ROWS_UNFOLDED = 100
_QUESTIONS = {
    "corrected_correlation": "Which method ranks held-out individuals best?",
    "correlation": "Which method ranks held-out individuals best?",
    "crps": "Which method predicts held-out records best, uncertainty included?",
}
_ERRORS = (
    "Folds share their training records, so ± is a standard error widened for that overlap (Nadeau and "
    "Bengio's). It is roughly how much the figure would vary between datasets like this one, and more "
    f"repeats hardly shrink it. A lead is resolved if it is significant at {ERROR_RATE:.0%}, allowing for "
    "the number of rivals."
)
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


def heading(metric: str) -> str:
    return HEADINGS.get(metric, metric)


def headline_signs(folds: pd.DataFrame, own: OwnMetrics) -> dict[str, int]:
    """By headline metric, what makes a difference a lead: 0 if neither way is better."""
    ranking = "corrected_correlation" if _has_corrections(folds) else "correlation"
    return {ranking: 1, "crps": -1} | {metric: SIGNS[better] for metric, better in own.items()}


def verdict_section(folds: pd.DataFrame, labels: Mapping[str, str], own: OwnMetrics = _NONE) -> Section:
    signs = {metric: sign for metric, sign in headline_signs(folds, own).items() if sign}
    answers = [
        (trial, answer)
        for trial, rows in folds.groupby("trial", sort=False)
        for metric, sign in signs.items()
        if (answer := _answer(rows, metric, sign, labels))
    ]
    blocks: list[Block] = [answer for _, answer in answers]
    if not answers:
        blocks = [Text("No method has enough stable fits to be ranked.", caution=True)]
    elif folds["trial"].nunique() > 1:
        rows = pd.DataFrame(
            [(trial, answer.question, answer.headline, answer.detail) for trial, answer in answers],
            columns=["trial", "question", "answer", "evidence"],
        )
        shown = rows.pivot(index="trial", columns="question", values="answer")
        shown = shown.loc[rows["trial"].unique(), rows["question"].unique()].reset_index(names="Trial")
        blocks = [Table("verdict", "The answers; the file also gives the evidence for each.", rows, shown)]
        trials = [rows for _, rows in folds.groupby("trial", sort=False)]
        ranked = [set(_ranked(rows, metric).index) for rows in trials for metric in signs]
        if unranked := [
            labels[name] for name in folds["method"].unique() if not all(name in one for one in ranked)
        ]:
            names = listed(unranked, most=len(unranked))
            blocks.append(
                Text(
                    f"Too few stable fits with the score, and so left out of some answers: {names}.",
                    caution=True,
                )
            )
    return Section("Which method predicts best?", [*blocks, Text(_ERRORS)])


def scores_section(folds: pd.DataFrame, labels: Mapping[str, str], own: OwnMetrics = _NONE) -> Section:
    means = _by_trial(summarise_folds, folds, [*METRICS, *own])
    if means.empty:
        return Section("Scores", [])
    visible = means[means["metric"].isin([*_shown_metrics(folds, METRICS), *own])]
    cells = visible.assign(cell=list(map(with_error, visible["mean"], visible["se"])))
    shown = pd.DataFrame(
        {
            **({"Trial": trial} if folds["trial"].nunique() > 1 else {}),
            "Method": labels[method],
            **dict(zip(rows["metric"].map(heading), rows["cell"], strict=True)),
        }
        for (trial, method), rows in cells.groupby(["trial", "method"], sort=False)
    )
    meanings = _MEANINGS + _CORRECTED * _has_corrections(folds)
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


def pairs_section(folds: pd.DataFrame, labels: Mapping[str, str], own: OwnMetrics = _NONE) -> Section:
    pairs = _by_trial(compare_folds, folds, [*COMPARED, *own])
    if pairs.empty:
        return Section("Pairwise comparisons", [])
    place = {name: index for index, name in enumerate(labels)}
    once = pairs[
        (pairs["method"].map(place) < pairs["other"].map(place))
        & pairs["metric"].isin([*_shown_metrics(folds, COMPARED), *own])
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


def _ranked(folds: pd.DataFrame, metric: str) -> pd.DataFrame:
    """The means of the methods that have enough stable fits."""
    means = summarise_folds(folds, [metric]).set_index("method")
    return means[means["folds"] > MINIMUM_STABILITY * means["folds"].max()]


def _answer(folds: pd.DataFrame, metric: str, sign: int, labels: Mapping[str, str]) -> Answer | None:
    ranked = _ranked(folds, metric)
    if ranked.empty:
        return None
    pairs = compare_folds(folds[folds["method"].isin(ranked.index)], [metric])
    pairs = pairs.assign(lead=sign * pairs["difference"])
    # Methods' own means can be over different folds, so the leader is the one whose worst pairing is best.
    leader = ranked.index[0] if pairs.empty else pairs.groupby("method", sort=False)["lead"].min().idxmax()
    average = with_error(ranked.at[leader, "mean"], ranked.at[leader, "se"])
    question = _QUESTIONS.get(metric, f"Which method is best on {metric}?")
    measure = heading(metric).lower() if metric in _QUESTIONS and metric != "crps" else heading(metric)
    detail = f"Its {measure} averages {average} over {counted(ranked.at[leader, 'folds'], 'fold')}."
    unranked = [labels[name] for name in folds["method"].unique() if name not in ranked.index]
    aside = f" Not ranked, for too few stable fits with this score: {listed(unranked)}." if unranked else ""
    if pairs.empty:
        headline = f"{labels[leader]}, which has no rival here, scores {average}."
        return Answer(question, headline, detail + aside, settled=False)
    rivals = pairs[pairs["method"] == leader].sort_values("lead", kind="stable")
    nearest = rivals.iloc[0]
    detail += f" Its lead over {labels[nearest['other']]} is {with_error(nearest['lead'], nearest['se'])}."
    close = [labels[name] for name in rivals.loc[~(rivals["resolved"] & (rivals["lead"] > 0)), "other"]]
    headline = (
        f"Not resolved: {labels[leader]} leads, but does not clearly beat {listed(close, most=3)}."
        if close
        else f"{labels[leader]} wins, and the difference is resolved."
    )
    return Answer(question, headline, detail + aside, settled=not close)


def _by_trial(
    summary: Callable[[pd.DataFrame, Sequence[str]], pd.DataFrame],
    folds: pd.DataFrame,
    metrics: Sequence[str],
) -> pd.DataFrame:
    keys = ["scenario", "trial"] if "scenario" in folds else ["trial"]
    parts = {key: summary(rows, metrics) for key, rows in folds.groupby(keys, sort=False)}
    return pd.concat(parts, names=keys).reset_index(keys).reset_index(drop=True)


def _has_corrections(folds: pd.DataFrame) -> bool:
    return bool(((folds["correlation"] - folds["corrected_correlation"]).abs() > 1e-6).any())


def _shown_metrics(folds: pd.DataFrame, metrics: Sequence[str]) -> list[str]:
    return [metric for metric in metrics if _has_corrections(folds) or not metric.startswith("corrected_")]
