"""How wrong can the expert be before the prior does harm, and is PC0 or PCM the better split?

The axis `guess` starts with the expert's own guesses. Its other levels are named like `heritability 0.5`,
`additive 0.25` or `dominance 0.1`, after the one guess that they move. Methods without guesses are rivals.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from breeding_sim.data.wording import counted
from breeding_sim.model.priors.beliefs import DefaultTree, ExpertTree, Guesses
from breeding_sim.report.comparison.pairs import difference_columns
from breeding_sim.report.contrasts import Score, extra_bias, lead, scores_by_scenario
from breeding_sim.report.facets import folded_if_many, group_column
from breeding_sim.report.forest import forest_plot
from breeding_sim.report.method_styles import method_lines
from breeding_sim.report.results import StudyResults
from breeding_sim.report.sections import Answer, Block, Chart, Section, Table, Text
from breeding_sim.report.style import INK, panels
from breeding_sim.report.wording import in_prose, replicates_needed, with_error
from breeding_sim.report.years import years_by_scenario
from breeding_sim.scoring.metrics import COVERAGE_LEVEL
from breeding_sim.scoring.summaries import ERROR_RATE, column_means, paired_differences

TITLE = "How wrong can the expert be?"
AXIS = "guess"
GUESSES = {"heritability": "heritability", "additive": "additive_share", "dominance": "dominance_share"}
METRICS = {
    "top_genetic": "Varieties",
    "top_additive": "Parents",
    "correlation_genetic": "Correlation",
    "crps_genetic": "CRPS",
    "coverage_genetic": "Coverage",
}
UNMOVED = "itself with no guess moved"  # as a rival: the same method at the first level
RULE = (
    "An advantage is a paired difference, signed so that positive is better; for coverage it is how much "
    f"nearer the mean is to {COVERAGE_LEVEL}. A guess does harm if its advantage over a rival is negative "
    f"and resolved: significant at {ERROR_RATE:.0%}, allowing for the number of guesses tried. No resolved "
    "harm is not proof of none: the tables give the difference that these replicates can detect."
)


def sections(results: StudyResults) -> list[Section]:
    experts = [method for method in results.methods if isinstance(method.prior, Guesses)]
    if AXIS not in results.scenarios or not experts or "lines" in results.by:
        needs = f"This needs an axis “{AXIS}”, a method with guesses, and one size of trial in a scenario."
        return [Section(TITLE, [Text(needs, caution=True)])]
    if moved_guess(results.scenarios[AXIS].iloc[0]):
        return [Section(TITLE, [Text(f"The first level of “{AXIS}” must move no guess.", caution=True)])]
    scores = scores_by_scenario(results)
    settings = {
        setting: {level: scores[scenario] for scenario, level in levels.items()}
        for setting, levels in results.scenarios[AXIS].groupby(results.other_levels(AXIS), sort=False)
    }
    return [replace(make(results, settings), first=True) for make in (harm_section, split_section)]


def moved_guess(level: str) -> tuple[str, float] | None:
    match = re.fullmatch(rf"({'|'.join(GUESSES)})\s+(\d*\.?\d+(?:e-\d+)?)", level)
    return (match[1], float(match[2])) if match else None


def advantages(settings: Mapping[str, Mapping[str, Score]], pairs: list[tuple[str, str]]) -> pd.DataFrame:
    """Of `method` over `rival` at each guess, with the columns of `paired_differences` and `verdict`."""
    parts = []
    for setting, levels in settings.items():
        first, contrasts = next(iter(levels.values())), {}
        for (method, rival), metric, (level, score) in product(pairs, METRICS, levels.items()):
            own, other = (
                score(metric, method),
                first(metric, method) if rival == UNMOVED else score(metric, rival),
            )
            contrasts[method, rival, metric, level] = (
                extra_bias(other, own, COVERAGE_LEVEL) if "coverage" in metric else lead(metric, own, other)
            )
        values = pd.DataFrame(contrasts).rename_axis(columns=["method", "rival", "metric", AXIS])
        parts.append(paired_differences(values, rivals=len(levels)).reset_index().assign(setting=setting))
    rows = pd.concat(parts, ignore_index=True)
    verdict = np.select([~rows["resolved"], rows["difference"] > 0], ["unresolved", "better"], "worse")
    return rows[["setting", *rows.columns.drop("setting")]].assign(verdict=verdict)


def harm_section(results: StudyResults, settings: Mapping[str, Mapping[str, Score]]) -> Section:
    experts = [method for method in results.methods if isinstance(method.prior, Guesses)]
    # The fairest rival is the same model with the default prior.
    rivals = sorted(
        (method for method in results.methods if method not in experts),
        key=lambda method: (method.terms != experts[0].terms, not isinstance(method.prior, DefaultTree)),
    )
    rival_names = [*(method.name for method in rivals), UNMOVED]
    rows = advantages(settings, list(product([method.name for method in experts], rival_names)))
    rows = rows[(rows["rival"] != UNMOVED) | (rows[AXIS] != results.scenarios[AXIS].iloc[0])]
    if rows.empty:
        return Section(TITLE, [Text("No method with guesses has scores.", caution=True)])
    results = replace(results, methods=[*experts, *rivals])  # the curves get the clearest colours
    labels, truth = results.labels | {UNMOVED: UNMOVED}, true_shares(results)
    answers, charts = [], []
    for number, (setting, own) in enumerate(rows.groupby("setting", sort=False), start=1):
        opening, shares = f"{setting}. " if setting else "", truth[truth["setting"] == setting]
        answers.append(harm_answer(own[own["method"] == own["method"].iloc[0]], labels, opening))
        if any(map(moved_guess, own[AXIS])):
            caption = (
                f"{opening}Advantage over {labels[own['rival'].iloc[0]]} as one guess moves, with 95% "
                "intervals. Thin lines are the other rivals; one that is off the scale is given as a number."
            )
            figure = sensitivity_plot(results, own, dict(zip(shares["share"], shares["mean"], strict=True)))
            charts.append(Chart("prior_sensitivity" + f"_{number}" * (len(settings) > 1), caption, figure))
    blocks: list[Block] = [*answers, Text(RULE)]
    if len(truth):
        caption = "The true shares in the analysed trials, by the guess that stands for each."
        shown = truth.assign(cell=list(map(with_error, truth["mean"], truth["se"])))
        shown = shown.pivot_table("cell", "setting", "share", "first", sort=False).reset_index(names="")
        blocks.append(Table("true_shares", caption, truth, shown))
    return Section(
        TITLE,
        [
            *blocks,
            *folded_if_many(charts),
            harm_table(rows, labels),
            Table("prior_sensitivity", "Every advantage.", rows, shown_advantages(rows, labels), folded=True),
        ],
    )


def harm_answer(rows: pd.DataFrame, labels: Mapping[str, str], opening: str) -> Answer:
    """For one method's choice of varieties."""
    method, metric = labels[rows["method"].iloc[0]], rows["metric"].iloc[0]
    rivals = rows[rows["metric"] == metric].groupby("rival", sort=False)
    sentences = []
    for rival, own in rivals:
        worst, counts = own.iloc[own["difference"].argmin()], own["verdict"].value_counts()
        tally = in_prose([f"{verdict} at {count}" for verdict, count in counts.items()])
        sentences.append(
            f"Against {labels[rival]}: {tally}; at worst {with_error(worst['difference'], worst['se'])} "
            f"({worst[AXIS]})."
        )
    rival, own = next(iter(rivals))
    worse = rows[(rows["rival"] == rival) & (rows["metric"] != metric) & (rows["verdict"] == "worse")]
    sentences += [
        f"{METRICS[other]}: worse than {labels[rival]} at {in_short('; '.join(levels))}."
        for other, levels in worse.groupby("metric", sort=False)[AXIS]
    ]
    harmful, tried = list(own.loc[own["verdict"] == "worse", AXIS]), f"of the {len(own)} guesses"
    if harmful:
        headline = f"It is worse than {labels[rival]} at {len(harmful)} {tried}: {in_prose(harmful, 6)}."
    elif own["resolved"].all():
        headline = f"It is better than {labels[rival]} at each {tried}."
    else:
        headline = f"At none {tried} is it clearly worse than {labels[rival]}."
    question = f"{opening}{METRICS[metric]}: where does the prior of {method} do harm?"
    return Answer(question, headline, " ".join(sentences), settled=own["resolved"].all())


def harm_table(rows: pd.DataFrame, labels: Mapping[str, str]) -> Table:
    keys = ["setting", "method", "rival", "metric"]
    guesses = pd.DataFrame(
        dict(zip(keys, key, strict=True))
        | {one: "; ".join(own.loc[own["verdict"] == one, AXIS]) for one in ("worse", "unresolved", "better")}
        for key, own in rows.groupby(keys, sort=False)
    )
    cells = guesses.assign(cell=guesses["worse"].map(in_short), metric=guesses["metric"].map(METRICS))
    wide = cells.pivot_table("cell", keys[:3], "metric", "first", sort=False).reset_index()
    names = {"Method": wide["method"].map(labels), "Rival": wide["rival"].map(labels)}
    shown = pd.DataFrame(group_column(wide["setting"]) | names).join(wide.drop(columns=keys[:3]))
    return Table("prior_harm", "The guesses at which a method is clearly worse than a rival.", guesses, shown)


def in_short(levels: str) -> str:
    """`heritability 0.75, 0.9; additive 0.05`."""
    values = {}
    for level in filter(None, levels.split("; ")):
        name, value = level.split() if moved_guess(level) else (level, "")
        values.setdefault(name, []).append(value)
    return "; ".join(f"{name} {', '.join(own)}".strip() for name, own in values.items()) or "none"


def shown_advantages(rows: pd.DataFrame, labels: Mapping[str, str]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            **group_column(rows["setting"]),
            "Methods": rows["method"].map(labels) + " over " + rows["rival"].map(labels),
            "Score": rows["metric"].map(METRICS),
            "Guess": rows[AXIS],
            **difference_columns(rows),
        }
    )


def true_shares(results: StudyResults) -> pd.DataFrame:
    """Ratios of each programme's mean variances over the analysed years. Only advanced trials have them."""
    trials = results.provenance.config.get("source", {}).get("trials", {})
    years, parts = years_by_scenario(results), []
    for scenario, setting in results.other_levels(AXIS).drop_duplicates().items():
        if trials.get("stage") == "advanced" and "ayt_var_x" in years.get(scenario, ()):
            analysed = years[scenario][years[scenario].index.isin(trials["years"], level="year")]
            g, y, a, d, x = (analysed[f"ayt_var_{part}"].groupby("replicate").mean() for part in "gyadx")
            shares = {"heritability": g / y, "additive": a / (a + d + x), "dominance": d / (d + x)}
            parts.append(
                column_means(pd.DataFrame(shares)).reset_index(names="share").assign(setting=setting)
            )
    columns = ["setting", "share", "mean", "se", "programmes"]
    if not parts:
        return pd.DataFrame(columns=columns)
    return pd.concat(parts, ignore_index=True)[columns]


def sensitivity_plot(results: StudyResults, rows: pd.DataFrame, truth: Mapping[str, float]) -> Figure:
    """A row of panels for each metric, and a column for each guess that moves."""
    moved = {level: guess for level in rows[AXIS].unique() if (guess := moved_guess(level))}
    names, metrics = list(dict.fromkeys(name for name, _ in moved.values())), rows["metric"].unique()
    priors, styles = {method.name: method.prior for method in results.methods}, method_lines(results)
    first, reference = results.scenarios[AXIS].iloc[0], rows["rival"].iloc[0]
    figure, axes = panels(
        len(metrics) * len(names), columns=len(names), height=2.0, share_x=True, share_y=False
    )
    for line, metric in zip(axes.reshape(len(metrics), -1), metrics, strict=True):
        scored = rows[rows["metric"] == metric]
        curves = scored[scored["rival"] == reference]
        ends = [0, *curves[["difference", "lower", "upper"]].stack().dropna()]
        for axis, name in zip(line, names, strict=True):
            for method, curve in curves.groupby("method", sort=False):
                x = {level: value for level, (guess, value) in moved.items() if guess == name}
                x[first] = getattr(priors[method], GUESSES[name])
                curve = curve.assign(x=curve[AXIS].map(x)).dropna(subset="x").sort_values("x")
                style, label = styles[results.labels[method]], results.labels[method]
                axis.fill_between(
                    curve["x"], curve["lower"], curve["upper"], color=style["color"], alpha=0.12, lw=0
                )
                axis.plot(curve["x"], curve["difference"], **style, ms=3.5, label=label)
                axis.axvline(x[first] or np.nan, color=INK, linestyle=":", lw=1, label="The expert's guess")
            if name in truth:
                axis.axvline(truth[name], color=INK, lw=1, label="The true share")
            draw_rivals(axis, results, scored[scored[AXIS] == first], reference, (min(ends), max(ends)))
            axis.set_xlim(0, 1)
            if metric == metrics[-1]:
                axis.set_xlabel(f"Guessed {GUESSES[name].replace('_', ' ')}")
        line[0].set_ylabel(METRICS[metric], weight="bold")
    keys = {label: key for axis in axes for key, label in zip(*axis.get_legend_handles_labels(), strict=True)}
    figure.legend(keys.values(), keys, loc="outside upper center", ncols=4)
    figure.supylabel(
        f"Advantage over {results.labels.get(reference, reference)} (up is better)", fontsize="medium"
    )
    return figure


def draw_rivals(
    axis: Axes, results: StudyResults, rows: pd.DataFrame, reference: str, span: tuple[float, float]
) -> None:
    """Each rival's own advantage over the reference. One far from the curves would flatten them."""
    over = (
        rows[rows["method"] == rows["method"].iloc[0]].set_index("rival")["difference"] if len(rows) else {}
    )
    if reference not in over:
        return
    heights, styles = (over[reference] - over).drop(UNMOVED, errors="ignore"), method_lines(results)
    reach = span[1] - span[0] or 1.0
    near = heights.between(span[0] - reach, span[1] + reach)
    for rival, height in heights[near].items():
        label = results.labels[rival]
        axis.axhline(height, color=styles[label]["color"], linestyle="--", lw=1, label=label)
    far = [f"{results.labels[rival]} {height:+.2g}" for rival, height in heights[~near].items()]
    axis.set_title(",  ".join(far), fontsize="small", weight="normal", loc="right", pad=2)
    axis.set_ylim(
        min([span[0], *heights[near]]) - 0.06 * reach, max([span[1], *heights[near]]) + 0.06 * reach
    )


def split_section(results: StudyResults, settings: Mapping[str, Mapping[str, Score]]) -> Section:
    title, labels = "PC0 or PCM for the non-additive split?", results.labels
    trees = [method for method in results.methods if isinstance(method.prior, ExpertTree)]
    pairs = [
        (pc0.name, pcm.name)
        for pc0, pcm in product(trees, trees)
        if (pc0.prior.nonadditive_split, pcm.prior.nonadditive_split, pc0.terms) == ("pc0", "pcm", pcm.terms)
    ]
    rows = advantages(settings, pairs[:1]) if pairs else pd.DataFrame()
    if rows.empty:
        return Section(title, [])
    pc0, pcm = (labels[name] for name in pairs[0])
    answers, charts = [], []
    for number, (setting, own) in enumerate(rows.groupby("setting", sort=False), start=1):
        opening = f"{setting}. " if setting else ""
        answers.append(split_answer(own, opening))
        points = own.assign(row=own[AXIS], panel=own["metric"].map(METRICS), estimate=own["difference"])
        figure = forest_plot(
            points, axis_label=f"← {pcm} is better        {pc0} is better →", reference=0, columns=5
        )
        caption = f"{opening}The advantage of {pc0} over {pcm} at each guess, with 95% intervals."
        charts.append(Chart("pc0_or_pcm" + f"_{number}" * (len(settings) > 1), caption, figure))
    meaning = Text(
        "Both priors have the guess as their median. PC0 shrinks the non-additive share towards zero, and "
        "PCM towards the guess."
    )
    table = Table("pc0_or_pcm", "The advantages of PC0.", rows, shown_advantages(rows, labels), folded=True)
    return Section(title, [meaning, *answers, *folded_if_many(charts), table])


def split_answer(rows: pd.DataFrame, opening: str) -> Answer:
    winners = {"better": "PC0 is better", "worse": "PCM is better", "unresolved": "unresolved"}
    tallies = {
        metric: in_prose(
            [f"{winners[one]} at {count}" for one, count in own["verdict"].value_counts().items()]
        )
        for metric, own in rows.groupby("metric", sort=False)
    }
    first = rows.iloc[0]
    needed = replicates_needed(first["replicates_needed"])
    at_first = (
        f"At “{first[AXIS]}”, PC0's advantage is {with_error(first['difference'], first['se'])} over "
        f"{counted(first['programmes'], 'programme')}"
        + (f"; resolving it takes {needed}." if needed else ".")
    )
    others = [
        f"{METRICS[metric]}: {tally}." for metric, tally in tallies.items() if metric != first["metric"]
    ]
    return Answer(
        f"{opening}{METRICS[first['metric']]}: which prior is better?",
        f"Of {rows[AXIS].nunique()} guesses, {tallies[first['metric']]}.",
        " ".join([at_first, *others]),
        settled=rows.loc[rows["metric"] == first["metric"], "resolved"].all(),
    )
