"""Candidates' values under a saved fit: by its model, its pedigree or its draws of the marker effects."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import pandas as pd

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.dataset import EFFECTS
from breeding_sim.data.genotypes import Genotypes
from breeding_sim.data.panel import NewRelationships, build_panel
from breeding_sim.data.readers.pedigrees import Parentage
from breeding_sim.engines.estimators import MixedModelEstimator, estimator_for
from breeding_sim.engines.quadrature.options import MOST_GRID_CONTRASTS
from breeding_sim.errors import InputError
from breeding_sim.evaluation.fit_notes import status_warnings
from breeding_sim.evaluation.saved_fit import SavedFit
from breeding_sim.evaluation.tables.values import value_table
from breeding_sim.model.additive_forms import variance_per_square
from breeding_sim.model.distributions import Distribution, NormalMixture, Sample
from breeding_sim.model.engines import ENGINES
from breeding_sim.model.fit import Fit, Status
from breeding_sim.model.marker_effects import MarkerEffects
from breeding_sim.model.model import build_model
from breeding_sim.model.terms import Relatives
from breeding_sim.model.unmarked import typical_relationship, widened

View = tuple[str, str]  # a kind, and the name of the environment or trait
_OVERALL = ("overall", "")
# The engine holds every candidate's moments at every node of its quadrature.
CANDIDATES_PER_FIT, _CANDIDATES_AT_FEW_NODES = 2_500, 10_000
_MOST_DRAWN_VALUES = 20_000_000  # draws × candidates


@dataclass(frozen=True, eq=False)
class Scored:
    """Candidates as a model of their called markers sees them."""

    values: Mapping[str, Distribution]
    variances: Mapping[str, float]  # of each effect
    unrecorded: Mapping[str, Floats]  # by genetic term, the variance before any records
    # By genetic term, the share in principal components that the model lacks.
    left_out: Mapping[str, Floats] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()

    def table(self, ids: Sequence[str], unmarked: Floats) -> pd.DataFrame:
        unrecorded = {
            term: own + self.variances[term] * (unmarked + self.left_out.get(term, 0))
            for term, own in self.unrecorded.items()
        }
        return value_table(ids, widened(self.values, self.variances, unmarked, self.left_out), unrecorded)


class Scorer(Protocol):
    """Of genotyped candidates."""

    typical_relationship: float  # of an individual with itself
    notes: list[str]

    @property
    def batch_size(self) -> int:
        """The most candidates to score at once."""

    def score(self, related: NewRelationships, batch: Integers) -> dict[View, Scored]: ...


def scorer_of(saved: SavedFit) -> Scorer:
    if saved.marker_effects:
        return ByEffects(saved)
    return ByPedigree(saved) if saved.lineage else ByModel(saved)


class ByModel:
    """The saved model under a deterministic engine. Quadrature computes the posterior that Stan samples."""

    def __init__(self, saved: SavedFit) -> None:
        method, panel = saved.description.method, saved.panel
        if hybrids := saved.hybrids:
            ids = tuple(map(str, range(len(hybrids.pairs))))
            data = saved.dataset(ids, {term: hybrids.matrix(term) for term in hybrids.terms})
        else:
            assert panel is not None
            terms = [term for term in method.matrices if term in panel.divisors]
            _, matrices = build_panel(panel.markers, terms, known_divisors=panel.divisors)
            data = saved.dataset(panel.ids, matrices, markers=panel.markers)
        self._components = saved.components
        if method.components and saved.components:
            data = data.with_components(saved.components["additive"], saved.components.get("dominance"))
            counts = zip(("count", "dominance_count"), map(len, saved.components.values()), strict=False)
            choice = method.components.model_copy(update=dict(counts))
            method = method.model_copy(update={"components": choice, "terms": tuple(saved.components)})
        if ENGINES[method.engine].runs_stan:
            method = method.model_copy(update={"engine": "quadrature", "options": {}})
        self.data, self._model = data, build_model(method, data)
        self.typical_relationship = typical_relationship(method, data)
        self.notes: list[str] = []
        estimator = estimator_for(method)
        assert isinstance(estimator, MixedModelEstimator)
        self._estimator = estimator

    @property
    def batch_size(self) -> int:
        model = self._model
        has_few_nodes = (
            not model.structure and model.has_matrices and len(model.rotated.contrasts) > MOST_GRID_CONTRASTS
        )
        return _CANDIDATES_AT_FEW_NODES if has_few_nodes else CANDIDATES_PER_FIT

    def fit(self, candidates: Mapping[str, Relatives | Floats]) -> Fit:
        model = self._model.with_candidates(candidates)
        return _unless_failed(
            self._estimator.engine(model, self._estimator.options, np.random.default_rng(0))
        )

    def score(self, related: NewRelationships, batch: Integers) -> dict[View, Scored]:
        if self._components:
            assert self.data.markers is not None
            scores, left_out, genotypes = {}, {}, related.genotypes.of_individuals(batch)
            for term, components in self._components.items():
                scores[term], missed = components.project(self.data.markers, genotypes)
                # New genotypes also differ in directions that the training ones do not span.
                left_out[term] = missed * variance_per_square(term, components)
            return self.of_candidates(scores, left_out)
        members = slice(None) if len(batch) == len(related.ids) else batch  # spares a copy
        return self.of_candidates(
            {
                term: Relatives(rows[members].T, related.to_self[term][members])
                for term, rows in related.to_training.items()
            }
        )

    def of_candidates(
        self, candidates: Mapping[str, Relatives | Floats], left_out: Mapping[str, Floats] | None = None
    ) -> dict[View, Scored]:
        fit = self.fit(candidates)
        warnings = status_warnings(fit, structured=self._model.structure is not None)

        def scored(part: Fit) -> Scored:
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
                    for term in self._model.terms
                    if term.name in candidates
                }
            return Scored(values, variances, unrecorded, left_out or {}, warnings)

        return {view: scored(part) for view, part in _views(fit).items()}


class ByPedigree:
    """The candidates join the saved pedigree: in their own places if they have any, or else as founders."""

    typical_relationship = 1.0
    batch_size = CANDIDATES_PER_FIT

    def __init__(self, saved: SavedFit, offspring: Parentage | None = None) -> None:
        assert saved.lineage is not None
        self._saved = saved
        self._lineage, self.newcomers, self.notes = (
            saved.lineage.with_rows(offspring) if offspring else (saved.lineage, [], [])
        )

    def score(self, related: NewRelationships, batch: Integers) -> dict[View, Scored]:
        return self.with_genotypes(related.genotypes.of_individuals(batch))[1]

    def with_genotypes(self, genotypes: Genotypes | None) -> tuple[list[str], dict[View, Scored]]:
        """Those who are scored: the genotyped, and then the other newcomers."""
        saved, lineage = self._saved, self._lineage
        places: Integers = np.empty(0, np.intp)
        if genotypes is not None:
            lineage, places = lineage.with_genotyped(genotypes.ids)
        others = np.setdiff1d(np.array(self.newcomers, np.intp), places)
        ids = [*(genotypes.ids if genotypes else ()), *lineage.ids[others].tolist()]
        places = np.r_[places, others]
        pedigree = lineage.pedigree(saved.panel.markers if saved.panel else None, genotypes)
        data = saved.dataset(tuple(lineage.ids.tolist()), {}, pedigree=pedigree)
        fit = _unless_failed(estimator_for(saved.description.method).fit(data, rng=np.random.default_rng(0)))

        def scored(part: Fit) -> Scored:
            effects = [effect for effect in (*EFFECTS, "maternal") if effect in part.values]
            values = {
                effect: NormalMixture.normal(part.values[effect].mean[places], part.values[effect].sd[places])
                for effect in effects
            }
            variances = {effect: part.expected_variance(effect) for effect in effects}
            unrecorded = {"additive": part.unrecorded["additive"][places]}
            return Scored(values, variances, unrecorded, warnings=status_warnings(fit, structured=True))

        return ids, {view: scored(part) for view, part in _views(fit).items()}


class ByEffects:
    """The saved draws of the marker effects, term by term."""

    def __init__(self, saved: SavedFit) -> None:
        assert saved.panel is not None
        self._effects, self._markers = saved.marker_effects, saved.panel.markers
        self._variances = {term: self._variance_of(effects) for term, effects in self._effects.items()}
        self.typical_relationship = saved.description.typical_relationship
        first = next(iter(self._effects.values()))
        draws, self._has_normal_prior = len(first.deviations), first.prior_share is not None
        self.batch_size = _MOST_DRAWN_VALUES // draws
        self.notes: list[str] = []
        if self._has_normal_prior:  # BayesR's own fit has no better sds than these
            self.notes.append(
                f"The sds come from {draws} draws of the marker effects, so each has an error of about "
                f"{(2 * draws) ** -0.5:.0%}."
            )

    def _variance_of(self, effects: MarkerEffects) -> float:
        if effects.variance is not None:
            return effects.variance
        # Format 1 did not save it.
        return float(effects.genetic_draws(self._markers, self._markers.genotypes).var(axis=1, ddof=1).mean())

    def score(self, related: NewRelationships, batch: Integers) -> dict[View, Scored]:
        genotypes = related.genotypes.of_individuals(batch)
        draws, variances, unrecorded = dict[str, Floats](), dict[str, float](), dict[str, Floats]()
        for term, effects in self._effects.items():
            draws[term], squares = effects.draws_and_squares(self._markers, genotypes, term)
            to_self = np.ones(len(batch)) if effects.prior_share is None else effects.prior_share * squares
            variances[term], unrecorded[term] = self._variances[term], self._variances[term] * to_self
        draws["genetic"], variances["genetic"] = np.sum([*draws.values()], axis=0), sum(variances.values())
        values = {effect: self._distribution(own) for effect, own in draws.items()}
        return {_OVERALL: Scored(values, variances, unrecorded)}

    def _distribution(self, draws: Floats) -> Distribution:
        """The tails of a normal are more precise than those of a few hundred draws."""
        if self._has_normal_prior:
            return NormalMixture.normal(draws.mean(axis=0), draws.std(axis=0, ddof=1))
        return Sample.of_draws(draws)


def _unless_failed(fit: Fit) -> Fit:
    if fit.status == Status.FAILED:
        raise InputError(f"The fit with these candidates failed. {fit.message}")
    return fit


def _views(fit: Fit) -> dict[View, Fit]:
    return {
        _OVERALL: fit,
        **{("environment", name): part for name, part in fit.by_environment.items()},
        **{("trait", name): part for name, part in fit.by_trait.items()},
    }
