"""Docstrings as Markdown. Those of attributes are read from the source, so that no command pays for them."""

import ast
import inspect
import re
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple


class Undescribed(Exception):
    """Something that users can write or call has no docstring."""


class Docstring(NamedTuple):
    text: str
    entries: dict[str, str]  # the indented `name: meaning` lines under a last heading, such as `Args:`


def docstring_of(thing: Any, name: str) -> Docstring:
    """Its own, and not one that a class inherits."""
    if not thing.__doc__:
        raise Undescribed(f"{name} has no docstring.")
    text, *listed = re.split(r"\n\n\w+:\n(?=    \S)", inspect.cleandoc(thing.__doc__), maxsplit=1)
    entries = re.findall(r"^    (\S.*?): (.*(?:\n        .*)*)", "".join(listed), re.MULTILINE)
    return Docstring(text, {key: one_line(meaning) for key, meaning in entries})


def attribute_docstring(owner: type, name: str) -> str:
    """A class that only changes a default inherits the meaning."""
    for ancestor in owner.__mro__:
        if meaning := _attribute_docstrings(ancestor).get(name):
            return meaning
    raise Undescribed(f"{owner.__name__}.{name} needs a docstring on the line after it.")


@cache
def _attribute_docstrings(owner: type) -> dict[str, str]:
    if not owner.__module__.startswith("breeding_sim"):
        return {}
    found = {}
    for pair in pairwise(definition_of(owner).body):
        match pair:
            case (
                ast.AnnAssign(target=ast.Name(name)) | ast.Assign(targets=[ast.Name(name)]),
                ast.Expr(ast.Constant(str(meaning))),
            ):
                found[name] = one_line(meaning)
    return found


def definition_of(thing: Any) -> Any:
    """The syntax of a class, a function or a method."""
    node = _syntax(inspect.getmodule(thing))
    for name in thing.__qualname__.split("."):
        node = next(child for child in reversed(node.body) if getattr(child, "name", None) == name)
    return node


@cache
def _syntax(module: Any) -> Any:
    return ast.parse(inspect.getsource(module))


def one_line(text: str) -> str:
    return " ".join(text.split())


def table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Empty if there are no rows."""
    body = [[cell.replace("|", "\\|") for cell in row] for row in rows]
    lines = [columns, ["---"] * len(columns), *body] if body else []
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def anchor(heading: str) -> str:
    """As GitHub makes it."""
    return "#" + re.sub(r"[^\w\- ]", "", heading.lstrip("# ").lower()).replace(" ", "-")


def joined(paragraphs: Iterable[str]) -> str:
    return "\n\n".join(filter(None, paragraphs))
