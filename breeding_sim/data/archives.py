"""The NumPy archives that this package writes. None holds a pickle."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from breeding_sim.errors import InputError
from breeding_sim.files import atomic_path


def write_archive(path: Path, **arrays: Any) -> None:
    # Given a path, NumPy would add .npz to any other ending.
    with atomic_path(path) as partial, partial.open("wb") as file:
        np.savez(file, **arrays)


@contextmanager
def reading_archive(path: Path, what: str) -> Iterator[dict[str, Any]]:
    """Yields the arrays by name. Within the block, one that is absent or unfit means a damaged file."""
    try:
        with path.open("rb") as file:
            arrays = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
        yield arrays
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, BadZipFile, zlib.error) as error:
        raise InputError(f"Cannot read {path} as {what}: {error}") from None


def check_format(path: Path, found: object, readable: int) -> None:
    if found != readable:
        raise InputError(f"{path} has format {found}, and this version reads {readable}. Fit again.")
