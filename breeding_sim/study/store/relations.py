"""Individuals that a pedigree, their parents or nothing relates. They take the panel's place in the store."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.data.archives import reading_archive
from breeding_sim.data.dataset import Dataset, Records
from breeding_sim.data.pedigree import Genomic, Pedigree


def save_individuals(dataset: Dataset, path: Path) -> None:
    arrays: dict[str, Any] = {"ids": np.array(dataset.ids), "unrelated": dataset.unrelated}
    if pedigree := dataset.pedigree:
        arrays |= {
            "sire": pedigree.sire,
            "dam": pedigree.dam,
            **(vars(pedigree.genomic) if pedigree.genomic else {}),
        }
    with path.open("wb") as file:
        np.savez(file, **arrays)


def load_individuals(path: Path, matrices: Mapping[str, Floats]) -> Dataset:
    """Without records."""
    with reading_archive(path, "a study's individuals") as arrays:
        ids, unrelated, pedigree = tuple(arrays.pop("ids").tolist()), bool(arrays.pop("unrelated")), None
        if arrays:
            sire, dam = arrays.pop("sire"), arrays.pop("dam")
            pedigree = Pedigree(sire, dam, Genomic(**arrays) if arrays else None)
    return Dataset(ids, matrices, Records.one_each(np.zeros(0)), pedigree=pedigree, unrelated=unrelated)
