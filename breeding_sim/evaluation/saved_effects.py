"""Joint draws of the markers' effects, which stand for a model that `predict` cannot fit again."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from breeding_sim.data import limits
from breeding_sim.data.archives import reading_archive
from breeding_sim.engines.convergence import evenly_spaced
from breeding_sim.evaluation.fit_results import FitResults
from breeding_sim.model.additive_forms import (
    component_marker_effects,
    components_by_term,
    effects_of_scores,
    variance_per_square,
)
from breeding_sim.model.marker_effects import MarkerEffects

_MOST_DRAWN_EFFECTS, _FEWEST_DRAWS = 50_000_000, 100


def effects_to_save(results: FitResults) -> dict[str, MarkerEffects]:
    """By term: those of BayesR, of a fit by chromosome, or of one too large for matrices. Otherwise none."""
    fit = results.fit
    if fit.marker_effects:
        return {"additive": replace(fit.marker_effects, variance=fit.expected_variance("genetic"))}
    if results.method.by_chromosome:
        return _of_components(results)
    return dict(fit.effects_by_term) if len(results.data.dataset.ids) > limits.MAX_INDIVIDUALS else {}


def save_effects(effects: MarkerEffects, path: Path) -> None:
    np.savez(path, **{name: value for name, value in vars(effects).items() if value is not None})


def load_effects(path: Path) -> MarkerEffects:
    with reading_archive(path, "the marker effects of a saved fit") as arrays:
        # Indexing by () turns an array without axes back into a number.
        return MarkerEffects(**{name: array[()] for name, array in arrays.items()})


def _of_components(results: FitResults) -> dict[str, MarkerEffects]:
    """In directions that no component spans, they are draws of the prior."""
    fit, draws, data = results.fit, results.draws, results.data.dataset
    assert draws is not None and data.markers is not None
    markers, rng, effects = data.markers, np.random.default_rng(results.seed), {}
    count = len(markers.mean_dosage)
    rows = evenly_spaced(1, len(draws.values["additive"]), max(_MOST_DRAWN_EFFECTS // count, _FEWEST_DRAWS))
    found = components_by_term(data, results.method)
    values = {name: draws.model_values(name)[rows] for name in (*found, "components") if name in draws.values}
    for term, mean in component_marker_effects(results.method, fit, data).items():
        components, share = found[term], variance_per_square(term, found[term])
        drawn = np.sqrt(share * draws.variances[term][rows]) * rng.standard_normal((count, len(rows)))
        spanned = effects_of_scores(term, components, values).T - components.spanned(markers, drawn)
        drawn += components.marker_effects(markers, spanned)
        effects[term] = MarkerEffects.of_draws(mean, drawn.T, fit.expected_variance(term), share)
    return effects
