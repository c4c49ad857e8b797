"""Where a study's jobs run, and how many at once."""

import os
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from breeding_sim.bundle import BUNDLE
from breeding_sim.errors import InputError
from breeding_sim.yaml_files import read_mapping

_BUNDLED = BUNDLE / "workflow" / "profiles"
_QUEUED_JOBS = 50  # within the limit that most clusters set on one user's queue
# Snakemake's executors put paths between double quotes in a shell command.
_UNSAFE = re.compile(r"""["'`$\\\n]""")


@dataclass(frozen=True)
class Profile:
    """A Snakemake profile, with the options that complete it."""

    path: Path
    content: Mapping[str, Any]
    cores: int  # jobs at once
    account: str | None
    partition: str | None

    @property
    def queued(self) -> bool:
        """Whether a cluster's scheduler runs the jobs."""
        return _is_queued(self.content)

    @property
    def on_slurm(self) -> bool:
        return self.content.get("executor") == "slurm"

    def stated_resources(self, rule: str) -> tuple[dict[str, Any], dict[str, Any]]:
        """Those of `default-resources`, and those that `set-resources` gives this rule."""
        of_rules = _as_mapping(self.content.get("set-resources"))
        listed = {key.partition(":")[2]: one for key, one in of_rules.items() if key.startswith(f"{rule}:")}
        return _as_mapping(self.content.get("default-resources")), _as_mapping(of_rules.get(rule)) | listed


def choose_profile(name: str, *, cores: int | None, account: str | None, partition: str | None) -> Profile:
    """A bundled profile by its name, or the user's by its path."""
    bundled = {folder.name: folder for folder in sorted(_BUNDLED.iterdir())}
    path = bundled.get(name, Path(name))
    files = [path] if path.is_file() else sorted([*path.glob("config*.yaml"), *path.glob("profile*.yaml")])
    if not files:
        raise InputError(f"{name} is neither the path of a profile nor a bundled one ({', '.join(bundled)}).")
    content = {key: value for file in files for key, value in read_mapping(file).items()}
    if cores is None:
        stated = content.get("jobs")
        in_queue = stated if isinstance(stated, int) else _QUEUED_JOBS
        cores = in_queue if _is_queued(content) else available_cores()
    if cores < 1:
        raise InputError("A study needs at least one core.")
    profile = Profile(path.resolve(), content, cores, account, partition)
    if (account or partition) and not profile.on_slurm:
        advice = "Put them in a copy of the profile." if profile.queued else "Add --profile slurm."
        raise InputError(f"--account and --partition are only for SLURM. {advice}")
    return profile


def check_quotable(out: Path) -> None:
    """Refuse the paths that Snakemake's own executors would break in a job's script."""
    if re.search(r"[^\w/.+@,:=-]", sys.executable):
        raise InputError(
            f"Snakemake cannot submit jobs with {sys.executable}, as it does not quote that path. "
            "Install breeding-sim in a folder whose path has no spaces or special characters."
        )
    for path in (out.resolve(), BUNDLE):
        if found := _UNSAFE.search(str(path)):
            raise InputError(f"With this profile, a path cannot hold {found[0]!r}, as {path} does.")


def available_cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _is_queued(content: Mapping[str, Any]) -> bool:
    return content.get("executor", "local") != "local"


def _as_mapping(stated: Any) -> dict[str, Any]:
    """A profile may give a mapping, or a list of `KEY=VALUE` as on the command line."""
    if isinstance(stated, Mapping):
        return dict(stated)
    pairs = stated if isinstance(stated, list) else [stated] if stated else []
    return {key: value for key, _, value in (str(pair).partition("=") for pair in pairs)}
