"""A term with layers: an effect on each level for each trait, and perhaps for each environment.

Its covariance is that between its layers ⊗ that between its levels. The first is root · root′, and the
term's parameters are the free cells of that root, then an angle for each correlation between levels.
So every value of them is valid, and singular matrices are ordinary points.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.dataset import Records
from breeding_sim.model.structure.covariances import Field, Kronecker, Relationship

MOST_CORRELATION = 0.999  # between neighbouring levels; at 1 a field would be a mean
LEAST_RESIDUAL = 1e-6  # of the trait's variance, which keeps the records' covariance invertible

# Whose effects a term holds: an individual's, an individual's in one environment, or anything else's.
Unit = Literal["individual", "cell", "other"]


class Layer(NamedTuple):
    name: str
    trait: int
    environment: int | None = None  # None acts in all


class Entries(NamedTuple):
    """The cells of a design that are not zero."""

    row: Integers
    layer: Integers
    level: Integers
    value: Floats

    def where(self, kept: np.ndarray) -> "Entries":
        return Entries(self.row[kept], self.layer[kept], self.level[kept], self.value[kept])


@dataclass(frozen=True, eq=False)
class Factors:
    """The factor-analytic form: a few factors that layers share, and perhaps a variance of each one's own."""

    free: np.ndarray  # layers × factors: which loadings are not zero
    specific: bool


@dataclass(frozen=True, eq=False)
class LayeredTerm:
    """What `Layout` makes of a genetic `Term`, and what stands for each other term and for the residual.

    A `Term` has one variance, so its engines work on shares of a total. This has a matrix of them.
    """

    layers: tuple[Layer, ...]
    levels: Kronecker | Field
    # By the layers' name, each record's level; -1 where it has none.
    locate: Mapping[str, Callable[[Records], Integers]]
    unit: Unit
    factors: Factors | None = None  # None is unstructured

    @property
    def name(self) -> str:
        return self.layers[0].name

    @property
    def is_residual(self) -> bool:
        return self.name == "residual"

    @property
    def is_interaction(self) -> bool:
        """Whether it has a copy of its levels for each environment."""
        return self.unit == "cell" and not self.is_residual

    @property
    def relationship(self) -> Relationship | None:
        """Between the levels of one copy. A field has none, since its own depends on parameters."""
        return self.levels.inner if isinstance(self.levels, Kronecker) else None

    @cached_property
    def environments(self) -> tuple[int, ...]:
        """Those with layers of their own."""
        return tuple(sorted({layer.environment for layer in self.layers if layer.environment is not None}))

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.layers), *self.levels.shape

    @cached_property
    def level_count(self) -> int:
        return int(np.prod(self.levels.shape))

    def loadings(self, environments: int, traits: int) -> Floats:
        """Environments × traits × layers. The last row, and an environment without a layer, take the mean."""
        table = np.zeros((environments + 1, traits, len(self.layers)))
        others = np.setdiff1d(np.arange(environments + 1), self.environments)
        for index, (_, trait, environment) in enumerate(self.layers):
            table[slice(None) if environment is None else environment, trait, index] = 1
            if len(self.environments) > 1 and not self.is_residual:
                table[others, trait, index] = 1 / len(self.environments)
        return table

    def entries(self, records: Records, loadings: Floats) -> Entries:
        """Of the term's design for these records."""
        environment, trait = cells_of(records)
        table = sparse.csr_array(loadings.reshape(-1, len(self.layers)))
        cells = table[environment * loadings.shape[1] + trait].tocoo()
        row, layer = cells.row.astype(np.intp), cells.col.astype(np.intp)
        role = np.array([list(self.locate).index(one.name) for one in self.layers])
        level = np.array([locate(records) for locate in self.locate.values()], np.intp)[role[layer], row]
        value = cells.data / np.sqrt(records.weights[row]) if self.is_residual else cells.data
        return Entries(row, layer, level, value).where(level >= 0)

    @cached_property
    def free(self) -> np.ndarray:
        """Which cells of the root are parameters."""
        count = len(self.layers)
        if self.factors is None:
            return np.ones((count, count), bool)
        own = np.eye(count, count if self.factors.specific else 0, dtype=bool)
        return np.hstack([self.factors.free, own])

    @cached_property
    def root_size(self) -> int:
        return int(self.free.sum())

    @cached_property
    def triangle(self) -> tuple[Integers, ...]:
        return np.tril_indices(len(self.layers))

    @property
    def triangle_size(self) -> int:
        return len(self.triangle[0])

    @cached_property
    def in_triangle(self) -> Integers:
        """Layers × layers: the place of each pair's covariance."""
        places = np.empty((len(self.layers), len(self.layers)), np.intp)
        places[self.triangle] = places.T[self.triangle] = np.arange(self.triangle_size)
        return places

    @cached_property
    def _floor(self) -> Floats:
        return self.is_residual * LEAST_RESIDUAL * np.eye(len(self.layers))

    def root(self, parameters: Floats) -> Floats:
        """Here and below, leading axes run over points."""
        if self.factors is None:
            return parameters[..., : self.root_size].reshape(*parameters.shape[:-1], *self.free.shape)
        root = np.zeros((*parameters.shape[:-1], *self.free.shape))
        root[..., self.free] = parameters[..., : self.root_size]
        return root

    def matrix(self, root: Floats) -> Floats:
        return root @ root.swapaxes(-1, -2) + self._floor

    def correlations(self, parameters: Floats) -> Floats:
        return MOST_CORRELATION * np.sin(parameters[..., self.root_size :])

    def components(self, parameters: Floats) -> Floats:
        """The triangle of the layers' covariance, then the correlations between levels."""
        cells = self.matrix(self.root(parameters))[..., self.triangle[0], self.triangle[1]]
        if not self.levels.parameters:
            return cells
        return np.concatenate([cells, self.correlations(parameters)], axis=-1)

    def folded(self, matrix: Floats) -> Floats:
        """The coefficients of the triangle in the sum of `matrix` times the layers' covariance."""
        return np.bincount(self.in_triangle.ravel(), matrix.ravel()).astype(float, copy=False)

    def at(self, parameters: Floats) -> "Covariance":
        root, correlations = self.root(parameters), self.correlations(parameters)
        return Covariance(self, root, self.matrix(root), correlations, self.levels.at(correlations))


@dataclass(frozen=True, eq=False)
class Covariance:
    """Of one term's effects, at given parameters. Effects are rows, in the order of the term's `shape`."""

    term: LayeredTerm
    root: Floats
    matrix: Floats  # between layers
    correlations: Floats
    levels: Kronecker

    @cached_property
    def with_slopes(self) -> tuple[Kronecker, ...]:
        """The covariance between levels, then its derivative in each correlation."""
        return self.levels, *self.term.levels.slopes(self.levels, self.correlations)

    def times(self, columns: Floats) -> Floats:
        related = self.levels.times(columns.reshape(*self.term.shape, -1))
        return (self.matrix @ related.reshape(len(related), -1)).reshape(columns.shape)

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        sizes, directions = np.linalg.eigh(self.matrix)
        draws = self.levels.draw(len(sizes), count, rng).reshape(len(sizes), -1)
        return ((directions * np.sqrt(np.maximum(sizes, 0))) @ draws).reshape(-1, count)


def cells_of(records: Records) -> tuple[Integers, Integers]:
    """Each record's environment and trait, which are 0 where there are not several."""
    environment, trait = (
        grouping.codes if grouping else np.zeros(len(records), np.intp)
        for grouping in (records.environment, records.trait)
    )
    return environment, trait
