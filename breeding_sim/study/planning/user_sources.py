"""The text that a user's class, function or script depends on, found without running any of it."""

import ast
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.metadata import packages_distributions
from importlib.util import find_spec, resolve_name
from pathlib import Path

from breeding_sim.errors import InputError
from breeding_sim.user_code import Reference

EVERY_NAME = "*"

_PACKAGE = __name__.partition(".")[0]
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_NAMED_CODE = re.compile(r"(.+\.py|[A-Za-z_][\w.]*):[A-Za-z_]\w*")
# With these, code can reach a definition without spelling its name.
_REFLECTION = {"globals", "locals", "vars", "eval", "exec", "modules", "__subclasses__", "__init_subclass__"}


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
        if "__doc__" not in _names_in(tree):
            tree = without_docstrings(tree)
        if defining:
            if not _names_in(tree) & {defining, "*", *_REFLECTION}:
                raise InputError(f"{file.name} has no class or function {defining}.")
            tree = _needed_for(defining, tree)
        self.texts.append(ast.dump(tree))
        self._trees.append(tree)
        # Code can name more code as a study does, as when a programme selects with an estimator.
        for source in sorted(
            {named[1] for text in _strings_in(tree) if (named := _NAMED_CODE.fullmatch(text))}
        ):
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


def imported_names(tree: ast.AST, package: str = "") -> frozenset[str]:
    """Every name that may be a module which this code imports. Relative imports start in `package`."""
    names = set()
    for node in _statements(tree):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.level <= len(package.split(".")) * bool(package):
            module = resolve_name("." * node.level + (node.module or ""), package)
            # In `from a import b`, b may be a module.
            names |= {module, *(f"{module}.{alias.name}" for alias in node.names)}
    return frozenset(names)


def without_docstrings(tree: ast.Module) -> ast.Module:
    """Also without those of attributes, which are the bare strings that follow them."""
    for node in _statements(tree):
        if isinstance(node, (ast.Module, *_DEFINITIONS)):
            node.body = [statement for statement in node.body if not _is_bare_string(statement)]
    return tree


def _is_bare_string(statement: ast.stmt) -> bool:
    value = statement.value if isinstance(statement, ast.Expr) else None
    return isinstance(value, ast.Constant) and isinstance(value.value, str)


def _needed_for(name: str, tree: ast.Module) -> ast.Module:
    """Without the functions and classes that `name` cannot reach, so that one file can hold many parts."""
    spare = [node for node in tree.body if isinstance(node, _DEFINITIONS) and not _registers_itself(node)]
    mentioned = {name}.union(*(_names_in(node) for node in tree.body if node not in spare))
    while reached := [node for node in spare if node.name in mentioned]:
        spare = [node for node in spare if node not in reached]
        mentioned = mentioned.union(*map(_names_in, reached))
    if mentioned & _REFLECTION:
        return tree
    return ast.Module([node for node in tree.body if node not in spare], [])


def _attributes_used(trees: Sequence[ast.Module]) -> set[str]:
    """`breeding_sim.Fit.*` for `bs.Fit`, which no import shows. One file can take `bs` from another.

    What is done with the end of such a chain cannot be seen, so all that lies beyond it counts.
    """
    nodes = [node for tree in trees for node in ast.walk(tree)]
    bound, renamed = dict[str, str](), list[list[str]]()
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


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Those that can run, at any depth. Passing over expressions is much quicker than `ast.walk`."""
    yield node
    for_types = isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING"
    for field in ("orelse",) if for_types else ("body", "orelse", "finalbody", "handlers", "cases"):
        for child in getattr(node, field, ()):
            yield from _statements(child)


def _registers_itself(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> bool:
    """Perhaps: any decorator but `dataclass` could."""
    return any("dataclass" not in _names_in(decorator) for decorator in node.decorator_list)


def _names_in(tree: ast.AST) -> set[str]:
    names = (
        getattr(node, field, None) for node in ast.walk(tree) for field in ("id", "attr", "name", "asname")
    )
    return {name for name in names if isinstance(name, str)}


def _strings_in(tree: ast.AST) -> list[str]:
    return [
        node.value
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    ]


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
