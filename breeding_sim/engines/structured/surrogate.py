"""A stand-in for the deviance that costs no factorisation: a quadratic on scales that remove its skew.

With many records a variance v enters the deviance much as n log(v + c) + s / (v + c) does, where c is the
noise through which its effects are seen. That has no third derivative in (v + c)^(−1/3).
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.engines.structured.likelihood import Point


@dataclass(frozen=True, eq=False)
class Surrogate:
    """The deviance less that at `centre`, where every scale has a slope of one. Covariances keep theirs."""

    centre: Floats
    gradient: Floats
    curvature: Floats
    variances: np.ndarray  # which components are a term's only variance
    with_noise: Floats  # v + c, of those
    correlations: np.ndarray  # which are correlations between neighbours; they take Fisher's z

    @classmethod
    def at(cls, point: Point) -> Self:
        structure, centre = point.structure, point.components
        variances = np.zeros(len(centre), bool)
        for term, part in zip(structure.terms, structure.components, strict=True):
            variances[part.start] = len(term.layers) == 1
        with_noise = np.maximum(point.squares / point.curvature.diagonal(), centre)[variances]
        return cls(centre, point.gradient, point.curvature, variances, with_noise, structure.between_levels)

    def matching(self, components: Floats, gradients: Floats) -> Self:
        """With the right mean gradient over these points."""
        changes, stretches = self._rescaled(components)
        return replace(self, gradient=np.mean(gradients / stretches - changes @ self.curvature, axis=0))

    def __call__(self, components: Floats) -> tuple[float, Floats]:
        """With its gradient."""
        change, stretch = self._rescaled(components)
        pull = self.curvature @ change
        return float(change @ (self.gradient + pull / 2)), (self.gradient + pull) * stretch

    def _rescaled(self, components: Floats) -> tuple[Floats, Floats]:
        """The change from the centre on each scale, and its derivative."""
        change, stretch = components - self.centre, np.ones(components.shape)
        ratio = 1 + change[..., self.variances] / self.with_noise
        change[..., self.variances] = 3 * self.with_noise * (1 - ratio ** (-1 / 3))
        stretch[..., self.variances] = ratio ** (-4 / 3)
        new, old = components[..., self.correlations], self.centre[self.correlations]
        change[..., self.correlations] = (1 - old**2) * (np.arctanh(new) - np.arctanh(old))
        stretch[..., self.correlations] = (1 - old**2) / (1 - new**2)
        return change, stretch
