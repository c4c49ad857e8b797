"""Sparse mixed-model equations, for pedigrees and for terms with many independent levels.

Each term's effects are a root of its layers' covariance times independent layers. The equations are those
of the latter, C = W′R⁻¹W + I ⊗ K⁻¹, which stay well conditioned when that covariance becomes singular.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from breeding_sim.arrays import Floats, Integers
from breeding_sim.engines.structured.sparse_factor import Elimination, SparseFactor
from breeding_sim.engines.structured.system import FLOPS, Cost, Factorisation, System
from breeding_sim.model.structure.layered import Covariance, Entries
from breeding_sim.model.structure.structure import Structure, slices
from breeding_sim.model.structure.views import Target

_LEAST_VARIANCE = 1e-9  # in any direction, since traces divide by it


@dataclass(frozen=True, eq=False)
class _Plots:
    """The pairs of records that one residual term links."""

    term: int
    first: Entries
    second: Entries
    recorded: np.ndarray  # patterns × layers
    pattern: Integers  # of each pair
    counts: Integers  # of plots with each pattern

    @classmethod
    def of(cls, structure: Structure, index: int) -> Self:
        entries, term = structure.entries[index], structure.terms[index]
        entry = np.full((term.level_count, len(term.layers)), -1)
        entry[entries.level, entries.layer] = np.arange(len(entries.row))
        has = entry >= 0
        recorded, pattern, counts = np.unique(has, axis=0, return_inverse=True, return_counts=True)
        plot, first, second = np.nonzero(has[:, :, np.newaxis] & has[:, np.newaxis])
        sides = entries.where(entry[plot, first]), entries.where(entry[plot, second])
        return cls(index, *sides, recorded, pattern[plot], counts)

    def invert(self, matrix: Floats) -> tuple[Floats, float]:
        """The pairs' cells of R⁻¹, and the log determinant of R."""
        both = self.recorded[:, :, np.newaxis] & self.recorded[:, np.newaxis]
        padded = np.where(both, matrix, np.eye(len(matrix)))
        cells = np.linalg.inv(padded)[self.pattern, self.first.layer, self.second.layer]
        return cells / self.scales, self.counts @ np.linalg.slogdet(padded)[1] + self._log_scales

    @cached_property
    def scales(self) -> Floats:
        return self.first.value * self.second.value

    @cached_property
    def _log_scales(self) -> float:
        return float(np.log(self.scales[self.first.row == self.second.row]).sum())


class SparseSystem(System):
    @classmethod
    def of(cls, structure: Structure, targets: Sequence[Target]) -> Self | None:
        """If every term has a sparse inverse."""
        precisions = {}
        for index, term in enumerate(structure.terms):
            if term.relationship is None or (precision := term.relationship.precision) is None:
                return None
            if not term.is_residual:
                inverse, log_determinant = precision
                copies = term.levels.shape[0]
                of_all = sparse.kron(sparse.eye_array(copies), inverse, format="coo")
                precisions[index] = of_all, copies * log_determinant
        return cls(structure, precisions, targets)

    def __init__(
        self,
        structure: Structure,
        precisions: dict[int, tuple[sparse.coo_array, float]],
        targets: Sequence[Target],
    ) -> None:
        terms = structure.terms
        self.structure = structure
        self.precisions = {index: own[0] for index, own in precisions.items()}
        layers = {index: len(terms[index].layers) for index in precisions}
        self.log_determinant = sum(layers[index] * own[1] for index, own in precisions.items())
        spans = slices(layers[index] * terms[index].level_count for index in precisions)
        self.spans = dict(zip(precisions, spans, strict=True))
        self.size = spans[-1].stop
        self.plots = [_Plots.of(structure, index) for index, term in enumerate(terms) if term.is_residual]
        self.pairs = tuple(
            np.concatenate([getattr(plots, side).row for plots in self.plots]) for side in ("first", "second")
        )
        self.prior = self._with_layers({index: np.eye(count) for index, count in layers.items()})
        self.parts = [(index, structure.entries[index]) for index in precisions]

        full = {index: np.ones((count, count)) for index, count in layers.items()}
        design = self.design(self.parts, full, len(structure.records))
        pattern = design.T @ self.residual(np.ones(len(self.pairs[0]))) @ design
        pattern += abs(self._with_layers(full))
        for target in targets:
            if len(target.parts) > 1:
                design = abs(self.design(target.parts, full, target.size))
                pattern += design.T @ design
        self.elimination = order = Elimination.of(sparse.csr_array(pattern))
        sparse_work = 3e-9 * np.sum(np.diff(order.starts).astype(float) ** 2) + 1e-7 * pattern.nnz + 1e-3
        self.cost = Cost(
            factorisation=sparse_work + order.core**3 / 3 / FLOPS + 5e-9 * order.core**2,
            traces=2 * sparse_work + order.core**3 * 2 / 3 / FLOPS,
            solve=2 * order.core**2 / FLOPS + 2e-9 * len(order.rows) + 2e-8 * self.size,
            widest=order.core,
        )

    def _with_layers(self, layers: Mapping[int, Floats]) -> sparse.csr_array:
        blocks = [sparse.kron(layers[index], own, format="coo") for index, own in self.precisions.items()]
        return sparse.block_diag(blocks, format="csr")

    def design(
        self, parts: Sequence[tuple[int, Entries]], roots: Mapping[int, Floats], rows: int
    ) -> sparse.csr_array:
        """Rows × equations."""
        cells = []
        for index, (row, layer, level, value) in parts:
            root, count = roots[index], self.structure.terms[index].level_count
            columns = self.spans[index].start + level[:, np.newaxis] + count * np.arange(len(root))
            cells.append(
                ((value[:, np.newaxis] * root[layer]).ravel(), row.repeat(len(root)), columns.ravel())
            )
        value, row, column = map(np.concatenate, zip(*cells, strict=True))
        return sparse.csr_array((value, (row, column)), shape=(rows, self.size))

    def residual(self, cells: Floats) -> sparse.csr_array:
        return sparse.csr_array((cells, self.pairs))

    def factorise(self, covariances: Sequence[Covariance]) -> "_Equations":
        return _Equations(self, covariances)

    def error_variance_cost(self, target: Target) -> float:
        """They come with the traces."""
        return 0.0


class _Equations(Factorisation):
    def __init__(self, system: SparseSystem, covariances: Sequence[Covariance]) -> None:
        self.system = system
        self.structure = system.structure
        self.covariances = covariances
        self._roots = {}
        for index in system.precisions:
            sizes, directions = np.linalg.eigh(covariances[index].matrix)
            self._roots[index] = directions * np.sqrt(np.maximum(sizes, _LEAST_VARIANCE))
        inverted = (plots.invert(covariances[plots.term].matrix) for plots in system.plots)
        cells, logs = zip(*inverted, strict=True)
        self._cells, self._residual = cells, system.residual(np.concatenate(cells))
        design = system.design(system.parts, self._roots, len(self.structure.records))
        self._weighted = self._residual @ design
        self._factor = SparseFactor(system.elimination, self._weighted.T @ design + system.prior)
        self.log_determinant = sum(logs) + system.log_determinant + self._factor.log_determinant

    def solve(self, columns: Floats) -> Floats:
        return self._residual @ columns - self._weighted @ self._factor.solve(self._weighted.T @ columns)

    def traces(self) -> list[Floats]:
        system, traces = self.system, {}
        for index, precision in system.precisions.items():
            root, count = self._roots[index], precision.shape[0]
            starts = system.spans[index].start + count * np.arange(len(root))
            errors = np.empty(root.shape)
            for first, second in zip(*np.tril_indices(len(root)), strict=True):
                cells = self._factor.inverse_at(starts[first] + precision.row, starts[second] + precision.col)
                errors[first, second] = errors[second, first] = cells @ precision.data
            inverse = np.linalg.inv(root)
            traces[index] = inverse.T @ (count * np.eye(len(root)) - errors) @ inverse
        for plots, own in zip(system.plots, self._cells, strict=True):
            cells = own - self._factor.inverse_between(self._weighted, plots.first.row, plots.second.row)
            traces[plots.term] = trace = np.zeros(self.covariances[plots.term].matrix.shape)
            np.add.at(trace, (plots.first.layer, plots.second.layer), cells * plots.scales)
        return [traces[index][np.newaxis] for index in sorted(traces)]

    def error_variance(self, target: Target) -> Floats:
        design = self.system.design(target.parts, self._roots, target.size)
        elements = np.arange(target.size)
        return self._factor.inverse_between(design, elements, elements)
