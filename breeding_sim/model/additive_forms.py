"""Genetic terms as Aspheim et al. (2024) write them: VanRaden's matrix, or principal components."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.data import limits
from breeding_sim.data.chromosome_components import ChromosomeComponents
from breeding_sim.data.components import Components, PrincipalComponents
from breeding_sim.data.dataset import Dataset
from breeding_sim.data.relationships import divisor_of
from breeding_sim.errors import InputError
from breeding_sim.model.fit import Fit
from breeding_sim.model.methods import ComponentChoice, Method
from breeding_sim.model.terms import Term, shows_in_records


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
    if data.products:
        return data.products["additive"].divisor / data.markers.vanraden_divisor
    additive = data.relationships["additive"]
    return data.component_cache.vanraden_trace(data.markers, additive) / additive.trace()


def component_terms(data: Dataset, method: Method, *, with_matrices: bool) -> tuple[Term, ...]:
    """Dominance is left out where the records cannot show it, as its matrix would be."""
    assert method.components is not None
    if with_matrices:  # the decomposition can take minutes
        limits.check_individuals(len(data.ids), limits.MAX_INDIVIDUALS, "The dataset")
    found, scaling = components_by_term(data, method), method.components.scaling
    terms = [_component_term(name, components, data, scaling) for name, components in found.items()]
    terms = [term for term in terms if term.name == "additive" or shows_in_records(term, data.records)]
    # Two terms can have more components than there are individuals, and then matrices are quicker.
    are_many = len(terms) > 1 and sum(map(len, found.values())) >= len(data.ids) and not method.by_chromosome
    if not (with_matrices or are_many):
        return tuple(terms)
    limits.check_individuals(len(data.ids), limits.MAX_INDIVIDUALS, "The dataset")
    return tuple(replace(t, relationship=t.scores @ t.scores.T) for t in terms if t.scores is not None)


def _component_term(name: str, components: Components, data: Dataset, scaling: str) -> Term:
    variances = components.squared_singular_values / (len(data.ids) - 1)
    # The paper's scaling gives the first component, or every one, a variance of one.
    divisors = variances if scaling == "unit" else np.full_like(variances, variances.max())
    variance_per_effect = _unit(name, components, 1 / divisors)
    conversion = 1 / np.sqrt(divisors * variance_per_effect)
    return Term(
        name,
        len(data.ids),
        data.records.individual,
        scores=components.scores * conversion,
        variance_per_effect=variance_per_effect,
        conversion=conversion,
        chromosomes=components if isinstance(components, ChromosomeComponents) else None,
    )


def _unit(term: str, components: Components, weights: Floats) -> float:
    """Additive scores whose variances sum to one make the term's variance the paper's σ²G (its equation 4).

    Dominance scores take the scale of the dominance matrix.
    """
    if term == "dominance":
        return divisor_of(term, np.einsum("ij,ij,j->i", components.scores, components.scores, weights))
    return float(components.squared_singular_values @ weights) / (len(components.scores) - 1)


def variance_per_square(term: str, components: Components) -> float:
    """The share of a term's variance that each unit of an individual's squared codes gives it."""
    return 1 / _unit(term, components, np.ones(len(components)))


def components_by_term(data: Dataset, method: Method) -> dict[str, Components]:
    """Empty for a method without components. Inbred lines have no dominance."""
    if (choice := method.components) is None:
        return {}
    if not (choice.by_chromosome or "dominance" in method.terms):
        return {"additive": chosen_components(data, choice)}
    if (markers := data.markers) is None:
        raise InputError(
            f"{method.name} needs the individuals' own genotypes, and nothing else to relate them."
        )
    cache = data.component_cache
    found: dict[str, Components] = {
        "additive": cache.by_chromosome(markers, int(choice.count), choice.explained)
        if choice.by_chromosome
        else chosen_components(data, choice)
    }
    if "dominance" in method.terms and not markers.inbred:
        found["dominance"] = cache.of_dominance(choice.dominance_count, markers).holding(choice.explained)
    return {term: components for term, components in found.items() if len(components)}


def chosen_components(data: Dataset, choice: ComponentChoice) -> PrincipalComponents:
    """The additive ones of the whole genome."""
    if choice.count != "best":
        return data.components(choice.count).holding(choice.explained)
    components = data.components(1000)
    # The expected accuracy has one peak, so it is found once the curve has turned down.
    while components.best_count(choice.heritability) == len(components) and not components.exhaustive:
        components = data.components(2 * len(components))
    return components.first(components.best_count(choice.heritability)).holding(choice.explained)


def component_marker_effects(method: Method, fit: Fit, data: Dataset) -> dict[str, Floats]:
    """By term, the mean effect of a unit of each marker's code."""
    assert data.markers is not None
    found = components_by_term(data, method)
    means = {name: fit.values[name].mean for name in (*found, "components") if name in fit.values}
    return {
        term: components.marker_effects(data.markers, effects_of_scores(term, components, means))
        for term, components in found.items()
        if term in means
    }


def effects_of_scores(term: str, components: Components, values: Mapping[str, Floats]) -> Floats:
    """Of a term's unscaled scores, from a fit's means or its draws."""
    if isinstance(components, PrincipalComponents):
        return values[term] @ components.scores / components.squared_singular_values
    # Chromosomes' scores are not orthogonal to each other, so the values do not tell their effects.
    return values["components"] * np.sqrt(variance_per_square(term, components))
