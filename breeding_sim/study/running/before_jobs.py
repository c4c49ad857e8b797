"""What a run does once before its jobs start: compiling, checking a user's code, and saving the plan."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from breeding_sim.study.planning.planner import Work
from breeding_sim.study.planning.recipes import FitRecipe, MetricRecipe, SourceRecipe
from breeding_sim.user_code import check_signature

_CACHES = {"NUMBA_CACHE_DIR": "numba", "MPLCONFIGDIR": "matplotlib"}


def get_ready(work: Work) -> None:
    """Compile once what parallel jobs would each compile, and freeze the settings that they read."""
    folders = dict.fromkeys(folder for job in work.plan.jobs for folder in job.folders)
    recipes = [work.recipes[folder] for folder in folders]
    methods = [method for recipe in recipes if isinstance(recipe, FitRecipe) for method in recipe.methods]
    if methods:
        from breeding_sim.engines.estimators import prepare  # only here, as planning alone must stay quick

        prepare(methods)
    # A misspelt name should show now, and not after hours of other work.
    for metric in {recipe.name: recipe for recipe in recipes if isinstance(recipe, MetricRecipe)}.values():
        complaint = f"{metric.function} must take (fit, truth, data) and its options"
        check_signature(metric.function.load(), complaint, ["fit", "truth", "data"], metric.options)
    for recipe in recipes:
        if isinstance(recipe, SourceRecipe):
            recipe.source.get_ready()
    work.save()


@contextmanager
def writable_caches(store: Path) -> Iterator[None]:
    """Move the caches into the store if the home folder is read-only, or each job would compile anew."""
    usual = user_cache_path().absolute()
    nearest = next(folder for folder in (usual, *usual.parents) if os.access(folder, os.F_OK))
    moved = [] if os.access(nearest, os.W_OK) else [name for name in _CACHES if name not in os.environ]
    os.environ.update({name: str(store.resolve() / ".cache" / _CACHES[name]) for name in moved})
    try:
        yield
    finally:
        for name in moved:
            del os.environ[name]
