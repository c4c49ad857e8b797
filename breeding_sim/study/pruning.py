"""Finding and removing what a store holds for settings or code that a study no longer has."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from breeding_sim.errors import InputError
from breeding_sim.study.planning.recipes import StudyRecipes
from breeding_sim.study.spec.study import Study
from breeding_sim.study.store.holding import check_store, holding_store
from breeding_sim.study.store.layout import FITS, KEYED, METRICS, RECIPE, SHARD_FOLDERS, STORE, is_ours

_ENTRIES = (KEYED, f"{KEYED}/{FITS}/{KEYED}", f"{KEYED}/{FITS}/{KEYED}/{METRICS}/{KEYED}")


@dataclass(frozen=True)
class StaleEntry:
    folder: Path
    files: tuple[Path, ...]
    size: int  # in bytes


def stale_entries(studies: Iterable[Study], out: Path | str) -> list[StaleEntry]:
    """The entries of the store in `out` that none of these `studies` would use, with today's code.

    Each has its `folder`, its `files` and their `size` in bytes.
    """
    store = Path(out) / STORE
    _check_run(Path(out))
    used = {store / folder for study in studies for folder in _folders_of(study)}
    folders = sorted(file.parent for pattern in _ENTRIES for file in store.glob(f"{pattern}/{RECIPE}"))
    return [_entry(folder) for folder in folders if folder not in used and not _is_linked(folder, store)]


def prune(studies: Iterable[Study], out: Path | str) -> list[StaleEntry]:
    """Delete the `stale_entries` of these `studies` in the folder `out`, and return them."""
    _check_run(Path(out))
    with holding_store(Path(out)):
        entries = stale_entries(studies, out)
        for entry in reversed(entries):  # inner folders first
            for file in entry.files:
                file.unlink(missing_ok=True)
            for inner in (*SHARD_FOLDERS, METRICS, FITS, ""):
                with suppress(OSError):  # absent, or not empty
                    (entry.folder / inner).rmdir()
    return entries


def _check_run(out: Path) -> None:
    check_store(out)
    if not (out / STORE).is_dir():
        raise InputError(f"No study has been run in {out}.")


def _folders_of(study: Study) -> Iterator[Path]:
    recipes = StudyRecipes(study)
    yield from (recipe.folder for scenario in recipes.scenarios.values() for recipe in scenario)
    yield recipes.summary().folder


def _is_linked(path: Path, within: Path) -> bool:
    """To another store, whose studies may need it."""
    return not path.resolve().is_relative_to(within.resolve())


def _entry(folder: Path) -> StaleEntry:
    found = [file for file in (*folder.glob("*"), *folder.glob("*/*")) if not _is_linked(file, folder)]
    files = [file for file in found if file.is_file() and is_ours(file.relative_to(folder).as_posix())]
    files.sort(key=lambda file: file.name == RECIPE)  # last, so that an interrupted pruning can go on
    return StaleEntry(folder, tuple(files), sum(file.stat().st_size for file in files))
