"""The fingerprint of the code behind each stage."""

from collections.abc import Iterable
from pathlib import Path

from breeding_sim.bundle import BUNDLE
from breeding_sim.study.fingerprints import PACKAGE, code_fingerprint

_JOBS = "breeding_sim.study.jobs"
# The recipes import the settings of every stage. What they decide is hashed as the recipe's content.
_RECIPES = "breeding_sim.study.recipes"
# Engines are imported by name, which reading the imports cannot see. So all of engines/ counts for a fit,
# except the packages that are listed here as other engines' own.
_HOMES = {
    "quadrature": "quadrature",
    "stan": "stan",
    "stan-latent": "stan",
    "reml": "likelihood",
    "ml": "likelihood",
    "ml-lbfgs": "likelihood",
    "bayesr": "bayesr",
    "bayesr-two-step": "bayesr",
}


def of_founders() -> str:
    return code_fingerprint([f"{_JOBS}.founders"], skip=[_RECIPES])


def of_simulation() -> str:
    return code_fingerprint([f"{_JOBS}.simulate"], skip=[_RECIPES])


def of_preparation() -> str:
    return code_fingerprint([f"{_JOBS}.prepare", f"{_JOBS}.decompose"], skip=[_RECIPES])


def of_export() -> str:
    return code_fingerprint([f"{_JOBS}.export"], skip=[_RECIPES])


def of_fits(engines: Iterable[str]) -> str:
    homes = {_HOMES.get(engine) for engine in engines}
    foreign = set(_HOMES.values()) - homes
    modules = [
        _module_name(file)
        for file in (PACKAGE / "engines").rglob("*.py")
        if _module_name(file).split(".")[2] not in foreign
    ]
    programs = (
        _files_under(BUNDLE / "models", "*.stan") + _files_under(BUNDLE / "models", "*.hpp")
        if "stan" in homes
        else []
    )
    return code_fingerprint([f"{_JOBS}.fit", *modules], skip=[_RECIPES], files=programs)


def of_summary(analyses: Iterable[Path]) -> str:
    """Analysis scripts are loaded by path, and may use anything in report/, scoring/ or analysis/."""
    modules = [
        _module_name(file) for folder in ("report", "scoring") for file in (PACKAGE / folder).rglob("*.py")
    ]
    files = [*_files_under(PACKAGE / "report" / "templates"), *_files_under(BUNDLE / "analysis"), *analyses]
    return code_fingerprint([f"{_JOBS}.summarise", *modules], skip=[_RECIPES], files=files)


def _module_name(file: Path) -> str:
    return ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts)


def _files_under(folder: Path, pattern: str = "*") -> list[Path]:
    return sorted(file for file in folder.rglob(pattern) if file.is_file() and file.suffix != ".pyc")
