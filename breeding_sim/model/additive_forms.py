"""The additive term as Aspheim et al. (2024) write it: VanRaden's matrix, or principal components."""

from dataclasses import replace

import numpy as np

from breeding_sim.data import limits
from breeding_sim.data.components import PrincipalComponents
from breeding_sim.data.dataset import Dataset
from breeding_sim.model.methods import ComponentChoice
from breeding_sim.model.terms import Term


def on_vanraden_scale(additive: Term, data: Dataset) -> Term:
    if additive.products is not None and data.markers is not None:
        return replace(additive, conversion=additive.products.divisor / data.markers.vanraden_divisor)
    assert additive.relationship is not None
    factor = vanraden_factor(data)
    return replace(additive, relationship=factor * additive.relationship, conversion=factor)


def vanraden_factor(data: Dataset) -> float:
    """Z Z′ / 2 Σ p(1 − p) over the dataset's matrix. A ready one has no frequencies, and keeps its scale."""
    if data.markers is None:
        return 1.0
    additive = data.relationships["additive"]
    return data.component_cache.vanraden_trace(data.markers, additive) / additive.trace()


def component_term(data: Dataset, choice: ComponentChoice, *, with_matrix: bool) -> Term:
    """Scores whose variances sum to one, so that the term's variance is the paper's σ²G (its equation 4)."""
    components = chosen_components(data, choice)
    variances = components.squared_singular_values / (len(data.ids) - 1)
    # The paper's scaling gives the first component, or every one, a variance of one.
    divisors = variances if choice.scaling == "unit" else np.full_like(variances, variances[0])
    variance_per_effect = float(np.sum(variances / divisors))
    conversion = 1 / np.sqrt(divisors * variance_per_effect)
    scores = components.scores * conversion
    if with_matrix:
        limits.check_individuals(len(scores), limits.MAX_INDIVIDUALS, "The dataset")
    return Term(
        "additive",
        len(scores),
        data.records.individual,
        relationship=scores @ scores.T if with_matrix else None,
        scores=scores,
        variance_per_effect=variance_per_effect,
        conversion=conversion,
    )


def chosen_components(data: Dataset, choice: ComponentChoice) -> PrincipalComponents:
    if choice.count != "best":
        return data.components(choice.count)
    components = data.components(1000)
    # The expected accuracy has one peak, so it is found once the curve has turned down.
    while components.best_count(choice.heritability) == len(components) and not components.exhaustive:
        components = data.components(2 * len(components))
    return components.first(components.best_count(choice.heritability))
