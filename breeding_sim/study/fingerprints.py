"""Hashes of the code that a stage runs, so that an edit reruns what it can affect and nothing else."""

import ast
import hashlib
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
# A new release of one of these can change a random stream or the last digits of a result.
_NUMERICAL_LIBRARIES = frozenset({"cmdstanpy", "msprime", "numba", "numpy", "scipy"})


def code_fingerprint(modules: Iterable[str], *, skip: Iterable[str] = (), files: Iterable[Path] = ()) -> str:
    """Hash `modules`, all of this package that they import at any depth, and `files`, importing nothing.

    Imports of the modules in `skip` are not followed.
    """
    reached = reachable_modules(modules, skip=skip)
    sources = [source for module in sorted(reached) if (source := _source_of(module))]
    libraries = sorted({module.partition(".")[0] for module in reached} & _NUMERICAL_LIBRARIES)
    digest = hashlib.sha256(repr([(library, version(library)) for library in libraries]).encode())
    for file in [*sources, *files]:
        digest.update(hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()[:16]


def reachable_modules(modules: Iterable[str], *, skip: Iterable[str] = ()) -> set[str]:
    """The names that `modules` import, directly or through other modules of this package."""
    skipped = set(skip)
    reached: set[str] = set()
    waiting = set(modules)
    while waiting:
        reached.add(module := waiting.pop())
        if source := _source_of(module):
            waiting |= _imports_in(source.read_bytes()) - reached - skipped
    return reached


def _source_of(module: str) -> Path | None:
    top, *parts = module.split(".")
    if top != PACKAGE.name:
        return None
    stem = PACKAGE.joinpath(*parts)
    return next((file for file in (stem / "__init__.py", stem.with_suffix(".py")) if file.is_file()), None)


@cache
def _imports_in(source: bytes) -> frozenset[str]:
    names = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module:
            # In `from a import b`, b may be a module.
            names |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
    return frozenset(names)
