"""Marginal distributions of estimates. Axis 0 of each array runs over draws or components."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtr

from breeding_sim.arrays import Floats


@dataclass(frozen=True, eq=False)
class Sample:
    """Weighted points: MCMC draws, quadrature nodes, or a single point estimate."""

    points: Floats
    weights: Floats  # sum to one

    @classmethod
    def of_draws(cls, draws: Floats) -> Self:
        return cls(draws, np.full(len(draws), 1 / len(draws)))

    @classmethod
    def at_point(cls, estimate: Floats | float) -> Self:
        return cls.of_draws(np.asarray(estimate, dtype=float)[np.newaxis])

    @cached_property
    def mean(self) -> Floats:
        return self.weights @ self.points

    @cached_property
    def sd(self) -> Floats:
        return np.sqrt(self.weights @ (self.points - self.mean) ** 2)

    def cdf(self, value: Floats) -> Floats:
        return self.weights @ (self.points <= value)

    def quantile(self, probability: float) -> Floats:
        return np.quantile(self.points, probability, axis=0, weights=self.weights, method="inverted_cdf")

    def crps(self, truth: Floats) -> Floats:
        """E|X − truth| − E|X − X′| / 2; for a point estimate, the absolute error."""
        order = np.argsort(self.points, axis=0)
        weights = self.weights[order]
        below = np.cumsum(weights, axis=0) - weights / 2
        half_spread = np.sum(weights * (2 * below - 1) * np.take_along_axis(self.points, order, 0), axis=0)
        return self.weights @ np.abs(self.points - truth) - half_spread


@dataclass(frozen=True, eq=False)
class NormalMixture:
    """For each element, a mixture of normal distributions with shared weights."""

    means: Floats
    sds: Floats
    weights: Floats  # sum to one

    @classmethod
    def normal(cls, mean: Floats, sd: Floats) -> Self:
        return cls(np.asarray(mean)[np.newaxis], np.asarray(sd)[np.newaxis], np.ones(1))

    @cached_property
    def mean(self) -> Floats:
        return self.weights @ self.means

    @cached_property
    def sd(self) -> Floats:
        return np.sqrt(self.weights @ (self.sds**2 + (self.means - self.mean) ** 2))

    def cdf(self, value: Floats) -> Floats:
        return self.weights @ ndtr(_standardised(value - self.means, self.sds))

    def quantile(self, probability: float) -> Floats:
        # Cantelli's inequality brackets the quantile of any distribution.
        lower = self.mean - self.sd * np.sqrt((1 - probability) / probability)
        upper = self.mean + self.sd * np.sqrt(probability / (1 - probability))
        for _ in range(32):
            middle = (lower + upper) / 2
            short = self.cdf(middle) < probability
            lower, upper = np.where(short, middle, lower), np.where(short, upper, middle)
        return (lower + upper) / 2

    def crps(self, truth: Floats) -> Floats:
        """E|X − truth| − E|X − X′| / 2, in closed form (Grimit et al. 2006)."""
        first, second = np.triu_indices(len(self.weights), 1)
        variances = self.sds**2
        between = _mean_absolute(
            self.means[first] - self.means[second], np.sqrt(variances[first] + variances[second])
        )
        within = self.weights**2 @ self.sds / np.sqrt(np.pi)
        half_spread = (self.weights[first] * self.weights[second]) @ between + within
        return self.weights @ _mean_absolute(self.means - truth, self.sds) - half_spread


Distribution = Sample | NormalMixture


def _standardised(deviation: Floats, sd: Floats) -> Floats:
    # A variance estimated at zero makes a point mass.
    return deviation / np.maximum(sd, 1e-100)


def _mean_absolute(mean: Floats, sd: Floats) -> Floats:
    z = _standardised(mean, sd)
    return mean * (2 * ndtr(z) - 1) + sd * np.sqrt(2 / np.pi) * np.exp(-(z**2) / 2)
