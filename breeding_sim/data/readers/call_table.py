"""Tables of calls, as numbers or as letters, with markers in columns or in rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.genotypes import Genotypes, MarkerRow, marker_table
from breeding_sim.data.limits import check_individuals
from breeding_sim.data.options import Coding, MarkersIn, TableOptions
from breeding_sim.data.readers import dart
from breeding_sim.data.readers.calls import CallRows, ParsedCells, dosage_number
from breeding_sim.data.readers.codings import (
    DECLARE_NO_CALL,
    MEANINGS,
    Extremes,
    as_dosages,
    check_homozygotes,
)
from breeding_sim.data.readers.columns import (
    ANNOTATION,
    annotation_columns,
    foreign_columns,
    has_letters,
    naming_column,
    quality_scores,
)
from breeding_sim.data.readers.headings import INDIVIDUAL_HEADINGS, MARKER_HEADINGS, heading_key
from breeding_sim.data.readers.layouts import Expectations, Labels, Layout, stated_alleles
from breeding_sim.data.readers.letters import INVALID, LetterCodes
from breeding_sim.data.readers.numbers import MissingCodes
from breeding_sim.data.readers.rows import text
from breeding_sim.data.wording import listed
from breeding_sim.errors import InputError

_SAMPLED_MARKERS = 1000
_MOST_ONES_BY_CHANCE = 100  # in a few candidates that happen to lack one homozygote


def read_call_table(layout: Layout, options: TableOptions, expected: Expectations) -> Genotypes:
    table = _CallTable(layout, options, expected)
    table.read_rows()
    return table.genotypes()


class _CallTable:
    """`across` are the names above the calls, and `down` the labels beside them."""

    def __init__(self, layout: Layout, options: TableOptions, expected: Expectations) -> None:
        self.layout, self.options, self.expected = layout, options, expected
        grid, self.origin = layout.grid, layout.grid.origin
        self.known = {*expected.ids, *expected.markers}
        declared = (*options.missing_calls, *layout.no_calls)
        missing = MissingCodes(declared)
        stated = [at for at, key in enumerate(grid.keys[:20]) if key == "alleles"]
        self.labels = layout.labels or (naming_column(grid, self.known), *stated[:1])
        leading = range(min(layout.leading or 0, len(grid.headings)))
        skipped = set(leading) or {self.labels[0], *annotation_columns(grid, self.known)}
        letters = has_letters(grid, skipped, missing)
        self.skipped = sorted(skipped | foreign_columns(grid, skipped, self.known, missing, letters=letters))
        self.ignored = [grid.headings[at] for at in self.skipped[len(leading) :] if at != self.labels[0]]
        self.across: list[str] = np.delete(np.array(grid.headings, dtype=object), self.skipped).tolist()
        self._check_header()
        self.letters = LetterCodes(declared) if letters else None
        self.numbers, self.extremes = ParsedCells(lambda cell: dosage_number(cell, missing)), Extremes()
        self.calls = CallRows(self.origin)
        self.down: list[Labels] = []

    def _check_header(self) -> None:
        if not self.across:
            raise InputError(
                f"{self.origin} has no columns of genotypes. Separate cells by commas, semicolons or tabs."
            )
        if _are_calls(self.across):
            raise InputError(
                f"{self.origin} has no header: its first row must name the markers or the individuals. "
                "If it is a relationship matrix, give it as such (--relationship additive=FILE)."
            )
        if not self.layout.grid.first:
            raise InputError(f"{self.origin} has a header but no genotypes.")

    def read_rows(self) -> None:
        grid, most = self.layout.grid, self.expected.max_individuals
        # The first rows nearly always settle the orientation, so that too many individuals are refused early.
        likely = self._markers_in([text(cells[self.labels[0]]) for _, cells in grid.first])
        if likely == "rows":
            check_individuals(len(self.across), most, self.origin)
        for line, cells in grid.rows():
            labels = tuple(map(text, map(cells.__getitem__, self.labels)))
            if not (name := labels[0]):
                if np.isnan(self.numbers.floats(cells)).all():
                    continue
                heading = grid.headings[self.labels[0]] or 1
                raise InputError(f"Line {line} of {self.origin} has no name in its column {heading}.")
            if self._is_aside(name):
                continue
            self.down.append(labels)
            if (
                likely == "columns"
                and len(self.down) - 1 == most
                and self._markers_in(self._names()) == likely
            ):
                check_individuals(len(self.down), most, self.origin)
            for column in reversed(self.skipped):
                del cells[column]
            if self.letters:
                self._add_letters(self.letters, name, cells)
            else:
                self._add_numbers(name, cells)

    def _is_aside(self, name: str) -> bool:
        """A row of chromosomes or positions under the header, or a plate's no-template control."""
        is_annotation = not self.down and not self.layout.leading and ANNOTATION.fullmatch(heading_key(name))
        return bool(is_annotation or name == "NTC") and name not in self.known

    def _names(self) -> list[str]:
        return [labels[0] for labels in self.down]

    def _where(self, name: str, cells: list[Any], found: np.ndarray) -> str:
        column = int(found.argmax())
        return f"In {self.origin}, {name} has '{text(cells[column])}' under {self.across[column]}"

    def _add_letters(self, letters: LetterCodes, name: str, cells: list[Any]) -> None:
        codes = letters.of(cells)
        if INVALID in codes.tobytes():
            where = self._where(name, cells, codes == INVALID)
            raise InputError(
                f"{where}, which is not a diploid call such as AG, A/G, R or H. {DECLARE_NO_CALL}"
            )
        self.calls.keep(codes)

    def _add_numbers(self, name: str, cells: list[Any]) -> None:
        numbers, extremes = self.numbers.floats(cells), self.extremes
        low, high = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
        if low < extremes.lowest[0]:
            extremes.lowest = (low, self._where(name, cells, numbers == low))
        if high > extremes.highest[0]:
            extremes.highest = (high, self._where(name, cells, numbers == high))
        if low < -1 or high > 2:
            raise InputError(
                f"{(extremes.lowest if low < -1 else extremes.highest)[1]}. Genotypes must be diploid "
                f"dosages, from 0 to 2 or from -1 to 1. {DECLARE_NO_CALL}"
            )
        self.calls.append(numbers)

    def _markers_in(self, down: list[str]) -> MarkersIn | None:
        if given := self.layout.markers_in or self.options.markers_in:
            return given

        def known(ids: list[str], markers: list[str]) -> bool:
            return not (
                set(ids).isdisjoint(self.expected.ids) and set(markers).isdisjoint(self.expected.markers)
            )

        in_columns, in_rows = known(down, self.across), known(self.across, down)
        if in_rows != in_columns:
            return "rows" if in_rows else "columns"
        # Either nothing is known, or both sides are numbered and so share names by chance.
        if (corner := self.layout.grid.keys[self.labels[0]]) in MARKER_HEADINGS:
            return "rows"
        return "columns" if corner in INDIVIDUAL_HEADINGS or not in_rows else None

    def _orientation(self) -> MarkersIn:
        down = self._names()
        if _are_calls(down) or not down:
            raise InputError(
                f"{self.origin} has no names: its first column must name the individuals or the markers."
            )
        if set(down) == set(self.across) and not (self.layout.markers_in or self.options.markers_in):
            raise InputError(
                f"{self.origin} has the same names in its header and its first column, like a relationship "
                "matrix. Give one as such (--relationship additive=FILE). For genotypes, say which way round "
                "they are (option markers_in)."
            )
        if markers_in := self._markers_in(down):
            return markers_in
        raise InputError(
            f"Known names occur both in the header and in the first column of {self.origin}. "
            "Say whether markers are in rows or in columns (option markers_in)."
        )

    def genotypes(self) -> Genotypes:
        layout, markers_in = self.layout, self._orientation()
        across: list[Labels] = list(zip(self.across))
        individuals, labels = (self.down, across) if markers_in == "columns" else (across, self.down)
        ids, notes = layout.ids(individuals) if layout.ids else (tuple(name for name, *_ in individuals), ())
        markers = list(
            map(dart.marker if self.options.coding == "dart" else layout.marker or _marker, labels)
        )
        read = self.calls.markers_from_columns if markers_in == "columns" else self.calls.markers_from_rows
        if self.letters:
            genotypes, meaning = self._of_letters(self.letters, ids, markers, read, markers_in), "as letters"
        else:
            genotypes = self._of_numbers(ids, markers, read, markers_in)
            meaning = f"coded {genotypes.coding} ({MEANINGS[genotypes.coding]})"
        notes = (f"Read the genotypes as {layout.name}, with markers in {markers_in}, {meaning}.", *notes)
        if ignored := [*filter(None, self.ignored), *sorted(set(ids) - set(genotypes.ids))]:
            notes += (f"Ignored these columns of the genotypes: {listed(ignored)}.",)
        return replace(genotypes, notes=(*layout.grid.notes, *notes, *genotypes.notes))

    def _of_letters(
        self,
        letters: LetterCodes,
        ids: tuple[str, ...],
        markers: Sequence[MarkerRow],
        read: Callable[[Integers], Floats],
        markers_in: MarkersIn,
    ) -> Genotypes:
        if self.layout.coding:  # such a layout names the alleles of its numbers, not of these letters
            markers = [(name, position, "", "") for name, position, *_ in markers]
        named = letters.to_dosages(self.calls, markers, markers_in)
        kept = np.flatnonzero([marker is not None for marker in named])
        table = marker_table(list(filter(None, named)))
        return Genotypes(ids, table, lambda columns: read(kept[columns]), multiallelic=len(named) - len(kept))

    def _of_numbers(
        self,
        ids: tuple[str, ...],
        markers: Sequence[MarkerRow],
        read: Callable[[Integers], Floats],
        markers_in: MarkersIn,
    ) -> Genotypes:
        sample = read(np.arange(0, len(markers), 1 + len(markers) // _SAMPLED_MARKERS))
        is_score = np.zeros(len(ids), dtype=bool)
        if markers_in == "rows" and not self.layout.leading:
            is_score = quality_scores(sample) & [name not in self.known for name in ids]
        coding = self._coding(sample[~is_score], markers[0][0])
        table, notes = marker_table(markers), []
        if not (self.layout.coding or coding == "dart"):
            table = table.assign(counted="", other="")
        # PLINK 1.9 writes zeros for a marker that is fixed, and does not say for which allele.
        unnamed = np.array([counted == "0" and not other for _, _, counted, other in markers])
        if self.expected.coding and unnamed.any():
            notes.append(
                f"PLINK does not say which allele is fixed at {unnamed.sum():,} markers headed _0, so they "
                "count as not called. The .bed fileset says it, as does an export with include-alt."
            )
        else:
            unnamed[:] = False

        def dosages(columns: Integers) -> Floats:
            block = as_dosages(read(columns), coding)
            block[:, unnamed[columns]] = np.nan
            return block

        return Genotypes(ids, table, dosages, coding, notes=tuple(notes)).of_individuals(
            np.flatnonzero(~is_score)
        )

    def _coding(self, sample: Floats, first_marker: str) -> Coding:
        # The user may have recoded a DArT report, but not a format whose numbers are always dosages.
        fixed = self.layout.coding if self.layout.coding != "dart" else None
        if declared := fixed or self.options.coding or self.layout.coding:
            self.extremes.check(declared)
            return declared
        coding, training = self.extremes.coding(), self.expected.coding
        if coding == "0/1/2" and (self.layout.name == dart.REPORT or dart.ALLELE_ID.fullmatch(first_marker)):
            raise InputError(
                f"{self.origin} seems to come from a DArT report, in which 2 is the heterozygote. Say "
                "whether it is still coded so, by dart, or has dosages, by 0/1/2 (option coding)."
            )
        if coding == "-1/0/1" and training == "0/1":
            raise InputError(
                f"{self.extremes.lowest[1]}, but the training genotypes were coded 0/1. {DECLARE_NO_CALL} "
                "If the coding here is -1/0/1, say that (option coding)."
            )
        if not coding and training in ("0/1/2", "-1/0/1") and np.sum(sample == 1) > _MOST_ONES_BY_CHANCE:
            raise InputError(
                f"{self.origin} has no value outside 0 to 1, but the training genotypes were coded "
                f"{training}. Say whether it has that coding, or 0/1 for the two homozygotes (option coding)."
            )
        if coding and coding != training:
            check_homozygotes(sample, coding, self.origin)
        return coding or (training if training and training != "dart" else "0/1")


def _marker(labels: Labels) -> MarkerRow:
    return labels[0], "", *(stated_alleles(labels[1]) if labels[1:] else ("", ""))


def _are_calls(names: list[str]) -> bool:
    """Whether the names are in fact calls. Numbers that are names are not negative and seldom repeat."""
    sample, missing = names[:100], MissingCodes()
    numbers = np.array([dosage_number(name, missing) for name in sample])
    if len(sample) > 3 and not (np.abs(numbers) >= 4).any():
        return bool((numbers < 0).any()) or len(set(sample)) < len(sample)
    return len(set(sample)) < len(sample) / 4
