"""Fit a method to a user's data, and work out what a breeder wants to know from the fit."""

import numpy as np
from pydantic import Field
from scipy.stats import qmc

from breeding_sim.data.dataset import GENETIC_TERMS, Dataset
from breeding_sim.data.load import LoadedData
from breeding_sim.engines.estimators import MixedModelEstimator, estimator_for
from breeding_sim.errors import InputError
from breeding_sim.evaluation.effect_tables import (
    fixed_effect_table,
    marker_effect_table,
    random_effect_table,
    residual_table,
)
from breeding_sim.evaluation.fit_notes import (
    boundary_warnings,
    heterosis_warnings,
    model_notes,
    outlier_warnings,
    status_warnings,
)
from breeding_sim.evaluation.fit_results import FitResults, StatedPrior
from breeding_sim.evaluation.method_choice import check_loaded, check_tree, choose_method
from breeding_sim.evaluation.sensitivity import sensitivity_table
from breeding_sim.evaluation.value_table import value_table, with_ranks, with_top_probabilities
from breeding_sim.evaluation.variance_table import variance_table
from breeding_sim.evaluation.weights import check_weights
from breeding_sim.model.fit import Fit, Progress, Status, no_progress
from breeding_sim.model.methods import Method
from breeding_sim.model.model import Model, build_model
from breeding_sim.model.priors.base import GammaTotalPrior
from breeding_sim.model.priors.tree_prior import TreePrior
from breeding_sim.model.variances import with_proportions
from breeding_sim.settings import Settings

_MOST_DRAWN_VALUES = 50_000_000  # draws × individuals: 0.4 GB for each term


class _Request(Settings):
    top: int = Field(ge=1)
    draws: int = Field(ge=100, le=100_000)
    seed: int = Field(ge=0)


def evaluate(
    data: LoadedData,
    method: Method | str | None = None,
    *,
    top: int = 10,
    lower_is_better: bool = False,
    sensitivity: bool = True,
    draws: int = 1000,
    seed: int = 1,
    progress: Progress = no_progress,
) -> FitResults:
    """Fit `method`, by default ADX-tree-broad, and shortlist the `top` best varieties and parents.

    `sensitivity` refits under two other priors. `draws` joint draws give the chances of being in the top
    and the spread of the realised variances; unless the engine samples, nothing else depends on `seed`.
    BayesR tells `progress` how many iterations are done, and of how many.
    """
    check_loaded(data)
    method = method if isinstance(method, Method) else choose_method(method)
    if method.estimator:
        raise InputError(
            "An estimator of your own can be cross-validated or put in a study, but not evaluated."
        )
    dataset, count = data.dataset, len(data.dataset.ids)
    _Request.parse({"top": top, "draws": draws, "seed": seed}, origin="An option of the fit")
    if draws * count > _MOST_DRAWN_VALUES:
        raise InputError(f"{count:,} individuals allow at most {_MOST_DRAWN_VALUES // count:,} draws.")
    check_tree(method, dataset)
    check_weights(dataset)
    top = min(top, count)

    for_fit, for_draws, for_refits = np.random.default_rng(seed).spawn(3)
    fit, model = _fit(method, dataset, for_fit, progress)
    if fit.status == Status.FAILED:
        raise InputError(f"The fit failed. {fit.message}")
    joint = fit.draw(draws, for_draws) if fit.draw else None

    own = {term.name: term.diagonal for term in model.terms} if model else {"additive": np.ones(count)}
    variances = {term: fit.expected_variance(term) for term in GENETIC_TERMS if term in fit.variances}
    unrecorded = {term: variance * (own[term] + fit.unmarked) for term, variance in variances.items()}
    values = with_ranks(value_table(dataset.ids, fit.values, unrecorded), lower_is_better)
    if joint is not None:
        values = with_top_probabilities(values, joint.values, top, lower_is_better)
    return FitResults(
        data=data,
        method=method,
        top=top,
        lower_is_better=lower_is_better,
        seed=seed,
        fit=fit,
        draws=joint,
        prior=_stated_prior(model) if model and method.prior else None,
        values=values.assign(records=np.bincount(dataset.records.individual, minlength=count)),
        variances=variance_table(fit, joint, method, data),
        fixed_effects=fixed_effect_table(fit, dataset),
        random_effects=random_effect_table(fit, dataset),
        marker_effects=marker_effect_table(fit, dataset, data.panel, method)
        if data.panel and method.terms
        else None,
        residuals=residual_table(fit, data),
        sensitivity=sensitivity_table(
            method, dataset, fit, top=top, lower_is_better=lower_is_better, rng=for_refits
        )
        if sensitivity
        else None,
        notes=model_notes(method, fit),
        warnings=(
            *status_warnings(fit),
            *boundary_warnings(fit),
            *heterosis_warnings(method, fit, dataset),
            *outlier_warnings(data.phenotypes),
        ),
    )


def _fit(
    method: Method, data: Dataset, rng: np.random.Generator, progress: Progress
) -> tuple[Fit, Model | None]:
    """With the model, if the method has one: reliabilities and the picture of the prior need it."""
    estimator = estimator_for(method, progress=progress)
    if not isinstance(estimator, MixedModelEstimator):
        return estimator.fit(data, rng=rng), None
    model = build_model(method, data)
    return estimator.fit_model(model, data, rng), model


def _stated_prior(model: Model) -> StatedPrior | None:
    # Other priors give only weighted draws of the shares.
    if not isinstance(prior := model.prior, GammaTotalPrior):
        return None
    scores = qmc.MultivariateNormalQMC(np.zeros(len(prior.names) - 1), rng=0).random(2**14)
    shares = with_proportions(dict(zip(prior.names, prior.shares(scores).T, strict=True)))
    return StatedPrior(prior.root if isinstance(prior, TreePrior) else None, shares)
