"""Run the chains until they have converged, and pool what a fit needs, in the trait's units."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.engines.bayesr.chain import INCLUDED_SHARE, Chain
from breeding_sim.engines.bayesr.design import Design
from breeding_sim.engines.bayesr.history import History
from breeding_sim.engines.bayesr.options import BayesROptions
from breeding_sim.engines.convergence import convergence
from breeding_sim.model.marker_effects import MarkerEffects
from breeding_sim.model.progress import Progress
from breeding_sim.model.variances import with_proportions


@dataclass(frozen=True, eq=False)
class Samples:
    """Traces are chains × draws. In the kept joint draws, the chains follow one another.

    The draws of effects are shifted to their mean over every sweep, which is more precise than their own.
    """

    iterations: int  # of each chain
    variances: dict[str, Floats]  # the traces of all variances and proportions
    watched: dict[str, Floats]  # the traces that decide on convergence
    unconverged: dict[str, dict[str, float]]  # those of them that miss the targets, with their diagnostics
    kept_variances: dict[str, Floats]
    values: dict[str, Floats]  # `fixed` and the independent terms
    markers: MarkerEffects
    inclusion_by_chain: Floats


def sample(design: Design, options: BayesROptions, rng: np.random.Generator, progress: Progress) -> Samples:
    """`progress` counts towards the next check of convergence, so its total can grow."""
    lengths, sweeps = options.lengths(), count(1)
    length = lengths[0]

    def report() -> None:
        progress(next(sweeps), options.chains * (options.warmup + length))

    histories = []
    for number, stream in enumerate(rng.spawn(options.chains)):
        chain = Chain(design, options, stream, sparseness=(number + 0.5) / options.chains)
        for _ in range(options.warmup):
            chain.advance(tune=True)
            report()
        histories.append(History(chain, options))

    for length in lengths:
        for history in histories:
            history.extend(length, report)
        traces = _by_name([history.trace for history in histories])
        variances = _variances(traces, design)
        watched = {name: variances[name] for name in [*traces, "narrow_heritability"] if name in variances}
        watched[INCLUDED_SHARE] = traces[INCLUDED_SHARE]
        if not (unconverged := _unconverged(watched, options)):
            break

    kept = _by_name([[draw.scalars for draw in history.draws] for history in histories])
    return Samples(
        iterations=length,
        variances=variances,
        watched=watched,
        unconverged=unconverged,
        kept_variances={name: draws.ravel() for name, draws in _variances(kept, design).items()},
        values=_values(histories, design),
        markers=_marker_effects(histories, design.unit),
        inclusion_by_chain=np.array([history.inclusion_sums for history in histories]) / length,
    )


def _unconverged(watched: Mapping[str, Floats], options: BayesROptions) -> dict[str, dict[str, float]]:
    by_trace = {name: convergence(trace[np.newaxis]) for name, trace in watched.items()}
    return {
        name: found
        for name, found in by_trace.items()
        if not (found["r_hat"] <= options.max_r_hat and found["ess_bulk"] >= options.min_ess)
    }


def _by_name(chains: Sequence[Sequence[Mapping[str, float]]]) -> dict[str, Floats]:
    return {name: np.array([[draw[name] for draw in chain] for chain in chains]) for name in chains[0][0]}


def _variances(scalars: Mapping[str, Floats], design: Design) -> dict[str, Floats]:
    variances = {name: design.unit**2 * draws for name, draws in scalars.items() if name != INCLUDED_SHARE}
    variances["residual"] *= design.weight_unit
    return with_proportions(variances)


def _values(histories: Sequence[History], design: Design) -> dict[str, Floats]:
    values = {}
    for name in histories[0].value_sums:
        draws = np.array([draw.values[name] for history in histories for draw in history.draws])
        mean = np.mean([history.value_sums[name] / history.length for history in histories], axis=0)
        values[name] = design.unit * (draws - draws.mean(axis=0) + mean)
    values["fixed"] += design.least_squares
    return values


def _marker_effects(histories: Sequence[History], unit: float) -> MarkerEffects:
    sums = [(history.effect_sums, history.square_sums, history.inclusion_sums) for history in histories]
    mean, mean_square, inclusion = np.mean(sums, axis=0) / histories[0].length
    draws = [draw.effects for history in histories for draw in history.draws]
    centre = sum(draws, np.zeros(len(mean))) / len(draws)
    return MarkerEffects(
        mean=unit * mean,
        sd=unit * np.sqrt(np.maximum(mean_square - mean**2, 0)),
        inclusion=inclusion,
        deviations=np.array([(draw - centre).astype(np.float16) for draw in draws]),
        deviation_unit=unit,
    )
