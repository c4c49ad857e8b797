"""Records of hybrids, which two columns of parents identify."""

from collections.abc import Mapping

from breeding_sim.data.readers.headings import INDIVIDUAL_HEADINGS, heading_key
from breeding_sim.data.readers.rows import text
from breeding_sim.data.readers.table import RecordTable
from breeding_sim.errors import InputError

HYBRID_COLUMN = "the parents' cross"
Cross = tuple[str, str]  # female and male; both empty for a check


def with_hybrid_ids(
    table: RecordTable, parents: tuple[str, str], id_column: str | None
) -> tuple[RecordTable, Mapping[str, Cross]]:
    """The table with a column `HYBRID_COLUMN` of ids, and the parents of each.

    The user's ids stand if they are named, or name each cross once. Otherwise a hybrid is `female/male`.
    """
    females, males = (table.labels(column) for column in parents)
    pairs = list(zip(females, males, strict=True))
    for row, (female, male) in enumerate(pairs):
        if bool(female) != bool(male):
            raise InputError(
                f"{table.where(parents[bool(female)], row)} is missing. Give both parents of a hybrid, the "
                "line's own name twice for a parent grown as itself, or neither for a check."
            )
    own = [table.column(id_column)] if id_column else _id_columns(table, parents)
    candidates = [list(map(text, table.stored_cells(column))) for column in own]
    usable = [names for names in candidates if id_column or _names_each_cross_once(names, pairs)]
    names = usable[0] if usable else _joined(pairs, candidates[0] if candidates else [""] * len(pairs))
    crosses: dict[str, Cross] = {}
    for row, (name, pair) in enumerate(zip(names, pairs, strict=True)):
        if name and sorted(earlier := crosses.setdefault(name, pair)) != sorted(pair):
            raise InputError(
                f"{table.where(parents[0], row)} makes {name} a cross of {' and '.join(pair)}, but another "
                f"record makes it one of {' and '.join(earlier)}. Give each hybrid an id of its own."
            )
    return table.with_column(HYBRID_COLUMN, names), crosses


def _id_columns(table: RecordTable, parents: tuple[str, str]) -> list[int]:
    taken = set(map(table.column, parents))
    keys = enumerate(map(heading_key, table.headings))
    return [column for column, key in keys if key in INDIVIDUAL_HEADINGS and column not in taken]


def _names_each_cross_once(names: list[str], pairs: list[Cross]) -> bool:
    named = {(name, pair) for name, pair in zip(names, pairs, strict=True) if any(pair)}
    distinct = {name for name, _ in named} - {""}
    return len(named) == len(distinct) == len({pair for _, pair in named})


def _joined(pairs: list[Cross], checks: list[str]) -> list[str]:
    """Reciprocal crosses have the same genes, and so share a name."""
    made = set(pairs)
    oriented = [min(pair, pair[::-1]) if pair[::-1] in made else pair for pair in pairs]
    return ["/".join(dict.fromkeys(pair)) or check for pair, check in zip(oriented, checks, strict=True)]
