"""Writing a command's results: all of them or none, and never over a user's own file."""

import os
from collections.abc import Iterable
from pathlib import Path

from breeding_sim.errors import InputError
from breeding_sim.evaluation import saved_fit
from breeding_sim.evaluation.fit_results import FitResults
from breeding_sim.evaluation.prediction import Prediction
from breeding_sim.files import write_text
from breeding_sim.publishing import check_replaceable, publishing
from breeding_sim.spreadsheet import write_csv

_VALUE_TABLES = ("values", "environment_values", "trait_values")
_FIT_TABLES = (
    *_VALUE_TABLES,
    *("combining_abilities", "crosses", "variances", "correlations", "chromosomes"),
    *("fixed_effects", "random_effects", "marker_effects"),
)
_PREDICTION_TABLES = (*_VALUE_TABLES, "combining_abilities", "unmatched_markers")
CROSS_VALIDATION_TABLES = ("folds", "predictions", "environments")
_FILES = {
    "fit": (*(f"{name}.csv" for name in _FIT_TABLES), "report.html", "draws.nc", *saved_fit.FILES),
    "predict": (*(f"{name}.csv" for name in _PREDICTION_TABLES), "notes.txt"),
    "cross-validation": (*(f"{name}.csv" for name in CROSS_VALIDATION_TABLES), "report.html"),
}


def check_folder(out: Path, name: str) -> None:
    """Refuse, before the work, a folder that the results called `name` could not go in."""
    nearest = next(path for path in (out, *out.resolve().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, so the results cannot go in it. Name a folder.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"You cannot write in {nearest}. Name another folder.")
    check_replaceable(out, name, _FILES[name])


def write_tables(results: object, names: Iterable[str], folder: Path) -> None:
    """Each of those attributes that is not None."""
    for name in names:
        if (table := getattr(results, name)) is not None:
            write_csv(table, folder / f"{name}.csv")


def save_results(results: FitResults, out: Path | str) -> Path:
    """Write the tables, draws, saved fit and report, replacing an earlier fit's. Returns the report."""
    # Slow to import, and a prediction does without.
    from breeding_sim.evaluation.draws_file import write_draws
    from breeding_sim.evaluation.fit_report.sections import write_fit_report

    with publishing(Path(out), "fit") as folder:
        write_tables(results, _FIT_TABLES, folder)
        if results.draws is not None:
            write_draws(results.draws, results.fit, results.data.dataset, folder / "draws.nc")
        saved_fit.save_fit(results, folder)
        write_fit_report(results, folder)
    return Path(out, "report.html")


def save_prediction(prediction: Prediction, out: Path | str) -> Path:
    """Write the tables and notes, replacing an earlier prediction's. Returns the table of values."""
    with publishing(Path(out), "predict") as folder:
        write_tables(prediction, _PREDICTION_TABLES, folder)
        write_text(folder / "notes.txt", "\n".join([*prediction.warnings, *prediction.notes, ""]))
    return Path(out, "values.csv")
