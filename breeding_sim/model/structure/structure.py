"""All terms of a model together, on records whose traits are standardised."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse

from breeding_sim.arrays import Floats
from breeding_sim.data.dataset import Records
from breeding_sim.errors import InputError
from breeding_sim.model.least_squares import LeastSquares
from breeding_sim.model.structure.layered import Covariance, Entries, LayeredTerm, cells_of


@dataclass(frozen=True, eq=False)
class Standardised:
    """What least squares leaves of each trait, in units of its sd. So no fit depends on a trait's units."""

    response: Floats
    fixed: Floats  # a well-conditioned basis of the fixed effects
    units: Floats  # by trait
    effects: Floats  # by least squares
    to_effects: Floats  # from coordinates in the basis to a change in those


@dataclass(frozen=True, eq=False)
class Structure:
    """Vectors of parameters, components and effects hold those of each term in turn."""

    records: Records
    terms: tuple[LayeredTerm, ...]
    individuals: int
    index: Floats  # the traits' weights in the overall value
    candidates: int = 0  # further levels of the genetic terms

    @property
    def environment_count(self) -> int:
        return len(self.records.environment.levels) if self.records.environment else 0

    @cached_property
    def recorded_cells(self) -> np.ndarray:
        """Environments × traits: which have records. Without environments there is one row."""
        recorded = np.zeros((max(self.environment_count, 1), len(self.index)), bool)
        recorded[cells_of(self.records)] = True
        return recorded

    @cached_property
    def recorded_environments(self) -> list[int]:
        return np.flatnonzero(self.recorded_cells.any(axis=1)).tolist()

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Of the variances that a tree splits."""
        return tuple(dict.fromkeys(name for term in self.terms for name in leaves_of(term)))

    @cached_property
    def additions(self) -> dict[str, tuple[str, str]]:
        """Those of `names` that split off another leaf: each with its share's guess, and that leaf."""
        hosts = {
            "maternal": ("maternal_share", "additive"),
            "additive:environment": ("interaction_share", "additive"),
            "dominance:environment": ("interaction_share", "dominance"),
            "individual:environment": ("interaction_share", "individual"),
            "field": ("field_share", "residual"),
        }
        return {name: host for name, host in hosts.items() if name in self.names}

    @cached_property
    def loadings(self) -> list[Floats]:
        return [term.loadings(self.environment_count, len(self.index)) for term in self.terms]

    @cached_property
    def entries(self) -> list[Entries]:
        return self.entries_of(self.records)

    def entries_of(self, records: Records) -> list[Entries]:
        return [term.entries(records, table) for term, table in zip(self.terms, self.loadings, strict=True)]

    @cached_property
    def design(self) -> sparse.csr_array:
        """Records × effects."""
        return self.design_of(enumerate(self.entries), len(self.records))

    def design_of(self, parts: Iterable[tuple[int, Entries]], rows: int) -> sparse.csr_array:
        """From entries, each with the index of its term."""
        cells: list[tuple[np.ndarray, ...]] = [(np.empty(0), np.empty(0, np.intp), np.empty(0, np.intp))]
        for index, (row, layer, level, value) in parts:
            cells.append(
                (value, row, self.effects[index].start + layer * self.terms[index].level_count + level)
            )
        value, row, column = map(np.concatenate, zip(*cells, strict=True))
        return sparse.csr_array((value, (row, column)), shape=(rows, self.effects[-1].stop))

    @cached_property
    def effects(self) -> list[slice]:
        return slices(len(term.layers) * term.level_count for term in self.terms)

    @cached_property
    def parameters(self) -> list[slice]:
        return slices(term.root_size + len(term.levels.parameters) for term in self.terms)

    @cached_property
    def components(self) -> list[slice]:
        """The variances, covariances and correlations, in which the likelihood is nearly quadratic."""
        return slices(term.triangle_size + len(term.levels.parameters) for term in self.terms)

    @cached_property
    def between_levels(self) -> np.ndarray:
        """Marks the components that are correlations between neighbouring levels."""
        marks = np.zeros(self.components[-1].stop, bool)
        for term, part in zip(self.terms, self.components, strict=True):
            marks[part][term.triangle_size :] = True
        return marks

    def components_at(self, parameters: Floats) -> Floats:
        own = zip(self.terms, self.parameters, strict=True)
        return np.concatenate([term.components(parameters[..., part]) for term, part in own], axis=-1)

    def layer_matrices(self, components: Floats) -> list[Floats]:
        return [
            components[part][term.in_triangle] for term, part in zip(self.terms, self.components, strict=True)
        ]

    def at(self, parameters: Floats) -> list[Covariance]:
        return [term.at(parameters[part]) for term, part in zip(self.terms, self.parameters, strict=True)]

    def times(self, covariances: Sequence[Covariance], columns: Floats) -> Floats:
        """The effects' covariance times effects × any."""
        own = zip(covariances, self.effects, strict=True)
        return np.concatenate([covariance.times(columns[part]) for covariance, part in own])

    @cached_property
    def standardised(self) -> Standardised:
        records, trait = self.records, cells_of(self.records)[1]
        response, fixed = np.zeros(len(records)), np.zeros(records.fixed.shape)
        units, effects = np.zeros(len(self.index)), np.zeros(len(records.fixed.T))
        to_effects = np.zeros((len(effects), len(effects)))
        for code in range(len(units)):
            rows = np.flatnonzero(trait == code)
            columns = np.flatnonzero(records.fixed[rows].any(axis=0))
            fitted = self._least_squares(code, rows, columns)
            roots = np.sqrt(records.weights[rows])
            units[code] = np.sqrt(fitted.trait_variance)
            response[rows] = fitted.unexplained / roots / units[code]
            fixed[np.ix_(rows, columns)] = fitted.basis / roots[:, np.newaxis]
            effects[columns] = fitted.effects
            to_effects[np.ix_(columns, columns)] = fitted.to_effects * units[code]
        return Standardised(response, fixed, units, effects, to_effects)

    def _least_squares(self, trait: int, rows: np.ndarray, columns: np.ndarray) -> LeastSquares:
        records = self.records
        own = replace(
            Records.one_each(records.response[rows]),
            weights=records.weights[rows],
            fixed=records.fixed[np.ix_(rows, columns)],
        )
        try:
            return LeastSquares.of(own)
        except InputError as error:
            if records.trait is None:
                raise
            raise InputError(f"For {records.trait.levels[trait]}: {error}") from None

    def deviance_constant(self, restricted: bool) -> float:
        """What turns the deviance of the standardised records into −2 × the usual log likelihood."""
        scaled = self.standardised
        logs = 2 * np.log(scaled.units)[cells_of(self.records)[1]].sum()
        constant = len(self.records) * np.log(2 * np.pi) + logs
        if restricted:
            constant -= len(scaled.effects) * np.log(2 * np.pi) + 2 * np.linalg.slogdet(scaled.to_effects)[1]
        return float(constant)


def leaves_of(term: LayeredTerm) -> list[str]:
    """Each layer's name in a variance tree."""
    return [f"{layer.name}:environment" if term.is_interaction else layer.name for layer in term.layers]


def slices(sizes: Iterable[int]) -> list[slice]:
    return [slice(start, stop) for start, stop in pairwise(np.cumsum([0, *sizes]).tolist())]
