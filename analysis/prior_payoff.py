"""Does a method's advantage over the study's first method grow from the first scenario to the others?

Each scenario's first trial is used, which with several traits is that of the first trait.
"""

from dataclasses import replace
from itertools import product

import pandas as pd

from breeding_sim.report.comparison.pairs import difference_columns
from breeding_sim.report.contrasts import lead, scores_by_scenario
from breeding_sim.report.forest import forest_plot
from breeding_sim.report.results import StudyResults
from breeding_sim.report.sections import Answer, Chart, Section, Table, Text
from breeding_sim.report.wording import in_prose, with_error
from breeding_sim.scoring.summaries import paired_differences

TITLE = "Where does the prior pay?"
METRICS = {"correlation_genetic": "Correlation", "top_genetic": "Best lines found", "crps_genetic": "CRPS"}
RULE = (
    "An advantage is a paired difference from the rival, signed so that positive is better. Its growth is "
    "the advantage in a scenario less that in the first, paired by programme."
)


def sections(results: StudyResults) -> list[Section]:
    if len(results.methods) < 2 or not results.has_scenarios:
        return [Section(TITLE, [Text("This needs several methods and several scenarios.", caution=True)])]
    labels, (first, *others) = results.labels, results.scenario_names
    rival, method = results.methods[0].name, results.methods[1].name
    own = advantages(results)
    growth = pd.concat({name: own[name] - own[first] for name in others}, axis="columns", names=["scenario"])
    rows = pd.concat(
        {"advantage": paired_differences(own), "growth": paired_differences(growth, rivals=len(others))},
        names=["contrast"],
    ).reset_index()
    shown = {
        "Contrast": rows["contrast"].str.capitalize(),
        "Scenario": rows["scenario"],
        "Method": rows["method"].map(labels),
        "Score": rows["metric"].map(METRICS),
    }
    caption = f"The advantage over {labels[rival]}, with 95% intervals."
    blocks = [
        answer(rows[rows["method"] == method], f"{labels[method]} over {labels[rival]}", first),
        Text(RULE),
        Chart("prior_payoff", caption, advantage_plot(rows[rows["contrast"] == "advantage"], labels)),
        Table(
            "prior_payoff",
            "Advantages and their growth.",
            rows,
            pd.DataFrame(shown | difference_columns(rows)),
        ),
    ]
    return [Section(TITLE, blocks, first=True)]


def advantages(results: StudyResults) -> pd.DataFrame:
    """Each programme's mean advantage, with a column for each scenario, method and metric."""
    scores = results.scores
    if "trial" in scores:
        first_trial = scores.groupby("scenario", observed=True)["trial"].transform("first")
        results = replace(results, scores=scores[scores["trial"] == first_trial])
    rival, *methods = (method.name for method in results.methods)
    columns = {
        (scenario, method, metric): lead(metric, score(metric, method), score(metric, rival))
        .groupby("replicate")
        .mean()
        for (scenario, score), method, metric in product(
            scores_by_scenario(results).items(), methods, METRICS
        )
    }
    return pd.DataFrame(columns).rename_axis(columns=["scenario", "method", "metric"])


def answer(rows: pd.DataFrame, pair: str, first: str) -> Answer:
    """For one method's correlation."""
    rows = rows[rows["metric"] == "correlation_genetic"]
    growth, advantage = (rows[rows["contrast"] == contrast] for contrast in ("growth", "advantage"))
    grows = list(growth.loc[growth["resolved"] & (growth["difference"] > 0), "scenario"])
    return Answer(
        f"Is the advantage of {pair} larger than with {first}?",
        f"Yes, with {in_prose(grows)}." if grows else "In no scenario is it clearly larger.",
        "In correlation with the true values, the advantage is "
        + in_prose(
            [f"{with_error(row.difference, row.se)} with {row.scenario}" for row in advantage.itertuples()]
        )
        + ".",
        settled=growth["resolved"].all(),
    )


def advantage_plot(rows: pd.DataFrame, labels: dict[str, str]):
    points = rows.assign(
        estimate=rows["difference"],
        row=rows["scenario"],
        panel=rows["metric"].map(METRICS),
        series=rows["method"].map(labels),
    )
    return forest_plot(points, axis_label="Advantage (right is better)", reference=0)
