"""Dense blocks of records, such as environments, that only some terms link: V = B + Z G Z′.

With M = Z′B⁻¹Z and A = I + GM, V⁻¹ = B⁻¹ − B⁻¹Z A⁻¹G Z′B⁻¹. That inverts no G, so G may be singular, and
terms with one design share their rows of it. With a single block there is no G, which suits any model.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.symmetric import mirrored
from breeding_sim.engines.structured.between_rows import covariance_between, layer_traces
from breeding_sim.engines.structured.system import FLOPS, Cost, Factorisation, System
from breeding_sim.model.structure.covariances import Independent
from breeding_sim.model.structure.layered import Covariance, Entries, LayeredTerm, cells_of
from breeding_sim.model.structure.structure import Structure, slices

_BLOCK = 200  # records, where any grouping of them would do


@dataclass(frozen=True, eq=False)
class _Link:
    """Rows of G: the recorded effects of terms with one design, or one factor of a term."""

    terms: list[int]
    effects: Entries  # a row for each
    column: Integers  # of each entry of those terms
    factor: int | None = None


class _Reach(NamedTuple):
    """The pattern of Z′ for one block's records, without its empty rows."""

    effects: Integers  # its rows, among all of Z′
    cells: Integers  # among the links' entries
    records: Integers
    starts: Integers


def partitions(structure: Structure) -> Iterator[Integers]:
    """The ways worth trying to give each record a block."""
    records = structure.records
    yield np.zeros(len(records), np.intp)
    if len(structure.recorded_environments) > 1:
        yield cells_of(records)[0]
    for codes in (records.individual, *(grouping.codes for grouping in records.groupings.values())):
        yield np.cumsum(np.bincount(codes))[codes] // _BLOCK


class BlockSystem(System):
    def __init__(self, structure: Structure, block: Integers) -> None:
        self.structure = structure
        self._block = np.unique(block, return_inverse=True)[1]
        self.within: list[int] = []  # terms that belong to B
        self.split: list[int] = []  # terms whose factors belong to G, and specific variances to B
        self.links: list[_Link] = []
        for index in range(len(structure.terms)):
            self._assign(index)
        self.spans = slices(len(link.effects.row) for link in self.links)
        self.linked = linked = self.spans[-1].stop if self.spans else 0
        sizes, count = np.bincount(self._block).astype(float), len(block)
        cubes, squares = np.sum(sizes**3), np.sum(sizes**2)
        per_block = len(structure.names) * (2e-9 * squares + 3e-5 * len(sizes))
        product = sum(2 * (span.stop - span.start) ** 2 * linked for span in self.spans)
        pairs = (count**2 * sizes.mean() + 2 * squares * linked) / FLOPS + 5e-9 * count**2
        self.cost = Cost(
            factorisation=((1 if linked else 1 / 3) * cubes + product + linked**3 * 2 / 3) / FLOPS
            + per_block
            + (1e-8 * squares + 1e-8 * linked**2 + 3e-4 * len(sizes) if linked else 0),
            traces=((4 if linked else 2 / 3) * cubes + 4 * linked**3) / FLOPS
            + per_block
            + pairs * bool(self.split),
            solve=(4 * squares + 4 * linked**2) / FLOPS,
            widest=int(max(sizes.max(), linked)),
        )

    @property
    def is_valid(self) -> bool:
        """B needs the residual to be invertible."""
        return all(
            index in self.within for index, term in enumerate(self.structure.terms) if term.is_residual
        )

    def factorise(self, covariances: Sequence[Covariance]) -> "_Blocks":
        return _Blocks(self, covariances)

    def _assign(self, index: int) -> None:
        term, entries = self.structure.terms[index], self.structure.entries[index]
        cluster = _clusters(term, entries)
        if self._stays_within(cluster, entries):
            self.within.append(index)
        elif term.factors and self._stays_within(cluster * len(term.layers) + entries.layer, entries):
            self.split.append(index)
            levels, column = np.unique(entries.level, return_inverse=True)
            effects = Entries(np.arange(len(levels)), np.zeros_like(levels), levels, np.ones(len(levels)))
            self.links += [
                _Link([index], effects, column, factor) for factor in range(term.factors.free.shape[1])
            ]
        elif twin := next((link for link in self.links if self._has_design(link, entries)), None):
            twin.terms.append(index)
        else:
            codes, column = np.unique(entries.layer * term.level_count + entries.level, return_inverse=True)
            effects = Entries(np.arange(len(codes)), *np.divmod(codes, term.level_count), np.ones(len(codes)))
            self.links.append(_Link([index], effects, column))

    def _stays_within(self, cluster: Integers, entries: Entries) -> bool:
        block = np.zeros(cluster.max() + 1, np.intp)
        block[cluster] = self._block[entries.row]
        return np.array_equal(block[cluster], self._block[entries.row])

    def _has_design(self, link: _Link, entries: Entries) -> bool:
        return link.factor is None and all(
            map(np.array_equal, self.structure.entries[link.terms[0]], entries)
        )

    @cached_property
    def rows(self) -> list[Integers]:
        return [np.flatnonzero(self._block == block) for block in range(self._block.max() + 1)]

    @cached_property
    def entries(self) -> list[dict[int, Entries]]:
        """For each block, those of its terms that act within it, with rows counted from its start."""
        blocks: list[dict[int, Entries]] = [{} for _ in self.rows]
        for index in (*self.within, *self.split):
            entries = self.structure.entries[index]
            for block in np.unique(self._block[entries.row]):
                own = entries.where(self._block[entries.row] == block)
                blocks[block][index] = own._replace(row=np.searchsorted(self.rows[block], own.row))
        return blocks

    @cached_property
    def reaches(self) -> list[_Reach]:
        row = np.concatenate([self.structure.entries[link.terms[0]].row for link in self.links])
        effect = np.concatenate(
            [span.start + link.column for link, span in zip(self.links, self.spans, strict=True)]
        )
        order, reaches = np.argsort(effect, kind="stable"), []
        for block, rows in enumerate(self.rows):
            cells = order[self._block[row[order]] == block]
            effects, starts = np.unique(effect[cells], return_index=True)
            reaches.append(
                _Reach(effects, cells, np.searchsorted(rows, row[cells]), np.append(starts, len(cells)))
            )
        return reaches


def _clusters(term: LayeredTerm, entries: Entries) -> Integers:
    """Entries in different clusters are independent."""
    if (related := term.relationship) is None:
        return np.zeros_like(entries.level)
    return entries.level if isinstance(related, Independent) else entries.level // related.size


class _Blocks(Factorisation):
    def __init__(self, system: BlockSystem, covariances: Sequence[Covariance]) -> None:
        self.system = system
        self.structure = system.structure
        self.covariances = covariances
        self._factors, self.log_determinant = [], 0.0
        for rows, terms in zip(system.rows, system.entries, strict=True):
            block = np.zeros((len(rows), len(rows)))
            for index, entries in terms.items():
                covariance_between(entries, entries, self._within(index), covariances[index].levels, block)
            factor = linalg.cholesky(block.T, lower=True, overwrite_a=True, check_finite=False)
            self.log_determinant += 2 * np.log(factor.diagonal()).sum()
            self._factors.append(factor)
        if system.links:
            self._link()

    def _within(self, index: int) -> Floats:
        covariance = self.covariances[index]
        if index not in self.system.split:
            return covariance.matrix
        assert covariance.term.factors is not None
        specific = covariance.root[:, covariance.term.factors.free.shape[1] :]
        return specific @ specific.T

    def _link(self) -> None:
        system, values = self.system, []
        self._covariances: list[Floats] = []
        for link in system.links:
            entries, size = self.structure.entries[link.terms[0]], len(link.effects.row)
            value, summed = entries.value, np.zeros((size, size))
            for covariance in (self.covariances[index] for index in link.terms):
                layers = covariance.matrix
                if link.factor is not None:
                    value = value * covariance.root[entries.layer, link.factor]
                    layers = np.ones((1, 1))
                covariance_between(link.effects, link.effects, layers, covariance.levels, summed)
            values.append(value)
            self._covariances.append(summed)
        # For each block: the effects that it reaches, and their rows of Z′.
        self._reaches: list[tuple[Integers, sparse.csr_array]] = []
        self._information = np.zeros((system.linked, system.linked))
        value = np.concatenate(values)
        for (effects, cells, records, starts), inverse in zip(system.reaches, self._inverses, strict=True):
            across = sparse.csr_array((value[cells], records, starts), (len(effects), len(inverse)))
            self._reaches.append((effects, across))
            self._information[effects[:, np.newaxis], effects] += across @ (across @ inverse).T
        matrix = self._times_covariance(self._information)
        matrix.flat[:: system.linked + 1] += 1
        # LAPACK sees the transpose, which spares a copy.
        self._transposed = linalg.lu_factor(matrix.T, overwrite_a=True, check_finite=False)
        self.log_determinant += np.log(np.abs(self._transposed[0].diagonal())).sum()

    def _times_covariance(self, columns: Floats) -> Floats:
        product = np.empty(columns.shape)
        for covariance, span in zip(self._covariances, self.system.spans, strict=True):
            np.matmul(covariance, columns[span], out=product[span])
        return product

    @cached_property
    def _inverses(self) -> list[Floats]:
        return [mirrored(linalg.lapack.dpotri(factor, lower=True)[0]).T for factor in self._factors]

    def solve(self, columns: Floats) -> Floats:
        system, solved = self.system, np.empty(columns.shape)
        if not system.links:
            for rows, factor in zip(system.rows, self._factors, strict=True):
                solved[rows] = linalg.lapack.dpotrs(factor, columns[rows], lower=True)[0]
            return solved
        blocks = list(zip(system.rows, self._inverses, self._reaches, strict=True))
        sums = np.zeros((system.linked, columns.shape[1]))
        for rows, inverse, (effects, across) in blocks:
            solved[rows] = own = inverse @ columns[rows]
            sums[effects] += across @ own
        found = linalg.lu_solve(self._transposed, self._times_covariance(sums), trans=1, check_finite=False)
        for rows, inverse, (effects, across) in blocks:
            solved[rows] -= inverse @ (across.T @ found[effects])
        return solved

    def traces(self) -> list[Floats]:
        system = self.system
        traces: list[Floats] = [
            np.zeros((len(own.with_slopes), *own.matrix.shape)) for own in self.covariances
        ]

        def add(index: int, first: Entries, second: Entries, inverse: Floats, twice: bool = False) -> None:
            for trace, levels in zip(traces[index], self.covariances[index].with_slopes, strict=True):
                part = layer_traces(first, second, len(trace), levels, inverse)
                trace += part + part.T if twice else part

        for block, other, inverse in self._inverse_blocks():
            for index in system.entries[block] if block == other else system.split:
                if index in system.entries[block] and index in system.entries[other]:
                    first, second = system.entries[block][index], system.entries[other][index]
                    add(index, first, second, inverse, twice=block != other)
        for link, span in zip(system.links, system.spans, strict=True):
            if link.factor is None:
                # Z′V⁻¹Z = A⁻ᵀM
                own = linalg.lu_solve(self._transposed, self._information[span].T, check_finite=False)[span]
                for index in link.terms:
                    add(index, link.effects, link.effects, own.T)
        return traces

    def _inverse_blocks(self) -> Iterator[tuple[int, int, Floats]]:
        """Those of V⁻¹ on its diagonal, and below it too if a term has factors."""
        system, inverses = self.system, self._inverses
        if not system.links:
            yield from ((block, block, inverse) for block, inverse in enumerate(inverses))
            return
        errors = np.zeros((system.linked, system.linked))
        for covariance, span in zip(self._covariances, system.spans, strict=True):
            errors[span, span] = covariance
        errors = linalg.lu_solve(self._transposed, errors.T, trans=1, overwrite_b=True, check_finite=False).T
        for block, ((effects, across), inverse) in enumerate(zip(self._reaches, inverses, strict=True)):
            reach = (across.T @ errors[effects]).T
            yield block, block, inverse - inverse @ (across.T @ reach[effects]) @ inverse
            if system.split:
                reach = reach @ -inverse
                for other, (effects, across) in enumerate(self._reaches[block + 1 :], block + 1):
                    yield other, block, inverses[other] @ (across.T @ reach[effects])
