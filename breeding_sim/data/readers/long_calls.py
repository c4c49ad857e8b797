"""Reports with one line for each call, such as Illumina's FinalReport and LGC's for KASP."""

from array import array
from collections.abc import Iterator
from operator import itemgetter

from breeding_sim.data import limits
from breeding_sim.data.readers.calls import ParsedCells, check_size
from breeding_sim.data.readers.grid import Grid
from breeding_sim.data.readers.headings import MARKER_HEADINGS
from breeding_sim.data.readers.letters import letter_call
from breeding_sim.data.readers.rows import Row, text
from breeding_sim.data.wording import counted
from breeding_sim.errors import InputError

_SAMPLES = ("sampleid", "subjectid", "samplename", "sample", "id", "individual", "line", "animal", "taxa")
_STRANDS = ("top", "forward", "plus", "design", "ab", "")
_CALLS = ("call", "gtype", "genotype", "dosage")
_MOST_DISAGREEING = 0.2  # of the calls that are given twice


def allele_columns(grid: Grid, *, prefer_ab: bool) -> list[int]:
    """The sample's, the marker's, and the call's one or two columns; none if the table is not long."""
    keys = grid.keys[:100]
    pairs = [[f"allele1{strand}", f"allele2{strand}"] for strand in ["ab"] * prefer_ab + [*_STRANDS]]
    roles = [
        [[key] for key in _SAMPLES],
        [[key] for key in keys if key in MARKER_HEADINGS],
        pairs + [[key] for key in _CALLS],
    ]
    found = [next((choice for choice in role if set(choice) <= set(keys)), []) for role in roles]
    return [keys.index(key) for choice in found for key in choice] if all(found) else []


def widened(grid: Grid, columns: list[int], max_individuals: int | None) -> Grid:
    """With a row for each sample, whatever the order of the lines. A call that has no line is missing."""
    markers: dict[str, int] = {}
    samples: dict[str, tuple[int, array[int]]] = {}
    calls = {"": 0}

    def sample_calls(cell: object) -> "array[int]":
        if text(cell) not in samples:
            samples[text(cell)] = line, array("H")
            limits.check_individuals(len(samples), max_individuals, grid.origin)
        return samples[text(cell)][1]

    def call_number(cells: object) -> int:
        written = "/".join(map(text, cells)) if isinstance(cells, tuple) else text(cells)
        # Alone, 0 and 0/0 are homozygotes; as two alleles, PLINK's no call.
        call = None if written.startswith("0") and not isinstance(cells, tuple) else letter_call(written)
        if call is not None:  # either order of the alleles, and any word for no call, is the same call
            written = (":" if ":" in written else "/").join(call) if set(call) != {"-"} else ""
        return calls.setdefault(written, len(calls))

    own_calls, numbers = ParsedCells(sample_calls), ParsedCells(call_number)
    places = ParsedCells(lambda cell: markers.setdefault(text(cell), len(markers)), most=None)
    sample, marker, alleles = columns[0], columns[1], itemgetter(*columns[2:])
    twice, disagreeing = 0, []
    for line, cells in grid.rows():
        own, place, number = own_calls[cells[sample]], places[cells[marker]], numbers[alleles(cells)]
        if number >= 2**16:
            raise InputError(f"Line {line} of {grid.origin} has yet another kind of call. Round the dosages.")
        if place >= len(own):
            check_size(own.itemsize * len(samples) * len(markers), grid.origin)
            own.frombytes(bytes(own.itemsize * (len(markers) - len(own))))
        if own[place] and number:
            twice += 1
            if own[place] != number:
                disagreeing.append((text(cells[sample]), place))
        own[place] = number or own[place]
    if len(disagreeing) > max(_MOST_DISAGREEING * twice, 5):
        raise InputError(
            f"{grid.origin} has different samples under one id, such as {disagreeing[0][0]}: "
            f"{len(disagreeing):,} of {twice:,} repeated calls disagree. Keep one of each, or rename them."
        )
    for name, place in disagreeing:
        samples[name][1][place] = 0

    def rows() -> Iterator[Row]:
        spelt = list(calls)
        for name, (line, own) in samples.items():
            yield line, [name, *map(spelt.__getitem__, own), *[""] * (len(markers) - len(own))]
            del own[:]

    note = f"Merged {counted(twice, 'repeated call')}; {len(disagreeing):,} disagreed and count as missing."
    return grid.reshaped(["id", *markers], rows(), *[note] * bool(twice))
