"""The model as a regression on independent effects: for genetic terms that come as scores."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.engines.gaussian.in_effects import InEffects
from breeding_sim.engines.gaussian.in_records import InRecords, Rows, are_quicker
from breeding_sim.engines.gaussian.regressors import Regressors
from breeding_sim.model.model import Model


@dataclass(frozen=True, eq=False)
class _Outline:
    terms: tuple[int, ...]
    offset: Floats | float = 0.0


class EquationSystem:
    """A `System`. Besides the usual targets it has `components`, the effects of the first term's scores.

    Its variances are laid out as `Regressors` says.
    """

    def __init__(self, model: Model) -> None:
        self._model, regressors = model, Regressors(model)
        self._regressors = regressors
        self._rows = Rows(regressors) if are_quicker(regressors) else None
        self.size = len(self._rows.response) if self._rows else regressors.between.shape[1]
        scored = [term for term in model.terms if term.scores is not None]
        # By a prefix of the targets' names, and by term.
        self._scores = {"": {term.name: term.scores for term in scored if term.scores is not None}}
        if model.candidates:
            self._scores["candidate_"] = {
                t.name: t.candidate_scores(model.candidates[t.name]) for t in scored
            }
        genetic = {"genetic": _Outline(tuple(range(len(scored))))}
        own = {term.name: _Outline((index,)) for index, term in enumerate(model.terms)}
        genetic |= {term.name: own[term.name] for term in scored}
        self.targets = {
            **{prefix + name: outline for prefix in self._scores for name, outline in genetic.items()},
            **own,
            "components": _Outline((0,)),
            "fixed": _Outline(tuple(range(len(model.terms))), model.least_squares.effects),
        }

    def evaluate(self, variances: Floats) -> InEffects | InRecords:
        variances = _positive(variances)
        return InRecords(self._rows, variances) if self._rows else InEffects(self._regressors, variances)

    def moments(self, variances: Floats) -> dict[str, tuple[Floats, Floats]]:
        regressors, solved = self._regressors, self.evaluate(variances)
        spread = {name: solved.effect_variances[columns] for name, columns in regressors.columns.items()}
        spread["components"] = spread[self._model.names[0]]
        for prefix, by_term in self._scores.items():
            for name, scores in by_term.items():
                spread[prefix + name] = solved.variances_of(scores, regressors.columns[name])
            spread[prefix + "genetic"] = (
                solved.variances_of(np.hstack([*by_term.values()]), regressors.scores)
                if len(by_term) > 1
                else spread[prefix + self._model.names[0]]
            )
        spread["fixed"] = solved.variances_of(self._model.least_squares.to_effects, regressors.fixed)
        if regressors.permanent is not None:
            permanent = solved.variances[regressors.permanent]
            gains = permanent * np.sqrt(regressors.totals) / solved.mean_variances
            of_regression = solved.variances_of(regressors.between[:, :-1], slice(0, regressors.fixed.stop))
            spread["individual"] = np.full(self._model.terms[0].size, permanent)
            spread["individual"][regressors.recorded] += gains**2 * (of_regression - solved.mean_variances)
        means = self._named(solved.effects[:, np.newaxis], solved.variances[np.newaxis], self._scores)
        return {name: (mean[0], spread[name]) for name, mean in means.items()}

    def means(self, variances: Floats) -> dict[str, Floats]:
        """Of each target, less its offset, for each row of variances. They share one factorisation."""
        variances = _positive(variances)
        effects = self.evaluate(np.median(variances, axis=0)).effects_near(variances, None)
        return self._named(effects, variances, self._scores)

    def draw(self, variances: Floats, rng: np.random.Generator) -> dict[str, Floats]:
        regressors, variances = self._regressors, _positive(variances)
        effects = self.evaluate(np.median(variances, axis=0)).effects_near(variances, rng)
        draws = self._named(effects, variances, {"": self._scores[""]})
        draws["fixed"] += self._model.least_squares.effects
        if regressors.permanent is not None:
            noise = np.sqrt(variances[:, regressors.permanent]) * rng.standard_normal(
                draws["individual"].T.shape
            )
            noise[regressors.recorded] *= np.sqrt(variances[:, -1] / regressors.mean_variances(variances))
            draws["individual"] += noise.T
        return draws

    def _named(
        self, effects: Floats, variances: Floats, scores: dict[str, dict[str, Floats]]
    ) -> dict[str, Floats]:
        """Rows of each target that these columns of effects imply."""
        regressors, first = self._regressors, self._model.names[0]
        own = {name: effects[columns].T for name, columns in regressors.columns.items()}
        named = {**own, "components": own[first]}
        for prefix, by_term in scores.items():
            values = {prefix + name: own[name] @ of_term.T for name, of_term in by_term.items()}
            named |= values | {prefix + "genetic": reduce(np.add, values.values())}
        named["fixed"] = (self._model.least_squares.to_effects @ effects[regressors.fixed]).T
        if regressors.permanent is not None:
            gains = np.outer(np.sqrt(regressors.totals), variances[:, regressors.permanent])
            residuals = regressors.between[:, -1:] - regressors.between[:, :-1] @ effects
            named["individual"] = np.zeros((len(variances), self._model.terms[0].size))
            named["individual"][:, regressors.recorded] = (
                gains * residuals / regressors.mean_variances(variances)
            ).T
        return named


def _positive(variances: Floats) -> Floats:
    return np.maximum(variances, 1e-9 * variances.sum(axis=-1, keepdims=True))
