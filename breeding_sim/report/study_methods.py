"""The closing sections of a study's report, on its data and on how it was made."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from breeding_sim.data.dataset import EFFECTS
from breeding_sim.data.wording import counted
from breeding_sim.model.fit import Status
from breeding_sim.model.methods import Method
from breeding_sim.report.results import StudyResults
from breeding_sim.report.sections import Block, Listing, Section, Table, Text
from breeding_sim.report.wording import in_prose, with_error
from breeding_sim.scoring.error_rules import OverlappingFolds
from breeding_sim.scoring.summaries import MINIMUM_STABILITY
from breeding_sim.yaml_files import as_yaml

_WHOLE_MEANS = {
    "variance": "Additive variance",
    "bias": "Bias",
    "coverage": "Coverage",
    "heritability": "Heritability",
    "cpu_seconds": "CPU seconds",
}
_MOST_ROWS_UNFOLDED = 40


def methods_section(results: StudyResults) -> Section:
    """It opens with the structure that Morris, White and Crowther (2019) ask of a simulation study."""
    provenance = results.provenance
    ademp = {
        "Aims": " ".join(filter(None, [results.description, *(one.question for one in results.headline)])),
        "Data-generating mechanisms": _mechanisms(results),
        "Estimands": _estimands(results),
        "Methods": "; ".join(_described(method, results) for method in results.methods) + ".",
        "Performance measures": _measures(results),
    }
    summary = pd.DataFrame(ademp.items(), columns=["Element", "In this study"])
    versions = pd.DataFrame(provenance.versions.items(), columns=["package", "version"])
    return Section(
        "Methods",
        [
            Table("ademp", "The study in the ADEMP structure of Morris, White and Crowther (2019).", summary),
            Text(f"Every random number derives from the seed {provenance.seed}."),
            Table("versions", "The versions of the software.", versions, folded=True),
            Listing("The study's settings, with every default filled in.", as_yaml(dict(provenance.config))),
        ],
    )


def data_section(results: StudyResults) -> Section:
    notes = [*(results.folded.notes if results.folded else ()), *results.founder_notes]
    return Section("The data", [Text(note) for note in notes])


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


def _mechanisms(results: StudyResults) -> str:
    scores, errors = results.scores, results.errors
    fits = scores.loc[scores["metric"] == "stable", ["scenario", "replicate", "dataset"]]
    datasets = counted(len(fits.drop_duplicates()), errors.counts[0][:-1])
    replicates = counted(fits["replicate"].nunique(), errors.replicate)
    sentences = [results.generation, f"Every method is given the same {datasets}, from {replicates}."]
    if axes := [f"{axis} ({', '.join(results.scenarios[axis].unique())})" for axis in results.varied_axes]:
        scenarios = counted(len(results.scenario_names), "scenario")
        sentences.append(f"The {scenarios} vary {in_prose(axes, len(axes))}, on common random numbers.")
    return " ".join(filter(None, sentences))


def _estimands(results: StudyResults) -> str:
    effects = [effect for effect in EFFECTS if f"crps_{effect}" in results.metrics]
    sentences = ["The records of each held-out fold, and its individuals' ranking."] * (results.has_folds)
    if effects:
        sentences.append(f"Each individual's true {in_prose(effects)} values, less their mean.")
    if "top_genetic" in results.metrics:
        sentences.append(f"The {results.provenance.config.get('top', 'few')} truly best individuals.")
    if any(metric.startswith("variance_ratio") for metric in results.metrics):
        sentences.append("The variances of the true values.")
    return " ".join(sentences)


def _described(method: Method, results: StudyResults) -> str:
    if method.estimator:
        return f"{results.labels[method.name]} (the estimator {method.estimator})"
    parts = [
        " + ".join(method.terms),
        f"{method.prior.kind} prior" if method.prior else "",
        f"engine {method.engine}",
    ]
    return f"{results.labels[method.name]} ({', '.join(filter(None, parts))})"


def _measures(results: StudyResults) -> str:
    errors = (
        "Standard errors allow for the overlap of the folds, after Nadeau and Bengio"
        if results.errors is OverlappingFolds
        else f"Monte Carlo standard errors are over {results.errors.unit}s"
    )
    titles = [metric.title for metric in (*results.standard, *results.own)] or ["None could be computed"]
    return (
        f"{in_prose(titles, len(titles))}. Means are over stable fits, and differences are paired. "
        f"{errors}. A method is ranked only if over {MINIMUM_STABILITY:.0%} of its fits are stable."
    )
