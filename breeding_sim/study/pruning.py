"""Finding and removing what a store holds for settings or code that a study no longer has."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from breeding_sim.errors import InputError
from breeding_sim.study.blueprint import Blueprint
from breeding_sim.study.recipes import RECIPE
from breeding_sim.study.spec import Study
from breeding_sim.study.store import KEYED, STORE, check_store, holding_store

_ENTRIES = (KEYED, f"{KEYED}/fits/{KEYED}", f"{KEYED}/fits/{KEYED}/metrics/{KEYED}")
# Every name that a job writes in a recipe's folder. Anything else there is the user's, and stays.
_OURS = re.compile(
    r"(recipe|cost|data)\.json|all\.done|(\d+|panel|components)\.npz|(additive|dominance|epistasis)\.npy"
    r"|(phenotypes|folds)(\.\w+)*|((trials|years|notes|estimates)/)?\d+-\d+\.parquet"
)


@dataclass(frozen=True)
class StaleEntry:
    folder: Path
    files: tuple[Path, ...]
    size: int  # in bytes


def stale_entries(studies: Iterable[Study], out: Path | str) -> list[StaleEntry]:
    """Those of the store in `out` that none of these studies would use, with today's code."""
    store = Path(out) / STORE
    _check_run(Path(out))
    used = {store / folder for study in studies for folder in _folders_of(study)}
    folders = sorted(file.parent for pattern in _ENTRIES for file in store.glob(f"{pattern}/{RECIPE}"))
    return [_entry(folder) for folder in folders if folder not in used and not _is_linked(folder, store)]


def prune(studies: Iterable[Study], out: Path | str) -> list[StaleEntry]:
    """Delete the stale entries, and return them."""
    _check_run(Path(out))
    with holding_store(Path(out)):
        entries = stale_entries(studies, out)
        for entry in reversed(entries):  # inner folders first
            for file in entry.files:
                file.unlink(missing_ok=True)
            for inner in ("trials", "years", "notes", "estimates", "metrics", "fits", ""):
                with suppress(OSError):  # absent, or not empty
                    (entry.folder / inner).rmdir()
    return entries


def _check_run(out: Path) -> None:
    check_store(out)
    if not (out / STORE).is_dir():
        raise InputError(f"No study has been run in {out}.")


def _folders_of(study: Study) -> Iterator[Path]:
    blueprint = Blueprint(study)
    yield from (recipe.folder for scenario in blueprint.scenarios.values() for recipe in scenario)
    yield blueprint.summary().folder


def _is_linked(path: Path, within: Path) -> bool:
    """To another store, whose studies may need it."""
    return not path.resolve().is_relative_to(within.resolve())


def _entry(folder: Path) -> StaleEntry:
    found = [file for file in (*folder.glob("*"), *folder.glob("*/*")) if not _is_linked(file, folder)]
    files = [
        file for file in found if file.is_file() and _OURS.fullmatch(file.relative_to(folder).as_posix())
    ]
    files.sort(key=lambda file: file.name == RECIPE)  # last, so that an interrupted pruning can go on
    return StaleEntry(folder, tuple(files), sum(file.stat().st_size for file in files))
