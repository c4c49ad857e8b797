"""Joint draws as a netCDF file in ArviZ's layout.

It is written without xarray, whose import takes longer than a small fit.
"""

from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path

import h5netcdf
import h5py
import numpy as np

from breeding_sim.data.dataset import EFFECTS, Dataset
from breeding_sim.evaluation.tables.effects import non_genetic_terms
from breeding_sim.model.fit import Draws, Fit
from breeding_sim.model.variances import PROPORTIONS

FORMAT_VERSION = 1


def write_draws(draws: Draws, fit: Fit, data: Dataset, path: Path) -> None:
    """Users' names appear only as labels, since a netCDF variable cannot have any name."""
    posterior = {name: draws.variances[name] for name in PROPORTIONS if name in draws.variances}
    dims: dict[str, list[str]] = {}
    coords: dict[str, Sequence] = {}

    def add(name: str, values: np.ndarray, dimension: str, labels: Sequence[str]) -> None:
        posterior[name], dims[name], coords[dimension] = values, [dimension], list(map(str, labels))

    terms = [term for term in draws.variances if term not in PROPORTIONS]
    add("variance", np.column_stack([draws.variances[term] for term in terms]), "term", terms)
    add("fixed", draws.values["fixed"], "effect", data.records.fixed_names)
    for effect in (*EFFECTS, "maternal"):
        if effect in draws.values:
            add(effect, draws.values[effect], "id", data.ids)
    if others := non_genetic_terms(fit, data):
        levels = [f"{term}[{level}]" for term, grouping in others.items() for level in grouping.levels]
        add("random", np.hstack([draws.values[term] for term in others]), "level", levels)

    groups = {"posterior": posterior}
    if draws.divergent is not None:
        groups["sample_stats"] = {"diverging": draws.divergent}
    coords |= {"chain": range(draws.chains), "draw": range(len(draws.values["fixed"]) // draws.chains)}
    with h5netcdf.File(path, "w") as file:
        file.attrs["format_version"] = FORMAT_VERSION
        for name, arrays in groups.items():
            _write_group(file.create_group(name), arrays, dims, coords)


def _write_group(
    group: h5netcdf.Group,
    arrays: Mapping[str, np.ndarray],
    dims: Mapping[str, list[str]],
    coords: Mapping[str, Sequence],
) -> None:
    axes = {name: ("chain", "draw", *dims.get(name, ())) for name in arrays}
    for axis in dict.fromkeys(chain(*axes.values())):
        group.dimensions[axis] = len(labels := coords[axis])
        kind = np.int64 if isinstance(labels, range) else h5py.string_dtype()
        group.create_variable(axis, (axis,), kind, data=np.array(labels, kind))
    for name, values in arrays.items():
        stored = values.astype(np.int8) if values.dtype == bool else values
        shape = [len(coords[axis]) for axis in axes[name]]
        variable = group.create_variable(name, axes[name], data=stored.reshape(shape))
        if values.dtype == bool:
            variable.attrs["dtype"] = "bool"  # netCDF has none, and xarray restores it by this
