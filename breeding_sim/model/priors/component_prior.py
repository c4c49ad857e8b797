"""Independent priors on the variances, restated as priors of their shares and their total."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.model.priors.base import GammaTotalPrior, Prior
from breeding_sim.model.priors.beliefs import Components, GammaPrecision, Known, SdBound
from breeding_sim.model.priors.splits import Proportion
from breeding_sim.model.priors.tree_prior import (
    Partition,
    dirichlet_partitions,
    log_stretch_of,
    scores_from,
    shares_from,
)
from breeding_sim.model.priors.trees import Dirichlet


@dataclass(frozen=True)
class ComponentPrior(GammaTotalPrior):
    """Independent exponential standard deviations.

    Times their rates, their sum is Gamma and their fractions of it are an independent, flat Dirichlet.
    """

    names: tuple[str, ...]
    rates: Floats

    # Equal priors share the grid's cached rules, and a dataclass cannot compare an array.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, ComponentPrior) and self._rates_by_name == other._rates_by_name

    def __hash__(self) -> int:
        return hash(self._rates_by_name)

    @property
    def _rates_by_name(self) -> tuple[tuple[str, float], ...]:
        return tuple(zip(self.names, self.rates.tolist(), strict=True))

    @cached_property
    def _fractions(self) -> list[Partition]:
        return dirichlet_partitions(Dirichlet(children=self.names, alpha=1))

    def shares(self, scores: Floats) -> Floats:
        variances = (shares_from(self.names, self._fractions, scores) / self.rates) ** 2
        return variances / variances.sum(axis=1, keepdims=True)

    def scores(self, shares: Floats) -> Floats:
        return scores_from(self.names, self._fractions, np.sqrt(shares) * self.rates)

    def log_stretch(self, scores: Floats) -> Floats:
        return log_stretch_of(self._fractions, scores) + len(self._fractions) * np.log(2)

    @property
    def total_shape(self) -> int:
        return len(self.names)

    def total_rate(self, shares: Floats) -> Floats:
        return np.sqrt(shares) @ self.rates

    @property
    def explained(self) -> Proportion:
        return self._fractions[0].proportion

    def explained_logits(self, logits: Floats, directions: Floats) -> tuple[Floats, float]:
        shift = np.log(np.sqrt(directions) @ self.rates[:-1] / self.rates[-1])
        return logits / 2 + shift[:, np.newaxis], 0.5


@dataclass(frozen=True)
class MixedPrior(Prior):
    """Any other components. Their shares have no simple form, so those of equal exponentials stand in."""

    names: tuple[str, ...]
    parts: tuple[SdBound | GammaPrecision | Known, ...]  # each of a term's whole variance

    @cached_property
    def _stand_in(self) -> ComponentPrior:
        return ComponentPrior(self.names, np.ones(len(self.names)))

    def shares(self, scores: Floats) -> Floats:
        return self._stand_in.shares(scores)

    def scores(self, shares: Floats) -> Floats:
        return self._stand_in.scores(shares)

    def log_stretch(self, scores: Floats) -> Floats:
        return self._stand_in.log_stretch(scores)

    def known_totals(self, shares: Floats) -> Floats | None:
        known = [part.variance / shares[:, k] for k, part in enumerate(self.parts) if isinstance(part, Known)]
        return known[0] if known else None

    def log_total_density(self, shares: Floats, totals: Floats) -> Floats:
        # Both densities are of log variances; a flat Dirichlet's is then the product of its fractions.
        sds = np.sqrt(shares)
        density = -np.log(sds / sds.sum(axis=1, keepdims=True)).sum(axis=1)
        for part, variance in zip(self.parts, shares.T * totals, strict=True):
            if isinstance(part, SdBound):
                density += np.log(variance) / 2 - part.rate * np.sqrt(variance)
            elif isinstance(part, GammaPrecision):
                density -= part.shape * np.log(variance) + part.rate / variance
        return density


def component_prior(stated: Components, names: tuple[str, ...], per_effect: Mapping[str, float]) -> Prior:
    """`per_effect` holds the terms' `variance_per_effect`."""
    parts = [stated.bounds[name] for name in names]
    rates = [part.rate for part in parts if isinstance(part, SdBound)]
    if len(rates) == len(names):
        return ComponentPrior(names, np.array(rates))
    for index, name in enumerate(names):
        if isinstance(part := parts[index], GammaPrecision):
            parts[index] = GammaPrecision(shape=part.shape, rate=part.rate * per_effect.get(name, 1))
    return MixedPrior(names, tuple(parts))
