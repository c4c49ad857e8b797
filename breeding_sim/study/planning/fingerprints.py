"""Hashes of the code that a stage runs, so that an edit reruns what it can affect and nothing else."""

import ast
import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from breeding_sim.bundle import BUNDLE
from breeding_sim.model.engines import ENGINES, Engine
from breeding_sim.model.methods import Method
from breeding_sim.study.planning.checksums import checksum_of
from breeding_sim.study.planning.syntax import imported_names, without_docstrings
from breeding_sim.study.planning.user_sources import EVERY_NAME, UserSources, check_named_file
from breeding_sim.user_code import Reference
from breeding_sim.yaml_files import read_mapping

PACKAGE = Path(__file__).resolve().parents[2]
# A new release of one of these can change a random stream or the last digits of a result.
_NUMERICAL_LIBRARIES = frozenset({"cmdstanpy", "msprime", "nlopt", "numba", "numpy", "scipy"})
# These import every stage. What they decide is hashed as the content of a recipe.
_PLANNING = ("study.planning", "study.spec")
_STRING_OR_COMMENT = re.compile(rb'("(?:\\.|[^"\\])*")|(?:\s|//[^\n]*|/\*.*?\*/)+', re.DOTALL)


@dataclass(frozen=True)
class Code:
    """All that a result depends on, besides its settings."""

    modules: tuple[str, ...] = ()  # of this package, with all that they import at any depth
    skip: tuple[str, ...] = ()  # modules and folders of this package that are imported, but not run
    programs: tuple[Path, ...] = ()  # bundled files, whose comments do not count
    files: tuple[Path, ...] = ()  # every byte counts
    own: tuple[Reference | Path, ...] = ()  # a user's classes, functions and whole scripts

    def __add__(self, other: "Code") -> "Code":
        return Code(**{name: mine + getattr(other, name) for name, mine in vars(self).items()})

    def reached(self) -> set[str]:
        """The modules that count, but for those which a user's code brings in."""
        return _reached(self.modules, skip=self.skip + _PLANNING)


class _Parsed(NamedTuple):
    digest: bytes  # of the syntax
    imports: frozenset[str]


class _Export(NamedTuple):
    module: str | None  # within the package; None if the export is itself a module
    name: str


def code_of_methods(methods: Iterable[Method]) -> Code:
    code = Code()
    for method in methods:
        code += _code_of_engine(ENGINES[method.engine])
        code += Code(files=method.files, own=(method.estimator,) if method.estimator else ())
    return code


def fingerprint(code: Code) -> str:
    """Nothing is imported, and no file's place counts."""
    own = UserSources(code.own)
    for_own = _reached(own.package_names)
    if f"{PACKAGE.name}.engines.estimators" in for_own:  # which loads any built-in method by its name
        code += Code(programs=(BUNDLE / "models/methods.yaml",))
        code = sum(map(_code_of_engine, ENGINES.values()), code)
    reached = for_own | code.reached()
    libraries = {module.partition(".")[0] for module in reached} & _NUMERICAL_LIBRARIES
    versions = [(library, version(library)) for library in sorted(libraries | own.distributions)]
    digest = hashlib.sha256(repr([versions, own.texts]).encode())
    for file in [*filter(None, map(_file_of, sorted(reached))), *code.programs]:
        digest.update(_meaning(file))
    for file in code.files:
        check_named_file(file)
        digest.update(checksum_of(file).encode())
    return digest.hexdigest()[:16]


def _reached(names: Iterable[str], *, skip: Iterable[str] = ()) -> set[str]:
    """The modules that define these dotted names, and all that they import. Libraries are not followed."""
    skipped = tuple(f"{PACKAGE.name}.{part}." for part in skip)
    reached, waiting = set[str](), {module for name in names for module in _modules_behind(name)}
    while waiting:
        reached.add(module := waiting.pop())
        if file := _file_of(module):
            imported = {one for name in _parsed(file.read_bytes()).imports for one in _modules_behind(name)}
            waiting |= {one for one in imported - reached if not f"{one}.".startswith(skipped)}
    return reached


def files_under(folder: Path, pattern: str = "*") -> tuple[Path, ...]:
    return tuple(sorted(file for file in folder.rglob(pattern) if file.is_file() and file.suffix != ".pyc"))


def _code_of_engine(engine: Engine) -> Code:
    if not engine.runs_stan:
        return Code(engine.modules)
    programs = files_under(BUNDLE / "models", "*.stan") + files_under(BUNDLE / "models", "*.hpp")
    # Its makefile holds the version. That of the CmdStan which we install is in our own code.
    cmdstan = os.environ.get("CMDSTAN")
    return Code(engine.modules, programs=programs, files=(Path(cmdstan, "makefile"),) if cmdstan else ())


@cache
def _modules_behind(name: str) -> frozenset[str]:
    top, *attributes = name.split(".")
    return frozenset(_looked_up(top, attributes) if top == PACKAGE.name else [top])


def _looked_up(module: str, attributes: list[str]) -> Iterator[str]:
    """Follow `module.a.b` through folders and lazy exports, to the module where it ends."""
    first, *rest = attributes or [""]
    exports = _lazy_exports(module)
    if first == EVERY_NAME:
        for name in exports:
            yield from _looked_up(module, [name, EVERY_NAME])
    # An export can have the name of the module that defines it, and then either may be meant.
    if first and _file_of(f"{module}.{first}"):
        yield from _looked_up(f"{module}.{first}", rest)
    elif first not in exports:
        yield module
    if (export := exports.get(first)) and export.module:
        yield from _looked_up(f"{module}.{export.module}", [export.name, *rest])


@cache
def _lazy_exports(package: str) -> dict[str, _Export]:
    """As the stub lists them from which `lazy_loader` serves the package's names."""
    stub = PACKAGE.joinpath(*package.split(".")[1:], "__init__.pyi")
    return {
        alias.asname or alias.name: _Export(node.module, alias.name)
        for node in (ast.walk(ast.parse(stub.read_bytes())) if stub.is_file() else ())
        if isinstance(node, ast.ImportFrom) and node.level
        for alias in node.names
    }


@cache
def _file_of(module: str) -> Path | None:
    top, *parts = module.split(".")
    if top != PACKAGE.name:
        return None
    stem = PACKAGE.joinpath(*parts)
    return next((file for file in (stem / "__init__.py", stem.with_suffix(".py")) if file.is_file()), None)


def _meaning(file: Path) -> bytes:
    """Without comments, docstrings and layout."""
    if file.suffix == ".py":
        return _parsed(file.read_bytes()).digest
    if file.suffix == ".yaml":
        return repr(read_mapping(file)).encode()
    if file.suffix in (".stan", ".hpp", ".css"):
        return _STRING_OR_COMMENT.sub(lambda found: found[1] or b" ", file.read_bytes()).strip()
    return file.read_bytes()


@cache
def _parsed(source: bytes) -> _Parsed:
    tree = without_docstrings(ast.parse(source))
    digest = hashlib.sha256(ast.dump(tree, annotate_fields=False).encode()).digest()
    return _Parsed(digest, imported_names(tree))
