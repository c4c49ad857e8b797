"""`breeding-sim init`."""

from pathlib import Path
from typing import Annotated

import typer

from breeding_sim.cli.study_options import StudyName


def init(
    study: StudyName, file: Annotated[Path, typer.Argument(metavar="FILE", help="A new YAML file.")]
) -> None:
    """Write an editable, commented copy of a bundled study.

    `init own FILE` also writes a Python file with an estimator, a metric and an analysis to start from.
    """
    from breeding_sim.study.study_files import copy_study

    for written in copy_study(study, file):
        print(written.resolve())
