"""Run the chains, and keep what a fit needs, in the trait's units."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from breeding_sim.arrays import Floats, Integers
from breeding_sim.engines.bayesr.chain import Chain
from breeding_sim.engines.bayesr.design import Design
from breeding_sim.engines.bayesr.options import BayesROptions
from breeding_sim.model.fit import Progress
from breeding_sim.model.marker_effects import MarkerEffects


@dataclass(frozen=True, eq=False)
class Samples:
    """Variances and shares are chains × draws. Effects are kept only at the draws `kept` of each chain.

    The draws of effects are shifted to their mean over every sweep, which is more precise than their own.
    """

    variances: dict[str, Floats]
    included_share: Floats  # the prior's probability that a marker has an effect
    kept: Integers
    values: dict[str, Floats]  # `fixed` and the independent terms
    markers: MarkerEffects
    inclusion_by_chain: Floats


def sample(design: Design, options: BayesROptions, rng: np.random.Generator, progress: Progress) -> Samples:
    shape, count = (options.chains, options.draws), len(design.codes)
    each = min(options.draws, options.kept_draws // options.chains)
    kept = np.arange(each) * options.draws // each
    variances: dict[str, Floats] = defaultdict(lambda: np.empty(shape))
    included_share, inclusion = np.empty(shape), np.zeros((options.chains, count))
    sums: dict[str, Floats] = {}
    draws: dict[str, list[Floats]] = defaultdict(list)
    marker_draws, marker_sums = np.empty((options.chains * each, count), np.float32), np.zeros((2, count))

    length = options.warmup + options.draws * options.thin
    for number, stream in enumerate(rng.spawn(options.chains)):
        chain = Chain(design, options, stream)
        for sweep in range(length):
            chain.advance(tune=sweep < options.warmup)
            progress(number * length + sweep + 1, options.chains * length)
            if sweep < options.warmup:
                continue
            mixture, values = chain.mixture, _values(chain, design)
            inclusion[number] += mixture.inclusion
            marker_sums[0] += mixture.effects
            marker_sums[1] += mixture.effects**2
            sums = {name: sums.get(name, 0) + value for name, value in values.items()}
            draw, between = divmod(sweep - options.warmup, options.thin)
            if between:
                continue
            included_share[number, draw] = 1 - mixture.shares[0]
            for name, variance in {"additive": mixture.genetic.var(ddof=1), **chain.variances}.items():
                variances[name][number, draw] = variance * design.unit**2
            if draw in kept:
                marker_draws[len(draws["fixed"])] = mixture.effects
                for name, value in values.items():
                    draws[name].append(value)

    sweeps = options.chains * options.draws * options.thin
    variances["residual"] *= design.weight_unit
    inclusion *= options.chains / sweeps
    mean, mean_square = marker_sums / sweeps
    return Samples(
        variances=dict(variances),
        included_share=included_share,
        kept=kept,
        values={name: rows - np.mean(rows, axis=0) + sums[name] / sweeps for name, rows in draws.items()},
        markers=MarkerEffects(
            mean=design.unit * mean,
            sd=design.unit * np.sqrt(np.maximum(mean_square - mean**2, 0)),
            inclusion=inclusion.mean(axis=0),
            deviations=(marker_draws - marker_draws.mean(axis=0)).astype(np.float16),
            deviation_unit=design.unit,
        ),
        inclusion_by_chain=inclusion,
    )


def _values(chain: Chain, design: Design) -> dict[str, Floats]:
    fixed = design.to_fixed @ chain.fixed
    fixed[0] -= design.code_offsets @ chain.mixture.effects
    levels = {name: design.unit * effects for name, effects in chain.levels.items()}
    return {"fixed": design.least_squares + design.unit * fixed, **levels}
