"""What a report is made of. Every string is plain text, and is escaped on the page."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd
from matplotlib.figure import Figure

from breeding_sim.errors import InputError


@dataclass(frozen=True)
class Text:
    """A paragraph."""

    text: str
    """Plain text."""
    caution: bool = False
    """Set it apart, so that it is not missed."""


@dataclass(frozen=True)
class Answer:
    """A question, its answer in a few words, and the evidence."""

    question: str
    """The question."""
    headline: str
    """The answer, in a few words."""
    detail: str
    """The evidence."""
    settled: bool = True
    """False marks a question that the results leave open."""


@dataclass(frozen=True)
class Listing:
    """Preformatted text, folded under its caption."""

    caption: str
    """What the text is."""
    text: str
    """The text itself."""


@dataclass(frozen=True, eq=False)
class Table:
    """A table with its caption."""

    name: str
    """The rows are saved as `tables/NAME.csv`."""
    caption: str
    """What it holds."""
    rows: pd.DataFrame
    """The data. Their index is left out."""
    shown: pd.DataFrame | None = None
    """What the page has in place of `rows`."""
    folded: bool = False
    """Show only the caption until it is clicked."""

    def __post_init__(self) -> None:
        _check_file_name(self.name)


@dataclass(frozen=True, eq=False)
class Chart:
    """A figure with its caption."""

    name: str
    """The figure is saved as `figures/NAME.svg`."""
    caption: str
    """What it shows."""
    figure: Figure
    """Any matplotlib or seaborn figure."""
    folded: bool = False
    """Show only the caption until it is clicked."""
    png: bool = False
    """Also save a picture 1400 pixels wide."""

    def __post_init__(self) -> None:
        _check_file_name(self.name)


Block = Text | Answer | Listing | Table | Chart


@dataclass(frozen=True, eq=False)
class Section:
    """A heading, and the blocks under it."""

    title: str
    """The heading."""
    blocks: Sequence[Block]
    """Any of `Text`, `Answer`, `Listing`, `Table` and `Chart`."""
    first: bool = False
    """Open the report with it, as suits the study's main answer."""


def _check_file_name(name: str) -> None:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,99}", name):
        raise InputError(f"{name!r} cannot name a table or figure: use lower-case letters, digits, - and _.")
