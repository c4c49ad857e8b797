"""Scoring new genotypes from a saved fit.

The variances are integrated out again with the candidates attached. Their values are therefore those of a
joint fit with the training centring and prior, with all the uncertainty about the variances. BayesR
instead applies its saved draws of the marker effects.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.counted_alleles import CountedAllele
from breeding_sim.data.dataset import EFFECTS, Dataset
from breeding_sim.data.marker_matching import MIN_MATCHED_SHARE, MarkerMatch, match_markers
from breeding_sim.data.names import join_ids
from breeding_sim.data.options import Coding, MarkersIn, TableOptions
from breeding_sim.data.panel import NewRelationships, build_panel
from breeding_sim.data.pedigree import UNKNOWN, Pedigree
from breeding_sim.data.readers.genotypes import read_genotypes
from breeding_sim.data.readers.rows import FileOrFrame
from breeding_sim.data.relationships import cross_product
from breeding_sim.data.wording import counted, listed
from breeding_sim.display import Displayed
from breeding_sim.engines.estimators import MixedModelEstimator, estimator_for
from breeding_sim.errors import InputError
from breeding_sim.evaluation.fit_notes import NO_HETEROSIS, status_warnings
from breeding_sim.evaluation.saved_fit import SavedFit, load_fit
from breeding_sim.evaluation.value_table import best_first, stacked, value_table, with_ranks
from breeding_sim.model.distributions import Distribution, NormalMixture, Sample
from breeding_sim.model.engines import ENGINES
from breeding_sim.model.fit import Fit, Status
from breeding_sim.model.model import build_model
from breeding_sim.model.terms import Relatives
from breeding_sim.model.unmarked import typical_relationship, widened

# Each pass over the markers relates this many pairs of a candidate and a training individual.
PAIRS_PER_PASS = 20_000_000
# The engine holds every candidate's moments at every node, so it takes fewer at a time.
CANDIDATES_PER_FIT = 2_500

_View = tuple[str, str]  # a kind, and the name of the environment or trait
_OVERALL = ("overall", "")


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(Displayed):
    values: pd.DataFrame
    match: MarkerMatch
    notes: tuple[str, ...]
    warnings: tuple[str, ...]  # reasons to distrust the results
    environment_values: pd.DataFrame | None = None
    trait_values: pd.DataFrame | None = None

    @property
    def unmatched_markers(self) -> pd.DataFrame:
        """The fit's markers that count as missing calls in every candidate."""
        reasons = ("absent", "mismatched", "ambiguous")
        rows = [(marker, reason) for reason in reasons for marker in getattr(self.match, reason)]
        return pd.DataFrame(rows, columns=["marker", "reason"])

    def save(self, out: Path | str) -> Path:
        """Write the tables and notes in the folder `out`. Returns the path of the values."""
        from breeding_sim.evaluation.result_files import save_prediction

        return save_prediction(self, out)

    def _headline(self) -> str:
        scored = f"{counted(len(self.values), 'candidate')} at {counted(self.match.matched, 'marker')}"
        return ". ".join([scored, *self.warnings])

    def _table(self) -> pd.DataFrame:
        return best_first(self.values)


def predict(
    fit_folder: Path | str,
    genotypes: FileOrFrame,
    *,
    coding: Coding | None = None,
    markers_in: MarkersIn | None = None,
    missing_calls: Sequence[str | float] = (),
    min_matched: float = MIN_MATCHED_SHARE,
    counted_allele: CountedAllele | None = None,
) -> Prediction:
    """Values of the individuals in `genotypes`, a path or a data frame, on the scale of the saved fit.

    At least the share `min_matched` of the fit's markers must be found, by name and alleles. Where a file
    names no alleles, `counted_allele` says whether the new one counts the `same` as the fit or the `other`.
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
    description, panel = saved.description, saved.panel
    candidates = read_genotypes(genotypes, options, like=panel.markers.genotypes).sorted_by_id()
    aligned, match = match_markers(
        candidates, panel.markers, min_matched=min_matched, counted_allele=counted_allele
    )
    scorer = (_ByEffects if saved.marker_effects else _BySingleStep if saved.single_step else _ByModel)(saved)
    tables, notes, warnings = defaultdict[_View, list](list), list[str](), list(description.warnings)
    for members in _batches(len(aligned.ids), PAIRS_PER_PASS // len(panel.ids)):
        related = panel.relate_matched(aligned.of_individuals(members), match)
        notes += related.notes
        uncalled = scorer.typical_relationship * panel.markers.reach.uncalled(related.genotypes)
        unmarked = description.between_markers + uncalled
        for batch in _batches(len(related.ids), CANDIDATES_PER_FIT):
            for view, scored in scorer.score(related, batch).items():
                tables[view].append(scored.table([related.ids[member] for member in batch], unmarked[batch]))
                warnings += scored.warnings

    weights = dict(zip(description.traits, description.index or (), strict=False))
    ranked = defaultdict[str, dict](dict)
    for (kind, name), parts in tables.items():
        lower_is_better = description.lower_is_better != (kind == "trait" and weights.get(name, 0) < 0)
        ranked[kind][name] = with_ranks(pd.concat(parts, ignore_index=True), lower_is_better)
    [values] = ranked["overall"].values()
    count = counted(len(values), "individual")
    notes.append(f"Predicted {description.trait} for {count}, by {description.method.name}.")
    if "dominance" in description.method.terms and "dominance" not in values:
        notes.append(f"The fit has no dominance. {NO_HETEROSIS}")
    if known := sorted(set(values["id"]) & set(panel.ids)):
        notes.append(f"Also in the fit, but scored here from their new genotypes: {listed(known)}.")
    return Prediction(
        values,
        match,
        tuple(dict.fromkeys(notes)),
        tuple(dict.fromkeys(warnings)),
        stacked(ranked["environment"], "environment", at=1),
        stacked(ranked["trait"], "trait", at=1),
    )


@dataclass(frozen=True, eq=False)
class _Scored:
    """Candidates as a model of their called markers sees them."""

    values: Mapping[str, Distribution]
    variances: Mapping[str, float]  # of each effect
    unrecorded: Mapping[str, Floats]  # by genetic term, the variance before any records
    left_out: Floats | float = 0.0  # the share in principal components that the model lacks
    warnings: tuple[str, ...] = ()

    def table(self, ids: Sequence[str], unmarked: Floats) -> pd.DataFrame:
        shares = unmarked + self.left_out
        unrecorded = {term: own + self.variances[term] * shares for term, own in self.unrecorded.items()}
        return value_table(ids, widened(self.values, self.variances, shares), unrecorded)


class _ByModel:
    """The saved model under a deterministic engine. Quadrature computes the posterior that Stan samples."""

    def __init__(self, saved: SavedFit) -> None:
        method, panel = saved.description.method, saved.panel
        terms = [term for term in method.matrices if term in panel.divisors]
        _, matrices = build_panel(panel.markers, terms, known_divisors=panel.divisors)
        data = Dataset(
            panel.ids,
            matrices,
            saved.records,
            panel.markers,
            gxe=saved.description.gxe,
            index=saved.description.index,
        )
        self._components, self._markers = saved.components, panel.markers
        if method.components and saved.components:
            data = data.with_components(saved.components)
            choice = method.components.model_copy(update={"count": len(saved.components)})
            method = method.model_copy(update={"components": choice})
        if ENGINES[method.engine].runs_stan:
            method = method.model_copy(update={"engine": "quadrature", "options": {}})
        self._model, self.typical_relationship = build_model(method, data), typical_relationship(method, data)
        estimator = estimator_for(method)
        assert isinstance(estimator, MixedModelEstimator)
        self._estimator = estimator

    def score(self, related: NewRelationships, batch: Integers) -> dict[_View, _Scored]:
        candidates: Mapping[str, Relatives | Floats]
        left_out = np.zeros(len(batch))
        if components := self._components:
            scores, missed = components.project(self._markers, related.genotypes.of_individuals(batch))
            candidates = {"additive": scores}
            # New genotypes also differ in directions that the training ones do not span.
            left_out = missed * (len(components.scores) - 1) / components.squared_singular_values.sum()
        else:
            candidates = {
                term: Relatives(rows[batch].T, related.to_self[term][batch])
                for term, rows in related.to_training.items()
            }
        model = replace(self._model, candidates=candidates)
        fit = self._estimator.engine(model, self._estimator.options, np.random.default_rng(0))

        def scored(part: Fit) -> _Scored:
            values = {
                effect: part.values[f"candidate_{effect}"] for effect in EFFECTS if effect in part.values
            }
            variances = {effect: part.expected_variance(effect) for effect in values}
            if part.unrecorded:
                unrecorded = {
                    term: part.unrecorded[f"candidate_{term}"] for term in candidates if term in values
                }
            else:
                unrecorded = {
                    term.name: variances[term.name] * term.own_relationships(candidates[term.name])
                    for term in model.terms
                    if term.name in candidates
                }
            return _Scored(values, variances, unrecorded, left_out, status_warnings(fit))

        return {view: scored(part) for view, part in _views(fit).items()}


class _BySingleStep:
    """The candidates join the saved pedigree: in their own places if they have any, or else as founders."""

    typical_relationship = 1.0

    def __init__(self, saved: SavedFit) -> None:
        self._saved = saved

    def score(self, related: NewRelationships, batch: Integers) -> dict[_View, _Scored]:
        saved, markers, description = self._saved, self._saved.panel.markers, self._saved.description
        assert saved.single_step is not None
        ids, sire, dam, genotyped = saved.single_step
        names = np.take(related.ids, batch)
        known, _ = join_ids(names.tolist(), list(ids), sides="the candidates and the fit's pedigree")
        places = np.array([known.get(name, -1) for name in names])
        is_new = (places < 0) | np.isin(places, genotyped)
        places[is_new] = len(ids) + np.arange(is_new.sum())
        founders = np.full(is_new.sum(), UNKNOWN)
        blocks = markers.genotypes.blocks_beside(related.genotypes.of_individuals(batch))
        products = cross_product(
            markers.centre(np.vstack(both), block, "additive") for block, *both in blocks
        )
        pedigree = Pedigree(np.r_[sire, founders], np.r_[dam, founders]).with_genotypes(
            np.r_[genotyped, places], products / markers.vanraden_divisor, tuned_on=len(genotyped)
        )
        choices = description.model_dump(include={"maternal", "gxe", "index"})
        data = Dataset((*ids, *names[is_new]), {}, saved.records, pedigree=pedigree, **choices)
        fit = estimator_for(description.method).fit(data, rng=np.random.default_rng(0))
        if fit.status == Status.FAILED:
            raise InputError(f"The fit with these candidates failed. {fit.message}")

        def scored(part: Fit) -> _Scored:
            effects = [effect for effect in (*EFFECTS, "maternal") if effect in part.values]
            values = {
                effect: NormalMixture.normal(part.values[effect].mean[places], part.values[effect].sd[places])
                for effect in effects
            }
            variances = {effect: part.expected_variance(effect) for effect in effects}
            unrecorded = {"additive": part.unrecorded["additive"][places]}
            return _Scored(values, variances, unrecorded, warnings=status_warnings(fit))

        return {view: scored(part) for view, part in _views(fit).items()}


class _ByEffects:
    """The saved draws of the marker effects."""

    typical_relationship = 1.0

    def __init__(self, saved: SavedFit) -> None:
        assert saved.marker_effects is not None
        self._effects, self._markers = saved.marker_effects, saved.panel.markers
        self._variance = saved.description.genetic_variance or float(
            self._effects.genetic_draws(self._markers, self._markers.genotypes).var(axis=1, ddof=1).mean()
        )

    def score(self, related: NewRelationships, batch: Integers) -> dict[_View, _Scored]:
        draws = self._effects.genetic_draws(self._markers, related.genotypes.of_individuals(batch))
        effects = ("genetic", "additive")
        scored = _Scored(
            dict.fromkeys(effects, Sample.of_draws(draws)),
            dict.fromkeys(effects, self._variance),
            {"additive": np.full(len(batch), self._variance)},
        )
        return {_OVERALL: scored}


def _views(fit: Fit) -> dict[_View, Fit]:
    return {
        _OVERALL: fit,
        **{("environment", name): part for name, part in fit.by_environment.items()},
        **{("trait", name): part for name, part in fit.by_trait.items()},
    }


def _batches(count: int, most: int) -> list[Integers]:
    return [np.arange(start, min(start + most, count)) for start in range(0, count, most)]
