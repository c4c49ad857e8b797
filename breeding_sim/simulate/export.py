"""A simulated trial as files that other programs read."""

from pathlib import Path

import pandas as pd
from bed_reader import to_bed

from breeding_sim.errors import InputError
from breeding_sim.simulate.trials import Trial

TRIAL_FILES = ("genotypes.bed", "genotypes.bim", "genotypes.fam", "phenotypes.csv", "truth.csv")


def write_trial(trial: Trial, folder: Path) -> None:
    """Write `TRIAL_FILES` into `folder`, which is made if need be. No file is ever replaced."""
    folder = Path(folder)
    for name in TRIAL_FILES:
        if (folder / name).exists():
            raise InputError(f"{folder / name} exists already. Move it, or choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    markers, ids = trial.markers, pd.Index(trial.ids, name="id")
    properties = {
        "fid": trial.ids,
        "iid": trial.ids,
        "sid": markers.names,
        "chromosome": markers.chromosomes.astype(str),
        "cm_position": markers.centimorgans,
        "bp_position": markers.base_pairs,
        "allele_1": ["T"] * len(markers.numbers),  # derived, and the one that is counted
        "allele_2": ["A"] * len(markers.numbers),
    }
    to_bed(folder / "genotypes.bed", markers.dosages, properties=properties, num_threads=1)
    pd.DataFrame({"yield": trial.phenotypes}, index=ids).to_csv(folder / "phenotypes.csv")
    pd.DataFrame(dict(trial.truth.values), index=ids).to_csv(folder / "truth.csv")
