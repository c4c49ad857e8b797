"""Comparing names as people type them, and joining ids."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

from breeding_sim.data.wording import counted, listed
from breeding_sim.errors import InputError

# Headings, as `heading_key` spells them, that say what a column of labels holds.
INDIVIDUAL_HEADINGS = frozenset(
    {"id", "iid", "gid", "individual", "line", "genotype", "taxa", "sample", "sampleid", "animal"}
    | {"accession", "variety", "hybrid", "name"}
)
MARKER_HEADINGS = frozenset({"marker", "markers", "markerid", "markername", "snp", "snpid", "rs", "locus"})


def caseless(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def heading_key(heading: str) -> str:
    """The same for `Grain Yield` and `grain_yield`."""
    return re.sub(r"[\W_]+", "", caseless(heading))


def repeated(names: Iterable[str]) -> list[str]:
    return sorted(name for name, count in Counter(names).items() if count > 1)


def check_ids(ids: Sequence[str], origin: str) -> None:
    if not ids:
        raise InputError(f"{origin} has no individuals.")
    if "" in ids:
        raise InputError(f"Individual number {ids.index('') + 1} of {origin} has no id.")
    if twice := repeated(ids):
        raise InputError(
            f"{origin} has more than one individual with the same id: {listed(twice)}. "
            "Keep one of each, or rename them."
        )


def join_ids(recorded: Iterable[str], genotyped: Sequence[str]) -> tuple[dict[str, int], list[str]]:
    """The index in `genotyped` of each recorded id that is there, and notes on inexact matches."""
    index = {name: position for position, name in enumerate(genotyped)}
    wanted = set(recorded)
    joined = {name: index[name] for name in wanted if name in index}
    respelt = _lookalikes(wanted - joined.keys(), genotyped, caseless)
    joined |= {name: index[other] for name, other in respelt.items()}
    unrecorded = index.keys() - {genotyped[position] for position in joined.values()}
    if stripped := _lookalikes(wanted - joined.keys(), unrecorded, _without_padding):
        pairs = listed((f"{name} and {other}" for name, other in stripped.items()), 3)
        raise InputError(
            f"Ids in the phenotypes and the genotypes differ only in leading zeros or a final .0 ({pairs}). "
            "Ids are text, and spreadsheets strip such zeros: write them alike in both files."
        )
    pairs = listed(f"{name} as {other}" for name, other in respelt.items())
    note = f"Matched {counted(len(respelt), 'id')} by ignoring letter case: {pairs}."
    return joined, [note] if respelt else []


def _without_padding(name: str) -> str:
    return name.removesuffix(".0").lstrip("0")


def _lookalikes(names: Iterable[str], others: Iterable[str], key: Callable[[str], str]) -> dict[str, str]:
    """For each name, the only one of `others` with the same key."""
    by_key = defaultdict(list)
    for other in others:
        by_key[key(other)].append(other)
    return {name: by_key[key(name)][0] for name in sorted(names) if len(by_key[key(name)]) == 1}
