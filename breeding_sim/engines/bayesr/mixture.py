"""The marker effects and their prior, given everything else in the model.

Gibbs steps alone move the prior's scale and class shares by about 1/√markers a sweep, because thousands of
effects pin them down. `stretch` and `leap` therefore move the effects along with the prior.
"""

from dataclasses import dataclass

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.engines.bayesr import kernels
from breeding_sim.engines.bayesr.design import Design
from breeding_sim.engines.bayesr.moments import Moments
from breeding_sim.engines.bayesr.options import BayesROptions

SCALE_FREEDOM = 4  # of the scaled inverse chi-squared prior on the squared scale
_CLASS_VARIANCES = np.array(kernels.CLASS_VARIANCES)
_TARGET_ACCEPTANCE = 0.55
_LONGEST_STRIDE = 3.0  # in log odds
# A leap moves share from the classes marked −1 to those marked 1, or back.
_EXCHANGES = np.array([[1, -1, 0, 0], [1, -1, -1, -1], [1, 1, 1, -1], [1, 1, -1, 0]])
_FEWEST_AT_START = 30  # markers with an effect, at a sparseness of 1


@dataclass(frozen=True, eq=False)
class Evidence:
    """Each individual's `target` is normal about an intercept plus its genetic value."""

    target: Floats
    precision: Floats
    moments: Moments  # under `precision`

    def centred(self, values: Floats) -> Floats:
        return values - self.precision @ values / self.precision.sum()

    def log_likelihood(self, genetic: Floats) -> float:
        return -float(self.precision @ self.centred(self.target - genetic) ** 2) / 2


class Mixture:
    def __init__(
        self, design: Design, options: BayesROptions, rng: np.random.Generator, sparseness: float
    ) -> None:
        """Chains start far apart, so that R-hat can tell: at any heritability, and from many genes to few."""
        self._codes, self._rng = design.codes, rng
        self._dirichlet = np.array(options.dirichlet, dtype=float)
        marker_variance = design.marker_variance
        expected = marker_variance * _CLASS_VARIANCES @ self._dirichlet / self._dirichlet.sum()
        self._prior_squares = (SCALE_FREEDOM - 2) * options.prior_heritability / expected
        self._strides, self._leaps = np.ones(len(_EXCHANGES)), 0

        self.shares: Floats = rng.dirichlet(self._dirichlet + 0.5)
        self.shares[1:] *= min(1, _FEWEST_AT_START / len(self._codes)) ** sparseness
        self.shares[0] = 1 - self.shares[1:].sum()
        self.scale = np.sqrt(rng.uniform(0.05, 0.9) / (marker_variance * _CLASS_VARIANCES @ self.shares))
        variances = rng.choice(_CLASS_VARIANCES, len(self._codes), p=self.shares)
        self.effects = self.scale * np.sqrt(variances) * rng.standard_normal(len(variances))
        self.genetic = kernels.genetic_values(self._codes, self.effects, len(design.recorded))
        self.inclusion: Floats = np.empty(len(variances))

    def sweep(self, evidence: Evidence) -> None:
        """Gibbs steps for every marker, then for the shares and the scale."""
        swept = self._swept(evidence, self.effects, self.shares, self.scale, backwards=False)
        self._move_values(swept)
        # A leap's sweep passes between two priors, so only this one gives the inclusion probabilities.
        counts, self.inclusion = swept.counts, swept.inclusion
        self.shares = np.maximum(self._rng.dirichlet(self._dirichlet + counts), 1e-300)
        squares = np.sum(swept.sums_of_squares[1:] / _CLASS_VARIANCES[1:])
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

    def leap(self, evidence: Evidence, *, tune: bool) -> None:
        """Propose other shares with the same total variance, and sweep under them; keep both or neither.

        The markers change prior one at a time, each with its own effect and class integrated out. So the
        sweep is a path of annealed importance sampling, whose weight is the product of the markers' Bayes
        factors for the new prior. The same sweep in the opposite order undoes it, so the order is random.
        """
        kind = self._leaps % len(_EXCHANGES)
        self._leaps += 1
        shares = _exchanged(self.shares, _EXCHANGES[kind], self._strides[kind] * self._rng.uniform(0.4, 1.6))
        scale = self.scale * np.sqrt(_CLASS_VARIANCES @ self.shares / (_CLASS_VARIANCES @ shares))
        effects, squares = self.effects.copy(), evidence.moments.squares
        swept = self._swept(evidence, effects, shares, scale, backwards=self._rng.random() < 0.5)
        accepted = self._accept(
            _log_bayes_factor(swept.scores, squares, shares, scale)
            - _log_bayes_factor(swept.scores, squares, self.shares, self.scale)
            + self._log_prior(scale)
            - self._log_prior(self.scale)
            + self._dirichlet @ np.log(shares / self.shares)
        )
        if accepted:
            self.shares, self.scale, self.effects = shares, scale, effects
            self._move_values(swept)
        else:
            self._strides[kind] *= -1  # going on in one direction until refused covers ground sooner
        if tune:
            tuned = self._strides[kind] * np.exp(0.2 * (accepted - _TARGET_ACCEPTANCE))
            self._strides[kind] = np.clip(tuned, -_LONGEST_STRIDE, _LONGEST_STRIDE)

    def _swept(
        self, evidence: Evidence, effects: Floats, shares: Floats, scale: float, *, backwards: bool
    ) -> kernels.Sweep:
        return kernels.Sweep(
            *kernels.sweep(
                self._codes,
                *evidence.moments,
                evidence.precision,
                evidence.centred(evidence.target - self.genetic),
                effects,
                shares,
                scale,
                backwards,
                self._rng.standard_normal(len(effects)),
                self._rng.random(len(effects)),
            )
        )

    def _move_values(self, swept: kernels.Sweep) -> None:
        if swept.counts[1:].any():
            self.genetic += swept.change
        else:
            self.genetic[:] = 0  # not rounding errors, which `stretch` would magnify

    def _log_prior(self, scale: float) -> float:
        """The density of the logarithm of the scale."""
        return -SCALE_FREEDOM * np.log(scale) - self._prior_squares / (2 * scale**2)

    def _accept(self, log_ratio: float | Floats) -> bool:
        return bool(log_ratio > -self._rng.standard_exponential())


def _exchanged(shares: Floats, sides: Floats, step: float) -> Floats:
    """Add `step` to the log odds of the classes marked 1 against those marked −1."""
    moved, taking_part = shares * np.exp(step / 2 * sides), sides != 0
    moved[taking_part] *= shares[taking_part].sum() / moved[taking_part].sum()
    return moved


def _log_bayes_factor(scores: Floats, squares: Floats, shares: Floats, scale: float) -> float:
    """The sum over markers, each judged alone by its score, for this prior against no effect."""
    priors = _CLASS_VARIANCES[1:, np.newaxis] * scale**2
    variances = 1 / (1 / priors + squares)
    gains = variances * (scores**2 / 2)
    widest = gains[-1]  # taken out of the sum over classes, which it could overflow
    odds = shares[0] * np.exp(-widest) + (shares[1:] / np.sqrt(priors[:, 0])) @ (
        np.sqrt(variances) * np.exp(gains - widest)
    )
    return float(widest.sum() + np.log(odds).sum())
