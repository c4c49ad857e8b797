"""The form in which integration needs a joint prior of the variances."""

from abc import ABC, abstractmethod

import numpy as np
from scipy import special

from breeding_sim.arrays import Floats
from breeding_sim.model.priors.splits import Proportion


class Prior(ABC):
    """A distribution of the terms' shares of the total variance, and one of the total given the shares."""

    names: tuple[str, ...]  # the model's terms, then `residual`

    @abstractmethod
    def shares(self, scores: Floats) -> Floats:
        """Points × names, from points × (names − 1) standard normal scores."""

    @abstractmethod
    def scores(self, shares: Floats) -> Floats:
        """The inverse of `shares`."""

    @abstractmethod
    def log_stretch(self, scores: Floats) -> Floats:
        """The log determinant of the map from scores to the logs of each term over the residual."""

    @abstractmethod
    def log_total_density(self, shares: Floats, totals: Floats) -> Floats:
        """Of the log total, up to a constant; with any weight by which `shares` needs correcting."""

    def known_totals(self, shares: Floats) -> Floats | None:
        """Where one variance is known, the shares decide the total."""
        return None

    def log_density(self, variances: Floats) -> Floats:
        """Of the logs of points × names, up to a constant. It is NaN if a variance is known."""
        totals = variances.sum(axis=1)
        shares = variances / totals[:, np.newaxis]
        if self.known_totals(shares) is not None:
            return np.full(len(totals), np.nan)
        scores = self.scores(shares)
        of_shares = -np.sum(scores**2, axis=1) / 2 - self.log_stretch(scores)
        return of_shares + self.log_total_density(shares, totals)


class GammaTotalPrior(Prior):
    """√total is Gamma distributed given the shares. A shape and rate of zero make that Jeffreys' prior."""

    @property
    @abstractmethod
    def total_shape(self) -> int: ...

    @abstractmethod
    def total_rate(self, shares: Floats) -> Floats: ...

    @property
    @abstractmethod
    def explained(self) -> Proportion | None:
        """The prior that sets the share that is not residual, if the first score alone does that."""

    @abstractmethod
    def explained_logits(self, logits: Floats, directions: Floats) -> tuple[Floats, float]:
        """The argument of `explained` at these logits of the explained share, and its slope in them.

        `directions` are the terms' shares of the explained variance; the result is directions × logits.
        """

    def log_total_density(self, shares: Floats, totals: Floats) -> Floats:
        scaled_sds = self.total_rate(shares) * np.sqrt(totals)
        return special.xlogy(self.total_shape, scaled_sds) - scaled_sds
