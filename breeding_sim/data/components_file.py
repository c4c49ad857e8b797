"""Principal components on disk: one NumPy archive, without pickles."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from breeding_sim.data.components import PrincipalComponents
from breeding_sim.errors import InputError
from breeding_sim.files import atomic_path

FORMAT_VERSION = 1


def save_components(components: PrincipalComponents, path: Path) -> None:
    fields = {name: value for name, value in vars(components).items() if value is not None}
    with atomic_path(path) as partial, partial.open("wb") as file:
        np.savez(file, format_version=FORMAT_VERSION, **fields)


def load_components(path: Path) -> PrincipalComponents:
    try:
        with path.open("rb") as file:
            arrays = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
        version = arrays.pop("format_version").item()
    except (OSError, ValueError, KeyError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {path} as saved principal components: {error}") from None
    if version != FORMAT_VERSION:
        raise InputError(f"{path} has format {version}, and this version reads {FORMAT_VERSION}. Fit again.")
    fields: dict[str, Any] = {name: array if array.ndim else array.item() for name, array in arrays.items()}
    return PrincipalComponents(vanraden_divisor=fields.pop("vanraden_divisor", None), **fields)
