"""The sections on a cross-validation's scores, which the report of `cv` and those of studies share.

`folds` has the columns of folds.csv, and `trial`. Trials are summarised apart.
"""

from collections.abc import Callable, Mapping, Sequence

import pandas as pd

from breeding_sim.model.fit import Status
from breeding_sim.report.forest import forest_plot
from breeding_sim.report.sections import Answer, Block, Chart, Section, Table, Text
from breeding_sim.report.wording import counted, listed, with_error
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
_MOST_METHODS_DRAWN = 8  # their pairs fill a page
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


def verdict_section(folds: pd.DataFrame, labels: Mapping[str, str]) -> Section:
    ranking = "corrected_correlation" if _has_corrections(folds) else "correlation"
    answers = [
        (trial, answer)
        for trial, rows in folds.groupby("trial", sort=False)
        for metric in (ranking, "crps")
        if (answer := _answer(rows, metric, labels))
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
        ranked = [set(_ranked(rows, metric).index) for rows in trials for metric in (ranking, "crps")]
        if unranked := [
            labels[name] for name in folds["method"].unique() if not all(name in one for one in ranked)
        ]:
            names = listed(unranked, most=len(unranked))
            blocks.append(
                Text(f"Too few stable fits, and so left out of some answers: {names}.", caution=True)
            )
    return Section("Which method predicts best?", [*blocks, Text(_ERRORS)])


def scores_section(folds: pd.DataFrame, labels: Mapping[str, str]) -> Section:
    means = _by_trial(summarise_folds, folds, METRICS)
    if means.empty:
        return Section("Scores", [])
    visible = means[means["metric"].isin(_shown_metrics(folds, METRICS))]
    cells = visible.assign(cell=list(map(with_error, visible["mean"], visible["se"])))
    shown = pd.DataFrame(
        {
            **({"Trial": trial} if folds["trial"].nunique() > 1 else {}),
            "Method": labels[method],
            **dict(zip(own["metric"].map(HEADINGS), own["cell"], strict=True)),
        }
        for (trial, method), own in cells.groupby(["trial", "method"], sort=False)
    )
    meanings = _MEANINGS + _CORRECTED * _has_corrections(folds)
    return Section("Scores", [Text(meanings), Table("scores", "Means over the stable folds.", means, shown)])


def pairs_section(folds: pd.DataFrame, labels: Mapping[str, str]) -> Section:
    pairs = _by_trial(compare_folds, folds, COMPARED)
    if pairs.empty:
        return Section("Pairwise comparisons", [])
    place = {name: index for index, name in enumerate(labels)}
    once = pairs[
        (pairs["method"].map(place) < pairs["other"].map(place))
        & pairs["metric"].isin(_shown_metrics(folds, COMPARED))
    ]
    once = once.assign(
        panel=once["metric"].map(HEADINGS), row=once["method"].map(labels) + " − " + once["other"].map(labels)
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
            "Difference": list(map(with_error, once["difference"], once["se"])),
            "Resolved": once["resolved"].map({True: "yes", False: "no"}),
        }
    )
    table = Table("pairs", "The differences, with their standard errors.", pairs, shown, folded=True)
    return Section("Pairwise comparisons", [*blocks, table])


def endings_section(folds: pd.DataFrame, labels: Mapping[str, str]) -> Section:
    stable = folds["status"] == Status.OK
    counts = folds.assign(stable=stable).groupby("method", sort=False)
    endings = counts.agg(
        fits=("stable", "size"), stable=("stable", "sum"), cpu_seconds=("cpu_seconds", "mean")
    )
    shown = endings.rename(index=labels).set_axis(["Fits", "Stable", "CPU seconds per fit"], axis="columns")
    blocks: list[Block] = [
        Text(
            f"Of {counted(len(folds), 'fit')}, {stable.sum():,} ended stable. Only those are summarised.",
            caution=not stable.all(),
        ),
        Table(
            "fits", "How each method's fits ended.", endings.reset_index(), shown.reset_index(names="Method")
        ),
    ]
    if not stable.all():
        messages = folds.loc[~stable, ["method", "status", "message"]].value_counts().reset_index(name="fits")
        blocks.append(Table("messages", "What the unstable fits said.", messages))
    return Section("Stability and cost", blocks)


def _ranked(folds: pd.DataFrame, metric: str) -> pd.DataFrame:
    """The means of the methods that have enough stable fits."""
    means = summarise_folds(folds, [metric]).set_index("method")
    return means[means["folds"] > MINIMUM_STABILITY * means["folds"].max()]


def _answer(folds: pd.DataFrame, metric: str, labels: Mapping[str, str]) -> Answer | None:
    ranked = _ranked(folds, metric)
    if ranked.empty:
        return None
    pairs = compare_folds(folds[folds["method"].isin(ranked.index)], [metric])
    pairs = pairs.assign(lead=-pairs["difference"] if metric == "crps" else pairs["difference"])
    # Methods' own means can be over different folds, so the leader is the one whose worst pairing is best.
    leader = ranked.index[0] if pairs.empty else pairs.groupby("method", sort=False)["lead"].min().idxmax()
    average = with_error(ranked.at[leader, "mean"], ranked.at[leader, "se"])
    measure = "CRPS" if metric == "crps" else HEADINGS[metric].lower()
    detail = f"Its {measure} averages {average} over {counted(ranked.at[leader, 'folds'], 'fold')}."
    unranked = [labels[name] for name in folds["method"].unique() if name not in ranked.index]
    aside = f" Not ranked, for too few stable fits with this score: {listed(unranked)}." if unranked else ""
    if pairs.empty:
        headline = f"{labels[leader]}, which has no rival here, scores {average}."
        return Answer(_QUESTIONS[metric], headline, detail + aside, settled=False)
    rivals = pairs[pairs["method"] == leader].sort_values("lead", kind="stable")
    nearest = rivals.iloc[0]
    detail += f" Its lead over {labels[nearest['other']]} is {with_error(nearest['lead'], nearest['se'])}."
    close = [labels[name] for name in rivals.loc[~(rivals["resolved"] & (rivals["lead"] > 0)), "other"]]
    headline = (
        f"Not resolved: {labels[leader]} leads, but does not clearly beat {listed(close, most=3)}."
        if close
        else f"{labels[leader]} wins, and the difference is resolved."
    )
    return Answer(_QUESTIONS[metric], headline, detail + aside, settled=not close)


def _by_trial(
    summary: Callable[[pd.DataFrame, Sequence[str]], pd.DataFrame],
    folds: pd.DataFrame,
    metrics: Sequence[str],
) -> pd.DataFrame:
    parts = {trial: summary(rows, metrics) for trial, rows in folds.groupby("trial", sort=False)}
    return pd.concat(parts, names=["trial"]).reset_index("trial").reset_index(drop=True)


def _has_corrections(folds: pd.DataFrame) -> bool:
    return bool(((folds["correlation"] - folds["corrected_correlation"]).abs() > 1e-6).any())


def _shown_metrics(folds: pd.DataFrame, metrics: Sequence[str]) -> list[str]:
    return [metric for metric in metrics if _has_corrections(folds) or not metric.startswith("corrected_")]
