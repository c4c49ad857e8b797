"""Whether the records bear their weights out.

The model takes weights as exact. Standard errors from two or three plots, or tiny weights that are meant to
switch records off, then leave too little residual variance, and intervals that are far too narrow.
"""

from dataclasses import replace

import numpy as np

from breeding_sim.data import limits
from breeding_sim.data.dataset import Dataset
from breeding_sim.engines.estimators import estimator_for
from breeding_sim.engines.gaussian.contrasts import ContrastSystem
from breeding_sim.errors import InputError
from breeding_sim.model.methods import ComponentChoice, resolve_method
from breeding_sim.model.model import build_model
from breeding_sim.model.structure.layout import has_layers

_WIDELY_SPREAD = 0.8  # the sd of their logs; weights of 1 to 10 plots have less
_DECISIVE = 12  # a difference in deviance, which right weights reach in under one trial in 400


def check_weights(data: Dataset) -> None:
    """Stop if an additive model fits far better with equal weights."""
    weights = data.records.weights
    if np.log(weights).std() < _WIDELY_SPREAD or len(data.ids) > limits.MAX_INDIVIDUALS:
        return
    unweighted = replace(data, records=replace(data.records, weights=np.ones_like(weights)))
    if _least_deviance(data) > _least_deviance(unweighted) + _DECISIVE:
        raise InputError(
            f"The weights differ up to {weights.max() / weights.min():.3g}-fold, but the records contradict "
            "them: equal weights fit far better. Standard errors from a few plots are too noisy to weight "
            "by. Weight by the number of plots, or not at all; and leave records out instead of giving them "
            "a tiny weight."
        )


def _least_deviance(data: Dataset) -> float:
    """Restricted, with the constants that depend on the weights."""
    # Slow to import, and few weights need checking.
    from breeding_sim.engines.likelihood.newton import NewtonOptions, fit_restricted

    if has_layers(data):
        reml = estimator_for(resolve_method("A-REML").for_estimates_alone())
        diagnostics = reml.fit(data, rng=np.random.default_rng(0)).diagnostics
        return -2 * diagnostics.get("log_likelihood", np.nan)
    components = None if "additive" in data.relationships else ComponentChoice()
    model = build_model(resolve_method({"name": "A-REML", "components": components}), data)
    fit = fit_restricted(model, NewtonOptions(variances_as_known=True), np.random.default_rng(0))
    point = ContrastSystem(model).evaluate(np.array([fit.variances[name].mean for name in model.names]))
    of_fixed_effects = -2 * np.linalg.slogdet(model.least_squares.to_effects)[1]
    return float(point.deviance + of_fixed_effects - np.log(data.records.weights).sum())
