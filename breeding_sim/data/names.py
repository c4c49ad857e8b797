"""The names of individuals, and joining two files by them although people spell them differently."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

from breeding_sim.data.wording import counted, listed
from breeding_sim.errors import InputError

ID_REMEDY = (
    "Write the ids alike in both files, or give a table that pairs them (option id_map). "
    "If those individuals were not genotyped, say that their records may go (option drop_ungenotyped)."
)


def caseless(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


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


def plink_ids(families: Sequence[str], individuals: Sequence[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The IIDs or, where families share one, FID_IID as PLINK joins them; and notes."""
    joined = tuple(f"{family}_{name}" for family, name in zip(families, individuals, strict=True))
    if not (shared := repeated(individuals)) or repeated(joined):
        return tuple(individuals), ()
    return joined, (
        f"Several families have the IID {listed(shared, 3)}, so ids are FID_IID, such as {joined[0]}.",
    )


def join_ids(
    recorded: Iterable[str], genotyped: Sequence[str], *, drop_lookalikes: bool = False, sides: str = ""
) -> tuple[dict[str, int], list[str]]:
    """The index in `genotyped` of each recorded id that is there, and notes on inexact matches.

    An id that seems to be a genotyped one, spelt otherwise, is an error unless it is to be dropped. `sides`
    says where the two lists come from, if not from the phenotypes and the genotypes.
    """
    index = {name: position for position, name in enumerate(genotyped)}
    wanted = set(recorded)
    joined = {name: index[name] for name in wanted if name in index}
    respelt = _in_other_case(wanted - joined.keys(), genotyped)
    joined |= {name: index[other] for name, other in respelt.items()}
    if (strangers := wanted - joined.keys()) and not drop_lookalikes:
        _check_spellings(strangers, index.keys() - {genotyped[at] for at in joined.values()}, sides)
    pairs = listed(f"{name} as {other}" for name, other in respelt.items())
    note = f"Matched {counted(len(respelt), 'id')} by ignoring letter case: {pairs}."
    return joined, [note] if respelt else []


def as_r_name(name: str) -> str:
    """What R's make.names, and so read.csv, makes of a heading."""
    return re.sub(r"[^\w.]", ".", re.sub(r"^(?![^\W\d_]|\.(?!\d))", "X", name))


def _without_padding(name: str) -> str:
    return name.removesuffix(".0").lstrip("0")


def _without_punctuation(name: str) -> str:
    """`1-12` and `11-2` stay apart."""
    return " ".join(re.findall(r"\d+|[^\W\d_]+", caseless(name)))


def _without_run(name: str) -> str:
    return name.partition(":")[0]


_RESPELLINGS: dict[str, Callable[[str], str]] = {
    "leading zeros or a final .0, which spreadsheets strip or add": _without_padding,
    "spaces or punctuation": _without_punctuation,
    "the X and the dots that R puts in headings, unless read.csv has check.names = FALSE": as_r_name,
    "a suffix after a colon, such as a sequencing run's": _without_run,
}


def respelt(names: set[str], others: set[str]) -> str | None:
    """How some of `names` nearly match some of `others`, with examples."""
    for difference, key in _RESPELLINGS.items():
        by_key = {key(other): other for other in sorted(others)}
        if pairs := [
            f"{name} and {other}"
            for name in sorted(names)
            # Two runs or two plots with one prefix are not the same individual.
            if (other := by_key.get(key(name))) and (key is not _without_run or key(name) in (name, other))
        ]:
            return f"differ only in {difference}: {listed(pairs, 3)}"
    return None


def _check_spellings(strangers: set[str], unrecorded: set[str], sides: str) -> None:
    if near := respelt(strangers, unrecorded):
        raise InputError(
            f"Ids in {sides or 'the phenotypes and the genotypes'} {near}. "
            f"{'Write them alike.' if sides else ID_REMEDY}"
        )


def _in_other_case(names: Iterable[str], others: Iterable[str]) -> dict[str, str]:
    """For each name, the only one of `others` that differs from it in letter case alone."""
    spellings = defaultdict(list)
    for other in others:
        spellings[caseless(other)].append(other)
    return {name: found[0] for name in sorted(names) if len(found := spellings[caseless(name)]) == 1}
