"""BayesR with every other effect in the same model."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from breeding_sim.data.dataset import Dataset
from breeding_sim.engines.bayesr import kernels
from breeding_sim.engines.bayesr.design import design_of, markers_of
from breeding_sim.engines.bayesr.options import BayesROptions
from breeding_sim.engines.bayesr.sampling import sample
from breeding_sim.engines.convergence import convergence, evenly_spaced
from breeding_sim.model.distributions import Sample
from breeding_sim.model.fit import Draws, Fit, Progress, Status, no_progress
from breeding_sim.model.variances import with_proportions

INCLUDED_SHARE = "markers_with_effect"


@dataclass(frozen=True)
class BayesR:
    """The variance `additive` is the sample variance of the genetic values of individuals with records."""

    options: BayesROptions
    progress: Progress = no_progress

    def fit(self, data: Dataset, *, rng: np.random.Generator) -> Fit:
        options, markers = self.options, markers_of(data)
        samples = sample(design_of(data), options, rng, self.progress)
        variances = with_proportions(samples.variances)
        genetic = samples.markers.genetic_draws(markers, markers.genotypes)
        values = {"genetic": genetic, "additive": genetic, **samples.values}

        def draw(count: int, rng: np.random.Generator) -> Draws:
            chains = min(options.chains, count)
            rows = evenly_spaced(chains, len(samples.kept), count)
            return Draws(
                {name: trace[:, samples.kept].ravel()[rows] for name, trace in variances.items()},
                {name: draws[rows] for name, draws in values.items()},
                chains,
            )

        watched = {**samples.variances, "narrow_heritability": variances["narrow_heritability"]}
        traces = {**watched, INCLUDED_SHARE: samples.included_share}
        by_trace = {name: convergence(trace[np.newaxis]) for name, trace in traces.items()}
        status, message = _verdict(by_trace, options)
        return Fit(
            status,
            values={name: Sample.of_draws(draws) for name, draws in values.items()},
            variances={name: Sample.of_draws(trace.ravel()) for name, trace in variances.items()},
            diagnostics={
                **convergence(np.stack(list(watched.values()))),
                **{f"{INCLUDED_SHARE}_{name}": value for name, value in by_trace[INCLUDED_SHARE].items()},
                "inclusion_disagreement": float(np.ptp(samples.inclusion_by_chain, axis=0).max()),
            },
            message=message,
            draw=draw,
            traces=traces,
            marker_effects=samples.markers,
        )


def _verdict(by_trace: Mapping[str, Mapping[str, float]], options: BayesROptions) -> tuple[Status, str]:
    """Records of a polygenic trait say little about how many markers act, and values barely depend on it."""
    faults = {
        name: f"{name} (R-hat {found['r_hat']:.2f}, {found['ess_bulk']:.0f} effective draws)"
        for name, found in by_trace.items()
        if not (found["r_hat"] <= options.max_r_hat and found["ess_bulk"] >= options.min_ess)
    }
    remedy = f"Raise iterations (now {options.iterations}) and warmup (now {options.warmup})"
    if set(faults) - {INCLUDED_SHARE}:
        return Status.NOT_CONVERGED, (
            f"The chains have not converged for {', '.join(faults.values())}. R-hat should be at most "
            f"{options.max_r_hat:g}, with at least {options.min_ess:g} effective draws. {remedy}."
        )
    if faults:
        return Status.OK, (
            f"The variances have converged, but not {faults[INCLUDED_SHARE]}, so the inclusion probabilities "
            f"may be too high or too low throughout. {remedy} if you need them."
        )
    return Status.OK, ""


def prepare() -> None:
    """Compile the kernels, by calling each with the types that a fit uses."""
    codes, rng = np.zeros((1, 1), dtype=np.int8), np.random.default_rng(0)
    one, shares = np.ones(1), np.full(4, 0.25)
    means, squares = kernels.marker_moments(codes, one)
    kernels.sweep(codes, means, squares, one, one, one.copy(), shares, 1.0, one.copy(), one, one)
    kernels.genetic_values(codes, kernels.keep_quantiles(one, shares, shares, rng), 1)
    kernels.draw_level_variance(1.0, one, one, shares, shares)
