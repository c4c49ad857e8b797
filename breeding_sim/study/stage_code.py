"""The code behind each stage."""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from breeding_sim.bundle import BUNDLE
from breeding_sim.model.methods import Method
from breeding_sim.study.fingerprints import PACKAGE, Code, files_under, modules_under
from breeding_sim.study.sources import FoldsSource, ProgrammeSource
from breeding_sim.user_code import Reference

_JOBS = "breeding_sim.study.jobs"
# The recipes import the settings of every stage. What they decide is hashed as the recipe's content.
_RECIPES = "breeding_sim.study.recipes"
_SELECTORS = "breeding_sim.study.selectors"
# It says which chromosomes a replicate gets. What it imports does not concern a programme.
_SOURCES = PACKAGE / "study" / "sources.py"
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


def of_founders() -> Code:
    return _of_jobs("founders")


def of_simulation(source: ProgrammeSource) -> Code:
    code = _of_jobs("simulate") + Code(skip=(_SELECTORS,), files=(_SOURCES, *source.files()))
    if source.programme:
        code += Code(own=(source.programme,))
    if source.selection:
        code += Code((_SELECTORS,)) + _of_methods(choice.method for choice in source.selection.values())
    return code


def of_preparation(source: FoldsSource) -> Code:
    return _of_jobs("prepare", "decompose") + Code(files=tuple(source.files()))


def of_export() -> Code:
    return _of_jobs("export") + Code(skip=(_SELECTORS,))


def of_fits(methods: Iterable[Method]) -> Code:
    return _of_jobs("fit") + _of_methods(methods)


def of_metric(function: Reference, files: tuple[Path, ...]) -> Code:
    return _of_jobs("measure") + Code(files=files, own=(function,))


def of_summary(analyses: Iterable[Path]) -> Code:
    templates = files_under(PACKAGE / "report" / "templates")
    return _of_jobs("summarise") + Code(
        files=templates + files_under(BUNDLE / "analysis"), own=tuple(analyses)
    )


def _of_jobs(*stages: str) -> Code:
    return Code(tuple(f"{_JOBS}.{stage}" for stage in stages), skip=(_RECIPES,))


def _of_methods(methods: Iterable[Method]) -> Code:
    code = Code()
    for method in methods:
        code += _of_engine(method.engine)
        code += Code(files=method.files, own=(method.estimator,) if method.estimator else ())
        # Its makefile holds the version. That of the CmdStan which we install is in our own code.
        if method.engine.startswith("stan") and (cmdstan := os.environ.get("CMDSTAN")):
            code += Code(files=(Path(cmdstan, "makefile"),))
    return code


@cache
def _of_engine(engine: str) -> Code:
    foreign = set(_HOMES.values()) - {_HOMES.get(engine)}
    modules = modules_under("engines")
    programs = files_under(BUNDLE / "models", "*.stan") + files_under(BUNDLE / "models", "*.hpp")
    return Code(
        tuple(module for module in modules if module.split(".")[2] not in foreign),
        files=programs if engine.startswith("stan") else (),
    )
