"""A user's variance tree, from a YAML file of its own."""

from pathlib import Path

from breeding_sim.data.dataset import GENETIC_TERMS
from breeding_sim.data.wording import listed
from breeding_sim.errors import InputError
from breeding_sim.model.beliefs import Tree
from breeding_sim.yaml_files import read_mapping

_MOST_BYTES = 100_000


def read_tree(file: Path) -> Tree:
    """As docs/own-data.md describes it."""
    if not file.is_file():
        raise InputError(f"There is no tree file {file}.")
    if file.stat().st_size > _MOST_BYTES:
        raise InputError(f"{file} has more than {_MOST_BYTES:,} bytes, so it cannot be a variance tree.")
    content = read_mapping(file, otherwise="does not describe a tree, which starts with `root:`.")
    return Tree.parse(content, origin=str(file))


def terms_of(tree: Tree) -> list[str]:
    """The genetic terms of the model that a tree states."""
    if absent := [term for term in ("additive", "residual") if term not in tree.terms]:
        raise InputError(f"The tree must name {' and '.join(absent)}. It names {listed(tree.terms)}.")
    return [term for term in GENETIC_TERMS if term in tree.terms]
