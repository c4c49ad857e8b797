"""Which form of genotype × environment predicts held-out cells best, on real trials of several sizes.

    python benchmarks/gxe_forms.py [METHOD ...]

It needs BREEDING_SIM_REFERENCE_DATA. The score is `cv`'s correlation within environments, over five folds.
"""

import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import reference_data
from threadpoolctl import threadpool_limits

import breeding_sim as bs

SAMPLES = 3  # of the wheat lines, at each size


def trials(folder: Path) -> Iterator[tuple[str, str, list[dict[str, Any]]]]:
    """Each with its richer form, and the arguments of `load_data` for each sample."""
    wheat, rng = pd.read_csv(folder / "wheat_gxe/pheno.csv"), np.random.default_rng(0)
    markers = pd.read_csv(folder / "wheat599/geno.csv.gz", index_col=0)
    for size in (30, 60, 150):
        samples = [rng.choice(markers.index, size, replace=False) for _ in range(SAMPLES)]
        files = [
            {"phenotypes": wheat[wheat["id"].isin(own)], "genotypes": markers.loc[own]} for own in samples
        ]
        yield (
            f"wheat, {size} lines",
            "unstructured",
            [own | {"trait": "yield", "environment": "env"} for own in files],
        )
    sorghum = pd.read_csv(folder / "sorghum_hybrids/pheno.csv")
    shape = {"genotypes": folder / "sorghum_hybrids/geno.bed", "trait": "biomass", "environment": "location"}
    for count, form in ((5, "unstructured"), (14, "factor")):
        kept = sorghum[sorghum["location"].isin(sorghum["location"].value_counts().index[:count])]
        sizes = kept.groupby("location")["id"].nunique()
        label = f"sorghum, {count} locations with {sizes.min()} to {sizes.max()} hybrids"
        yield label, form, [{"phenotypes": kept, "factors": ["trial"], **shape}]


def main(*names: str) -> None:
    folds = bs.FoldScheme(hold_out="cells")
    for label, richer, samples in trials(reference_data.folder()):
        for name in names or ("A-REML", "A-tree-broad"):
            for form in ("common", richer):
                start, method = time.process_time(), bs.resolve_method(name).for_estimates_alone()
                loaded = (bs.load_data(**sample, gxe=form, terms=["additive"]) for sample in samples)
                scores = [
                    bs.cross_validate(data, method, folds=folds).folds["correlation"] for data in loaded
                ]
                seconds = time.process_time() - start
                print(f"{label}, {name}, {form}: {np.mean(scores):.3f} in {seconds:.0f} CPU s", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main(*sys.argv[1:])
