"""Scoring new genotypes, offspring or crosses from a saved fit.

The variances are integrated out again with the candidates attached. Their values are therefore those of a
joint fit with the training centring and prior, with all the uncertainty about the variances. BayesR, a fit
by chromosome and one too large for matrices instead apply their saved draws of the marker effects.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data import limits
from breeding_sim.data.counted_alleles import CountedAllele
from breeding_sim.data.genotypes import Genotypes
from breeding_sim.data.marker_matching import MIN_MATCHED_SHARE, MarkerMatch, match_markers
from breeding_sim.data.options import Coding, MarkersIn, TableOptions
from breeding_sim.data.panel import NewRelationships
from breeding_sim.data.readers.genotypes import read_genotypes
from breeding_sim.data.readers.pedigrees import Parentage, read_pedigree
from breeding_sim.data.readers.rows import FileOrFrame
from breeding_sim.data.wording import counted, listed
from breeding_sim.display import Displayed
from breeding_sim.errors import InputError
from breeding_sim.evaluation import new_crosses
from breeding_sim.evaluation.fit_notes import NO_HETEROSIS
from breeding_sim.evaluation.saved_fit import SavedFit, load_fit
from breeding_sim.evaluation.scorers import CANDIDATES_PER_FIT, ByModel, ByPedigree, Scored, View, scorer_of
from breeding_sim.evaluation.tables.values import best_first, stacked, with_ranks
from breeding_sim.scoring.direction import lower_is_better_by_trait

# Each pass over the markers relates this many pairs of a candidate and a training individual.
PAIRS_PER_PASS = 20_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(Displayed):
    """What `predict` found. docs/fit-results.md defines the tables' columns."""

    values: pd.DataFrame
    """A row for each candidate."""
    match: MarkerMatch | None
    """How the markers were matched. `None` without genotypes."""
    notes: tuple[str, ...]
    """What was matched and left out, in plain sentences."""
    warnings: tuple[str, ...]
    """Reasons to distrust the results."""
    environment_values: pd.DataFrame | None = None
    """A row for each candidate and environment, if the fit has environments."""
    trait_values: pd.DataFrame | None = None
    """A row for each candidate and trait, if the fit has several."""
    combining_abilities: pd.DataFrame | None = None
    """Those of a fit's parents and of new ones."""

    @property
    def unmatched_markers(self) -> pd.DataFrame | None:
        """The fit's markers that count as missing calls in every candidate."""
        if self.match is None:
            return None
        reasons = ("absent", "mismatched", "ambiguous")
        rows = [(marker, reason) for reason in reasons for marker in getattr(self.match, reason)]
        return pd.DataFrame(rows, columns=["marker", "reason"])

    def save(self, out: Path | str) -> Path:
        """Write the tables and notes in the folder `out`. Returns the path of the values."""
        from breeding_sim.evaluation.result_files import save_prediction

        return save_prediction(self, out)

    def _headline(self) -> str:
        markers = f" at {counted(self.match.matched, 'marker')}" if self.match else ""
        return ". ".join([counted(len(self.values), "candidate") + markers, *self.warnings])

    def _table(self) -> pd.DataFrame:
        return best_first(self.values)


def predict(
    fit_folder: Path | str,
    genotypes: FileOrFrame | None = None,
    *,
    pedigree: FileOrFrame | None = None,
    coding: Coding | None = None,
    markers_in: MarkersIn | None = None,
    missing_calls: Sequence[str | float] = (),
    min_matched: float = MIN_MATCHED_SHARE,
    counted_allele: CountedAllele | None = None,
) -> Prediction:
    """The values of new individuals, on the scale of a saved fit.

    Args:
        fit_folder: Where the fit was saved.
        genotypes: The candidates' genotypes, as a path or a data frame. For a fit of hybrids from their
            parents, they are new parents.
        pedigree: For a fit with a pedigree, that of new offspring. For a fit of hybrids, the crosses to
            score.
        coding: How a table codes the genotypes, if that is not evident.
        markers_in: Whether a table has its markers in `rows` or `columns`, if that is not evident.
        missing_calls: A table's further codes for no call.
        min_matched: The share of the fit's markers that must be found, by name and alleles.
        counted_allele: Where a file names no alleles, whether the new one counts the `same` as the fit or the
            `other`.
    """
    if not isinstance(fit_folder, str | PathLike):
        raise InputError("predict takes the folder of a saved fit. Call results.save(folder) first.")
    if counted_allele not in (None, *get_args(CountedAllele)):
        raise InputError(f"counted_allele is same or other, not {counted_allele!r}.")
    if not 0 <= min_matched <= 1:
        raise InputError(f"min_matched is a share from 0 to 1, not {min_matched:g}.")
    options = TableOptions.parse(
        {"coding": coding, "markers_in": markers_in, "missing_calls": missing_calls},
        origin="The description of the genotypes",
    )
    saved = load_fit(Path(fit_folder))
    _check_candidates(saved, genotypes is not None, pedigree is not None)
    known = saved.lineage.ids.tolist() if saved.lineage else saved.hybrids.parents if saved.hybrids else ()
    rows = None if pedigree is None else read_pedigree(pedigree, saved.description.missing_codes, known)
    found = _Gathered(saved, list(rows.notes) if rows else [], list(saved.description.warnings))
    aligned = None
    if genotypes is not None:
        assert saved.panel is not None
        markers = saved.panel.markers
        candidates = read_genotypes(genotypes, options, like=markers.genotypes).sorted_by_id()
        aligned, found.match = match_markers(
            candidates, markers, min_matched=min_matched, counted_allele=counted_allele
        )
    if saved.hybrids:
        _score_crosses(found, aligned, rows)
    elif rows:
        _score_offspring(found, aligned, rows)
    elif aligned:
        _score_genotypes(found, aligned)
    return found.prediction()


def _check_candidates(saved: SavedFit, has_genotypes: bool, has_pedigree: bool) -> None:
    takes_pedigree = bool(saved.lineage or saved.hybrids)
    if saved.hybrids and saved.components:
        raise InputError(
            f"{saved.description.method.name} has principal components of the tested hybrids, and cannot "
            "score others. Fit again with a method such as AD-tree-broad."
        )
    if has_genotypes and not saved.panel:
        raise InputError(
            "This fit has no markers of its own. Name the candidates' parents (option pedigree)."
        )
    if has_pedigree and not takes_pedigree:
        raise InputError("This fit has no pedigree and no parents, so it takes only genotypes.")
    if not has_genotypes and not has_pedigree:
        taken = [name for name, takes in (("genotypes", saved.panel), ("pedigree", takes_pedigree)) if takes]
        raise InputError(f"Give the candidates' {' or '.join(taken)}.")


@dataclass
class _Gathered:
    """What the batches of candidates have given so far."""

    saved: SavedFit
    notes: list[str]
    warnings: list[str]
    match: MarkerMatch | None = None
    tables: defaultdict[View, list[pd.DataFrame]] = field(default_factory=lambda: defaultdict(list))
    combining_abilities: pd.DataFrame | None = None

    def relate(self, aligned: Genotypes) -> NewRelationships:
        assert self.saved.panel is not None and self.match is not None
        related = self.saved.panel.relate_matched(aligned, self.match)
        self.notes += related.notes
        return related

    def add(self, ids: Sequence[str], views: dict[View, Scored], uncalled: Floats) -> None:
        description = self.saved.description
        unmarked = description.between_markers + uncalled * description.method.allow_for_unmarked
        for view, scored in views.items():
            self.tables[view].append(scored.table(ids, unmarked))
            self.warnings += scored.warnings

    def prediction(self) -> Prediction:
        if not self.tables:
            raise InputError("No candidate has a call at any of the fit's markers.")
        description = self.saved.description
        by_trait = lower_is_better_by_trait(
            description.traits, description.index, description.lower_is_better
        )
        ranked = defaultdict[str, dict](dict)
        for (kind, name), parts in self.tables.items():
            lower_is_better = by_trait[name] if kind == "trait" else description.lower_is_better
            ranked[kind][name] = with_ranks(pd.concat(parts, ignore_index=True), lower_is_better)
        [values] = ranked["overall"].values()
        count = counted(len(values), "hybrid" if self.saved.hybrids else "individual")
        notes = [*self.notes, f"Predicted {description.trait} for {count}, by {description.method.name}."]
        if "dominance" in description.method.terms and "dominance" not in values:
            notes.append(f"The fit has no dominance. {NO_HETEROSIS}")
        if known := sorted(set(values["id"]) & set(self.saved.genotyped_ids)):
            notes.append(f"Also in the fit, but scored here from their new genotypes: {listed(known)}.")
        return Prediction(
            values,
            self.match,
            tuple(dict.fromkeys(notes)),
            tuple(dict.fromkeys(self.warnings)),
            stacked(ranked["environment"], "environment", at=1),
            stacked(ranked["trait"], "trait", at=1),
            self.combining_abilities,
        )


def _score_genotypes(found: _Gathered, aligned: Genotypes) -> None:
    saved, panel = found.saved, found.saved.panel
    assert panel is not None
    scorer = scorer_of(saved)
    found.notes += scorer.notes
    per_pass = scorer.batch_size if saved.marker_effects else PAIRS_PER_PASS // len(panel.ids)
    for members in _batches(len(aligned.ids), per_pass):
        related = found.relate(aligned.of_individuals(members))
        if not related.ids:  # none of them has a call
            continue
        uncalled = scorer.typical_relationship * panel.markers.reach.uncalled(related.genotypes)
        for batch in _batches(len(related.ids), scorer.batch_size):
            ids = [related.ids[member] for member in batch]
            found.add(ids, scorer.score(related, batch), uncalled[batch])


def _score_offspring(found: _Gathered, aligned: Genotypes | None, rows: Parentage) -> None:
    """In one fit, since a candidate's genotype also says something of its relatives."""
    scorer, genotypes = ByPedigree(found.saved, rows), None
    uncalled: Floats = np.empty(0)
    found.notes += scorer.notes
    if aligned and (panel := found.saved.panel):
        limits.check_individuals(len(aligned.ids), limits.MAX_SINGLE_STEP, "The file of genotypes")
        genotypes = found.relate(aligned).genotypes
        uncalled = panel.markers.reach.uncalled(genotypes)
    elif not scorer.newcomers:
        raise InputError(f"Everyone in {rows.origin} is in the fit already, and has a row in its values.csv.")
    ids, views = scorer.with_genotypes(genotypes)
    found.add(ids, views, np.pad(uncalled, (0, len(ids) - len(uncalled))))


def _score_crosses(found: _Gathered, aligned: Genotypes | None, rows: Parentage | None) -> None:
    saved, hybrids = found.saved, found.saved.hybrids
    assert hybrids is not None
    first_new, uncalled = len(hybrids.parents), np.zeros(len(hybrids.parents))
    if aligned and saved.panel:
        limits.check_individuals(len(aligned.ids), limits.MAX_INDIVIDUALS, "The list of parents")
        related = found.relate(aligned)
        hybrids = new_crosses.with_new_parents(hybrids, saved.panel, related)
        is_new = np.isin(related.ids, hybrids.parents[first_new:])
        uncalled = np.r_[uncalled, saved.panel.markers.reach.uncalled(related.genotypes)[is_new]]
        if known := np.compress(~is_new, related.ids).tolist():
            found.notes.append(f"Parents in the fit already, which keep its genotypes: {listed(known)}.")
    stated = new_crosses.stated_crosses(hybrids, rows) if rows else None
    scorer = ByModel(saved)
    if len(hybrids.parents) > first_new:
        found.combining_abilities, best = new_crosses.abilities_and_best_crosses(
            scorer, hybrids, first_new, saved.description.lower_is_better
        )
        stated = stated or best
    if stated is None:
        raise InputError("All these lines are in the fit already. Its crosses.csv has their best crosses.")
    ids, pairs = stated
    for batch in _batches(len(ids), CANDIDATES_PER_FIT):
        views = new_crosses.score_crosses(scorer, hybrids, pairs[batch])
        found.add([ids[member] for member in batch], views, uncalled[pairs[batch]].mean(axis=1))


def _batches(count: int, most: int) -> list[Integers]:
    return [np.arange(start, min(start + most, count)) for start in range(0, count, most)]
