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
from breeding_sim.evaluation.component_effects import drawn_marker_effects
from breeding_sim.evaluation.fit_results import FitResults
from breeding_sim.files import write_text
from breeding_sim.model.additive_forms import components_by_term
from breeding_sim.model.marker_effects import MarkerEffects
from breeding_sim.model.methods import MARKER_ENGINES, Method
from breeding_sim.model.unmarked import share_between_markers, typical_relationship
from breeding_sim.settings import Settings
from breeding_sim.version import __version__

FOLDER = "saved-fit"
FORMAT_VERSION = 3
_DESCRIPTION, _RECORDS, _PANEL, _EFFECTS, _PEDIGREE, _PARENTS = _FILES = (
    f"{FOLDER}/fit.json",
    *(f"{FOLDER}/{name}.npz" for name in ("records", "panel", "effects", "pedigree", "parents")),
)
_COMPONENTS = {"additive": f"{FOLDER}/components.npz", "dominance": f"{FOLDER}/dominance-components.npz"}
FILES = (*_FILES, *_COMPONENTS.values())
_RECORD_ARRAYS = ("individual", "response", "weights", "fixed")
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
    genetic_variance: float | None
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
    dominance_components: bool = False  # whether any are saved
    # The terms whose marker effects stand for the model, since it is too large to fit again with candidates.
    saved_effects: tuple[MarkerTerm, ...] = ()
    typical_relationship: float = 1.0  # of an individual with itself, for those effects


@dataclass(frozen=True, eq=False)
class SavedFit:
    description: Description
    records: Records
    panel: Panel | None
    marker_effects: MarkerEffects | None
    components: Mapping[str, PrincipalComponents]  # by term
    lineage: Lineage | None
    hybrids: Hybrids | None
    effects_by_term: Mapping[MarkerTerm, MarkerEffects]
    genotyped_ids: tuple[str, ...]  # with `effects_by_term`, the panel is only a sample of them

    def dataset(self, ids: tuple[str, ...], matrices: Mapping[str, Floats], **relations: Any) -> Dataset:
        choices = self.description.model_dump(include={"maternal", "gxe", "index"})
        return Dataset(ids, matrices, self.records, **relations, **choices)


def save_fit(results: FitResults, out: Path) -> None:
    """Users' records and genotypes are copied only where they can serve a prediction."""
    records, hybrids = results.data.dataset.records, results.data.hybrids
    effects = results.fit.effects_by_term if len(results.data.dataset.ids) > limits.MAX_INDIVIDUALS else {}
    effects = drawn_marker_effects(results) if results.method.by_chromosome else effects
    components = {
        term: own
        for term, own in components_by_term(results.data.dataset, results.method).items()
        if isinstance(own, PrincipalComponents) and term in results.fit.values and not effects
    }
    description = Description(
        format_version=FORMAT_VERSION,
        written_by=f"breeding-sim {__version__}",
        trait=results.data.phenotypes.trait,
        lower_is_better=results.lower_is_better,
        method=results.method,
        warnings=results.warnings,
        between_markers=share_between_markers(results.fit, results.method, results.data.dataset),
        genetic_variance=float(genetic.mean) if (genetic := results.fit.variances.get("genetic")) else None,
        fixed_names=records.fixed_names,
        levels={name: grouping.levels for name, grouping in records.groupings.items()},
        related_by=_related_by(results.data),
        traits=records.trait.levels if records.trait else (),
        environments=records.environment.levels if records.environment else (),
        gxe=results.data.dataset.gxe,
        index=results.data.dataset.index,
        permanent=records.permanent,
        of_crosses=records.of_crosses,
        maternal=results.data.dataset.maternal,
        missing_codes=results.data.phenotypes.table.missing.declared,
        dominance_components="dominance" in components,
        saved_effects=tuple(term for term in MARKER_TERMS if term in effects),
        typical_relationship=typical_relationship(results.method, results.data.dataset) if effects else 1.0,
    )
    write_text(out / _DESCRIPTION, description.model_dump_json(indent=1))
    if description.related_by not in _CANNOT_PREDICT and results.method.terms:
        if panel := (hybrids or results.data).panel:
            save_panel(_sample_of(panel) if effects else panel, out / _PANEL)
        groupings = np.array([grouping.codes for grouping in records.groupings.values()], dtype=int)
        arrays = {name: getattr(records, name) for name in _RECORD_ARRAYS}
        arrays |= {
            name: array for name in ("plot", "position") if (array := getattr(records, name)) is not None
        }
        arrays |= {name: by.codes for name in ("trait", "environment") if (by := getattr(records, name))}
        np.savez_compressed(out / _RECORDS, groupings=groupings, **arrays)
        for term, of_term in components.items():
            save_components(of_term, out / _COMPONENTS[term])
        if pedigree := results.data.dataset.pedigree:
            genotyped = pedigree.genomic.members if pedigree.genomic else np.empty(0, np.intp)
            lineage = Lineage(np.array(results.data.dataset.ids), pedigree.sire, pedigree.dam, genotyped)
            np.savez_compressed(out / _PEDIGREE, **lineage._asdict())
        if hybrids:
            arrays = {name: own for name in _HYBRID_ARRAYS if (own := getattr(hybrids, name)) is not None}
            np.savez_compressed(out / _PARENTS, **arrays)
    if results.fit.marker_effects is not None:
        np.savez(out / _EFFECTS, **_arrays_of(results.fit.marker_effects))
    if effects:
        arrays = {f"{term}/{key}": own for term in effects for key, own in _arrays_of(effects[term]).items()}
        np.savez(out / _EFFECTS, ids=np.array(results.data.dataset.ids), **arrays)


def _arrays_of(effects: MarkerEffects) -> dict[str, Any]:
    return {name: value for name, value in vars(effects).items() if value is not None}


def _sample_of(panel: Panel) -> Panel:
    """Enough individuals to check candidates' alleles against, and no matrix to relate them by."""
    rows = np.unique(np.linspace(0, len(panel.ids) - 1, _SAMPLED_INDIVIDUALS).astype(int))
    calls = panel.markers.packed.of_individuals(rows)
    genotypes = replace(panel.markers.genotypes.of_individuals(rows), read=calls)
    return replace(panel, markers=replace(panel.markers, genotypes=genotypes), divisors={})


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
    with reading_archive(folder / _RECORDS, "the records of a saved fit") as arrays:
        named = zip(description.levels.items(), arrays["groupings"], strict=True)
        records = Records(
            **{name: arrays[name] for name in _RECORD_ARRAYS},
            fixed_names=description.fixed_names,
            groupings={name: Grouping(levels, codes) for (name, levels), codes in named},
            trait=Grouping(description.traits, arrays["trait"]) if description.traits else None,
            plot=arrays.get("plot"),
            environment=Grouping(description.environments, arrays["environment"])
            if description.environments
            else None,
            position=arrays.get("position"),
            permanent=description.permanent,
            of_crosses=description.of_crosses,
        )
    has = {
        "additive": description.method.components and not description.saved_effects,
        "dominance": description.dominance_components,
    }
    components = {term: load_components(folder / file) for term, file in _COMPONENTS.items() if has[term]}
    panel = load_panel(folder / _PANEL) if description.related_by in _WITH_PANEL else None
    lineage = hybrids = None
    if description.related_by in ("single step", "pedigree"):
        with reading_archive(folder / _PEDIGREE, "the pedigree of a saved fit") as arrays:
            lineage = Lineage(**arrays)
    if description.related_by in ("parents", "parents' markers"):
        with reading_archive(folder / _PARENTS, "the parents of a saved fit") as arrays:
            parents, terms = (tuple(arrays[name].tolist()) for name in ("parents", "terms"))
            hybrids = Hybrids(parents, arrays["pairs"], arrays["is_line"], arrays.get("relationship"), terms)
    effects, by_term, ids = None, {}, panel.ids if panel else ()
    if description.saved_effects or description.method.engine in MARKER_ENGINES:
        with reading_archive(folder / _EFFECTS, "the marker effects of a saved fit") as arrays:
            if by_term := {term: _effects_of(arrays, f"{term}/") for term in description.saved_effects}:
                ids = tuple(arrays["ids"].tolist())
            else:
                effects = _effects_of(arrays, "")
    return SavedFit(description, records, panel, effects, components, lineage, hybrids, by_term, ids)


def _related_by(data: LoadedData) -> RelatedBy:
    if data.hybrids:
        return "parents' markers" if data.hybrids.panel else "parents"
    if data.dataset.pedigree:
        return "single step" if data.panel else "pedigree"
    return "markers" if data.panel else "nothing" if data.dataset.unrelated else "matrices"


def _effects_of(arrays: Mapping[str, Any], prefix: str) -> MarkerEffects:
    own = {key.removeprefix(prefix): array for key, array in arrays.items() if key.startswith(prefix)}
    return MarkerEffects(**{key: array[()] for key, array in own.items()})  # a lone number is no array


def _read_description(file: Path) -> Description:
    if not file.is_file():
        raise InputError(f"There is no {file}. Name the folder that `breeding-sim fit --out` wrote.")
    try:
        content = json.loads(file.read_bytes())
        if content["format_version"] == 1:
            content = _from_format_1(content)
        if content["format_version"] == 2:
            content = _from_format_2(content)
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
    return {**content, "format_version": 2, "method": method, "between_markers": 0, "genetic_variance": None}


def _from_format_2(content: dict[str, Any]) -> dict[str, Any]:
    kept = {key: value for key, value in content.items() if key != "from_markers"}
    return {**kept, "format_version": 3, "related_by": "markers" if content["from_markers"] else "matrices"}
