"""The closing sections of a study's report, on its data and on how it was made."""

import pandas as pd

from breeding_sim.data.dataset import EFFECTS
from breeding_sim.data.wording import counted
from breeding_sim.model.methods import Method
from breeding_sim.report.results import StudyResults
from breeding_sim.report.sections import Listing, Section, Table, Text
from breeding_sim.report.wording import in_prose
from breeding_sim.scoring.error_rules import OverlappingFolds
from breeding_sim.scoring.summaries import MINIMUM_STABILITY
from breeding_sim.yaml_files import as_yaml


def methods_section(results: StudyResults) -> Section:
    provenance = results.provenance
    versions = pd.DataFrame(provenance.versions.items(), columns=["package", "version"])
    return Section(
        "Methods",
        [
            Text(results.generation) if results.scores.empty else _ademp(results),
            Text(f"Every random number derives from the seed {provenance.seed}."),
            Table("versions", "The versions of the software.", versions, folded=True),
            Listing("The study's settings, with every default filled in.", as_yaml(dict(provenance.config))),
        ],
    )


def data_section(results: StudyResults) -> Section:
    notes = [*(results.folded.notes if results.folded else ()), *results.founder_notes]
    return Section("The data", [Text(note) for note in notes])


def _ademp(results: StudyResults) -> Table:
    """The structure that Morris, White and Crowther (2019) ask of a simulation study."""
    ademp = {
        "Aims": " ".join(filter(None, [results.description, *(one.question for one in results.headline)])),
        "Data-generating mechanisms": _mechanisms(results),
        "Estimands": _estimands(results),
        "Methods": "; ".join(_described(method, results) for method in results.methods) + ".",
        "Performance measures": _measures(results),
    }
    summary = pd.DataFrame(ademp.items(), columns=["Element", "In this study"])
    return Table("ademp", "The study in the ADEMP structure of Morris, White and Crowther (2019).", summary)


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
    sentences = []
    if results.has_folds:
        sentences.append("The records of each held-out fold, and its individuals' ranking.")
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
