"""What is reported: values and variances overall, in each environment and for each trait.

All are linear in the effects or in the components, and in the traits' own units.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from scipy import sparse

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.dataset import GENETIC_TERMS, Records
from breeding_sim.model.structure.covariances import Independent
from breeding_sim.model.structure.layered import Entries, cells_of
from breeding_sim.model.structure.layout import MOST_FACTOR_ANALYTIC
from breeding_sim.model.structure.structure import Structure
from breeding_sim.model.variances import with_proportions

_OF_PLOTS = ("field", "residual")  # their variances are averaged over environments, but not their effects


@dataclass(frozen=True, eq=False)
class Target:
    """A vector to estimate. Within a part, each element's entries are on one level."""

    parts: tuple[tuple[int, Entries], ...]  # with the index of their term
    design: sparse.csr_array  # elements × effects

    @property
    def size(self) -> int:
        return self.design.shape[0]

    def prior_variance(self, structure: Structure, matrices: Sequence[Floats]) -> Floats:
        """`matrices` are the terms' covariances between layers."""
        variance = np.zeros(self.size)
        for index, (row, layer, level, value) in self.parts:
            weights = np.zeros((self.size, len(matrices[index])))
            diagonal = structure.terms[index].levels.diagonal
            weights[row, layer] = value
            variance += np.bincount(
                row, (weights @ matrices[index])[row, layer] * value * diagonal[level], self.size
            )
        return variance


class View(NamedTuple):
    traits: tuple[float, ...]  # their weights
    environment: int | None = None  # None is over all


@dataclass(frozen=True, eq=False)
class Views:
    structure: Structure
    _targets: dict[tuple, Target] = field(default_factory=dict)  # so that equal ones are computed once
    _forms: dict[View, dict[str, Floats]] = field(default_factory=dict)

    @cached_property
    def overall(self) -> View:
        return View(tuple(self.structure.index))

    @cached_property
    def by_environment(self) -> dict[str, View]:
        grouping = self.structure.records.environment
        levels = grouping.levels if grouping else ()
        return {name: View(self.overall.traits, code) for code, name in enumerate(levels)}

    @cached_property
    def by_trait(self) -> dict[str, View]:
        grouping = self.structure.records.trait
        levels = grouping.levels if grouping else ()
        return {name: View(tuple(row)) for name, row in zip(levels, np.eye(len(levels)), strict=True)}

    @cached_property
    def targets(self) -> dict[View, dict[str, Target]]:
        views = (self.overall, *self.by_trait.values(), *self.by_environment.values())
        return {view: self._targets_of(view) for view in views}

    @cached_property
    def distinct_targets(self) -> list[Target]:
        """The overall values first."""
        return list(dict.fromkeys(target for named in self.targets.values() for target in named.values()))

    def variances(self, view: View, components: Floats) -> dict[str, Floats]:
        """With their sums and proportions, and the correlations of a field. `components` is points × all."""
        if view not in self._forms:
            self._forms[view] = self._variance_forms(view)
        named = with_proportions({name: components @ form for name, form in self._forms[view].items()})
        if "maternal" in named:
            # Half of a dam's genes are her offspring's, so a record has the covariance once (Willham 1972).
            phenotypic = named["phenotypic"] + components @ self._form("additive", view, "maternal", view)
            for share in ("broad_heritability", "narrow_heritability"):
                named[share] = named[share] * named["phenotypic"] / phenotypic
            named["phenotypic"] = phenotypic
        return named | self._neighbours(view, components)

    def _neighbours(self, view: View, components: Floats) -> dict[str, Floats]:
        """The correlations of the view's one field. A field with a single row has none between rows."""
        structure = self.structure
        for index in self._terms_by_name.get("field", ()):
            if (term := structure.terms[index]).layers[0].environment in (None, view.environment):
                assert structure.records.position is not None
                extents = np.ptp(structure.records.position[structure.entries[index].row], axis=0)
                found = components[:, structure.components[index]][:, term.triangle_size :].T
                axes = zip(term.levels.parameters, found, extents, strict=True)
                return {name: values for name, values, extent in axes if extent}
        return {}

    def correlations(self, components: Floats) -> dict[tuple[str, str, str], Floats]:
        found: dict[tuple[str, str, str], Floats] = {}
        for term, sides in self._correlated():
            variances = {label: components @ self._averaged(*side, *side) for label, side in sides.items()}
            for first, second in combinations(sides, 2):
                if (form := self._averaged(*sides[first], *sides[second])).any():
                    is_linked = self._are_linked(term, sides[first][1], sides[second][1])
                    covariance = components @ form * (1 if is_linked else np.nan)
                    # A variance estimated at zero has no correlations.
                    with np.errstate(invalid="ignore", divide="ignore"):
                        sds = np.sqrt(variances[first] * variances[second])
                        found[term, first, second] = covariance / sds
        return found

    def _are_linked(self, name: str, view: View, other: View) -> bool:
        """Whether any records of the two share a level of the term, or have related ones."""
        structure = self.structure
        environment, trait = cells_of(self.structure.records)
        sides = [
            (np.take(one.traits, trait) != 0) & (one.environment is None or environment == one.environment)
            for one in (view, other)
        ]
        for index in self._terms_by_name[name]:
            term, (row, _, level, _) = structure.terms[index], structure.entries[index]
            if not isinstance(term.relationship, Independent):
                return True
            if view.environment is None or (term.environments and not term.factors):
                shared = np.intersect1d(level[sides[0][row]], level[sides[1][row]]).size > 0
            else:  # all pairs of environments share their parameters, so any pair will do
                shared = index in self._bridging
            if shared:
                return True
        return False

    @cached_property
    def _bridging(self) -> set[int]:
        """The terms with a level that acts in several environments."""
        environment = cells_of(self.structure.records)[0]
        return {
            index
            for index, (row, _, level, _) in enumerate(self.structure.entries)
            if np.unique([level, environment[row]], axis=1).shape[1] > len(np.unique(level))
        }

    def noise(self, records: Records, has_residual: np.ndarray, components: Floats) -> Floats:
        """Points × further records: the variance of what no level of the model stands for."""
        structure, (environment, trait) = self.structure, cells_of(records)
        noise = np.zeros((len(components), len(records)))
        for place, code in np.unique([environment, trait], axis=1).T.tolist():
            own = (environment == place) & (trait == code)
            is_new = not structure.recorded_cells[place, code]
            view = View(tuple(np.eye(len(structure.index))[code]), None if is_new else place)
            named = self.variances(view, components)
            noise[:, own] = np.outer(named["residual"], ~has_residual[own] / records.weights[own])
            if is_new:
                spanning = [
                    f"{term.name}:environment" for term in structure.terms if len(term.environments) > 1
                ]
                for name in sorted(named.keys() & {"field", *spanning}):
                    noise[:, own] += named[name][:, np.newaxis]
        return noise

    @cached_property
    def _terms_by_name(self) -> dict[str, list[int]]:
        named: dict[str, list[int]] = {}
        for index, term in enumerate(self.structure.terms):
            for name in term.locate:
                named.setdefault(name, []).append(index)
        return named

    def _weights(self, name: str, view: View) -> dict[int, Floats]:
        """Of the layers of each term that takes part."""
        structure, found = self.structure, {}
        traits = np.array(view.traits) * structure.standardised.units
        for index in self._terms_by_name[name]:
            term = structure.terms[index]
            table = structure.loadings[index][-1 if view.environment is None else view.environment]
            if table.any() and not (term.is_interaction and view.environment is None):
                found[index] = traits @ table * [layer.name == name for layer in term.layers]
        return found

    def _targets_of(self, view: View) -> dict[str, Target]:
        structure, names = self.structure, self._terms_by_name
        genetic = [name for name in GENETIC_TERMS if name in names]
        sums = {"genetic": genetic, **{name: [name] for name in genetic}}
        individuals = np.arange(structure.individuals)
        targets = {name: self._target(summed, view, individuals) for name, summed in sums.items()}
        if structure.candidates:
            candidates = structure.individuals + np.arange(structure.candidates)
            targets |= {f"candidate_{name}": self._target(sums[name], view, candidates) for name in sums}
        for name, (index, *_) in names.items():
            wanted = name == "maternal" or (view.environment is None and name not in (*genetic, *_OF_PLOTS))
            if wanted:
                targets[name] = self._target([name], view, np.arange(structure.terms[index].shape[2]))
        if "field" in names and view == self.overall:
            units = structure.standardised.units[cells_of(structure.records)[1]]
            own = ((index, structure.entries[index]) for index in names["field"])
            parts = tuple((index, cells._replace(value=units[cells.row])) for index, cells in own)
            targets["field"] = Target(parts, structure.design_of(parts, len(units)))
        return targets

    def _target(self, names: Sequence[str], view: View, levels: Integers) -> Target:
        parts, key = [], []
        for name in names:
            for index, weights in self._weights(name, view).items():
                term, layers = self.structure.terms[index], np.flatnonzero(weights)
                copy = term.shape[2] * (view.environment or 0) if term.is_interaction else 0
                row = np.repeat(np.arange(len(levels)), len(layers))
                layer = np.tile(layers, len(levels))
                parts.append((index, Entries(row, layer, copy + levels[row], weights[layer])))
                key.append((index, copy + levels[0], weights.tobytes()))
        return self._targets.setdefault(
            tuple(key), Target(tuple(parts), self.structure.design_of(parts, len(levels)))
        )

    def _form(self, name: str, view: View, other_name: str, other: View) -> Floats:
        """The coefficients of the components in the covariance of two values of one individual or plot."""
        structure = self.structure
        form = np.zeros(structure.components[-1].stop)
        others = self._weights(other_name, other)
        for index, weights in self._weights(name, view).items():
            term = structure.terms[index]
            if index in others and (
                term.unit == "individual"
                or "maternal" in term.locate
                or view.environment == other.environment
            ):
                cells = term.folded(np.outer(weights, others[index]))
                form[structure.components[index]][: len(cells)] = cells
        return form

    def _typical(self, name: str, view: View, other: View) -> Floats:
        """The mean of that form: for each pair of traits, over the environments that have records of both."""
        recorded = self.structure.recorded_cells
        alone = np.eye(len(view.traits))
        form = np.zeros(self.structure.components[-1].stop)
        for first, second in product(np.flatnonzero(view.traits), np.flatnonzero(other.traits)):
            places = np.flatnonzero(recorded[:, first] & recorded[:, second]).tolist()
            for place in places:
                one, another = (View(tuple(alone[trait]), place) for trait in (first, second))
                weight = view.traits[first] * other.traits[second] / len(places)
                form += weight * self._form(name, one, name, another)
        return form

    def _is_recorded(self, view: View) -> bool:
        """Whether it is of one environment, which has records of all its traits."""
        recorded = self.structure.recorded_cells
        return view.environment is not None and recorded[view.environment, np.flatnonzero(view.traits)].all()

    def _averaged(self, name: str, view: View, other_name: str, other: View) -> Floats:
        if name in _OF_PLOTS and view.environment is None:
            return self._typical(name, view, other)
        return self._form(name, view, other_name, other)

    def _variance_forms(self, view: View) -> dict[str, Floats]:
        if self._is_recorded(view):
            return {name: self._form(name, view, name, view) for name in self._terms_by_name}
        forms = {}
        for name, indices in self._terms_by_name.items():
            forms[name] = typical = self._typical(name, view, view)
            terms = [self.structure.terms[index] for index in indices]
            interacts = name != "maternal" and any(term.is_interaction or term.environments for term in terms)
            if view.environment is None and interacts and name not in _OF_PLOTS:
                forms[name] = self._form(name, view, name, view)
                forms[f"{name}:environment"] = typical - forms[name]
        return forms

    def _correlated(self) -> Iterator[tuple[str, dict[str, tuple[str, View]]]]:
        """Each term with the labelled values between which it may have correlations."""
        recorded = self.structure.recorded_environments
        places = {label: view for label, view in self.by_environment.items() if view.environment in recorded}
        for name in self._terms_by_name:
            sides = {label: (name, view) for label, view in self.by_trait.items()}
            if name == "additive" and "maternal" in self._terms_by_name:
                maternal = {f"{label}:maternal": ("maternal", view) for label, view in self.by_trait.items()}
                sides = (sides | maternal) or {
                    "direct": (name, self.overall),
                    "maternal": ("maternal", self.overall),
                }
            if name != "maternal":
                yield name, sides
            if name in ("additive", "individual", "residual") and len(places) <= MOST_FACTOR_ANALYTIC:
                terms = [self.structure.terms[index] for index in self._terms_by_name[name]]
                spanning = [term for term in terms if term.is_interaction or len(term.environments) > 1]
                # One factor alone makes every correlation ±1, whatever the records.
                if any(term.is_interaction or term.free.shape[1] > 1 for term in spanning):
                    yield name, {label: (name, view) for label, view in places.items()}
