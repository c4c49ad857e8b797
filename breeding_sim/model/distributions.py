"""Marginal distributions of estimates. Axis 0 of each array runs over draws or components."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from breeding_sim.arrays import Floats
from breeding_sim.display import Displayed

_NEWTON_STEPS = 12


class _Marginals(Displayed):
    @cached_property
    @abstractmethod
    def mean(self) -> Floats: ...

    @cached_property
    @abstractmethod
    def sd(self) -> Floats: ...

    def _headline(self) -> str:
        return f"{self.mean.size:,} elements" if self.mean.ndim else f"mean {self.mean:.4g}, sd {self.sd:.3g}"

    def _table(self) -> dict[str, Floats]:
        return {"mean": self.mean.ravel(), "sd": self.sd.ravel()}


@dataclass(frozen=True, eq=False, repr=False)
class Sample(_Marginals):
    """Weighted points: MCMC draws, quadrature nodes, or a single point estimate."""

    points: Floats
    """Points × elements."""
    weights: Floats
    """One for each point. They sum to one."""

    @classmethod
    def of_draws(cls, draws: Floats) -> Self:
        """Equally weighted `draws`, which lie along the first axis."""
        return cls(draws, np.full(len(draws), 1 / len(draws)))

    @classmethod
    def at_point(cls, estimate: Floats | float) -> Self:
        """An `estimate` without uncertainty."""
        return cls.of_draws(np.asarray(estimate, dtype=float)[np.newaxis])

    @cached_property
    def mean(self) -> Floats:
        """Each element's mean."""
        return self.weights @ self.points

    @cached_property
    def sd(self) -> Floats:
        """Each element's standard deviation."""
        return np.sqrt(self.weights @ (self.points - self.mean) ** 2)

    def cdf(self, value: Floats) -> Floats:
        """Each element's probability of being at most `value`."""
        return self.weights @ (self.points <= value)

    def quantile(self, probability: float) -> Floats:
        """Each element's quantile at this `probability`."""
        return np.quantile(self.points, probability, axis=0, weights=self.weights, method="inverted_cdf")

    def crps(self, truth: Floats) -> Floats:
        """E|X − `truth`| − E|X − X′| / 2; for a point estimate, the absolute error."""
        order = np.argsort(self.points, axis=0)
        weights = self.weights[order]
        below = np.cumsum(weights, axis=0) - weights / 2
        half_spread = np.sum(weights * (2 * below - 1) * np.take_along_axis(self.points, order, 0), axis=0)
        return self.weights @ np.abs(self.points - truth) - half_spread

    def widened(self, variance: Floats) -> "Sample":
        """Stretched about the mean, until it has so much more variance. A point estimate stays one."""
        growth = np.divide(variance, self.sd**2, out=np.zeros_like(self.sd), where=self.sd > 0)
        return Sample(self.mean + (self.points - self.mean) * np.sqrt(1 + growth), self.weights)


class DeferredSample(Sample):
    """Its points are made on first use, which a mean that is known beforehand does not count as."""

    def __init__(self, make: Callable[[], Sample], mean: Floats | None) -> None:
        self._make, self._mean = make, mean

    @cached_property
    def points(self) -> Floats:
        return self._make().points

    @cached_property
    def weights(self) -> Floats:
        return self._make().weights

    @cached_property
    def mean(self) -> Floats:
        return super().mean if self._mean is None else self._mean


@dataclass(frozen=True, eq=False, repr=False)
class NormalMixture(_Marginals):
    """For each element, a mixture of normal distributions with shared weights."""

    means: Floats
    """Components × elements."""
    sds: Floats
    """The components' standard deviations, in the same shape."""
    weights: Floats
    """One for each component. They sum to one."""

    @classmethod
    def normal(cls, mean: Floats, sd: Floats) -> Self:
        """One normal distribution for each element, with this `mean` and `sd`."""
        means = np.asarray(mean)[np.newaxis]
        return cls(means, np.asarray(sd)[np.newaxis] if np.ndim(sd) else np.full(means.shape, sd), np.ones(1))

    @cached_property
    def mean(self) -> Floats:
        """Each element's mean."""
        return self.weights @ self.means

    @cached_property
    def sd(self) -> Floats:
        """Each element's standard deviation."""
        return np.sqrt(self.weights @ (self.sds**2 + (self.means - self.mean) ** 2))

    def cdf(self, value: Floats) -> Floats:
        """Each element's probability of being at most `value`."""
        return self.weights @ ndtr(_standardised(value - self.means, self.sds))

    def quantile(self, probability: float) -> Floats:
        """Each element's quantile at this `probability`."""
        # Cantelli's inequality brackets the quantile of any distribution.
        lower = self.mean - self.sd * np.sqrt((1 - probability) / probability)
        upper = self.mean + self.sd * np.sqrt(probability / (1 - probability))
        value = self.mean + self.sd * ndtri(probability)
        sds = np.maximum(self.sds, 1e-100)
        for step in range(_NEWTON_STEPS + 32):
            scores = (value - self.means) / sds
            excess = self.weights @ ndtr(scores) - probability
            lower = np.where(excess < 0, value, lower)
            upper = np.where(excess < 0, upper, value)
            if np.all(found := (np.abs(excess) < 1e-10) | (upper - lower <= 1e-9 * self.sd)):
                break
            density = self.weights @ (np.exp(-np.minimum(scores**2, 1000) / 2) / sds) / np.sqrt(2 * np.pi)
            newton = value - excess / np.maximum(density, 1e-300)
            # Bisection takes over where Newton's steps leave the bracket, or do not settle.
            trusted = (lower < newton) & (newton < upper) & (step < _NEWTON_STEPS)
            value = np.where(found, value, np.where(trusted, newton, (lower + upper) / 2))
        return value

    def crps(self, truth: Floats) -> Floats:
        """Each element's continuous ranked probability score against its `truth`."""
        from breeding_sim.model.mixture_crps import mixture_crps  # numba is slow to import

        return mixture_crps(self.means, self.sds, self.weights, truth)

    def widened(self, variance: Floats) -> Self:
        """After adding independent normal noise."""
        return replace(self, sds=np.sqrt(self.sds**2 + variance))


Distribution = Sample | NormalMixture


def _standardised(deviation: Floats, sd: Floats) -> Floats:
    # A variance estimated at zero makes a point mass.
    return deviation / np.maximum(sd, 1e-100)
