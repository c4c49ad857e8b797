"""Telling a stored file from one that was cut short, as by a failed copy or a crash of the file system."""

import os
import zipfile
from pathlib import Path

import numpy as np

_ENDINGS = {".parquet": b"PAR1", ".json": b"}"}


def is_whole(file: Path) -> bool:
    """Each format ends in a mark or states its length, so this reads only a few bytes."""
    try:
        if file.suffix == ".npz":
            return zipfile.is_zipfile(file)
        if file.suffix == ".npy":
            np.lib.format.open_memmap(file, mode="r")
            return True
        ending = _ENDINGS.get(file.suffix, b"")
        with file.open("rb") as content:
            # A Parquet file also starts with its mark.
            return content.seek(-len(ending), os.SEEK_END) > 0 and content.read() == ending
    except (OSError, ValueError):
        return False
