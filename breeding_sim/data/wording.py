"""Small phrases that notes and errors share."""

from collections.abc import Iterable


def listed(names: Iterable[object], most: int = 8) -> str:
    """The first few names, and how many others there are."""
    every = [str(name) for name in names]
    rest = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(every[:most]) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
