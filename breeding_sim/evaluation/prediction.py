"""Scoring new genotypes from a saved fit.

The variances are integrated out again with the candidates attached. Their values are therefore those of a
joint fit with the training centring and prior, with all the uncertainty about the variances. BayesR
instead applies its saved draws of the marker effects.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.dataset import EFFECTS, Dataset
from breeding_sim.data.marker_matching import MIN_MATCHED_SHARE, MarkerMatch
from breeding_sim.data.options import Coding, MarkersIn, TableOptions
from breeding_sim.data.panel import NewRelationships, build_panel
from breeding_sim.data.readers.genotypes import read_genotypes
from breeding_sim.data.readers.rows import Source
from breeding_sim.data.wording import counted, listed
from breeding_sim.engines.estimators import MixedModelEstimator, estimator_for
from breeding_sim.engines.quadrature.engine import MOST_VARIANCES
from breeding_sim.errors import InputError
from breeding_sim.evaluation.fit_notes import status_warnings
from breeding_sim.evaluation.saved_fit import SavedFit, load_fit
from breeding_sim.evaluation.value_table import value_table, with_ranks
from breeding_sim.model.distributions import NormalMixture, Sample
from breeding_sim.model.model import build_model
from breeding_sim.model.terms import Relatives

# Each pass over the markers relates this many pairs of a candidate and a training individual.
PAIRS_PER_PASS = 20_000_000
# The engine holds every candidate's moments at every node, so it takes fewer at a time.
CANDIDATES_PER_FIT = 2_500


@dataclass(frozen=True, eq=False)
class Prediction:
    values: pd.DataFrame
    match: MarkerMatch
    notes: tuple[str, ...]
    warnings: tuple[str, ...]  # reasons to distrust the results

    @property
    def unmatched_markers(self) -> pd.DataFrame:
        """The fit's markers at which the candidates were given the training mean."""
        reasons = ("absent", "mismatched", "ambiguous")
        rows = [(marker, reason) for reason in reasons for marker in getattr(self.match, reason)]
        return pd.DataFrame(rows, columns=["marker", "reason"])


def predict(
    fit_folder: Path | str,
    genotypes: Source,
    *,
    coding: Coding | None = None,
    markers_in: MarkersIn | None = None,
    missing_calls: Sequence[str | float] = (),
    min_matched: float = MIN_MATCHED_SHARE,
) -> Prediction:
    """Values of the individuals in `genotypes`, a path or a data frame, on the scale of the saved fit.

    At least the share `min_matched` of the fit's markers must be found, by name and alleles.
    """
    if not 0 <= min_matched <= 1:
        raise InputError(f"min_matched is a share from 0 to 1, not {min_matched:g}.")
    options = TableOptions.parse(
        {"coding": coding, "markers_in": markers_in, "missing_calls": missing_calls},
        origin="The description of the genotypes",
    )
    saved = load_fit(Path(fit_folder))
    description, panel = saved.description, saved.panel
    candidates = read_genotypes(genotypes, options, like=panel.markers.genotypes).sorted_by_id()
    score = partial(_score_by_effects, saved) if saved.marker_effects else _Scorer(saved).score
    tables, notes, warnings = [], list[str](), list(description.warnings)
    for members in _even_batches(len(candidates.ids), PAIRS_PER_PASS // len(panel.ids)):
        related = panel.relate(candidates.of_individuals(members), min_matched=min_matched)
        notes += related.notes
        for batch in _even_batches(len(related.ids), CANDIDATES_PER_FIT):
            table, doubts = score(related, batch)
            tables.append(table)
            warnings += doubts

    values = with_ranks(pd.concat(tables, ignore_index=True), description.lower_is_better)
    scored = counted(len(values), "individual")
    notes.append(f"Predicted {description.trait} for {scored}, by {description.method.name}.")
    if known := sorted(set(values["id"]) & set(panel.ids)):
        notes.append(f"Also in the fit, but scored here from their new genotypes: {listed(known)}.")
    return Prediction(values, related.match, tuple(dict.fromkeys(notes)), tuple(dict.fromkeys(warnings)))


class _Scorer:
    """The saved model under a deterministic engine. Quadrature computes the posterior that Stan samples."""

    def __init__(self, saved: SavedFit) -> None:
        method, panel = saved.description.method, saved.panel
        _, matrices = build_panel(panel.markers, [term for term in method.matrices if term in panel.divisors])
        data = Dataset(panel.ids, matrices, saved.records, panel.markers)
        self._components, self._markers = saved.components, panel.markers
        if method.components and saved.components:
            data = data.with_components(saved.components)
            choice = method.components.model_copy(update={"count": len(saved.components)})
            method = method.model_copy(update={"components": choice})
        if method.engine.startswith("stan"):
            method = method.model_copy(update={"engine": "quadrature", "options": {}})
        self._model = build_model(method, data)
        if method.prior and len(self._model.names) > MOST_VARIANCES:
            raise InputError(
                f"A Bayesian fit with more than {MOST_VARIANCES} variances cannot predict. "
                "Add the candidates to the genotype file and fit again."
            )
        estimator = estimator_for(method)
        assert isinstance(estimator, MixedModelEstimator)
        self._estimator = estimator

    def score(self, related: NewRelationships, batch: Integers) -> tuple[pd.DataFrame, tuple[str, ...]]:
        candidates: Mapping[str, Relatives | Floats]
        unexplained = np.zeros(len(batch))  # relationship with itself that the model does not reach
        if components := self._components:
            scores, missed = components.project(self._markers, related.genotypes.of_individuals(batch))
            candidates = {"additive": scores}
            unexplained = missed * (len(components.scores) - 1) / components.squared_singular_values.sum()
        else:
            candidates = {
                term: Relatives(rows[batch].T, related.to_self[term][batch])
                for term, rows in related.to_training.items()
            }
        own = {
            term.name: term.own_relationships(candidates[term.name]) + unexplained
            for term in self._model.terms
            if term.name in candidates
        }
        model = replace(self._model, candidates=candidates)
        fit = self._estimator.engine(model, self._estimator.options, np.random.default_rng(0))
        values = {effect: fit.values[f"candidate_{effect}"] for effect in EFFECTS if effect in fit.values}
        if unexplained.any():
            # New genotypes differ in directions that the training ones do not span. The records say
            # nothing about those, so they keep their prior variance.
            extra = fit.variances["additive"].mean * unexplained
            values = {
                effect: replace(mixture, sds=np.sqrt(mixture.sds**2 + extra))
                for effect, mixture in values.items()
                if isinstance(mixture, NormalMixture)
            }
        ids = [related.ids[member] for member in batch]
        return value_table(ids, values, fit.variances, own), status_warnings(fit)


def _score_by_effects(
    saved: SavedFit, related: NewRelationships, batch: Integers
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    assert saved.marker_effects is not None
    candidates = related.genotypes.of_individuals(batch)
    genetic = Sample.of_draws(saved.marker_effects.genetic_draws(saved.panel.markers, candidates))
    return value_table(candidates.ids, {"genetic": genetic, "additive": genetic}, {}, {}), ()


def _even_batches(count: int, most: int) -> list[Integers]:
    """A last batch of a few individuals would be too small to check the allele frequencies on."""
    return np.array_split(np.arange(count), -(-count // most))
