"""Fit a method to a user's data, and work out what a breeder wants to know from the fit."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field
from scipy.special import ndtri

from breeding_sim.arrays import Floats
from breeding_sim.data.dataset import GENETIC_TERMS, Dataset
from breeding_sim.data.load import LoadedData
from breeding_sim.engines.estimators import MixedModelEstimator, estimator_for
from breeding_sim.engines.matrix_free.system import SIMULATIONS
from breeding_sim.errors import InputError
from breeding_sim.evaluation.fit_notes import (
    boundary_warnings,
    heterosis_warnings,
    model_notes,
    outlier_warnings,
    status_warnings,
)
from breeding_sim.evaluation.fit_results import FitResults, StatedPrior
from breeding_sim.evaluation.method_choice import choose_method, default_for
from breeding_sim.evaluation.sensitivity import sensitivity_table
from breeding_sim.evaluation.suitability import check_loaded, check_suits
from breeding_sim.evaluation.tables.combining_abilities import combining_abilities
from breeding_sim.evaluation.tables.effects import (
    fixed_effect_table,
    marker_effect_table,
    random_effect_table,
    residual_table,
)
from breeding_sim.evaluation.tables.rankings import Ranking, find_checks
from breeding_sim.evaluation.tables.variances import chromosome_table, correlation_table, variance_table
from breeding_sim.evaluation.weights import check_weights
from breeding_sim.model.fit import Fit, Status
from breeding_sim.model.methods import Method
from breeding_sim.model.model import Model
from breeding_sim.model.priors.base import GammaTotalPrior
from breeding_sim.model.priors.tree_prior import TreePrior
from breeding_sim.model.progress import Progress, no_progress
from breeding_sim.model.structure.views import Views
from breeding_sim.model.variances import with_proportions
from breeding_sim.settings import Settings

_FEWEST_DRAWS, _USUAL_DRAWS = 100, 1000
_MOST_DRAWN_VALUES = 50_000_000  # draws × individuals × environments and traits: 0.4 GB for each term
_USUAL_DRAWN_VALUES = 20_000_000
_PRIOR_DRAWS, _STRUCTURED_PRIOR_DRAWS = 2**14, 4000
_MOST_REFITTED_RECORDS = 4000


class _Request(Settings):
    top: int = Field(ge=1)
    draws: int | None = Field(ge=_FEWEST_DRAWS, le=100_000)
    seed: int = Field(ge=0)


def evaluate(
    data: LoadedData,
    method: Method | str | None = None,
    *,
    top: int = 10,
    lower_is_better: bool = False,
    checks: str | Sequence[str] = (),
    sensitivity: bool | None = None,
    draws: int | None = None,
    seed: int = 1,
    progress: Progress = no_progress,
) -> FitResults:
    """Fit a method to a trial, and shortlist the best individuals and parents.

    Args:
        data: What `load_data` returned.
        method: A method or its name. Without one, the default for such data.
        top: The length of the shortlists.
        lower_is_better: Rank the lowest values first.
        checks: Ids. Values are also given relative to their mean.
        sensitivity: Whether to refit under two other priors. That is done by default, unless a structured
            model is large.
        draws: The joint draws that give the chances of being in the top, and the spread of the realised
            variances. By default 1000, or fewer for large data.
        seed: Decides those draws. Nothing else depends on it unless the engine samples, as it does for the
            sds of a model with environments, several traits, a field or a pedigree.
        progress: Called with how many steps of the fit are done, and of about how many.
    """
    check_loaded(data)
    method = method if isinstance(method, Method) else choose_method(method, default=default_for(data))
    if method.estimator:
        raise InputError(
            "An estimator of your own can be cross-validated or put in a study, but not evaluated."
        )
    _Request.parse({"top": top, "draws": draws, "seed": seed}, origin="An option of the fit")
    dataset = data.dataset
    draws = _number_of_draws(draws, method, dataset)
    check_suits(method, dataset)
    check_weights(dataset, data.phenotypes)
    top = min(top, int(data.ranked.sum()))

    for_fit, for_draws, for_refits, for_crosses = np.random.default_rng(seed).spawn(4)
    ranking = Ranking(data, top, lower_is_better, find_checks(checks, data))
    fit, model = _fit(method, dataset, for_fit, progress)
    if fit.status == Status.FAILED:
        raise InputError(f"The fit failed. {fit.message}")
    joint = fit.draw(draws, for_draws) if fit.draw else None
    values = ranking.tables(fit, joint, fit.unrecorded or _unrecorded(fit, model, len(dataset.ids)))
    parents = crosses = None
    if data.hybrids and joint is not None:
        parents, crosses = combining_abilities(
            data.hybrids, dataset, fit, joint, top=top, lower_is_better=lower_is_better, rng=for_crosses
        )
    refits = None
    if model and (_refits_are_quick(model) if sensitivity is None else sensitivity):
        refits = sensitivity_table(method, model, fit, ranking, for_refits)
    structured = model is not None and model.structure is not None
    return FitResults(
        data=data,
        method=method,
        top=top,
        lower_is_better=lower_is_better,
        checks=tuple(dataset.ids[check] for check in ranking.checks),
        seed=seed,
        fit=fit,
        draws=joint,
        prior=_stated_prior(model) if model and method.prior else None,
        values=values.overall,
        environment_values=values.by_environment,
        trait_values=values.by_trait,
        combining_abilities=parents,
        crosses=crosses,
        correlations=correlation_table(fit),
        variances=variance_table(fit, joint, method, data),
        chromosomes=chromosome_table(fit, joint, model),
        fixed_effects=fixed_effect_table(fit, dataset),
        random_effects=random_effect_table(fit, dataset),
        marker_effects=marker_effect_table(fit, dataset, data.panel, method)
        if data.panel and dataset.markers and method.terms
        else None,
        residuals=residual_table(fit, data),
        sensitivity=refits,
        notes=model_notes(method, fit, data, structured=structured),
        warnings=(
            *status_warnings(fit, structured=structured),
            *boundary_warnings(fit),
            *(() if data.hybrids else heterosis_warnings(method, fit, dataset)),
            *outlier_warnings(data.phenotypes),
        ),
    )


def _number_of_draws(wanted: int | None, method: Method, data: Dataset) -> int:
    views = 1 + sum(len(by.levels) for by in (data.records.environment, data.records.trait) if by)
    values = len(data.ids) * views  # in one draw
    if wanted is None:
        # A fit without matrices has solved for its simulations already, and further draws are slow.
        usual = SIMULATIONS if data.products and method.matrices else _USUAL_DRAWS
        return int(np.clip(_USUAL_DRAWN_VALUES // values, _FEWEST_DRAWS, usual))
    if wanted > (most := max(_MOST_DRAWN_VALUES // values, _FEWEST_DRAWS)):
        raise InputError(f"{len(data.ids):,} individuals allow at most {most:,} draws of these values.")
    return wanted


def _refits_are_quick(model: Model) -> bool:
    return model.structure is None or len(model.records) <= _MOST_REFITTED_RECORDS


def _unrecorded(fit: Fit, model: Model | None, count: int) -> dict[str, Floats]:
    """The variance that each genetic term's values have before any records."""
    own = {term.name: term.diagonal for term in model.terms} if model else {"additive": np.ones(count)}
    terms = [term for term in GENETIC_TERMS if term in fit.variances]
    return {
        term: fit.expected_variance(term) * (own[term] + fit.unmarked + fit.left_out.get(term, 0))
        for term in terms
    }


def _fit(
    method: Method, data: Dataset, rng: np.random.Generator, progress: Progress
) -> tuple[Fit, Model | None]:
    """With the model, if the method has one: reliabilities and the picture of the prior need it."""
    estimator = estimator_for(method, progress=progress)
    if not isinstance(estimator, MixedModelEstimator):
        return estimator.fit(data, rng=rng), None
    model = estimator.model_of(data)
    return estimator.fit_model(model, data, rng), model


def _stated_prior(model: Model) -> StatedPrior | None:
    # Other priors give only weighted draws of the shares.
    if not isinstance(prior := model.prior, GammaTotalPrior):
        return None
    if structure := model.structure:
        layered, views = model.layered_prior, Views(structure)
        coordinates = np.random.default_rng(0).normal(size=(_STRUCTURED_PRIOR_DRAWS, layered.size))
        coordinates[:, : layered.traits] = 0  # the traits' totals, on which no share depends
        components = structure.components_at(layered(coordinates)[0])
        shares = views.variances(next(iter(views.by_trait.values()), views.overall), components)
    else:
        evenly = np.tile(ndtri((np.arange(_PRIOR_DRAWS) + 0.5) / _PRIOR_DRAWS), (len(prior.names) - 1, 1))
        scores = np.random.default_rng(0).permuted(evenly, axis=1).T
        shares = with_proportions(dict(zip(prior.names, prior.shares(scores).T, strict=True)))
    return StatedPrior(prior.root if isinstance(prior, TreePrior) else None, shares)
