"""The sections of the report: the answers first, then the reasons to trust them."""

from pathlib import Path

import pandas as pd
from scipy.special import ndtri

from breeding_sim.data.wording import counted
from breeding_sim.evaluation.fit_report.chromosomes import chromosome_answers, chromosome_section
from breeding_sim.evaluation.fit_report.plots import inclusion_plot, learning_plot, residual_plot, trace_plot
from breeding_sim.evaluation.fit_report.shortlists import (
    sensitivity_answer,
    sensitivity_section,
    shortlist_answer,
    shortlist_section,
)
from breeding_sim.evaluation.fit_report.structure import (
    correlation_section,
    environment_section,
    field_section,
    hybrid_answers,
    hybrid_section,
    trait_section,
)
from breeding_sim.evaluation.fit_results import FitResults
from breeding_sim.evaluation.tables.variances import FIELD_CORRELATIONS
from breeding_sim.model.distributions import Sample
from breeding_sim.model.variances import DERIVED
from breeding_sim.report.page import write_page
from breeding_sim.report.sections import Answer, Block, Chart, Listing, Section, Table, Text
from breeding_sim.report.style import figure_style
from breeding_sim.report.tree_plot import tree_plot
from breeding_sim.version import __version__
from breeding_sim.yaml_files import as_yaml

_PROPORTIONS = {
    "broad_heritability": "genetic / phenotypic",
    "additive_share": "additive / genetic",
    "dominance_share": "dominance / non-additive",
}


def write_fit_report(results: FitResults, out: Path) -> None:
    """Write report.html, tables/ and figures/ in `out`."""
    with figure_style():
        sections = [
            _summary_section(results),
            shortlist_section(results),
            hybrid_section(results),
            environment_section(results),
            trait_section(results),
            correlation_section(results),
            field_section(results),
            chromosome_section(results),
            _variance_section(results),
            _prior_section(results),
            sensitivity_section(results),
            _chain_section(results),
            _marker_section(results),
            _residual_section(results),
            _data_section(results),
            _provenance_section(results),
        ]
    summary = results.data.summary
    description = (
        f"{counted(summary.individuals, 'individual')} and {counted(summary.records.used, 'record')}, "
        f"fitted by {results.method.name}."
    )
    title = f"Genetic evaluation of {results.data.phenotypes.trait}"
    write_page(sections, out, title=title, description=description)


def _summary_section(results: FitResults) -> Section:
    blocks: list[Block] = [Text(f"Warning: {warning}", caution=True) for warning in results.warnings]
    blocks += [shortlist_answer(results, effect) for effect in results.data.purposes]
    blocks += hybrid_answers(results)
    variances = results.variances.drop_duplicates("term").set_index("term")  # those over everything
    if "broad_heritability" in variances.index:
        detail = (
            "That is the genetic share of the variance among single records, counting all random effects."
        )
        if results.environment_values is not None:
            detail += " Only the value over all environments counts as genetic, and not the interaction."
        if "additive_share" in variances.index:
            narrow = _with_interval(variances.loc["narrow_heritability"])
            detail += f" The additive share alone, the narrow-sense heritability, is {narrow}."
        question = f"How heritable is {results.merit}?"
        blocks.append(Answer(question, _with_interval(variances.loc["broad_heritability"]), detail))
    return Section("Summary", [*blocks, *chromosome_answers(results), *sensitivity_answer(results)])


def _with_interval(row: pd.Series) -> str:
    interval = "" if pd.isna(row["lower"]) else f" (95% interval {row['lower']:.2f} to {row['upper']:.2f})"
    return f"{row['estimate']:.2f}{interval}"


def _variance_section(results: FitResults) -> Section:
    blocks: list[Block] = [Text(" ".join(results.notes))]
    if not results.variances.empty:
        caption = (
            "Posterior means, with 95% intervals."
            if results.method.prior or results.fit.traces
            else "Likelihood estimates, with large-sample 95% intervals cut to the possible range."
        )
        shown = results.variances.drop_duplicates("term").dropna(axis="columns", how="all")
        if len(shown) < len(results.variances):
            caption += " The link also has those of each environment or trait."
        blocks.append(Table("variances", caption, results.variances, shown))
    if "realised_additive" in set(results.variances["term"]):
        blocks += [
            Text(
                "“Additive variance” has two meanings. The row additive is the model's parameter, and "
                "realised_additive is the variance among the individuals at hand. They differ where "
                "individuals are related or selected."
                if results.fit.marker_effects is None
                else "The row additive is the variance among the individuals with records, and "
                "realised_additive that among all genotyped individuals."
            ),
        ]
    caption = "The fixed effects. Each factor's first level is its baseline."
    blocks.append(
        Table("fixed-effects", caption, results.fixed_effects, folded=len(results.fixed_effects) > 12)
    )
    return Section("The model", blocks)


def _prior_section(results: FitResults) -> Section:
    title, prior, traits = "Prior and posterior", results.prior, results.fit.by_trait
    if prior is None:
        return Section(title, [])
    variances = next(iter(traits.values()), results.fit).variances
    blocks: list[Block] = []
    if prior.tree is not None:
        caption = (
            "How the prior divides the variance; the numbers on the branches are its guesses. A Beta split "
            "is spread broadly around its guess, a PCM split shrinks towards it, a PC0 split shrinks its "
            "first branch towards nothing, and a Dirichlet split has no guess."
        )
        blocks.append(Chart("tree", caption, tree_plot(prior.tree)))
    posteriors = {name: sample for name, sample in variances.items() if isinstance(sample, Sample)}
    proportions = {
        label: (prior.shares[name], posteriors[name])
        for name, label in _PROPORTIONS.items()
        if name in posteriors
    }
    for term, sample in posteriors.items():
        if term not in (*DERIVED, *results.method.terms, *FIELD_CORRELATIONS, "residual"):
            share = Sample(sample.points / posteriors["phenotypic"].points, sample.weights)
            proportions[f"{term} / phenotypic"] = (prior.shares[term] / prior.shares["phenotypic"], share)
    caption = (
        "Each proportion of variance before and after the records. Where the two agree, the records say "
        "little, and the estimate rests on the prior."
    )
    if traits:
        caption += f" These are of {next(iter(traits))}."
    return Section(title, [*blocks, Chart("prior-and-posterior", caption, learning_plot(proportions))])


def _chain_section(results: FitResults) -> Section:
    title, traces, found = "The chains", results.fit.traces, results.fit.diagnostics
    if not traces:
        return Section(title, [])
    caption = (
        "One colour for each chain. Chains that have converged overlap and do not drift. Among the "
        f"variances, the worst R-hat is {found['r_hat']:.2f} and the fewest effective draws are "
        f"{found['ess_bulk']:.0f}."
    )
    return Section(title, [Chart("traces", caption, trace_plot(traces))])


def _marker_section(results: FitResults) -> Section:
    title, sampled = "Markers", results.fit.marker_effects
    if sampled is None or sampled.inclusion is None:
        return Section(title, [])
    caption = (
        "The probability that each marker has an effect. Linked markers share it, so look for clusters "
        "above the general level, which is high for a polygenic trait. For any one marker, the chains differ "
        f"by at most {results.fit.diagnostics['inclusion_disagreement']:.2f}."
    )
    return Section(title, [Chart("inclusion", caption, inclusion_plot(sampled.inclusion))])


def _residual_section(results: FitResults) -> Section:
    residuals = results.residuals.sort_values("standardised", key=abs, ascending=False, kind="stable")
    # Normal residuals pass this limit in one dataset of twenty.
    limit = -ndtri(0.025 / len(residuals))
    outliers = int((residuals["standardised"].abs() > limit).sum())
    verdict = (
        f"Check {counted(outliers, 'record')} more than {limit:.1f} standard deviations from the fitted "
        "value, listed first below. None was removed."
        if outliers
        else f"No record is more than {limit:.1f} standard deviations from its fitted value."
    )
    caption = (
        "A funnel on the left, or a bend on the right, suggests transforming the trait or weighting the "
        "records. A gentle upward slope on the left is expected, since estimates are shrunk."
    )
    return Section(
        "Residual checks",
        [
            Text(verdict, caution=outliers > 0),
            Chart("residuals", caption, residual_plot(residuals)),
            Table(
                "residuals",
                "The largest residuals, with their lines in the phenotype file. The link has them all.",
                residuals,
                residuals.head(max(outliers, 5)),
            ),
        ],
    )


def _data_section(results: FitResults) -> Section:
    summary, phenotypes = results.data.summary, results.data.phenotypes
    measured = phenotypes.traits.levels[0] if phenotypes.traits else "the records"
    response = phenotypes.response[phenotypes.of_first_trait]
    counts = {
        "Individuals": summary.individuals,
        "Individuals with records": summary.records.recorded_individuals,
        "Individuals with repeated records": summary.records.repeated_individuals,
        "Records used": summary.records.used,
        **({"Markers used": summary.markers.kept} if summary.markers else {}),
    }
    facts = {name: f"{count:,}" for name, count in counts.items()} | {
        f"Mean of {measured}": f"{response.mean():z.5g}",
        "Standard deviation": f"{response.std(ddof=1):.4g}",
        "Range": f"from {response.min():.5g} to {response.max():.5g}",
    }
    table = Table("data", "What was fitted.", pd.DataFrame(facts.items(), columns=["what", "value"]))
    return Section("The data", [table, *map(Text, results.data.notes)])


def _provenance_section(results: FitResults) -> Section:
    settings = {
        "method": results.method.model_dump(mode="json"),
        "status": results.fit.status.value,
        "diagnostics": {name: float(value) for name, value in results.fit.diagnostics.items()},
    }
    return Section(
        "How this was made",
        [
            Text(f"By breeding-sim {__version__}, with the seed {results.seed}."),
            Listing("The method, and how its engine fared.", as_yaml(settings)),
        ],
    )
