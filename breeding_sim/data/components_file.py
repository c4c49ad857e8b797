"""Principal components on disk: one NumPy archive, without pickles."""

from pathlib import Path

import numpy as np

from breeding_sim.data.archives import check_format, reading_archive
from breeding_sim.data.components import PrincipalComponents
from breeding_sim.files import atomic_path

FORMAT_VERSION = 1


def save_components(components: PrincipalComponents, path: Path) -> None:
    fields = {name: value for name, value in vars(components).items() if value is not None}
    with atomic_path(path) as partial, partial.open("wb") as file:
        np.savez(file, format_version=FORMAT_VERSION, **fields)


def load_components(path: Path) -> PrincipalComponents:
    with reading_archive(path, "saved principal components") as arrays:
        fields = {name: array if array.ndim else array.item() for name, array in arrays.items()}
        check_format(path, fields.pop("format_version"), FORMAT_VERSION)
        return PrincipalComponents(vanraden_divisor=fields.pop("vanraden_divisor", None), **fields)
