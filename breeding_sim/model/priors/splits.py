"""The prior distribution of one proportion of variance. Arguments are logits, which keep the tails exact."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache, cached_property

import numpy as np
from scipy import optimize, special

from breeding_sim.arrays import Floats
from breeding_sim.model.priors.distance import Distance

# Offsets from the median's logit. No likelihood tells shares apart beyond these ends.
_OFFSETS = np.sinh(np.linspace(-1, 1, 301) * np.arcsinh(22))
_DEFAULT_ALPHAS = (1.0, 0.7535, 0.6834, 0.6485, 0.6274, 0.6132, 0.6029, 0.5951, 0.589)


class Proportion(ABC):
    """A distribution on (0, 1)."""

    median: float

    @abstractmethod
    def log_density(self, logit: Floats) -> Floats:
        """Of the logit."""

    @abstractmethod
    def _log_tail(self, logit: Floats) -> Floats:
        """The log probability of lying further from the median, on the same side."""

    def cdf(self, logit: Floats) -> Floats:
        tail = np.exp(self._log_tail(logit))
        return np.where(logit < special.logit(self.median), tail, 1 - tail)

    def quantile(self, probability: Floats) -> Floats:
        """As a proportion."""
        return special.expit(self.logit_from_normal(special.ndtri(probability)))

    def logit_from_normal(self, scores: Floats) -> Floats:
        """Map standard normal scores to logits with this distribution."""
        return np.interp(scores, *self._table)

    def normal_from_logit(self, logits: Floats) -> Floats:
        """The inverse of that map. Beyond its table the score is one at which the map is flat."""
        scores, table = self._table
        return np.interp(logits, table, scores, left=scores[0] - 30, right=scores[-1] + 30)

    def log_stretch(self, scores: Floats) -> Floats:
        """The log of that map's slope."""
        table, logits = self._table
        log_slopes = np.concatenate([[-700], np.log(np.diff(logits) / np.diff(table)), [-700]])
        return log_slopes[np.searchsorted(table, scores)]

    @cached_property
    def _table(self) -> tuple[Floats, Floats]:
        logits = special.logit(self.median) + _OFFSETS
        scores = -np.sign(_OFFSETS) * special.ndtri_exp(self._log_tail(logits))
        finite = np.isfinite(scores)
        # Rounding can stall the scores in the far tails.
        rising, first = np.unique(np.maximum.accumulate(scores[finite]), return_index=True)
        return rising, logits[finite][first]


class BetaProportion(Proportion):
    def __init__(self, first: float, second: float) -> None:
        self.first, self.second = first, second
        self.median = float(special.betaincinv(first, second, 0.5))

    def log_density(self, logit: Floats) -> Floats:
        kernel = self.first * special.log_expit(logit) + self.second * special.log_expit(-logit)
        return kernel - special.betaln(self.first, self.second)

    def _log_tail(self, logit: Floats) -> Floats:
        below = special.betainc(self.first, self.second, special.expit(logit))
        above = special.betainc(self.second, self.first, special.expit(-logit))
        with np.errstate(divide="ignore"):
            return np.log(np.minimum(below, above))


class PC0Proportion(Proportion):
    """Exponential in the distance from a share of zero."""

    def __init__(self, eigenvalues: Floats, median: float) -> None:
        self.median = median
        self.distance = Distance(eigenvalues, base=0)
        self._end = self.distance.ends[1]
        at_median = self.distance(special.logit(np.array([median])))
        self.rate = _rate_for(
            0.5, lambda rate: np.exp(_log_mass(0, at_median, rate, self._end))[0], self._end
        )

    def log_density(self, logit: Floats) -> Floats:
        return _log_exponential(self.distance(logit), self.rate, self._end) + self.distance.log_slope(logit)

    def _log_tail(self, logit: Floats) -> Floats:
        distance = self.distance(logit)
        below = _log_mass(0, distance, self.rate, self._end)
        return np.minimum(below, _log_mass(distance, self._end, self.rate, self._end))


class PCMProportion(Proportion):
    """Exponential in the distance from the median, with half the mass on each side."""

    def __init__(self, eigenvalues: Floats, median: float, concentration: float) -> None:
        self.median = median
        self.distance = Distance(eigenvalues, base=median)
        ends = np.array(self.distance.ends)
        within = self.distance(special.logit(median) + np.array([-1.0, 1.0]))
        self.rate = _rate_for(
            concentration, lambda rate: np.exp(_log_mass(0, within, rate, ends)).mean(), ends.max()
        )

    def log_density(self, logit: Floats) -> Floats:
        exponential = _log_exponential(self.distance(logit), self.rate, self._end(logit))
        return exponential + self.distance.log_slope(logit) - np.log(2)

    def _log_tail(self, logit: Floats) -> Floats:
        end = self._end(logit)
        return _log_mass(self.distance(logit), end, self.rate, end) - np.log(2)

    def _end(self, logit: Floats) -> Floats:
        return np.where(logit < special.logit(self.median), *self.distance.ends)


@cache
def beta_around(median: float, concentration: float) -> BetaProportion:
    """With this median, and this probability of lying within 1 of it on the logit scale."""
    ends = special.expit(special.logit(median) + np.array([-1.0, 1.0]))

    def parameters(log_first: float) -> tuple[float, float]:
        return np.exp(log_first), special.btdtrib(np.exp(log_first), 0.5, median)

    def excess(log_first: float) -> float:
        return np.diff(special.betainc(*parameters(log_first), ends))[0] - concentration

    return BetaProportion(*parameters(optimize.brentq(excess, -4, 25)))


def default_alpha(children: int) -> float:
    """The Dirichlet parameter at which a share's odds are within a factor 3 of even about half of the time.

    The values are those of the R package makemyprior; they make two children uniform.
    """
    return _DEFAULT_ALPHAS[min(children - 2, len(_DEFAULT_ALPHAS) - 1)]


@cache
def dirichlet_sticks(children: int, alpha: float) -> tuple[BetaProportion, ...]:
    """Independent proportions that make a Dirichlet: each is what the last remaining child leaves."""
    return tuple(BetaProportion(others * alpha, alpha) for others in range(children - 1, 0, -1))


def _log_exponential(distance: Floats, rate: float, end: Floats | float) -> Floats:
    return np.log(abs(rate)) - rate * distance - np.log(np.abs(np.expm1(-rate * end)))


def _log_mass(start: Floats | float, stop: Floats | float, rate: float, end: Floats | float) -> Floats:
    """Between two distances, under an exponential distribution cut off at `end`."""
    with np.errstate(divide="ignore"):
        width = np.maximum(np.subtract(stop, start), 0)
        return -rate * start + np.log(np.expm1(-rate * width) / np.expm1(-rate * end))


def _rate_for(probability: float, mass_near_base: Callable[[float], float], end: float) -> float:
    """Where the distance is bounded, a guess far from the base can need a negative rate."""
    negative = np.isfinite(end) and mass_near_base(1e-9 / end) > probability
    sign, largest = (-1, 500 / end) if negative else (1, 1e12)
    log_rate = optimize.brentq(
        lambda log_rate: mass_near_base(sign * np.exp(log_rate)) - probability, -30, np.log(largest)
    )
    return sign * float(np.exp(log_rate))
