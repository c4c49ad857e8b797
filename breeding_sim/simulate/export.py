"""A simulated trial or programme as files that other programs read."""

from pathlib import Path

import numpy as np
import pandas as pd
from bed_reader import to_bed

from breeding_sim.errors import InputError
from breeding_sim.simulate.trials import Trial
from breeding_sim.spreadsheet import write_csv

TRIAL_FILES = (
    "genotypes.bed",
    "genotypes.bim",
    "genotypes.fam",
    "phenotypes.csv",
    "truth.csv",
    "individuals.csv",
)


def write_trial(trial: Trial, folder: Path) -> None:
    """Write the genotypes, phenotypes, truth and individuals of `trial` into `folder`.

    The folder is made if need be. No file is ever replaced.
    """
    folder = Path(folder)
    for name in TRIAL_FILES:
        if (folder / name).exists():
            raise InputError(f"{folder / name} exists already. Move it, or choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    markers, ids = trial.markers, pd.Index(trial.ids, name="id")
    to_bed(folder / "genotypes.bed", markers.dosages, {"fid": trial.ids, "iid": trial.ids}, num_threads=1)
    # bed-reader holds positions in 32 bits, so the .bim file is written anew. T is derived, and counted.
    sites = [
        markers.chromosomes,
        markers.names,
        markers.centimorgans.astype("float32"),
        markers.base_pairs,
        "T",
        "A",
    ]
    pd.DataFrame(dict(enumerate(sites))).to_csv(
        folder / "genotypes.bim", sep="\t", header=False, index=False, lineterminator="\n"
    )
    _phenotypes(trial).to_csv(folder / "phenotypes.csv", index=False)
    pd.DataFrame(dict(trial.truth.values), index=ids).to_csv(folder / "truth.csv")
    individuals = {"pedigree_id": trial.individuals, "scored": np.arange(len(ids)) < trial.lines}
    pd.DataFrame(individuals, index=ids).to_csv(folder / "individuals.csv")


def _phenotypes(trial: Trial) -> pd.DataFrame:
    """A row for each plot, and a column for each trait."""
    own = trial.recorded
    table = pd.DataFrame({"id": np.array(trial.ids)[own.individual]})
    for number, trait in enumerate(own.trait_names or [trial.trait]):
        table[trait] = (
            own.response if own.trait is None else np.where(own.trait == number, own.response, np.nan)
        )
    if trial.truth.candidates is not None:
        table = table.assign(
            environment=np.array(own.environment_names)[own.environment], replicates=own.weights
        )
    if own.rows is not None and own.columns is not None:
        table = table.assign(row=own.rows + 1, column=own.columns + 1)
    return table if own.plot is None else table.groupby(own.plot, sort=False).first()


def write_records(records: pd.DataFrame, pedigree: pd.DataFrame, folder: Path) -> None:
    """A whole programme's."""
    folder.mkdir(parents=True, exist_ok=True)
    write_csv(records, folder / "records.csv")
    write_csv(pedigree, folder / "pedigree.csv")
