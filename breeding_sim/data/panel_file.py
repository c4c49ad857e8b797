"""A training panel on disk: one NumPy archive, without pickles, at two bits a call."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.archives import check_format, reading_archive, write_archive
from breeding_sim.data.genotypes import Genotypes, marker_table
from breeding_sim.data.markers import Markers
from breeding_sim.data.panel import Panel

FORMAT_VERSION = 1
_DOSAGE_OF_CODE = np.array([0, 1, 2, np.nan], dtype=np.float32)


def save_panel(panel: Panel, path: Path) -> None:
    """Write `panel` to `path`, as a versioned archive without pickles. It holds the training genotypes."""
    write_archive(path, **panel_arrays(panel))


def load_panel(path: Path) -> Panel:
    """Read the panel that `save_panel` wrote to `path`."""
    with reading_archive(path, "a saved training panel") as arrays:
        return panel_from_arrays(arrays, path)


def panel_arrays(panel: Panel) -> dict[str, Any]:
    """The content of its archive, by name."""
    markers, genotypes = panel.markers, panel.markers.genotypes
    description = {
        "format_version": FORMAT_VERSION,
        "ids": genotypes.ids,
        "markers": genotypes.markers.to_numpy().tolist(),
        "coding": genotypes.coding,
        "whole": markers.whole,
        "complete": markers.complete,
        "inbred": markers.inbred,
        "divisors": dict(panel.divisors),
    }
    count, individuals = len(genotypes.markers), len(genotypes.ids)
    shape = (count, 2, -(-individuals // 8)) if markers.whole else (count, individuals)
    calls = np.empty(shape, dtype=np.uint8 if markers.whole else np.float32)
    for block, dosages in genotypes.thin_blocks():
        calls[block] = _pack(dosages.T) if markers.whole else dosages.T
    return {
        "description": np.frombuffer(json.dumps(description).encode(), dtype=np.uint8),
        "calls": calls,
        "mean_dosage": markers.mean_dosage,
        "mean_heterozygosity": markers.mean_heterozygosity,
        "mean_squared_additive": panel.mean_squared_additive,
    }


def panel_from_arrays(arrays: Mapping[str, Any], origin: Path) -> Panel:
    description = json.loads(arrays["description"].tobytes())
    check_format(origin, description["format_version"], FORMAT_VERSION)
    ids, whole, calls = tuple(description["ids"]), description["whole"], arrays["calls"]

    def read(columns: Integers) -> Floats:
        return (_unpack(calls[columns], len(ids)) if whole else calls[columns]).T

    genotypes = Genotypes(ids, marker_table(description["markers"]), read, description["coding"])
    means = arrays["mean_dosage"], arrays["mean_heterozygosity"]
    markers = Markers(genotypes, *means, whole, description["complete"], description.get("inbred", False))
    return Panel(markers, description["divisors"], arrays["mean_squared_additive"])


def _pack(dosages: Floats) -> np.ndarray:
    codes = np.fmin(dosages, 3).astype(np.uint8)  # NaN becomes 3
    return np.packbits(np.stack([codes & 1, codes >> 1], axis=1), axis=2)


def _unpack(packed: np.ndarray, individuals: int) -> Floats:
    bits = np.unpackbits(packed, axis=2, count=individuals)
    return _DOSAGE_OF_CODE[bits[:, 0] + 2 * bits[:, 1]]
