"""Directions, the terms' shares of the explained variance, and their coordinates."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from breeding_sim.arrays import Floats, Integers

_OFFSET = 0.4  # the likelihood bends most where a share is small, so the coordinates stretch there
_LIMIT = np.log((1 + _OFFSET) / _OFFSET)


@dataclass(frozen=True)
class Lattice:
    """A trapezoid rule over the prior's scores for its last splits, out to a radius."""

    axes: int
    splits: int  # in all
    step: float = 0.4
    reach: float = 5.3

    @cached_property
    def _steps(self) -> Integers:
        """Points × splits. A top split that no direction depends on stays at zero."""
        half, held = int(self.reach / self.step), self.splits - self.axes
        steps = np.indices([1] * held + [2 * half + 1] * self.axes).reshape(self.splits, -1).T
        steps[:, held:] -= half
        return steps[np.linalg.norm(steps, axis=1) <= half]

    @cached_property
    def radii(self) -> Floats:
        return self.step * np.linalg.norm(self._steps, axis=1)

    @cached_property
    def coarse(self) -> np.ndarray:
        """Marks the points of the rule with twice the step."""
        return (self._steps % 2).sum(axis=1) == 0

    @cached_property
    def scores(self) -> Floats:
        return self.step * self._steps


def coordinates_of(directions: Floats) -> Floats:
    """Each term's share of itself and the later terms, stretched near 0 and 1, on [−1, 1]."""
    remaining = np.cumsum(directions[:, ::-1], axis=1)[:, :0:-1]
    fractions = directions[:, :-1] / remaining
    return np.log((fractions + _OFFSET) / (1 - fractions + _OFFSET)) / _LIMIT


def direction_at(coordinates: Sequence[float]) -> Floats:
    fractions = np.clip((1 + 2 * _OFFSET) * special.expit(_LIMIT * np.array(coordinates)) - _OFFSET, 0, 1)
    return np.append(fractions, 1) * np.cumprod([1, *(1 - fractions)])
