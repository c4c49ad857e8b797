"""Running the command line in this process, and reading what it wrote."""

import contextlib
import io
import sys
from dataclasses import dataclass
from unittest import mock

import pandas as pd
import pytest
from data.input_files import CASES

from breeding_sim.cli.app import main


@dataclass(frozen=True)
class Ending:
    succeeded: bool
    printed: str
    messages: str


def run_command(*arguments):
    """In this process. An exception that the command line does not handle fails the test."""
    printed, messages = io.StringIO(), io.StringIO()
    with (
        mock.patch.multiple(sys, argv=["breeding-sim", *map(str, arguments)], excepthook=sys.excepthook),
        contextlib.redirect_stdout(printed),
        contextlib.redirect_stderr(messages),
        pytest.raises(SystemExit) as ending,
    ):
        main()
    return Ending(
        not ending.value.code, printed.getvalue(), f"{messages.getvalue()}{ending.value.code or ''}"
    )


def run_fit(out, *options, genotypes="base/genotypes.csv", phenotypes="base/phenotypes.csv", trait="yield"):
    """Fit the cases' fixed effects. Relative paths are within the cases."""
    return run_command(
        "fit",
        *(["--genotypes", CASES / genotypes] if genotypes else []),
        *("--phenotypes", CASES / phenotypes, "--trait", trait, "--factor", "site"),
        *("--covariate", "moisture", "--out", out, *options),
    )


def read_result(folder, name):
    return pd.read_csv(folder / f"{name}.csv", index_col=0)


def contents(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}
