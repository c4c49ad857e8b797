"""What a report is made of. Every string is plain text, and is escaped on the page."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd
from matplotlib.figure import Figure

from breeding_sim.errors import InputError


@dataclass(frozen=True)
class Text:
    """A paragraph. A caution is set apart so that it is not missed."""

    text: str
    caution: bool = False


@dataclass(frozen=True)
class Answer:
    """A question, its answer in a few words, and the evidence."""

    question: str
    headline: str
    detail: str
    settled: bool = True


@dataclass(frozen=True)
class Listing:
    """Preformatted text, folded under its caption."""

    caption: str
    text: str


@dataclass(frozen=True, eq=False)
class Table:
    """`rows` is saved as tables/`name`.csv, without its index. The page has `shown` instead, if given."""

    name: str
    caption: str
    rows: pd.DataFrame
    shown: pd.DataFrame | None = None
    folded: bool = False

    def __post_init__(self) -> None:
        _check_file_name(self.name)


@dataclass(frozen=True, eq=False)
class Chart:
    """A figure, saved as figures/`name`.svg, and with `png` also as a picture 1400 pixels wide."""

    name: str
    caption: str
    figure: Figure
    folded: bool = False
    png: bool = False

    def __post_init__(self) -> None:
        _check_file_name(self.name)


Block = Text | Answer | Listing | Table | Chart


@dataclass(frozen=True, eq=False)
class Section:
    """A heading, and the blocks under it. One that holds the study's main answer can come `first`."""

    title: str
    blocks: Sequence[Block]
    first: bool = False


def _check_file_name(name: str) -> None:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,99}", name):
        raise InputError(f"{name!r} cannot name a table or figure: use lower-case letters, digits, - and _.")
