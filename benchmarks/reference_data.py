"""The third-party datasets, in the folder that BREEDING_SIM_REFERENCE_DATA names."""

import os
import sys
from pathlib import Path
from typing import Any

from breeding_sim.data.dataset import Dataset
from breeding_sim.data.load import load_data

VARIABLE = "BREEDING_SIM_REFERENCE_DATA"
MOUSE_WEIGHT = {"trait": "weight", "factors": ["sex"], "covariates": ["cage_density"]}


def is_there() -> bool:
    return bool(os.environ.get(VARIABLE))


def folder() -> Path:
    """It has a folder for each dataset."""
    if not is_there():
        sys.exit(f"{VARIABLE} must name the folder that holds data/.")
    return Path(os.environ[VARIABLE], "data")


def genotype_file(name: str) -> Path:
    bed = folder() / name / "geno.bed"
    return bed if bed.exists() else bed.with_name("geno.csv.gz")


def load(name: str, **options: Any) -> Dataset:
    """With these further arguments of `load_data`."""
    phenotypes = folder() / name / "pheno.csv"
    return load_data(genotypes=genotype_file(name), phenotypes=phenotypes, **options).dataset
