"""The report's sections on environments, traits, fields and hybrids' parents."""

import pandas as pd

from breeding_sim.data.wording import counted
from breeding_sim.evaluation.fit_report.plots import correlation_plot, field_plot, profile_plot
from breeding_sim.evaluation.fit_report.shortlists import shortlist
from breeding_sim.evaluation.fit_results import FitResults
from breeding_sim.evaluation.tables.combining_abilities import MOST_CROSSES
from breeding_sim.report.sections import Answer, Block, Chart, Section, Table, Text
from breeding_sim.report.wording import in_prose

_MOST_MAPS = 12
_MOST_PROFILES = 6
_FORMS = {
    "common": "Each value is a main effect plus an interaction, which has one variance in all environments.",
    "factor": "Common factors correlate the environments. The overall value is the mean over them.",
    "unstructured": "Each pair of environments has its own correlation. The overall value is the mean.",
}


def environment_section(results: FitResults) -> Section:
    title, values, form = "Environments", results.environment_values, results.data.dataset.gxe
    if values is None or form is None:
        return Section(title, [])
    blocks: list[Block] = [Text(f"{_FORMS[form]} Everyone's values are in environment_values.csv.")]
    if not (best := shortlist(results, "genetic")).empty:
        profiles = values.pivot(index="id", columns="environment", values="genetic")
        caption = "The best overall, in each environment. Lines that cross mean that the order changes."
        chart = profile_plot(profiles.loc[best["id"][:_MOST_PROFILES]], results.merit)
        ranks = values.groupby("id")["genetic_rank"].agg(best_rank="min", worst_rank="max")
        stability = best[["id", "genetic", "stability_sd"]].join(ranks, on="id")
        blocks += [
            Chart("environment-profiles", caption, chart),
            Table(
                "stability",
                "The stability sd is how much the true value is expected to vary between these environments: "
                "smaller is steadier. The ranks are the best and worst in any environment.",
                stability,
                _headed(stability),
            ),
        ]
    by_environment = values.sort_values("genetic_rank", kind="stable").groupby("environment")
    winners = by_environment["id"].agg(lambda ids: ", ".join(ids[:3])).rename("best")
    table = _by_level(results.variances, "environment").join(winners, on="environment")
    blocks.append(Table("environments", "Each environment's variances, and its best.", table, _headed(table)))
    return Section(title, blocks)


def trait_section(results: FitResults) -> Section:
    title, values, index = "Traits", results.trait_values, results.data.dataset.index
    if values is None:
        return Section(title, [])
    table = _by_level(results.variances[results.variances["trait"].isin(values["trait"])], "trait")
    *_, (effect, selected) = results.data.purposes.items()  # the parents, where they have a shortlist
    chosen = values[values["id"].isin(shortlist(results, effect)["id"])]
    gains = chosen.groupby("trait")[effect].mean() - values.groupby("trait")[effect].mean()
    table = table.assign(**({"index_weight": index} if index else {})).join(gains.rename("gain"), on="trait")
    caption = (
        f"Each trait's variances. The gain is the mean {effect} value of the shortlisted {selected}, less "
        "that of all. Everyone's values are in trait_values.csv."
    )
    return Section(title, [Table("traits", caption, table, _headed(table))])


def correlation_section(results: FitResults) -> Section:
    title, table = "Correlations", results.correlations
    if table is None:
        return Section(title, [])
    blocks: list[Block] = [Table("correlations", "With 95% intervals.", table, folded=len(table) > 12)]
    if table["term"].duplicated().any() and table["estimate"].notna().any():
        caption = "The correlations of each term's effects. Blue is positive, and red negative."
        blocks.insert(0, Chart("correlations", caption, correlation_plot(table)))
    return Section(title, blocks)


def field_section(results: FitResults) -> Section:
    title, plots = "The field", results.residuals
    if "field" not in plots:
        return Section(title, [])
    keys = [key for key in ("trait", "environment") if key in plots]
    fields = {", ".join(key): rows for key, rows in plots.groupby(keys)} if keys else {"": plots}
    caption = (
        "On the left, the smooth trend that was taken out of the records; on the right, what is left of each "
        "plot. Blue is above zero, and grey plots have no record. Stripes on the right suggest a random "
        "effect of rows or columns."
    )
    if len(fields) > _MOST_MAPS:
        caption += (
            f" These are the first {_MOST_MAPS} of {len(fields):,}; tables/residuals.csv has all plots."
        )
    return Section(title, [Chart("field", caption, field_plot(dict([*fields.items()][:_MOST_MAPS])))])


def hybrid_answers(results: FitResults) -> list[Answer]:
    parents, crosses = results.combining_abilities, results.crosses
    if parents is None or crosses is None or parents["gca_rank"].max() == 1:
        return []
    best = parents.sort_values("gca_rank", kind="stable").groupby("role")["parent"]
    named = [
        ("" if role == "either" else f"{role.capitalize()}: ") + ", ".join(names[:3]) for role, names in best
    ]
    answers = [Answer("Which are the best parents?", ". ".join(named), "By general combining ability.")]
    if not crosses.empty:
        names = (crosses["female"] + " × " + crosses["male"]).head(results.top).tolist()
        detail = (
            f"The first is predicted at {crosses['genetic'][0]:+.4g}, with an sd of "
            f"{crosses['genetic_sd'][0]:.3g}, on the scale of the tested hybrids' genetic values."
        )
        answers.append(Answer("Which new crosses promise most?", in_prose(names, 4), detail))
    return answers


def hybrid_section(results: FitResults) -> Section:
    title, parents, crosses = "Parents and new crosses", results.combining_abilities, results.crosses
    if parents is None or crosses is None:
        return Section(title, [])
    best = parents.sort_values(["role", "gca_rank"]).groupby("role").head(results.top)
    blocks: list[Block] = [
        Text(
            "A parent's general combining ability (GCA) is what it adds to its hybrids, beside the tested "
            "parents in the same role. A hybrid's additive value comes from its parents' GCA, and its "
            "dominance value is the pair's specific combining ability."
        ),
        Table("parents", "The best parents. All are in combining_abilities.csv.", best, _headed(best)),
    ]
    if not crosses.empty:
        scored, first = counted(len(crosses), "pair"), crosses.head(results.top)
        if len(crosses) == MOST_CROSSES:
            scored += " with the best parents"
        caption = f"The best crosses not yet made. crosses.csv has the {scored}."
        blocks.append(Table("crosses", caption, first, _headed(first)))
    return Section(title, blocks)


def _by_level(variances: pd.DataFrame, key: str) -> pd.DataFrame:
    """The main estimates of each environment, or of each trait over all environments."""
    if key == "trait" and "environment" in variances:
        variances = variances[variances["environment"].isna()]
    rows = variances.dropna(subset=key)
    wide = rows.pivot(index=key, columns="term", values="estimate").loc[rows[key].unique()]
    wide = wide.rename(columns={"broad_heritability": "heritability"})
    return wide.filter(["genetic", "field", "residual", "heritability"]).reset_index()


def _headed(table: pd.DataFrame) -> pd.DataFrame:
    chances = dict.fromkeys(table.filter(regex="probability|heritability"), 2)
    return table.round(chances).rename(
        columns=lambda name: name.replace("_", " ").capitalize().replace("Gca", "GCA")
    )
