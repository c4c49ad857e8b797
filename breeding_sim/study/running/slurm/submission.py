"""The start and the end of a run on SLURM: checking the cluster, and emptying its queue of the run's jobs."""

import os
import re
import shutil
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import ConfigDict, Field

from breeding_sim.errors import InputError
from breeding_sim.files import write_text
from breeding_sim.settings import Settings
from breeding_sim.study.running.profiles import Profile
from breeding_sim.study.running.slurm.commands import SlurmRefusal, ask, listed_jobs
from breeding_sim.study.running.slurm.requests import limits, placement
from breeding_sim.study.store.layout import SUBMISSION

EXECUTOR = "breeding-sim-slurm"
_CANCEL_SECONDS = 120
# Keys of a profile, as Snakemake's SLURM plugin names them, and the resources that they stand for.
_PROFILE_KEYS = {
    "slurm-qos": "qos",
    "slurm-reservation": "reservation",
    "slurm-exclude-failed-nodes": "exclude",
}
# Snakemake evaluates a resource as Python if it can. These are plain text, with or without quotes.
_PLAIN = re.compile(r"""(['"])([^'"]*)\1|([\w,.:&|-]+|-.*)""")


class Submission(Settings):
    """How one run submits its jobs."""

    model_config = ConfigDict(extra="ignore")  # release 0.2.0 kept more here

    store: Path
    prefix: str  # of the jobs' names
    resources: dict[str, str] = Field(default_factory=dict)  # unless `set-resources` has others
    most_minutes: int | None = None  # of the stage that is allowed least

    def save(self) -> None:
        write_text(self.store / SUBMISSION, self.model_dump_json(indent=1))

    @classmethod
    def in_store(cls, store: Path) -> Self | None:
        """None also for one that came with a copy of the folder: those jobs are the original's."""
        try:
            submission = cls.model_validate_json((store / SUBMISSION).read_bytes())
        except FileNotFoundError:
            return None
        return submission if submission.store == store.resolve() else None


def check_cluster(store: Path, profile: Profile, run: str, rules: Iterable[str]) -> Submission:
    """Refuse now what would make every job of a rule fail."""
    if not shutil.which("sbatch"):
        raise InputError("There is no sbatch here. Run this on a login node of a SLURM cluster.")
    stated = {resource: profile.content.get(key) for key, resource in _PROFILE_KEYS.items()}
    stated |= {"slurm_account": profile.account, "slurm_partition": profile.partition}
    resources = {name: os.path.expandvars(str(value)) for name, value in stated.items() if value}
    placements = set()
    for defaults, own in map(profile.stated_resources, rules):
        of_rule = _plain(defaults) | resources | _plain(own)
        if None not in of_rule.values():
            placements.add(tuple(placement(of_rule)))
    for options in sorted(placements):
        try:
            ask("sbatch", "--test-only", "--time=1", *options, "--wrap=true")
        except SlurmRefusal as refusal:
            if "Submit" not in str(refusal):  # a full queue only means waiting
                raise
    minutes = min(filter(None, (limits(options).minutes for options in placements)), default=None)
    return Submission(store=store.resolve(), prefix=run, resources=resources, most_minutes=minutes)


def for_snakemake(profile: Profile) -> dict[str, Any]:
    """The profile with our executor, and without the keys that Snakemake knows only through its plugin."""
    content = {key: value for key, value in profile.content.items() if not key.startswith("slurm-")}
    return content | {"executor": EXECUTOR}


def unused_keys(profile: Profile) -> list[str]:
    return [key for key in profile.content if key.startswith("slurm-") and key not in _PROFILE_KEYS]


def cancel_jobs(store: Path) -> None:
    """Cancel the jobs that a run on this store still has in the queue, and wait until they have gone."""
    if not (submission := Submission.in_store(store)):
        return
    advice = f"If the jobs named {submission.prefix}_* have all ended, delete {store / SUBMISSION}."
    if not shutil.which("squeue"):
        raise InputError(f"An earlier run may have left jobs on SLURM, and there is no squeue here. {advice}")
    deadline = time.monotonic() + _CANCEL_SECONDS
    while jobs := listed_jobs(submission.prefix).values():
        if time.monotonic() > deadline:
            if all(job.state == "COMPLETING" for job in jobs):  # as they stay on a node that has hung
                break
            raise InputError(f"SLURM has not cancelled the jobs of an earlier run. {advice}")
        ask("scancel", "--quiet", *(job.id for job in jobs))
        time.sleep(2)
    (store / SUBMISSION).unlink(missing_ok=True)


def _plain(resources: Mapping[str, Any]) -> dict[str, str | None]:
    """Those that place a job. An expression is None, since only Snakemake can tell its value."""
    texts = {name: str(value) for name, value in resources.items() if placement({name: "any"})}
    found = {name: _PLAIN.fullmatch(text) for name, text in texts.items()}
    return {name: one and (one[3] or one[2]) for name, one in found.items()}
