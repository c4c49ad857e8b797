"""Putting a command's results into the user's folder without harming a file that the command did not write.

Each set of results keeps a manifest of checksums in `.breeding-sim/`. A file may be replaced or removed
only while it still has the content that the manifest records.
"""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from breeding_sim.errors import InputError
from breeding_sim.files import PARTIAL_PREFIX, checksum, write_text
from breeding_sim.settings import Settings

MANIFESTS = ".breeding-sim"

Checksums = dict[str, list[str]]  # by relative path; several while a publication is under way


class _Manifest(Settings):
    format: Literal[1] = 1
    files: Checksums


@contextmanager
def publishing(out: Path, name: str) -> Iterator[Path]:
    """Yield an empty folder. What is written there replaces the earlier results called `name` in `out`."""
    (out / MANIFESTS).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=PARTIAL_PREFIX, dir=out / MANIFESTS) as staging:
        yield Path(staging)
        _publish(Path(staging), out, name)


def withdraw(out: Path, name: str) -> None:
    """Remove the results called `name`."""
    with publishing(out, name):
        pass


def check_replaceable(out: Path, name: str, paths: Iterable[str]) -> None:
    """Refuse if the user has edited the results called `name`, or has a file of their own at one of `paths`.

    Publishing checks this too; call it before long work.
    """
    known = _read_manifest(out, name)
    for path in [*known, *paths]:
        target = out / path
        occupied = target.exists() or target.is_symlink()
        if occupied and not _is_unchanged(target, known.get(path, [])):
            raise InputError(
                f"{target} was edited, or was not written by this command. "
                "Move it away, or choose another output folder."
            )


def is_intact(out: Path, name: str) -> bool:
    """Whether the results called `name` are all there, as they were written."""
    known = _read_manifest(out, name)
    return bool(known) and all(_is_unchanged(out / path, checksums) for path, checksums in known.items())


def _publish(staging: Path, out: Path, name: str) -> None:
    old = _read_manifest(out, name)
    new = {
        file.relative_to(staging).as_posix(): [checksum(file)]
        for file in sorted(staging.rglob("*"))
        if file.is_file()
    }
    check_replaceable(out, name, new)
    # If we are killed among the moves, the next run must know both generations as its own.
    _write_manifest(out, name, {path: old.get(path, []) + new.get(path, []) for path in old | new})
    for path in old.keys() - new.keys():
        (out / path).unlink(missing_ok=True)
    for path in new:
        (out / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(staging / path, out / path)
    _write_manifest(out, name, new)


def _is_unchanged(file: Path, checksums: list[str]) -> bool:
    return bool(checksums) and file.is_file() and checksum(file) in checksums


def _read_manifest(out: Path, name: str) -> Checksums:
    manifest = out / MANIFESTS / f"{name}.json"
    try:
        return _Manifest.model_validate_json(manifest.read_bytes()).files if manifest.exists() else {}
    except ValidationError:
        raise InputError(
            f"{manifest} is damaged, or from a later version, so your files there cannot be told from "
            "earlier results. Choose another output folder."
        ) from None


def _write_manifest(out: Path, name: str, checksums: Checksums) -> None:
    write_text(out / MANIFESTS / f"{name}.json", _Manifest(files=checksums).model_dump_json(indent=1))
