"""Joint draws as a netCDF file in ArviZ's layout."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from arviz_base import from_dict

from breeding_sim.data.dataset import EFFECTS, Dataset
from breeding_sim.evaluation.effect_tables import non_genetic_terms
from breeding_sim.evaluation.variance_table import PROPORTIONS
from breeding_sim.model.fit import Draws, Fit

FORMAT_VERSION = 1


def write_draws(draws: Draws, fit: Fit, data: Dataset, path: Path) -> None:
    """Users' names appear only as labels, since a netCDF variable cannot have any name."""
    posterior = {name: draws.variances[name] for name in PROPORTIONS if name in draws.variances}
    dims: dict[str, list[str]] = {}
    coords: dict[str, list[str]] = {}

    def add(name: str, values: np.ndarray, dimension: str, labels: Sequence[str]) -> None:
        posterior[name], dims[name], coords[dimension] = values, [dimension], list(labels)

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
    by_chain = {
        group: {name: values.reshape(draws.chains, -1, *values.shape[1:]) for name, values in arrays.items()}
        for group, arrays in groups.items()
    }
    tree = from_dict(by_chain, coords=coords, dims=dims, attrs={"/": {"format_version": FORMAT_VERSION}})
    tree.to_netcdf(path, engine="h5netcdf")
