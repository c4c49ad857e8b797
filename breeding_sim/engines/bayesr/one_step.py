"""BayesR with every other effect in the same model."""

from dataclasses import dataclass

import numpy as np

from breeding_sim.data.dataset import Dataset
from breeding_sim.engines.bayesr import kernels
from breeding_sim.engines.bayesr.chain import INCLUDED_SHARE
from breeding_sim.engines.bayesr.design import design_of, markers_of
from breeding_sim.engines.bayesr.options import BayesROptions
from breeding_sim.engines.bayesr.sampling import Samples, sample
from breeding_sim.engines.convergence import convergence, evenly_spaced
from breeding_sim.model.distributions import Sample
from breeding_sim.model.fit import Draws, Fit, Status
from breeding_sim.model.progress import Progress, no_progress


@dataclass(frozen=True)
class BayesR:
    """The variance `additive` is the sample variance of the genetic values of individuals with records."""

    options: BayesROptions
    progress: Progress = no_progress

    def fit(self, data: Dataset, *, rng: np.random.Generator) -> Fit:
        options, markers = self.options, markers_of(data)
        samples = sample(design_of(data), options, rng, self.progress)
        genetic = samples.markers.genetic_draws(markers, markers.genotypes)
        values = {"genetic": genetic, "additive": genetic, **samples.values}

        def draw(count: int, rng: np.random.Generator) -> Draws:
            chains = min(options.chains, count)
            rows = evenly_spaced(chains, len(genetic) // options.chains, count)
            return Draws(
                {name: draws[rows] for name, draws in samples.kept_variances.items()},
                {name: draws[rows] for name, draws in values.items()},
                chains,
            )

        of_variances = [trace for name, trace in samples.watched.items() if name != INCLUDED_SHARE]
        of_share = convergence(samples.watched[INCLUDED_SHARE][np.newaxis])
        status, message = _verdict(samples, options)
        return Fit(
            status,
            values={name: Sample.of_draws(draws) for name, draws in values.items()},
            variances={name: Sample.of_draws(trace.ravel()) for name, trace in samples.variances.items()},
            diagnostics={
                **convergence(np.stack(of_variances)),
                **{f"{INCLUDED_SHARE}_{name}": value for name, value in of_share.items()},
                "inclusion_disagreement": float(np.ptp(samples.inclusion_by_chain, axis=0).max()),
                "iterations": samples.iterations,
            },
            message=message,
            draw=draw,
            traces=samples.watched,
            marker_effects=samples.markers,
        )


def _verdict(samples: Samples, options: BayesROptions) -> tuple[Status, str]:
    """Records of a polygenic trait say little about how many markers act, and values barely depend on it."""
    faults = {
        name: f"{name} (R-hat {found['r_hat']:.2f}, {found['ess_bulk']:.0f} effective draws)"
        for name, found in samples.unconverged.items()
    }
    if options.iterations:
        stopped = f"in {options.iterations:,} iterations"
        remedy = "Raise iterations, or give none, so that the chains run until they converge"
    else:
        stopped, remedy = f"at the cap of {options.longest:,} iterations", "Raise max_iterations"
    if set(faults) - {INCLUDED_SHARE}:
        return Status.NOT_CONVERGED, (
            f"The chains have not converged {stopped}, for {', '.join(faults.values())}. R-hat should be at "
            f"most {options.max_r_hat:g}, with at least {options.min_ess:g} effective draws. {remedy}."
        )
    if faults:
        return Status.OK, (
            f"The variances have converged {stopped}, but not {faults[INCLUDED_SHARE]}, so the inclusion "
            f"probabilities may be too high or too low throughout. {remedy}, if you need them."
        )
    return Status.OK, ""


def prepare() -> None:
    """Compile the kernels, by calling each with the types that a fit uses."""
    codes = np.zeros((1, 1), dtype=np.int8)
    one, shares = np.ones(1), np.full(4, 0.25)
    kernels.sweep(codes, *kernels.marker_sums(codes, one), one, one, one.copy(), shares, 1.0, False, one, one)
    kernels.genetic_values(codes, one, 1)
    kernels.draw_level_variance(1.0, one, one, shares, shares)
