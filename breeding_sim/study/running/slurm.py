"""What Snakemake's SLURM plugin leaves to us: checking a cluster, and emptying its queue of a run's jobs."""

import getpass
import os
import re
import shutil
import subprocess
import sys
import time
import uuid
from pathlib import Path
from typing import Self

from breeding_sim.bundle import BUNDLE
from breeding_sim.errors import InputError
from breeding_sim.files import write_text
from breeding_sim.settings import Settings

# It is in the store from before the first job is submitted until the last has left the queue.
SUBMISSION = "slurm.json"
_LONGEST_POLL_SECONDS = 180  # of the plugin
_CANCEL_SECONDS = 120
# The plugin puts paths between double quotes in a shell command, and `sbatch` expands % in that of a log.
_UNSAFE = re.compile(r"""["'`$%\\\n]""")


class Submission(Settings):
    """How one run submits its jobs."""

    store: Path
    user: str
    prefix: str  # of the jobs' names
    account: str | None
    partition: str | None
    has_accounting: bool
    # A job that asks for more than its partition has can wait for ever.
    most_minutes: int | None
    most_megabytes: int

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


def check_cluster(store: Path, account: str | None, partition: str | None) -> Submission:
    """Refuse now what would make every job fail."""
    if not shutil.which("sbatch"):
        raise InputError("There is no sbatch here. Run this on a login node of a SLURM cluster.")
    _check_paths(store)
    # The plugin would override this with the default partition.
    partition = partition or os.environ.get("SBATCH_PARTITION")
    placement = [f"--account={account}"] * bool(account) + [f"--partition={partition}"] * bool(partition)
    _ask("sbatch", "--test-only", "--time=1", "--mem=500", *placement, "--wrap=true")
    config = dict(re.findall(r"^(\w+) *= (\S+)", _ask("scontrol", "show", "config"), re.MULTILINE))
    has_accounting = config["AccountingStorageType"].endswith("slurmdbd")
    if not has_accounting and int(config["MinJobAge"]) <= _LONGEST_POLL_SECONDS:
        raise InputError(
            f"This cluster has no accounting database, and with MinJobAge={config['MinJobAge']} Snakemake "
            f"could miss the end of a job. Ask for more than {_LONGEST_POLL_SECONDS}, or run the study "
            "without a profile inside one large job."
        )
    most_minutes, most_megabytes = _limits(partition)
    return Submission(
        store=store.resolve(),
        user=getpass.getuser(),
        prefix=f"breeding-sim-{uuid.uuid4().hex[:8]}",
        account=account,
        partition=partition,
        has_accounting=has_accounting,
        most_minutes=most_minutes,
        most_megabytes=most_megabytes,
    )


def cancel_jobs(store: Path) -> None:
    """Cancel the jobs that a run on this store still has in the queue, and wait until they have gone.

    Each deletes its output when it starts or fails, so none may overlap with a later run.
    """
    if not (submission := Submission.in_store(store)):
        return
    advice = f"If the jobs named {submission.prefix}_* have all ended, delete {store / SUBMISSION}."
    if not shutil.which("squeue"):
        raise InputError(f"An earlier run may have left jobs on SLURM, and there is no squeue here. {advice}")
    deadline = time.monotonic() + _CANCEL_SECONDS
    while jobs := _queued(submission):
        if time.monotonic() > deadline:
            raise InputError(f"SLURM has not cancelled the jobs of an earlier run. {advice}")
        _ask("scancel", "--quiet", *jobs)
        time.sleep(2)
    (store / SUBMISSION).unlink(missing_ok=True)


def check_still_wanted(store: Path, prefix: str) -> None:
    """In a job, before it touches anything. A busy SLURM can queue one after the rest were cancelled."""
    file = store / SUBMISSION
    if not file.exists() or Submission.model_validate_json(file.read_bytes()).prefix != prefix:
        raise InputError("The run that submitted this job has ended.")


def _queued(submission: Submission) -> list[str]:
    lines = _ask("squeue", "--all", "--noheader", f"--user={submission.user}", "--format=%i %j").splitlines()
    return [line.split()[0] for line in lines if f" {submission.prefix}_" in line]


def _limits(partition: str | None) -> tuple[int | None, int]:
    """Of the default partition, or the least of those that `partition` lists."""
    limits: dict[str, tuple[int | None, int]] = {}
    for line in _ask("sinfo", "--all", "--exact", "--noheader", "--format=%P %l %m").splitlines():
        name, longest, memory = line.split()
        if name.rstrip("*") in partition.split(",") if partition else name.endswith("*"):
            # A node keeps some of its memory for itself.
            limits[name] = _minutes(longest), max(int(memory) * 9 // 10, limits.get(name, (0, 0))[1])
    if not limits:
        raise InputError("This cluster shows no default partition. Name one with --partition.")
    minutes, megabytes = zip(*limits.values(), strict=True)
    return min(filter(None, minutes), default=None), min(megabytes)


def _minutes(limit: str) -> int | None:
    """Of `[[days-]hours:]minutes:seconds`, or `infinite`."""
    fields = [int(field) for field in re.findall(r"\d+", limit)]
    return sum(field * unit for field, unit in zip(fields[-2::-1], (1, 60, 1440), strict=False)) or None


def _check_paths(store: Path) -> None:
    if re.search(r"[^\w/.+@,:=-]", sys.executable):
        raise InputError(
            f"Snakemake cannot start jobs on SLURM with {sys.executable}, as it does not quote that path. "
            "Install breeding-sim in a folder whose path has no spaces or special characters."
        )
    for path in (store.resolve().parent, BUNDLE):
        if found := _UNSAFE.search(str(path)):
            raise InputError(f"On SLURM, a path cannot hold {found[0]!r}, as {path} does.")


def _ask(*command: str) -> str:
    # A user's defaults, such as SQUEUE_STATES, would change the answer.
    env = {key: value for key, value in os.environ.items() if not re.match("(SQUEUE|SINFO|SCANCEL)_", key)}
    answer = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, env=env)
    if answer.returncode:
        raise InputError(f"SLURM's {command[0]} failed: {(answer.stderr or answer.stdout).strip()}")
    return answer.stdout
