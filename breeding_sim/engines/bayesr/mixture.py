"""The marker effects and their prior, given everything else in the model.

Gibbs steps alone move the prior's scale and class shares by about 1/√markers a sweep, because thousands of
effects pin them down. Two Metropolis moves therefore carry the effects along with the prior.
"""

from dataclasses import dataclass

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.engines.bayesr import kernels
from breeding_sim.engines.bayesr.design import Design
from breeding_sim.engines.bayesr.options import BayesROptions

SCALE_FREEDOM = 4  # of the scaled inverse chi-squared prior on the squared scale
_CLASS_VARIANCES = np.array(kernels.CLASS_VARIANCES)
_TARGET_ACCEPTANCE = 0.4
# Pairs of classes and their relative strides: an exchange among small effects disturbs the values least.
_EXCHANGES = (([0, 1], 5.0), ([1, 2], 2.0), ([0, 2], 1.6), ([2, 3], 1.0), ([0, 3], 0.8))


@dataclass(frozen=True, eq=False)
class Evidence:
    """Each individual's `target` is normal about an intercept plus its genetic value."""

    target: Floats
    precision: Floats
    means: Floats  # these two as `marker_moments` gives them for `precision`
    squares: Floats

    def centred(self, values: Floats) -> Floats:
        return values - self.precision @ values / self.precision.sum()

    def log_likelihood(self, genetic: Floats) -> float:
        return -float(self.precision @ self.centred(self.target - genetic) ** 2) / 2


class Mixture:
    def __init__(self, design: Design, options: BayesROptions, rng: np.random.Generator) -> None:
        """Chains start far apart, at shares from the prior and any heritability, so that R-hat can tell."""
        self._codes, self._rng = design.codes, rng
        self._dirichlet = np.array(options.dirichlet, dtype=float)
        marker_variance = design.squares.sum() / design.individual_weights.sum()
        expected = marker_variance * _CLASS_VARIANCES @ self._dirichlet / self._dirichlet.sum()
        self._prior_squares = (SCALE_FREEDOM - 2) * options.prior_heritability / expected
        self._stride = 0.05

        self.shares = rng.dirichlet(self._dirichlet + 0.5)
        self.scale = np.sqrt(rng.uniform(0.05, 0.9) / (marker_variance * _CLASS_VARIANCES @ self.shares))
        variances = rng.choice(_CLASS_VARIANCES, len(self._codes), p=self.shares)
        self.effects = self.scale * np.sqrt(variances) * rng.standard_normal(len(variances))
        self.genetic = kernels.genetic_values(self._codes, self.effects, len(design.recorded))
        self.inclusion = np.empty(len(variances))

    def sweep(self, evidence: Evidence) -> None:
        """Gibbs steps for every marker, then for the shares and the scale."""
        counts, sums_of_squares, change = kernels.sweep(
            self._codes,
            evidence.means,
            evidence.squares,
            evidence.precision,
            evidence.centred(evidence.target - self.genetic),
            self.effects,
            self.shares,
            self.scale,
            self.inclusion,
            self._rng.standard_normal(len(self.effects)),
            self._rng.random(len(self.effects)),
        )
        if counts[1:].any():
            self.genetic += change
        else:
            self.genetic[:] = 0  # not rounding errors, which `stretch` would magnify
        self.shares = np.maximum(self._rng.dirichlet(self._dirichlet + counts), 1e-300)
        squares = np.sum(sums_of_squares[1:] / _CLASS_VARIANCES[1:])
        freedom = SCALE_FREEDOM + counts[1:].sum()
        self.scale = np.sqrt((squares + self._prior_squares) / self._rng.chisquare(freedom))

    def stretch(self, evidence: Evidence) -> None:
        """Multiply the scale and every effect by one factor, proposed from its likelihood."""
        centred = evidence.centred(self.genetic)
        information = evidence.precision @ centred**2
        if information < 1e-6:
            return
        score = evidence.precision @ (centred * evidence.target)
        factor = score / information + self._rng.standard_normal() / np.sqrt(information)
        if factor**2 * information < 1e-6:
            return
        scale = abs(factor) * self.scale
        if self._accept(self._log_prior(scale) - self._log_prior(self.scale) - np.log(abs(factor))):
            self.scale = scale
            self.effects *= factor
            self.genetic *= factor

    def reshape(self, evidence: Evidence, *, tune: bool) -> None:
        """Propose other shares with the same total variance; every effect keeps its quantile of the prior."""
        # A rotation on the sphere of root shares is symmetric, and uniform there means Dirichlet(1/2).
        pair, stride = _EXCHANGES[self._rng.integers(len(_EXCHANGES))]
        shares = self.shares.copy()
        angle = np.arctan2(*np.sqrt(shares[pair])) + self._stride * stride * self._rng.standard_normal()
        shares[pair] = shares[pair].sum() * np.array([np.sin(angle), np.cos(angle)]) ** 2
        scale = self.scale * np.sqrt(_CLASS_VARIANCES @ self.shares / (_CLASS_VARIANCES @ shares))
        effects = scale * kernels.keep_quantiles(self.effects / self.scale, self.shares, shares, self._rng)
        genetic = kernels.genetic_values(self._codes, effects, len(self.genetic))
        accepted = self._accept(
            evidence.log_likelihood(genetic)
            - evidence.log_likelihood(self.genetic)
            + self._log_prior(scale)
            - self._log_prior(self.scale)
            + (self._dirichlet - 0.5) @ np.log(shares / self.shares)
        )
        if accepted:
            self.shares, self.scale, self.effects, self.genetic = shares, scale, effects, genetic
        if tune:
            self._stride = min(self._stride * np.exp(0.2 * (accepted - _TARGET_ACCEPTANCE)), 1)

    def _log_prior(self, scale: float) -> float:
        """The density of the logarithm of the scale."""
        return -SCALE_FREEDOM * np.log(scale) - self._prior_squares / (2 * scale**2)

    def _accept(self, log_ratio: float | Floats) -> bool:
        return bool(log_ratio > -self._rng.standard_exponential())
