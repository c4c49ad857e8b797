"""Calling SLURM's commands."""

import os
import re
import subprocess
from typing import NamedTuple

from breeding_sim.errors import InputError

_ANSWER_SECONDS = 300
# Refusals that pass: a limit on queued jobs, or a controller that is busy or restarting.
_FOR_NOW = re.compile(r"Submit(ted)?Job|temporarily|timed out|Unable to contact|standby|Zero Bytes")


class SlurmRefusal(InputError):
    @property
    def will_pass(self) -> bool:
        return bool(_FOR_NOW.search(str(self)))


class Listed(NamedTuple):
    """A job as `squeue` shows it."""

    id: str
    state: str
    reason: str
    node: str


def ask(*command: str, script: str = "") -> str:
    # A user's defaults, such as SQUEUE_STATES, would change the answer.
    ignored = re.compile("(SQUEUE|SINFO|SCANCEL|SACCT)_|SBATCH_(WAIT|ARRAY_INX)$")
    env = {key: value for key, value in os.environ.items() if not ignored.match(key)}
    try:
        answer = subprocess.run(
            command, input=script, capture_output=True, errors="replace", env=env, timeout=_ANSWER_SECONDS
        )
    except (subprocess.TimeoutExpired, OSError) as error:
        raise SlurmRefusal(f"SLURM's {command[0]} failed: {error}") from None
    if answer.returncode:
        said = (answer.stderr or answer.stdout).replace(f"{command[0]}: error: ", "")
        raise SlurmRefusal(f"SLURM's {command[0]} failed: {'; '.join(said.strip().splitlines())}")
    return answer.stdout


def listed_jobs(prefix: str, *options: str) -> dict[str, Listed]:
    """Those of the user's whose names start so, by name. Without options, those that have not ended."""
    answer = ask(
        "squeue", "--all", "--noheader", f"--user={os.getuid()}", "--format=%j|%i|%T|%r|%N", *options
    )
    rows = (line.split("|") for line in answer.splitlines() if line.startswith(f"{prefix}_"))
    return {name: Listed(*rest) for name, *rest in rows}
