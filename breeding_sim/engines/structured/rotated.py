"""Individuals × cells with one relationship matrix, whose eigenvectors make all individuals independent.

A cell is a trait in an environment. What is left is one small matrix, and one with a row for each gap.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
from scipy import linalg

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.symmetric import mirrored
from breeding_sim.engines.gaussian.algebra import squared_lengths
from breeding_sim.engines.structured.system import FLOPS, Cost, Factorisation, System
from breeding_sim.model.structure.covariances import Independent, Relationship
from breeding_sim.model.structure.layered import Covariance, cells_of
from breeding_sim.model.structure.structure import Structure, slices
from breeding_sim.model.structure.views import Target


class RotatedSystem(System):
    @classmethod
    def of(cls, structure: Structure) -> Self | None:
        """If the model has this form."""
        if any(term.unit == "other" for term in structure.terms) or (structure.records.weights != 1).any():
            return None
        inner = {term.relationship for term in structure.terms if term.relationship is not None}
        related = [relationship for relationship in inner if not isinstance(relationship, Independent)]
        return cls(structure, related[0]) if len(related) == 1 else None

    def __init__(self, structure: Structure, relationship: Relationship) -> None:
        self.structure, self.relationship = structure, relationship
        self.recorded, individual = np.unique(structure.records.individual, return_inverse=True)
        environment, trait = cells_of(structure.records)
        codes, cell = np.unique(environment * len(structure.index) + trait, return_inverse=True)
        self.environments, self.traits = np.divmod(codes, len(structure.index))
        self.shape = cells, count = len(codes), len(self.recorded)
        self.places = cell * count + individual  # of the records in the table
        self._rotated_relatives: dict[tuple[Relationship, bytes], Floats] = {}
        self.gap_count = gaps = cells * count - len(self.places)
        self.cost = Cost(
            setup=6 * count**3 / FLOPS,
            factorisation=(1.5 * gaps**2 * count + gaps**3 / 3) / FLOPS + 5e-9 * gaps**2,
            traces=(cells + 2) * gaps**2 * count / FLOPS,
            solve=(4 * cells * count**2 + 4 * gaps * count + 2 * gaps**2) / FLOPS,
            widest=max(count, gaps),
        )

    def factorise(self, covariances: Sequence[Covariance]) -> "_Rotated":
        return _Rotated(self, covariances)

    def error_variance_cost(self, target: Target) -> float:
        count, gaps = self.shape[1], self.gap_count
        return target.size * (gaps * (2 * count + gaps) / FLOPS + 2e-9 * count) + 3e-4

    def rotated_relatives(self, relationship: Relationship, levels: Integers) -> Floats:
        """These levels' relationships with the recorded individuals, times the eigenvectors."""
        key = relationship, levels.tobytes()
        if key not in self._rotated_relatives:
            table, rows, columns = relationship.table(levels, self.recorded)
            related = table[np.ix_(rows, columns)] if table.size else np.equal.outer(rows, columns)
            self._rotated_relatives[key] = related @ self.spectrum[1]
        return self._rotated_relatives[key]

    @cached_property
    def spectrum(self) -> tuple[Floats, Floats]:
        table, rows, columns = self.relationship.table(self.recorded, self.recorded)
        sizes, directions = linalg.eigh(table[np.ix_(rows, columns)], driver="evd", overwrite_a=True)
        return np.maximum(sizes, 0), np.ascontiguousarray(directions)

    @cached_property
    def gaps(self) -> list[tuple[slice, Integers, Floats]]:
        """For each cell: its gaps among all, their individuals, and those rows of the eigenvectors."""
        empty = np.ones(self.shape, bool)
        empty.flat[self.places] = False
        members = [np.flatnonzero(row) for row in empty]
        return [
            (part, own, self.spectrum[1][own])
            for part, own in zip(slices(map(len, members)), members, strict=True)
        ]

    @cached_property
    def links(self) -> list[tuple[Floats, np.ndarray, bool]]:
        """For each term: cells × its layers, which pairs of cells it links, and whether through relatives."""
        same = np.equal.outer(self.environments, self.environments)
        return [
            (
                table[self.environments, self.traits],
                same | (term.unit == "individual"),
                term.relationship is self.relationship,
            )
            for term, table in zip(self.structure.terms, self.structure.loadings, strict=True)
        ]


class _Rotated(Factorisation):
    """The full table's inverse is diagonal in `turn` ⊗ eigenvectors. Gaps act as fixed effects in it."""

    def __init__(self, system: RotatedSystem, covariances: Sequence[Covariance]) -> None:
        self.system = system
        self.structure = system.structure
        self.covariances = covariances
        cells, count = system.shape
        independent, related = sums = np.zeros((2, cells, cells))
        for (loadings, linked, is_related), covariance in zip(system.links, covariances, strict=True):
            sums[int(is_related)] += loadings @ covariance.matrix @ loadings.T * linked
        ratios, self._turn = linalg.eigh(related, independent, check_finite=False)
        self._weights = 1 / (1 + np.outer(np.maximum(ratios, 0), system.spectrum[0]))
        self.log_determinant = count * np.linalg.slogdet(independent)[1] - np.log(self._weights).sum()
        # Cells × cells × eigenvectors.
        self._inverse = (self._turn[:, np.newaxis] * self._turn) @ self._weights
        if system.gap_count:
            among_gaps = np.zeros((system.gap_count, system.gap_count))
            for cell, (rows, _, vectors) in enumerate(system.gaps):
                for other, (columns, _, others) in enumerate(system.gaps[cell:], cell):
                    among_gaps[rows, columns] = (vectors * self._inverse[cell, other]) @ others.T
            self._gaps = linalg.cho_factor(among_gaps.T, lower=True, overwrite_a=True, check_finite=False)
            self.log_determinant += 2 * np.log(self._gaps[0].diagonal()).sum()

    def solve(self, columns: Floats) -> Floats:
        system, (cells, count) = self.system, self.system.shape
        table = np.zeros((columns.shape[1], cells * count))
        table[:, system.places] = columns.T
        directions = system.spectrum[1]
        solved = self._weigh((table.reshape(-1, count) @ directions).reshape(-1, cells, count))
        if system.gap_count:
            at_gaps = np.hstack([solved[:, cell] @ gap[2].T for cell, gap in enumerate(system.gaps)])
            filled = linalg.cho_solve(self._gaps, at_gaps.T, check_finite=False).T
            solved -= self._weigh(np.stack([filled[:, part] @ rows for part, _, rows in system.gaps], axis=1))
        return (solved.reshape(-1, count) @ directions.T).reshape(table.shape).T[system.places]

    def _weigh(self, rotated: Floats) -> Floats:
        return self._turn @ (self._turn.T @ rotated * self._weights)

    def error_variance(self, target: Target) -> Floats:
        """Here a target's elements differ only in their individual, and its terms share one relationship."""
        system, with_cells = self.system, np.zeros(self.system.shape[0])
        for index, (row, layer, level, value) in target.parts:
            covariance = self.covariances[index]
            copy, individual = np.divmod(level[layer == layer[0]], covariance.levels.inner.size)
            own = system.links[index][0] @ covariance.matrix[:, layer[row == 0]] @ value[row == 0]
            with_cells += own * (system.environments == copy[0] if covariance.term.is_interaction else 1)
        relatives = system.rotated_relatives(covariance.levels.inner, individual)
        solved = with_cells @ self._inverse
        explained = relatives**2 @ (with_cells @ solved)
        if system.gap_count:
            at_gaps = (
                np.vstack([gap[2] * own for gap, own in zip(system.gaps, solved, strict=True)]) @ relatives.T
            )
            lost = linalg.solve_triangular(self._gaps[0], at_gaps, lower=True, check_finite=False)
            explained -= squared_lengths(lost)
        return target.prior_variance(self.structure, [own.matrix for own in self.covariances]) - explained

    def traces(self) -> list[Floats]:
        system, inverse = self.system, self._inverse
        if system.gap_count:
            among_gaps = mirrored(linalg.lapack.dpotri(self._gaps[0], lower=True)[0]).T
            lost = np.empty_like(inverse)
            for cell, (rows, _, vectors) in enumerate(system.gaps):
                for other, (columns, _, others) in enumerate(system.gaps[cell:], cell):
                    products = among_gaps[rows, columns] @ others * vectors
                    lost[cell, other] = lost[other, cell] = products.sum(axis=0)
            inverse = inverse - (inverse.T @ lost.T @ inverse.T).T
        sums = inverse.sum(axis=2), inverse @ system.spectrum[0]
        return [
            (loadings.T @ (sums[is_related] * linked) @ loadings)[np.newaxis]
            for loadings, linked, is_related in system.links
        ]
