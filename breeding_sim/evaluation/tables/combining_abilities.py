"""The parents' general combining abilities, and the best crosses that have not been made.

Both follow from the hybrids' values, by regression on them. What the hybrids do not show keeps its variance.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.dataset import Dataset
from breeding_sim.data.hybrids import Hybrids
from breeding_sim.evaluation.tables.effects import any_solution
from breeding_sim.evaluation.tables.values import ranks, summary, top_probabilities
from breeding_sim.model.distributions import Sample
from breeding_sim.model.fit import Draws, Fit
from breeding_sim.scoring.direction import merit_of

MOST_CROSSES = 2_000  # those with the best parents are scored


class CombiningAbilities(NamedTuple):
    parents: pd.DataFrame
    crosses: pd.DataFrame


def combining_abilities(
    hybrids: Hybrids,
    data: Dataset,
    fit: Fit,
    draws: Draws,
    *,
    top: int,
    lower_is_better: bool,
    rng: np.random.Generator,
    crossing_from: int = 0,
) -> CombiningAbilities:
    """Each cross has a parent whose index is at least `crossing_from`."""
    regression = _Regression(hybrids, data, fit, draws, rng)
    lines = hybrids.possible_parents
    general, pools = regression.general().of(lines), hybrids.pools[lines]
    merit, drawn_merit = merit_of(general.mean, lower_is_better), merit_of(general.draws, lower_is_better)
    places, chances = np.zeros(len(lines), dtype=int), np.zeros(len(lines))
    for pool in np.unique(pools):
        members = pools == pool
        places[members] = ranks(merit[members])
        chances[members] = top_probabilities(drawn_merit[:, members], min(top, members.sum()))
    parents = pd.DataFrame(
        {
            "parent": np.take(hybrids.parents, lines),
            "role": np.take(["female", "male"] if pools.any() else ["either"], pools),
            **general.columns("gca"),
            "gca_rank": places,
            "gca_top_probability": chances,
            "hybrids": np.bincount(hybrids.crosses.ravel(), minlength=len(hybrids.parents))[lines],
        }
    )

    pairs = _promising(hybrids, lines, merit, crossing_from)
    parts = {term: regression.of_crosses(term, pairs) for term in hybrids.terms if term in fit.values}
    genetic = _Values(*(np.sum(of_terms, axis=0) for of_terms in zip(*parts.values(), strict=True)))
    crosses = pd.DataFrame(
        {
            "female": np.take(hybrids.parents, pairs[:, 0]),
            "male": np.take(hybrids.parents, pairs[:, 1]),
            **genetic.columns("genetic"),
            **{term: part.mean for term, part in parts.items()},
            "genetic_rank": ranks(merit_of(genetic.mean, lower_is_better)) if pairs.size else 0,
        }
    )
    return CombiningAbilities(parents, crosses.sort_values("genetic_rank", kind="stable", ignore_index=True))


class _Values(NamedTuple):
    """The draws' own mean would break ties by its rounding, as where a variance is estimated at zero."""

    mean: Floats
    draws: Floats  # draws × elements

    def of(self, elements: Integers) -> "_Values":
        return _Values(self.mean[elements], self.draws[:, elements])

    def columns(self, name: str) -> dict[str, Floats]:
        found = summary(Sample.of_draws(self.draws))
        return {name: self.mean, **{f"{name}_{key}": found[key] for key in ("sd", "lower", "upper")}}


@dataclass(frozen=True, eq=False)
class _Regression:
    hybrids: Hybrids
    data: Dataset
    fit: Fit
    draws: Draws
    rng: np.random.Generator

    def of_crosses(self, term: str, pairs: Integers) -> _Values:
        return self._extended(term, *self.hybrids.relatives(term, pairs))

    def general(self) -> _Values:
        """Half the additive value of each parent, less the mean of its pool's tested parents."""
        hybrids = self.hybrids
        selfed = np.repeat(np.arange(len(hybrids.parents))[:, np.newaxis], 2, axis=1)
        contrasts = (np.eye(len(selfed)) - hybrids.pool_means[hybrids.pools]) / 2
        to_tested = hybrids.between("additive", hybrids.pairs[:, np.newaxis], selfed) @ contrasts.T
        own = np.sum(
            contrasts @ hybrids.between("additive", selfed[:, np.newaxis], selfed) * contrasts, axis=1
        )
        return self._extended("additive", to_tested, own)

    def _extended(self, term: str, to_tested: Floats, own: Floats) -> _Values:
        slopes = any_solution(self.data.relationships[term], to_tested)
        unexplained = np.maximum(own - np.sum(slopes * to_tested, axis=0), 0)
        drawn = self.draws.values[term] @ slopes
        drawn += self.rng.normal(0, np.sqrt(np.outer(self.draws.variances[term], unexplained)))
        mean = self.fit.values[term].mean @ slopes
        return _Values(mean, drawn - drawn.mean(axis=0) + mean)


def _promising(hybrids: Hybrids, lines: Integers, merit: Floats, crossing_from: int) -> Integers:
    """Unmade crosses between the pools, or within the only one."""
    pools = hybrids.pools[lines]
    is_open = np.less.outer(pools, pools) if pools.any() else np.less.outer(lines, lines)
    females, males = np.searchsorted(lines, hybrids.crosses.T)
    is_open[females, males] = is_open[males, females] = False
    pairs = np.argwhere(is_open & (np.maximum.outer(lines, lines) >= crossing_from))
    return lines[pairs[np.argsort(-merit[pairs].sum(axis=1), kind="stable")[:MOST_CROSSES]]]
