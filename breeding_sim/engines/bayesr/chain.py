"""One Markov chain over the whole model."""

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.engines.bayesr import kernels
from breeding_sim.engines.bayesr.design import Design, IndependentTerm
from breeding_sim.engines.bayesr.mixture import Evidence, Mixture
from breeding_sim.engines.bayesr.options import BayesROptions

INCLUDED_SHARE = "markers_with_effect"  # the prior's probability that a marker has an effect
_LEAST_RESIDUAL = 1e-8  # a trait without noise would otherwise sink into rounding errors


class Chain:
    """The state is in the design's units."""

    def __init__(
        self, design: Design, options: BayesROptions, rng: np.random.Generator, *, sparseness: float
    ) -> None:
        self._design, self._rng, self._sweeps = design, rng, 0
        self.mixture = Mixture(design, options, rng, sparseness)
        self.fixed = np.zeros(design.basis.shape[1])
        self.levels = {term.name: np.zeros(len(term.weights)) for term in design.terms}
        self.variances = {name: rng.uniform(0.05, 0.9) for name in [*self.levels, "residual"]}
        self._residuals = design.response - self.mixture.genetic[design.individual]

    def advance(self, *, tune: bool) -> None:
        design, rng = self._design, self._rng
        self._draw_genetic(tune)
        # `individual` comes first: it was integrated out above, so nothing may condition on it till then.
        for term in design.terms:
            self._draw_term(term)
        change = design.basis.T @ (design.weights * self._residuals)
        change += np.sqrt(self.variances["residual"]) * rng.standard_normal(len(change))
        self.fixed += change
        self._residuals -= design.basis @ change
        squares = design.weights @ self._residuals**2
        self.variances["residual"] = max(squares / rng.chisquare(len(design.weights) - 2), _LEAST_RESIDUAL)

    def scalars(self) -> dict[str, float]:
        additive, share = self.mixture.genetic.var(ddof=1), 1 - self.mixture.shares[0]
        return {"additive": additive, **self.variances, INCLUDED_SHARE: share}

    def values(self) -> dict[str, Floats]:
        """The terms' effects, and how far the fixed effects are from those of least squares."""
        fixed = self._design.to_fixed @ self.fixed
        fixed[0] -= self._design.code_offsets @ self.mixture.effects
        return {"fixed": fixed, **self.levels}

    def _draw_genetic(self, tune: bool) -> None:
        """With the intercept and the individual effects integrated out, which would hold the markers back."""
        design, mixture = self._design, self.mixture
        self._residuals += mixture.genetic[design.individual]
        evidence = self._evidence()
        if self._sweeps % 2:
            mixture.leap(evidence, tune=tune)
        else:
            mixture.sweep(evidence)
        mixture.stretch(evidence)
        self._sweeps += 1
        total = evidence.precision.sum()
        shift = evidence.precision @ (evidence.target - mixture.genetic) / total
        shift += self._rng.standard_normal() / np.sqrt(total)
        self.fixed[0] += shift / design.basis[0, 0]
        self._residuals -= mixture.genetic[design.individual] + shift

    def _evidence(self) -> Evidence:
        design, residual = self._design, self.variances["residual"]
        target = np.bincount(design.individual, design.weights * self._residuals) / design.individual_weights
        variance = residual / design.individual_weights
        if design.repeated:
            target += self.levels["individual"][design.recorded]
            variance += self.variances["individual"]
        return Evidence(target, 1 / variance, design.marker_sums.moments(1 / variance))

    def _draw_term(self, term: IndependentTerm) -> None:
        rng, old, residual = self._rng, self.levels[term.name], self.variances["residual"]
        precision = term.weights / residual
        sums = np.bincount(term.level, self._design.weights * self._residuals, len(old))
        scores = sums / residual + precision * old
        variance = kernels.draw_level_variance(
            self.variances[term.name], scores, precision, rng.standard_normal(3), rng.random(3)
        )
        spread = variance / (1 + variance * precision)
        new: Floats = spread * scores + np.sqrt(spread) * rng.standard_normal(len(old))
        self._residuals -= (new - old)[term.level]
        # The records cannot tell these directions from fixed effects, so only the prior speaks.
        trade = np.sqrt(variance) * rng.standard_normal(term.shared.shape[1]) - new @ term.shared
        self.fixed -= term.shared_as_fixed @ trade
        self.levels[term.name], self.variances[term.name] = new + term.shared @ trade, variance
