"""Which individuals to release and to cross, and whether another prior would choose others."""

import pandas as pd

from breeding_sim.evaluation.fit_report.plots import shortlist_plot
from breeding_sim.evaluation.fit_results import FitResults
from breeding_sim.report.sections import Answer, Block, Chart, Section, Table, Text
from breeding_sim.report.wording import in_prose

_MOST_PLOTTED = 30
_MEANINGS = {
    "genetic": "The genetic value is how an individual itself performs, so it ranks {}.",
    "additive": "The additive value, or breeding value, is the part that is passed on, so it ranks {}.",
}
_OVER_CHECK = {"over_check": "Over check", "beats_check_probability": "Chance of beating it"}
_PRIORS = {
    "vaguer": "The vaguer prior has no guess at any split.",
    "default": "Your prior has no guesses, so it is compared with the default prior.",
    "opposite": "The opposite prior turns each guess round: 0.4 becomes 0.75, and 0.8 becomes 0.2.",
    "broad": "The broad prior allows any heritability, with a median of 0.4.",
    "bound": "The bound prior makes the additive sd exponential, like the other sds.",
    "fixed": "The fixed prior holds the additive variance at the guessed heritability, by default 0.3.",
}


def shortlist(results: FitResults, effect: str) -> pd.DataFrame:
    """The rows of the table of values that rank in the top, the best first; none if all are equal."""
    values, rank = results.values, results.values[f"{effect}_rank"]
    return values[(rank <= results.top) & (rank.max() > 1)].sort_values(f"{effect}_rank", kind="stable")


def shortlist_answer(results: FitResults, effect: str) -> Answer:
    rows, question = shortlist(results, effect), f"Which are the best {results.data.purposes[effect]}?"
    if rows.empty:
        return Answer(question, "This fit cannot tell", f"All {effect} values are equal.", settled=False)
    gain = rows[effect].mean() - results.values[effect].mean()
    detail = (
        f"The mean {effect} value of the {len(rows)} shortlisted is {gain:+.4g} from that of all "
        f"{len(results.values):,} individuals."
    )
    if (chances := rows.get(f"{effect}_top_probability")) is not None:
        detail += f" Expect about {chances.sum():.1f} of them to be truly among the best {results.top}."
    if results.checks and effect == next(iter(results.data.purposes)):
        detail += f" They differ from {_checks(results)} by {rows['over_check'].mean():+.4g}."
    return Answer(question, in_prose(rows["id"].tolist(), 6), detail)


def shortlist_section(results: FitResults) -> Section:
    trait, purposes = results.merit, results.data.purposes
    lists = {effect: rows for effect in purposes if not (rows := shortlist(results, effect)).empty}
    if not lists:
        return Section("Shortlists", [])
    meanings = " ".join(_MEANINGS[effect].format(selected) for effect, selected in purposes.items())
    introduction = (
        f"{'Lower' if results.lower_is_better else 'Higher'} values of {trait} count as better. "
        f"{meanings} Values are deviations, in the units of {trait}. Reliability runs from 0, nothing "
        "learnt, to 1, known exactly. Everyone is in values.csv."
    )
    if results.checks:
        introduction += f" “Over check” is the difference from {_checks(results)}."
    plotted = {effect: rows.head(_MOST_PLOTTED) for effect, rows in lists.items()}
    caption = "The best individuals, with 95% intervals."
    blocks: list[Block] = [
        Text(introduction),
        Chart("shortlists", caption, shortlist_plot(plotted, purposes, trait)),
    ]
    for effect, rows in lists.items():
        headings = {
            f"{effect}_rank": "Rank",
            "id": "Id",
            effect: f"{effect.capitalize()} value",
            f"{effect}_lower": "95% from",
            f"{effect}_upper": "to",
            f"{effect}_reliability": "Reliability",
            f"{effect}_top_probability": f"Chance of top {results.top}",
            **(_OVER_CHECK if effect == next(iter(purposes)) else {}),
            "records": "Records",
        }
        chosen = rows.filter(items=headings).dropna(axis="columns")
        shown = chosen.round(dict.fromkeys(chosen.filter(regex="reliability|probability"), 2))
        name = purposes[effect]
        blocks.append(Table(name, f"The shortlist of {name}.", chosen, shown.rename(columns=headings)))
    return Section("Shortlists", blocks)


def _checks(results: FitResults) -> str:
    return f"the mean of {in_prose(results.checks)}" if len(results.checks) > 1 else results.checks[0]


def sensitivity_answer(results: FitResults) -> list[Answer]:
    table, question = results.sensitivity, "Do the shortlists depend on the prior?"
    if table is None:
        return []
    if (table["status"] != "ok").any():
        return [
            Answer(question, "Not known", "A refit under another prior cannot be trusted.", settled=False)
        ]
    changes = table["listed"] - table["kept"]
    priors = " or the ".join(table["prior"].unique())
    if not changes.any():
        return [Answer(question, "No", f"The shortlists keep every member under the {priors} prior.")]
    worst = table.loc[changes.idxmax()]
    detail = (
        f"That is the most under the {priors} prior. Were such a prior right, keeping to these lists would "
        f"cost at most {table['loss'].max():.2g} in their mean value of {results.merit}."
    )
    headline = f"{changes.max()} of the {worst['listed']} {worst['shortlist']} would change"
    return [Answer(question, headline, detail, settled=changes.max() <= worst["listed"] / 5)]


def sensitivity_section(results: FitResults) -> Section:
    title, table = "Other priors", results.sensitivity
    if table is None:
        skipped = Text("The refits under other priors were switched off. The option sensitivity runs them.")
        return Section(title, [skipped] if results.method.prior else [])
    priors = " ".join(_PRIORS[prior] for prior in table["prior"].unique())
    doubtful = table.loc[table["status"] != "ok", ["prior", "status"]].drop_duplicates()
    shown = table.drop(columns="status").round({"broad_heritability": 2, "correlation": 3})
    return Section(
        title,
        [
            Text(f"The model was fitted twice more. {priors}"),
            *(
                Text(f"The refit under the {prior} prior ended as '{status}'.", caution=True)
                for prior, status in doubtful.itertuples(index=False)
            ),
            Table(
                "other-priors",
                "How many of those listed each prior keeps. The loss is how far their mean value falls "
                "short of that prior's own choice. The correlation is between the two fits' values.",
                table,
                shown.rename(columns=lambda name: name.replace("_", " ").capitalize()),
            ),
        ],
    )
