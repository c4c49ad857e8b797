"""`breeding-sim status`."""

from pathlib import Path
from typing import Annotated

import typer


def status(
    out: Annotated[Path, typer.Argument(metavar="DIR", help="The folder of the results, as in --out.")],
    report: Annotated[
        bool,
        typer.Option(
            "--report", help="Instead, report on the replicates that have finished, in DIR/partial."
        ),
    ] = False,
) -> None:
    """Say which jobs are done, running and failed, and the time left.

    It works from any shell, during a run or after it, and does not disturb the run.
    """
    from breeding_sim.study.status import study_status

    if report:
        from breeding_sim.study.partial_report import report_so_far

        print(report_so_far(out).resolve())
    else:
        print(study_status(out))
