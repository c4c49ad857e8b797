"""A fit on disk: the method, the records and what relates their individuals, as JSON and NumPy archives."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.data import limits
from breeding_sim.data.archives import check_format, reading_archive
from breeding_sim.data.components import PrincipalComponents, load_components, save_components
from breeding_sim.data.dataset import Dataset, Grouping, Records
from breeding_sim.data.hybrids import Hybrids
from breeding_sim.data.lineage import Lineage
from breeding_sim.data.load import LoadedData
from breeding_sim.data.options import GxE
from breeding_sim.data.panel import Panel
from breeding_sim.data.panel_file import load_panel, save_panel
from breeding_sim.data.relationships import MARKER_TERMS, MarkerTerm
from breeding_sim.errors import InputError
from breeding_sim.evaluation.fit_results import FitResults
from breeding_sim.evaluation.saved_effects import effects_to_save, load_effects, save_effects
from breeding_sim.files import write_text
from breeding_sim.model.additive_forms import components_by_term
from breeding_sim.model.marker_effects import MarkerEffects
from breeding_sim.model.methods import MARKER_ENGINES, Method
from breeding_sim.model.unmarked import share_between_markers, typical_relationship
from breeding_sim.settings import Settings
from breeding_sim.version import __version__

FORMAT_VERSION = 2
_DESCRIPTION, _RECORDS, _PANEL = "saved-fit/fit.json", "saved-fit/records.npz", "saved-fit/panel.npz"
_PEDIGREE, _PARENTS = "saved-fit/pedigree.npz", "saved-fit/parents.npz"
_COMPONENTS = {"additive": "saved-fit/components.npz", "dominance": "saved-fit/dominance-components.npz"}
_EFFECTS = {"additive": "saved-fit/effects.npz", "dominance": "saved-fit/dominance-effects.npz"}
FILES = (_DESCRIPTION, _RECORDS, _PANEL, _PEDIGREE, _PARENTS, *_COMPONENTS.values(), *_EFFECTS.values())
_RECORD_ARRAYS = ("individual", "response", "weights", "fixed", "plot", "position")
_SAMPLED_INDIVIDUALS = 1000
_HYBRID_ARRAYS = ("parents", "pairs", "is_line", "relationship", "terms")

RelatedBy = Literal[
    "markers", "single step", "matrices", "pedigree", "parents", "parents' markers", "nothing"
]
_WITH_PANEL = ("markers", "single step", "parents' markers")
_CANNOT_PREDICT = {
    "matrices": "was made from ready relationship matrices, so it has no markers to predict from. Add the "
    "candidates to the matrices and fit again, or fit from genotypes.",
    "nothing": "was made without genotypes, so it says nothing about other individuals.",
}


class Description(Settings):
    format_version: int
    written_by: str
    trait: str
    lower_is_better: bool
    method: Method
    warnings: tuple[str, ...]
    between_markers: float  # the share of the genetic variance that candidates' sds allow for
    fixed_names: tuple[str, ...]
    levels: dict[str, tuple[str, ...]]  # of each random effect, in the order of the archive's `groupings`
    related_by: RelatedBy
    traits: tuple[str, ...] = ()  # if there are several
    environments: tuple[str, ...] = ()
    gxe: GxE | None = None
    index: tuple[float, ...] | None = None
    permanent: bool = True
    of_crosses: bool = False
    maternal: bool = False
    missing_codes: tuple[str, ...] = ()  # which also stand for unknown parents
    component_terms: tuple[MarkerTerm, ...] = ()  # whose principal components are saved
    effect_terms: tuple[MarkerTerm, ...] = ()  # whose marker effects are saved, and stand for the model
    typical_relationship: float = 1.0  # of an individual with itself, for those effects


@dataclass(frozen=True, eq=False)
class SavedFit:
    description: Description
    records: Records
    panel: Panel | None
    genotyped_ids: tuple[str, ...]  # of a large fit with marker effects, the panel is only a sample
    components: Mapping[str, PrincipalComponents]
    marker_effects: Mapping[MarkerTerm, MarkerEffects]
    lineage: Lineage | None
    hybrids: Hybrids | None

    def dataset(self, ids: tuple[str, ...], matrices: Mapping[str, Floats], **relations: Any) -> Dataset:
        choices = self.description.model_dump(include={"maternal", "gxe", "index"})
        return Dataset(ids, matrices, self.records, **relations, **choices)


def save_fit(results: FitResults, out: Path) -> None:
    """Users' records and genotypes are copied only where they can serve a prediction."""
    data, effects = results.data, effects_to_save(results)
    components = {
        term: own
        for term, own in components_by_term(data.dataset, results.method).items()
        if isinstance(own, PrincipalComponents) and term in results.fit.values and not effects
    }
    description = _describe(results, tuple(components), tuple(effects))
    write_text(out / _DESCRIPTION, description.model_dump_json(indent=1))
    if description.related_by in _CANNOT_PREDICT or not results.method.terms:
        return
    arrays = _record_arrays(data.dataset.records)
    if panel := (data.hybrids or data).panel:
        if effects and len(panel.ids) > limits.MAX_INDIVIDUALS:
            arrays["genotyped_ids"], panel = np.array(panel.ids), _sample_of(panel)
        save_panel(panel, out / _PANEL)
    np.savez_compressed(out / _RECORDS, **arrays)
    for term in components:
        save_components(components[term], out / _COMPONENTS[term])
    for term in effects:
        save_effects(effects[term], out / _EFFECTS[term])
    if pedigree := data.dataset.pedigree:
        genotyped = pedigree.genomic.members if pedigree.genomic else np.empty(0, np.intp)
        lineage = Lineage(np.array(data.dataset.ids), pedigree.sire, pedigree.dam, genotyped)
        np.savez_compressed(out / _PEDIGREE, **lineage._asdict())
    if data.hybrids:
        np.savez_compressed(out / _PARENTS, **_present(data.hybrids, _HYBRID_ARRAYS))


def _describe(
    results: FitResults, component_terms: tuple[str, ...], effect_terms: tuple[str, ...]
) -> Description:
    method, dataset, records = results.method, results.data.dataset, results.data.dataset.records
    return Description(
        format_version=FORMAT_VERSION,
        written_by=f"breeding-sim {__version__}",
        trait=results.data.phenotypes.trait,
        lower_is_better=results.lower_is_better,
        method=method,
        warnings=results.warnings,
        between_markers=share_between_markers(results.fit, method, dataset),
        fixed_names=records.fixed_names,
        levels={name: grouping.levels for name, grouping in records.groupings.items()},
        related_by=_related_by(results.data),
        traits=records.trait.levels if records.trait else (),
        environments=records.environment.levels if records.environment else (),
        gxe=dataset.gxe,
        index=dataset.index,
        permanent=records.permanent,
        of_crosses=records.of_crosses,
        maternal=dataset.maternal,
        missing_codes=results.data.phenotypes.table.missing.declared,
        component_terms=tuple(term for term in MARKER_TERMS if term in component_terms),
        effect_terms=tuple(term for term in MARKER_TERMS if term in effect_terms),
        typical_relationship=typical_relationship(method, dataset) if effect_terms else 1.0,
    )


def _related_by(data: LoadedData) -> RelatedBy:
    if data.hybrids:
        return "parents' markers" if data.hybrids.panel else "parents"
    if data.dataset.pedigree:
        return "single step" if data.panel else "pedigree"
    return "markers" if data.panel else "nothing" if data.dataset.unrelated else "matrices"


def _record_arrays(records: Records) -> dict[str, Any]:
    return {
        **_present(records, _RECORD_ARRAYS),
        **{name: grouping.codes for name, grouping in _present(records, ("trait", "environment")).items()},
        "groupings": np.array([grouping.codes for grouping in records.groupings.values()], dtype=int),
    }


def _present(owner: object, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(owner, name)) is not None}


def _sample_of(panel: Panel) -> Panel:
    """Enough individuals to check candidates' alleles against."""
    markers = panel.markers
    rows = np.unique(np.linspace(0, len(panel.ids) - 1, _SAMPLED_INDIVIDUALS).astype(int))
    genotypes = markers.genotypes.of_individuals(rows)
    if markers.whole:  # spares unpacking everyone else's calls
        genotypes = replace(genotypes, read=markers.packed.of_individuals(rows))
    return replace(panel, markers=replace(markers, genotypes=genotypes))


def load_fit(folder: Path) -> SavedFit:
    """From the folder that a fit's results were saved in. Refuses a fit that cannot score candidates."""
    description = _read_description(folder / _DESCRIPTION)
    if reason := _CANNOT_PREDICT.get(description.related_by):
        raise InputError(f"The fit in {folder} {reason}")
    if description.method.estimator:  # opening a fit that someone sent must never run their code
        raise InputError(
            f"The fit in {folder} names an estimator that is not built in, so it cannot predict."
        )
    if not description.method.terms:
        raise InputError(f"The method {description.method.name} uses no markers, so it cannot predict.")
    panel = load_panel(folder / _PANEL) if description.related_by in _WITH_PANEL else None
    with reading_archive(folder / _RECORDS, "the records of a saved fit") as arrays:
        records, genotyped_ids = _records_of(arrays, description), panel.ids if panel else ()
        if "genotyped_ids" in arrays:
            genotyped_ids = tuple(arrays["genotyped_ids"].tolist())
    components: dict[str, PrincipalComponents] = {
        term: load_components(folder / _COMPONENTS[term]) for term in description.component_terms
    }
    effects = {term: load_effects(folder / _EFFECTS[term]) for term in description.effect_terms}
    if panel and effects:
        panel = replace(panel, divisors={})  # so that no matrix relates the candidates to it
    lineage = hybrids = None
    if description.related_by in ("single step", "pedigree"):
        with reading_archive(folder / _PEDIGREE, "the pedigree of a saved fit") as arrays:
            lineage = Lineage(**arrays)
    if description.related_by in ("parents", "parents' markers"):
        with reading_archive(folder / _PARENTS, "the parents of a saved fit") as arrays:
            parents, terms = (tuple(arrays[name].tolist()) for name in ("parents", "terms"))
            hybrids = Hybrids(parents, arrays["pairs"], arrays["is_line"], arrays.get("relationship"), terms)
    return SavedFit(description, records, panel, genotyped_ids, components, effects, lineage, hybrids)


def _records_of(arrays: Mapping[str, Any], description: Description) -> Records:
    groupings = zip(description.levels.items(), arrays["groupings"], strict=True)
    layers = {"trait": description.traits, "environment": description.environments}
    trait, environment = (Grouping(levels, arrays[key]) if levels else None for key, levels in layers.items())
    return Records(
        **{name: arrays[name] for name in _RECORD_ARRAYS if name in arrays},
        fixed_names=description.fixed_names,
        groupings={name: Grouping(levels, codes) for (name, levels), codes in groupings},
        trait=trait,
        environment=environment,
        permanent=description.permanent,
        of_crosses=description.of_crosses,
    )


def _read_description(file: Path) -> Description:
    if not file.is_file():
        raise InputError(f"There is no {file}. Name the folder that `breeding-sim fit --out` wrote.")
    try:
        content = json.loads(file.read_bytes())
        if content["format_version"] == 1:
            content = _from_format_1(content)
        found = content["format_version"]
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{file} does not describe a saved fit. Fit again.") from None
    check_format(file, found, FORMAT_VERSION)
    return Description.parse(content, origin=str(file))


def _from_format_1(content: dict[str, Any]) -> dict[str, Any]:
    """Such a fit took its markers for the whole genome, and likelihood estimates of variances as known."""
    method = {**content["method"], "allow_for_unmarked": False}
    if method["engine"] in ("reml", "ml"):
        method["options"] = {**method["options"], "variances_as_known": True}
    return {
        **{key: value for key, value in content.items() if key != "from_markers"},
        "format_version": 2,
        "method": method,
        "between_markers": 0,
        "related_by": "markers" if content["from_markers"] else "matrices",
        "component_terms": ["additive"] if method.get("components") else [],
        "effect_terms": ["additive"] if method["engine"] in MARKER_ENGINES else [],
    }
