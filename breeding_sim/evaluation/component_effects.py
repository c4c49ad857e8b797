"""What `predict` keeps of a fit by chromosome: joint draws of the markers' effects."""

import numpy as np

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


def drawn_marker_effects(results: FitResults) -> dict[str, MarkerEffects]:
    """By term. In directions that no component spans, they are draws of the prior."""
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
