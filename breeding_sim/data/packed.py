"""Whole calls at two bits each, and products with them that unpack nothing."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from breeding_sim.arrays import Floats, Integers
from breeding_sim.compiled import count_ones, instruction, kernel
from breeding_sim.threads import in_parts

if TYPE_CHECKING:
    from breeding_sim.data.genotypes import Genotypes

Words = NDArray[np.uint64]

DOSAGES = np.array([1, 0, np.nan, 2], np.float32)  # of each call's number: homozygous + 2 × high
_LINE = 64  # bytes in a cache line, which is how much of a matrix's row one instruction adds
_EVEN = np.uint64(0x5555_5555_5555_5555)
_WORDS_IN_CACHE = 16
_threaded_kernel = partial(kernel, nogil=True)


@dataclass(frozen=True, eq=False)
class PackedCalls:
    """Each call has the bits `homozygous` and `high`. A missing call is high without being homozygous."""

    planes: Words  # words × those two bits × individuals
    places: Integers  # of each marker: bit place % 64 of word place // 64. Other bits are ignored

    @classmethod
    def from_haplotypes(cls, haplotypes: Words, places: Integers) -> Self:
        """From individuals × 2 × words, with a bit set for each copy of the counted allele."""
        return cls(_planes_of(haplotypes), places)

    @classmethod
    def of(cls, genotypes: Genotypes) -> Self:
        """Of dosages that are whole or missing."""
        places = np.arange(len(genotypes.markers))
        planes = np.zeros((-(-len(places) // 64), 2, len(genotypes.ids)), np.uint64)
        for block, dosages in genotypes.thin_blocks():
            _pack(dosages, block.start, planes)
        return cls(planes, places)

    def of_individuals(self, rows: Integers) -> Self:
        return type(self)(self.planes.take(rows, axis=2), self.places)

    def __call__(self, markers: Integers) -> Floats:
        """As `Genotypes.read`."""
        return _dosages(self.planes, self.places[markers]).T

    def times(self, codes: Floats, effects: Floats) -> Floats:
        """Z · `effects`, in their precision. `codes` is what Z has for each call's number: markers × 4."""
        words, _, individuals = self.planes.shape
        rows = (64 * words, self.places), (individuals, slice(None))
        return self._multiply(_gather, individuals, codes, effects, *rows)

    def transposed_times(self, codes: Floats, weights: Floats) -> Floats:
        """Z′ · `weights`."""
        words, _, individuals = self.planes.shape
        rows = (individuals, slice(None)), (64 * words, self.places)
        return self._multiply(_scatter, words, codes, weights, *rows)

    def cross_product(self, *, signed: bool) -> Floats:
        """Z Z′ of complete calls, exactly. Z is dosage − 1 if `signed`, and else its absolute value."""
        used = np.zeros(64 * len(self.planes), np.bool_)
        used[self.places] = True
        return _cross_product(self.planes, np.packbits(used, bitorder="little").view(np.uint64), signed)

    def _multiply(
        self,
        multiply: Callable[..., None],
        shared_out: int,
        codes: Floats,
        operand: Floats,
        operand_rows: tuple[int, Integers | slice],
        product_rows: tuple[int, Integers | slice],
    ) -> Floats:
        """A line of columns at a time. Rows are given by how many the kernel has, and which of them count.

        Threads take ranges of the individuals or words that are `shared_out`, and so of the product's rows.
        """
        columns, width = operand.reshape(len(operand), -1), _LINE // operand.itemsize
        placed = np.zeros((64 * len(self.planes), 4), operand.dtype)
        placed[self.places] = codes
        source, target = _lines(operand_rows[0], operand.dtype), _lines(product_rows[0], operand.dtype)

        def work(first: int, last: int) -> None:
            multiply(self.planes, placed, source, target, _lines(16 * 256, operand.dtype), first, last)

        products = []
        for part in np.split(columns, range(width, columns.shape[1], width), axis=1):
            source[operand_rows[1], : part.shape[1]], target[:] = part, 0
            in_parts(work, shared_out)
            products.append(target[product_rows[1], : part.shape[1]].copy())
        return np.hstack(products).reshape(-1, *operand.shape[1:])


def prepare() -> None:
    """Compile the kernels that selection on a model calls."""
    calls = PackedCalls.from_haplotypes(np.zeros((1, 2, 1), np.uint64), np.arange(1))
    calls.cross_product(signed=True)
    calls.transposed_times(np.zeros((1, 4)), calls(np.arange(1)).astype(float))


def _lines(count: int, dtype: np.dtype) -> Floats:
    """Zeros, whose every row fills one cache line."""
    room = np.zeros((count + 1) * _LINE, np.uint8)
    start = -room.ctypes.data % _LINE
    return room[start : start + count * _LINE].view(dtype).reshape(count, -1)


@instruction
def _add_line(_: Any, target: Any, row: Any, base: Any, source: Any, other: Any, scale: Any) -> Any:
    """target[row] = target[base] + scale × source[other], for `_lines`.

    As a loop this is seven times slower, since the compiler does not vectorise one so short.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = partial(_line_address, context, builder, target)
        into, row, base, out_of, other, scale = arguments
        added = builder.load(address(out_of, other), align=_LINE)
        scales = added.type(None)
        for lane in range(added.type.count):
            scales = builder.insert_element(scales, scale, ir.IntType(32)(lane))
        total = builder.fadd(builder.load(address(into, base), align=_LINE), builder.fmul(scales, added))
        builder.store(total, address(into, row), _LINE)

    return types.void(target, types.int64, types.int64, target, types.int64, target.dtype), emit


@instruction
def _add_looked_up(_: Any, sums: Any, row: Any, tables: Any, even: Any, odd: Any) -> Any:
    """sums[row] += the `_row` of each of the 16 tables. Added pairwise, no load waits for another."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address, number = partial(_line_address, context, builder, sums), ir.IntType(64)
        into, row, out_of, *patterns = arguments
        lines = []
        for table in range(16):
            pattern = builder.and_(builder.lshr(patterns[table % 2], number(8 * (table // 2))), number(255))
            lines.append(
                builder.load(address(out_of, builder.add(pattern, number(256 * table))), align=_LINE)
            )
        while len(lines) > 1:
            lines = list(map(builder.fadd, lines[::2], lines[1::2]))
        total = builder.fadd(builder.load(address(into, row), align=_LINE), lines[0])
        builder.store(total, address(into, row), _LINE)

    return types.void(sums, types.int64, sums, types.uint64, types.uint64), emit


def _line_address(context: Any, builder: Any, kind: Any, lines: Any, row: Any) -> Any:
    line = ir.VectorType(context.get_value_type(kind.dtype), 8 * _LINE // kind.dtype.bitwidth)
    data = context.make_array(kind)(context, builder, lines).data
    return builder.gep(builder.bitcast(data, line.as_pointer()), [row])


@_threaded_kernel
def _gather(
    planes: Words, codes: Floats, effects: Floats, sums: Floats, tables: Floats, first: int, last: int
) -> None:
    """One addition serves four markers: their sum is looked up by the 256 patterns of their calls."""
    for word in range(len(planes)):
        for table in range(16):
            start = 256 * table
            tables[start] = 0
            for digit in range(4):
                place, step = _place(word, table, digit), 1 << 2 * digit
                for call in range(3, -1, -1):
                    for row in range(start, start + step):
                        _add_line(tables, row + call * step, row, effects, place, codes[place, call])
        for individual in range(max(first, 0), last):  # known not to be negative, it needs no wrapping
            even, odd = _patterns(planes[word, 0, individual], planes[word, 1, individual])
            _add_looked_up(sums, individual, tables, even, odd)


@_threaded_kernel
def _scatter(
    planes: Words, codes: Floats, weights: Floats, sums: Floats, tables: Floats, first: int, last: int
) -> None:
    """The reverse of `_gather`: weights are totalled by pattern, and only the totals are shared out."""
    for word in range(first, last):
        tables[:] = 0
        for individual in range(planes.shape[2]):
            even, odd = _patterns(planes[word, 0, individual], planes[word, 1, individual])
            for byte in range(8):
                one, other = _row(2 * byte, even), _row(2 * byte + 1, odd)
                _add_line(tables, one, one, weights, individual, 1)
                _add_line(tables, other, other, weights, individual, 1)
        for table in range(16):
            for digit in range(3, -1, -1):
                place, step = _place(word, table, digit), 1 << 2 * digit
                for row in range(256 * table, 256 * table + step):
                    for call in range(1, 4):
                        # Each code as its excess over the first, which is left to the total.
                        excess = codes[place, call] - codes[place, 0]
                        _add_line(sums, place, place, tables, row + call * step, excess)
                        _add_line(tables, row, row, tables, row + call * step, 1)
                    _add_line(sums, place, place, tables, row, codes[place, 0])


@kernel
def _patterns(homozygous: np.uint64, high: np.uint64) -> tuple[np.uint64, np.uint64]:
    """The numbers of a word's calls, side by side: at its even places, and at its odd ones."""
    one = np.uint64(1)
    return homozygous & _EVEN | (high & _EVEN) << one, homozygous >> one & _EVEN | high & ~_EVEN


@kernel
def _row(table: int, patterns: np.uint64) -> int:
    return 256 * table + (int(np.int64(patterns)) >> 8 * (table // 2) & 255)


@kernel
def _place(word: int, table: int, digit: int) -> int:
    return 64 * word + 8 * (table // 2) + table % 2 + 2 * digit


@kernel
def _cross_product(planes: Words, used: Words, signed: bool) -> Floats:
    individuals = planes.shape[2]
    product = np.zeros((individuals, individuals))
    sums, signs = np.zeros(individuals, np.int64), ~np.uint64(0) if signed else np.uint64(0)
    for start in range(0, len(planes), _WORDS_IN_CACHE):
        for row in range(individuals):
            sums[: row + 1] = 0
            for word in range(start, min(start + _WORDS_IN_CACHE, len(planes))):
                homozygous, high = planes[word, 0], planes[word, 1]
                own, own_high = homozygous[row] & used[word], high[row]
                for column in range(row + 1):
                    both = own & homozygous[column]
                    opposite = both & signs & (own_high ^ high[column])
                    sums[column] += np.int64(count_ones(both)) - 2 * np.int64(count_ones(opposite))
            for column in range(row + 1):
                product[row, column] += sums[column]
    for row in range(individuals):
        for column in range(row):
            product[column, row] = product[row, column]
    return product


@kernel
def _planes_of(haplotypes: Words) -> Words:
    individuals, _, words = haplotypes.shape
    planes = np.empty((words, 2, individuals), np.uint64)
    for start in range(0, individuals, 64):
        for word in range(words):
            for individual in range(start, min(start + 64, individuals)):
                first, second = haplotypes[individual, 0, word], haplotypes[individual, 1, word]
                planes[word, 0, individual], planes[word, 1, individual] = ~(first ^ second), first & second
    return planes


@kernel
def _pack(dosages: Floats, first_place: int, planes: Words) -> None:
    for marker in range(dosages.shape[1]):
        word, bit = (first_place + marker) // 64, np.uint64((first_place + marker) % 64)
        for individual in range(len(dosages)):
            dosage = dosages[individual, marker]
            planes[word, 0, individual] |= np.uint64(abs(dosage - 1) == 1) << bit
            planes[word, 1, individual] |= np.uint64(not dosage < 2) << bit


@kernel
def _dosages(planes: Words, places: Integers) -> Floats:
    """Markers × individuals."""
    dosages, one = np.empty((len(places), planes.shape[2]), np.float32), np.uint64(1)
    for marker, place in enumerate(places):
        homozygous, high, bit = planes[place // 64, 0], planes[place // 64, 1], np.uint64(place % 64)
        for individual in range(planes.shape[2]):
            call = homozygous[individual] >> bit & one | (high[individual] >> bit & one) << one
            dosages[marker, individual] = DOSAGES[call]
    return dosages
