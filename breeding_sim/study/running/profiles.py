"""Where a study's jobs run, and how many at once."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from breeding_sim.bundle import BUNDLE
from breeding_sim.errors import InputError
from breeding_sim.yaml_files import read_mapping

_BUNDLED = BUNDLE / "workflow" / "profiles"
_SLURM_JOBS = 50  # within the limit that most clusters set on one user's queue


@dataclass(frozen=True)
class Profile:
    """A Snakemake profile, with the options that complete it."""

    path: Path
    cores: int  # jobs at once
    on_slurm: bool
    account: str | None
    partition: str | None


def choose_profile(name: str, *, cores: int | None, account: str | None, partition: str | None) -> Profile:
    """A bundled profile by its name, or the user's by its path."""
    bundled = {folder.name: folder for folder in sorted(_BUNDLED.iterdir())}
    path = bundled.get(name, Path(name))
    files = [path] if path.is_file() else sorted([*path.glob("config*.yaml"), *path.glob("profile*.yaml")])
    if not files:
        raise InputError(f"{name} is neither the path of a profile nor a bundled one ({', '.join(bundled)}).")
    on_slurm = any(read_mapping(file).get("executor") == "slurm" for file in files)
    if (account or partition) and not on_slurm:
        raise InputError("An account or a partition is only for a cluster. Add --profile slurm.")
    if cores is None:
        cores = _SLURM_JOBS if on_slurm else available_cores()
    if cores < 1:
        raise InputError("A study needs at least one core.")
    return Profile(path.resolve(), cores, on_slurm, account, partition)


def available_cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
