"""Telling a stored file from one that was cut short, as by a failed copy or a crash of the file system."""

import json
import os
import zipfile
from pathlib import Path

import numpy as np

PANEL = "panel.npz"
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


def is_prepared(description: Path) -> bool:
    """Whether all the data of a source of folds are there. Tables of text show no sign of being cut short."""
    if not is_whole(description):
        return False
    stated = json.loads(description.read_bytes())
    tables = [Path(file).name for file in (stated["phenotypes"], stated["folds"]["file"]) if file]
    names = [PANEL, *tables, *(f"{term}.npy" for term in stated["terms"])]
    return all(is_whole(description.with_name(name)) for name in names)
