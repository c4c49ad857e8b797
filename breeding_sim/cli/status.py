"""`breeding-sim status`."""

from pathlib import Path
from typing import Annotated

import typer


def status(
    out: Annotated[Path, typer.Argument(metavar="DIR", help="The folder of the results, as in --out.")],
) -> None:
    """Say which jobs are done, running and failed, and the time left.

    It works from any shell, during a run or after it, and does not disturb the run.
    """
    from breeding_sim.study.status import study_status

    print(study_status(out))
