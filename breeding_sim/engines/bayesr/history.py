"""What is kept of one chain after warm-up, in the design's units. It stays bounded as the chain grows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.engines.bayesr.chain import Chain
from breeding_sim.engines.bayesr.options import BayesROptions
from breeding_sim.engines.convergence import evenly_spaced

_LONGEST_TRACE = 1000  # of a chain of no given length; it is then thinned by half


@dataclass(frozen=True, eq=False)
class JointDraw:
    scalars: dict[str, float]
    values: dict[str, Floats]
    effects: Floats  # in single precision


class History:
    """Sums over every sweep, a trace of the scalars, and some joint draws spread over the whole length."""

    def __init__(self, chain: Chain, options: BayesROptions) -> None:
        self._chain, self._options, self._thin = chain, options, options.thin
        self._longest_trace = options.iterations or max(_LONGEST_TRACE, 4 * options.min_ess)
        self.length = 0
        self.trace: list[dict[str, float]] = []
        self.draws: list[JointDraw] = []
        self.value_sums = {name: np.zeros_like(value) for name, value in chain.values().items()}
        self.effect_sums, self.square_sums, self.inclusion_sums = np.zeros((3, len(chain.mixture.effects)))

    def extend(self, length: int, after_sweep: Callable[[], None]) -> None:
        chain, mixture, to_keep = self._chain, self._chain.mixture, self._make_room(length)
        while self.length < length:
            chain.advance(tune=False)
            values = chain.values()
            for name, value in values.items():
                self.value_sums[name] += value
            self.effect_sums += mixture.effects
            self.square_sums += mixture.effects**2
            self.inclusion_sums += mixture.inclusion
            if self.length in to_keep:
                self.draws.append(JointDraw(chain.scalars(), values, mixture.effects.astype(np.float32)))
            self.length += 1
            if self.length % self._thin == 0:
                self.trace.append(chain.scalars())
            if len(self.trace) > self._longest_trace:
                self.trace, self._thin = self.trace[1::2], 2 * self._thin
            after_sweep()

    def _make_room(self, length: int) -> set[int]:
        """Thin the joint draws to the old sweeps' part of the new length. Returns the sweeps to keep next."""
        count = min(length // self._options.thin, self._options.kept_each)
        self.draws = [
            self.draws[row] for row in evenly_spaced(1, len(self.draws), count * self.length // length)
        ]
        return set(self.length + evenly_spaced(1, length - self.length, count - len(self.draws)))
