"""Hashes of the code that a stage runs, so that an edit reruns what it can affect and nothing else."""

import ast
import hashlib
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

from breeding_sim.bundle import BUNDLE
from breeding_sim.files import checksum
from breeding_sim.study.user_sources import UserSources, check_named_file, imported_names
from breeding_sim.user_code import Reference

PACKAGE = Path(__file__).resolve().parents[1]
# A new release of one of these can change a random stream or the last digits of a result.
_NUMERICAL_LIBRARIES = frozenset({"cmdstanpy", "msprime", "nlopt", "numba", "numpy", "scipy"})


@dataclass(frozen=True)
class Code:
    """All that a result depends on, besides its settings."""

    modules: tuple[str, ...] = ()  # of this package, with all that they import at any depth
    skip: tuple[str, ...] = ()  # modules that are not followed when they are imported
    files: tuple[Path, ...] = ()
    own: tuple[Reference | Path, ...] = ()  # a user's classes, functions and whole scripts

    def __add__(self, other: "Code") -> "Code":
        return Code(
            self.modules + other.modules,
            self.skip + other.skip,
            self.files + other.files,
            self.own + other.own,
        )


def fingerprint(code: Code) -> str:
    """Nothing is imported, and no file's place counts."""
    own = UserSources(code.own)
    reached = _reachable(set(code.modules), set(code.skip))
    if own.package_modules:
        reached |= (for_own := _reachable(own.package_modules, set()))
        if f"{PACKAGE.name}.engines.estimators" in for_own:  # which can import any engine, by its name
            reached |= _reachable(set(modules_under("engines")), set())
            code += Code(files=files_under(BUNDLE / "models"))
    sources = [source for module in sorted(reached) if (source := _source_of(module))]
    libraries = {module.partition(".")[0] for module in reached} & _NUMERICAL_LIBRARIES
    versions = [(library, version(library)) for library in sorted(libraries | own.distributions)]
    digest = hashlib.sha256(repr([versions, own.texts]).encode())
    for file in [*sources, *code.files]:
        check_named_file(file)
        digest.update(checksum(file).encode())
    return digest.hexdigest()[:16]


def modules_under(package: str) -> list[str]:
    files = files_under(PACKAGE / package, "*.py")
    return [".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts) for file in files]


def files_under(folder: Path, pattern: str = "*") -> tuple[Path, ...]:
    return tuple(sorted(file for file in folder.rglob(pattern) if file.is_file() and file.suffix != ".pyc"))


def _reachable(waiting: set[str], skipped: set[str]) -> set[str]:
    reached: set[str] = set()
    while waiting:
        reached.add(module := waiting.pop())
        if source := _source_of(module):
            waiting |= _imports_in(source.read_bytes()) - reached - skipped
    return reached


@cache
def _source_of(module: str) -> Path | None:
    top, *parts = module.split(".")
    if top != PACKAGE.name:
        return None
    stem = PACKAGE.joinpath(*parts)
    return next((file for file in (stem / "__init__.py", stem.with_suffix(".py")) if file.is_file()), None)


@cache
def _imports_in(source: bytes) -> frozenset[str]:
    return imported_names(ast.parse(source))
