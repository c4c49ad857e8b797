"""The text that a user's class, function or script depends on, found without running any of it."""

import ast
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.metadata import packages_distributions
from importlib.util import find_spec
from pathlib import Path

from breeding_sim.errors import InputError
from breeding_sim.study.planning.syntax import (
    REFLECTION,
    imported_names,
    names_in,
    needed_for,
    strings_in,
    without_docstrings,
)
from breeding_sim.user_code import Reference

EVERY_NAME = "*"

_PACKAGE = __name__.partition(".")[0]
_NAMED_CODE = re.compile(r"(.+\.py|[A-Za-z_][\w.]*):[A-Za-z_]\w*")


class UserSources:
    """Imports are followed through the user's own modules, and end at installed libraries."""

    def __init__(self, parts: Iterable[Reference | Path]) -> None:
        self.texts: list[str | bytes] = []
        self.package_names: set[str] = set()  # dotted, of whatever they take from breeding_sim
        self.distributions: set[str] = set()
        self._seen: set[Path] = set()
        self._trees: list[ast.Module] = []
        for part in parts:
            if isinstance(part, Path):
                self._add_file(part, [part.parent], defining="sections")
            elif part.file:
                self._add_file(part.file, [part.folder, part.file.parent], defining=part.name)
            elif (found := _locate(part.source, [part.folder])) and found[-1].name == part.source:
                # Read even if it is installed: reinstalling an edited package keeps its version.
                self._add_specs(found, [part.folder])
            else:
                raise InputError(f"There is no module {part.source}, installed or in {part.folder}.")
        self.package_names |= _attributes_used(self._trees)

    def _add_file(
        self, file: Path, folders: list[Path], *, defining: str | None = None, package: str = ""
    ) -> None:
        check_named_file(file)
        if file.suffix != ".py":
            self.texts.append(file.read_bytes())
            return
        try:
            tree = ast.parse(file.read_bytes())
        except SyntaxError as error:
            raise InputError(f"{file}, line {error.lineno}, is not valid Python: {error.msg}") from None
        if "__doc__" not in names_in(tree):
            tree = without_docstrings(tree)
        if defining:
            if not names_in(tree) & {defining, EVERY_NAME, *REFLECTION}:
                raise InputError(f"{file.name} has no class or function {defining}.")
            tree = needed_for(defining, tree)
        self.texts.append(ast.dump(tree))
        self._trees.append(tree)
        # Code can name more code as a study does, as when a programme selects with an estimator.
        named = filter(None, map(_NAMED_CODE.fullmatch, strings_in(tree)))
        for source in sorted({match[1] for match in named}):
            if not source.endswith(".py"):
                self._add_import(source, folders, within=source.partition(".")[0])
            elif (other := folders[0] / source).is_file() and other not in self._seen:
                self._seen.add(other)
                self._add_file(other, [*folders, other.parent])
        for module in sorted(imported_names(tree, package)):
            self._add_import(module, folders, within=package.partition(".")[0])

    def _add_import(self, module: str, folders: list[Path], *, within: str) -> None:
        top = module.partition(".")[0]
        if _is_ours(module):
            self.package_names.add(module)
        elif top not in sys.stdlib_module_names and (found := _locate(module, folders)):
            if top != within and _is_installed(found[0]):
                self.distributions.update(_distributions().get(top, ()))
            else:
                self._add_specs(found, folders)

    def _add_specs(self, found: list[ModuleSpec], folders: list[Path]) -> None:
        for spec in found:
            if spec.origin and spec.has_location and (file := Path(spec.origin)) not in self._seen:
                self._seen.add(file)
                self._add_file(file, folders, package=spec.parent or "")


def check_named_file(file: Path) -> None:
    if not file.is_file():
        raise InputError(f"The study names {file.name}, but there is no file {file}.")


def _attributes_used(trees: Sequence[ast.Module]) -> set[str]:
    """`breeding_sim.Fit.*` for `bs.Fit`, which no import shows. One file can take `bs` from another.

    What is done with the end of such a chain cannot be seen, so all that lies beyond it counts.
    """
    nodes = [node for tree in trees for node in ast.walk(tree)]
    bound: dict[str, str] = {}  # the dotted name behind each that an import of this package binds
    renamed: list[list[str]] = []  # taken from elsewhere under another name, which hides how they are used
    for node in nodes:
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            if _is_ours(module := getattr(node, "module", None) or ""):
                bound[alias.asname or alias.name] = f"{module}.{alias.name}"
            elif _is_ours(alias.name):
                bound[alias.asname or _PACKAGE] = alias.name if alias.asname else _PACKAGE
            elif alias.asname:
                renamed.append([alias.name])
    inner = {node.value for node in nodes if isinstance(node, ast.Attribute)}
    return {
        ".".join([bound[name], *chain[at + 1 :], EVERY_NAME])
        for chain in [*renamed, *(_chain(node) for node in nodes if node not in inner)]
        for at, name in enumerate(chain)
        if name in bound
    }


def _chain(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Attribute):
        return [*_chain(node.value), node.attr]
    return [node.id] if isinstance(node, ast.Name) else []


def _is_ours(module: str) -> bool:
    return module.partition(".")[0] == _PACKAGE


def _locate(module: str, folders: list[Path]) -> list[ModuleSpec]:
    """The packages on the way to a module, and the module itself, as far as they exist."""
    top, *parts = module.split(".")
    PathFinder.invalidate_caches()
    # The folders may not be on this process's path, and will be last on a job's.
    spec = None if top == "__main__" else find_spec(top) or PathFinder.find_spec(top, list(map(str, folders)))
    found = [spec] if spec else []
    for part in parts:
        if not spec or not spec.submodule_search_locations:
            break
        if spec := PathFinder.find_spec(f"{spec.name}.{part}", list(spec.submodule_search_locations)):
            found.append(spec)
    return found


def _is_installed(spec: ModuleSpec) -> bool:
    places = [spec.origin] if spec.origin else list(spec.submodule_search_locations or ())
    return any({"site-packages", "dist-packages"} & set(Path(place).parts) for place in places)


@cache
def _distributions() -> Mapping[str, list[str]]:
    return packages_distributions()
