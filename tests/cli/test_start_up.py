"""How a command starts: without the slow imports."""

import subprocess
import sys
from importlib.metadata import version

from command_line import run_command
from data.input_files import CASES

BASE = CASES / "base"
SLOW = {"seaborn", "xarray"}
SCRIPT = """
import atexit, sys
from breeding_sim.cli.app import main
atexit.register(lambda: print(*sys.modules))
main()
"""


def imported_by(*arguments):
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, *arguments], capture_output=True, text=True, check=True
    )
    return set(done.stdout.split())


def test_help_needs_no_numerical_library():
    imported = imported_by("--help")
    assert "typer" in imported and not {"numpy", "pydantic", "snakemake"} & imported


def test_the_command_names_its_release():
    assert run_command("--version").printed == f"breeding-sim {version('breeding-sim')}\n"


def test_the_default_fit_and_its_prediction_import_nothing_slow(tmp_path):
    genotypes, records = ["--genotypes", BASE / "genotypes.csv"], ["--phenotypes", BASE / "phenotypes.csv"]
    by_fit = imported_by("fit", *genotypes, *records, "--trait", "yield", "--out", tmp_path / "fit")
    assert "matplotlib" in by_fit and not SLOW & by_fit
    by_predict = imported_by("predict", tmp_path / "fit", *genotypes, "--out", tmp_path / "new")
    assert "numpy" in by_predict and not {*SLOW, "matplotlib"} & by_predict
