"""Fit a method to a user's data, and work out what a breeder wants to know from the fit."""

import numpy as np
from pydantic import Field
from scipy.stats import qmc

from breeding_sim.data.dataset import GENETIC_TERMS
from breeding_sim.data.load import LoadedData
from breeding_sim.data.wording import listed
from breeding_sim.engines.estimators import MixedModelEstimator, estimator_for
from breeding_sim.errors import InputError
from breeding_sim.evaluation.effect_tables import fixed_effect_table, random_effect_table, residual_table
from breeding_sim.evaluation.marker_effects import marker_effect_table
from breeding_sim.evaluation.method_choice import check_tree, choose_method
from breeding_sim.evaluation.sensitivity import sensitivity_table
from breeding_sim.evaluation.value_table import value_table, with_ranks, with_top_probabilities
from breeding_sim.evaluation.variance_table import variance_table
from breeding_sim.model.fit import Fit, Progress, Status, no_progress
from breeding_sim.model.methods import MARKER_ENGINES, Method
from breeding_sim.model.model import Model, build_model
from breeding_sim.model.priors import GammaTotalPrior
from breeding_sim.model.tree_prior import TreePrior
from breeding_sim.model.variances import DERIVED, with_proportions
from breeding_sim.report.fit_results import FitResults, StatedPrior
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
    """Fit `method`, by default ADX-tree-expert, and shortlist the `top` best varieties and parents.

    `sensitivity` refits under two other priors. `draws` joint draws give the chances of being in the top
    and the spread of the realised variances; unless the engine samples, nothing else depends on `seed`.
    BayesR tells `progress` how many iterations are done, and of how many.
    """
    method = method if isinstance(method, Method) else choose_method(method)
    dataset, count = data.dataset, len(data.dataset.ids)
    _Request.parse({"top": top, "draws": draws, "seed": seed}, origin="An option of the fit")
    if draws * count > _MOST_DRAWN_VALUES:
        raise InputError(f"{count:,} individuals allow at most {_MOST_DRAWN_VALUES // count:,} draws.")
    check_tree(method, dataset)
    top = min(top, count)

    for_fit, for_draws, for_refits = np.random.default_rng(seed).spawn(3)
    estimator = estimator_for(method, progress=progress)
    fit = estimator.fit(dataset, rng=for_fit)
    if fit.status == Status.FAILED:
        raise InputError(f"The fit failed. {fit.message}")
    joint = fit.draw(draws, for_draws) if fit.draw else None

    # Only reliabilities and the picture of the prior need more than the fit.
    model = build_model(method, dataset) if isinstance(estimator, MixedModelEstimator) else None
    own = {term.name: term.diagonal for term in (model.terms if model else ()) if term.name in GENETIC_TERMS}
    values = with_ranks(value_table(dataset.ids, fit.values, fit.variances, own), lower_is_better)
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
        variances=variance_table(fit, joint, _genetic_definitions(method, data)),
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
        notes=_model_notes(method, fit),
        warnings=(*status_warnings(fit), *_boundary_warnings(fit)),
    )


def status_warnings(fit: Fit) -> tuple[str, ...]:
    if fit.status == Status.OK:
        return (fit.message,) if fit.message else ()
    return (f"The fit ended as '{fit.status}', so do not rely on its results. {fit.message}".strip(),)


def _boundary_warnings(fit: Fit) -> list[str]:
    """Likelihood estimates at the edge of their range, which make the values look certain."""
    estimates = {term: float(variance.mean) for term, variance in fit.variances.items()}
    remedy = "A Bayesian method, such as the default, allows for the uncertainty of the variances."
    if estimates.get("genetic") == 0:
        return [f"The genetic variance is estimated at zero, so no individual ranks above another. {remedy}"]
    if estimates.get("additive") == 0:
        return [f"The additive variance is estimated at zero, so no parent ranks above another. {remedy}"]
    if estimates and estimates["residual"] < 1e-6 * estimates["phenotypic"]:
        return [
            f"The residual variance is estimated at zero, so the records count as free of error. {remedy}"
        ]
    return []


def _genetic_definitions(method: Method, data: LoadedData) -> dict[str, str]:
    if method.engine in MARKER_ENGINES:
        return {"additive": "Sample variance of the true additive values of the individuals with records"}
    return {term: f"Variance parameter of {scaling}" for term, scaling in _scalings(method, data).items()}


def _scalings(method: Method, data: LoadedData) -> dict[str, str]:
    """What each genetic variance multiplies."""
    if method.components:
        return {"additive": "the principal components' scores, scaled so that their variances sum to 1"}
    if method.vanraden and data.panel:
        return {"additive": "VanRaden's matrix, ZZ' / 2 sum p(1 - p)"}
    return {
        term: f"the {term} matrix, which was divided by {divisor:.6g}, the geometric mean of its diagonal"
        for term, divisor in data.summary.divisors.items()
    }


def _model_notes(method: Method, fit: Fit) -> tuple[str, ...]:
    terms = [term for term in fit.variances if term not in DERIVED]
    variances = f", with the variances {listed(terms, len(terms))}" if terms else ""
    notes = [f"Fitted {method.name} by {method.engine}{variances}."]
    if absent := [term for term in method.terms if term not in fit.variances]:
        notes.append(f"Left {' and '.join(absent)} out of the model, for want of a matrix.")
    if at_zero := [term for term in terms if fit.variances[term].mean == 0]:
        notes.append(f"Estimated at zero, where there is no standard error: {listed(at_zero)}.")
    return tuple(notes)


def _stated_prior(model: Model) -> StatedPrior | None:
    # Other priors give only weighted draws of the shares.
    if not isinstance(prior := model.prior, GammaTotalPrior):
        return None
    scores = qmc.MultivariateNormalQMC(np.zeros(len(prior.names) - 1), rng=0).random(2**14)
    shares = with_proportions(dict(zip(prior.names, prior.shares(scores).T, strict=True)))
    return StatedPrior(prior.root if isinstance(prior, TreePrior) else None, shares)
