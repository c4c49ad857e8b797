"""What the quadrature's short cuts cost in accuracy.

An error is the largest of any posterior mean or sd of g, a, d or x, in typical posterior sds of g. The
reference is a fit from scattered nodes at a tenth of the tolerance, in double precision and with every node
in full. `plain` is such a fit at the default tolerance. The other priors are set against fits of their own.
"""

import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import reference_data
from accuracy import largest_gap
from commands import TREES, write_inputs

from breeding_sim.data.dataset import Dataset
from breeding_sim.data.load import load_data
from breeding_sim.engines.gaussian.contrasts import ContrastSystem
from breeding_sim.engines.quadrature import engine, scattered
from breeding_sim.engines.quadrature.options import QuadratureOptions
from breeding_sim.evaluation.method_choice import choose_method
from breeding_sim.evaluation.sensitivity import other_priors
from breeding_sim.model.distributions import Distribution
from breeding_sim.model.fit import Fit
from breeding_sim.model.model import Model, build_model

OPTIONS, SMALL_TRIALS = QuadratureOptions(), 5
# A folder, a method and the columns.
REAL = (
    ("maize_hybrids", "ADX-tree-broad", {"trait": "grain_yield"}),
    ("maize_hybrids", "ADX-tree-expert", {"trait": "grain_moisture"}),
    ("mice", "ADX-comp", {"trait": "hdl", "factors": ["sex"]}),
    ("mice", "A-tree-broad", {"trait": "alp", "factors": ["sex"], "random": ["cage", "litter"]}),
)


def report() -> None:
    with tempfile.TemporaryDirectory() as name:
        write_inputs(folder := Path(name))
        for number, tree in enumerate(TREES):
            method = choose_method(tree=folder / f"tree{number}.yaml")
            models = [build_model(method, _simulated(folder, 100, f"y{k}")) for k in range(SMALL_TRIALS)]
            errors = [_errors(model, _fit(model)) for model in models]
            print(f"{SMALL_TRIALS} trials of 100, {tree}: {_described(*np.max(errors, axis=0))}", flush=True)
        for label, method_name, data in _large(folder):
            fit = _fit(model := build_model(choose_method(method_name), data))
            of_others = max(
                _error(fit.under_prior(belief, 0.03).values, _fit(replace(model, belief=belief)).values)
                for belief in other_priors(model.belief, model.names).values()
            )
            errors = _described(*_errors(model, fit))
            print(f"{label}, {method_name}: {errors}, other priors {of_others:.4f}", flush=True)


def _large(folder: Path) -> Iterator[tuple[str, str, Dataset]]:
    yield "1,000 simulated", "ADX-tree-broad", _simulated(folder, 1000, "y1")
    yield "1,000 simulated", "ADX-tree-opposite", _simulated(folder, 1000, "y2")
    for name, method, columns in REAL if reference_data.is_there() else ():
        yield f"{name}, {columns['trait']}", method, reference_data.load(name, **columns)


def _simulated(folder: Path, count: int, trait: str) -> Dataset:
    return load_data(
        genotypes=folder / f"{count}.bed", phenotypes=folder / f"{count}.csv", trait=trait
    ).dataset


def _fit(model: Model) -> Fit:
    return engine.fit(model, OPTIONS, np.random.default_rng(0))


def _errors(model: Model, fit: Fit) -> tuple[float, float]:
    system = ContrastSystem(model)
    system.is_large = False
    with np.errstate(all="ignore"):
        plain, reference = (
            scattered.integrate(model, system, QuadratureOptions(tolerance=tolerance)).values
            for tolerance in (OPTIONS.tolerance, OPTIONS.tolerance / 10)
        )
    return _error(fit.values, reference), _error(plain, reference)


def _described(error: float, plain: float) -> str:
    return f"error {error:.4f}, plain {plain:.4f}"


def _error(values: Mapping[str, Distribution], reference: Mapping[str, Distribution]) -> float:
    return largest_gap(values, reference) / reference["genetic"].sd.mean()
