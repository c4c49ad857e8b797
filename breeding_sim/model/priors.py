"""Joint priors of a model's variances, once its matrices are known.

A prior is stated as a distribution of the terms' shares of the total variance, which comes as a map from
standard normal scores, and one of the total given those shares: √total is Gamma(total_shape, total_rate).
A shape and rate of zero make that Jeffreys' prior.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, special

from breeding_sim.arrays import Floats
from breeding_sim.errors import InputError
from breeding_sim.model.beliefs import Belief, Components, SdBound, Tree
from breeding_sim.model.distance import split_eigenvalues
from breeding_sim.model.rotation import RotatedRecords
from breeding_sim.model.splits import (
    PC0Proportion,
    PCMProportion,
    Proportion,
    default_alpha,
    dirichlet_sticks,
)
from breeding_sim.model.trees import PC0, Dirichlet, Node, Split, guessed_shares, leaves, splits_of


@dataclass(frozen=True)
class Partition:
    """The prior of first / (first + second), each a sum of variances. All of a tree's are independent."""

    first: tuple[str, ...]
    second: tuple[str, ...]
    proportion: Proportion


class _GammaTotal(ABC):
    @property
    @abstractmethod
    def total_shape(self) -> int: ...

    @abstractmethod
    def total_rate(self, shares: Floats) -> Floats: ...

    def log_total_density(self, shares: Floats, totals: Floats) -> Floats:
        """Of the log total, up to a constant."""
        scaled_sds = self.total_rate(shares) * np.sqrt(totals)
        return special.xlogy(self.total_shape, scaled_sds) - scaled_sds


@dataclass(frozen=True)
class TreePrior(_GammaTotal):
    names: tuple[str, ...]
    root: Node
    partitions: tuple[Partition, ...]  # parents first; a Dirichlet split gives one fewer than its children
    total: SdBound | None  # None is Jeffreys' prior

    def shares(self, scores: Floats) -> Floats:
        """Points × names, from points × (names − 1) scores."""
        return _shares(self.names, self.partitions, scores)

    @property
    def total_shape(self) -> int:
        return 0 if self.total is None else 1

    def total_rate(self, shares: Floats) -> Floats:
        return np.full(shares.shape[:-1], 0 if self.total is None else self.total.rate)

    @property
    def explained(self) -> Proportion | None:
        """The prior of the share that is not residual, if the tree splits the residual off first."""
        top = self.partitions[0]
        return top.proportion if top.second == ("residual",) else None

    def explained_logits(self, logits: Floats, directions: Floats) -> tuple[Floats, float]:
        """The argument of `explained` at these logits of the explained share, and its slope in them.

        `directions` are the terms' shares of the explained variance; the result is directions × logits.
        """
        return logits[np.newaxis], 1.0


@dataclass(frozen=True)
class ComponentPrior(_GammaTotal):
    """Independent exponential standard deviations.

    Times their rates, their sum is Gamma and their fractions of it are an independent, flat Dirichlet.
    """

    names: tuple[str, ...]
    rates: Floats

    @cached_property
    def _fractions(self) -> list[Partition]:
        return _dirichlet_partitions(Dirichlet(children=self.names, alpha=1))

    def shares(self, scores: Floats) -> Floats:
        variances = (_shares(self.names, self._fractions, scores) / self.rates) ** 2
        return variances / variances.sum(axis=1, keepdims=True)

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


Prior = TreePrior | ComponentPrior


def prior_for(belief: Belief, names: tuple[str, ...], records: RotatedRecords) -> Prior:
    """`names` are the model's terms in order, then `residual`."""
    stated = belief.spelt_out(names, records.trait_variance)
    named = leaves(stated.root) if isinstance(stated, Tree) else tuple(stated.bounds)
    if sorted(named) != sorted(names):
        raise InputError(f"The prior is for {', '.join(named)}, but the model has {', '.join(names)}.")
    if isinstance(stated, Components):
        return ComponentPrior(names, np.array([stated.bounds[name].rate for name in names]))
    covariances = dict(zip(names, records.covariances, strict=False))
    partitions = [
        part for split in splits_of(stated.root) for part in _partitions(split, covariances, records)
    ]
    return TreePrior(names, stated.root, tuple(partitions), stated.total)


def _partitions(split: Split, covariances: Mapping[str, Floats], records: RotatedRecords) -> list[Partition]:
    if isinstance(split, Dirichlet):
        return _dirichlet_partitions(split)
    first, second = split.children
    if second == "residual":
        spectrum = linalg.eigvalsh(_mixture(first, covariances), driver="ev", check_finite=False)
        eigenvalues = spectrum / (1 + spectrum)
    else:
        eigenvalues = split_eigenvalues(_mixture(first, covariances), _mixture(second, covariances))
    if "residual" in leaves(split):
        # Only the residual varies outside the contrasts.
        outside = records.noise_count + len(records.least_squares)
        eigenvalues = np.append(eigenvalues, np.full(outside, float("residual" in leaves(first))))
    proportion = (
        PC0Proportion(eigenvalues, split.median)
        if isinstance(split, PC0)
        else PCMProportion(eigenvalues, split.median, split.concentration)
    )
    return [Partition(leaves(first), leaves(second), proportion)]


def _dirichlet_partitions(split: Dirichlet) -> list[Partition]:
    count = len(split.children)
    branches = [leaves(child) for child in split.children]
    sticks = dirichlet_sticks(count, split.alpha or default_alpha(count))
    return [
        Partition(sum(branches[:last], ()), branches[last], stick)
        for last, stick in zip(range(count - 1, 0, -1), sticks, strict=True)
    ]


def _mixture(node: Node, covariances: Mapping[str, Floats]) -> Floats:
    """A branch's covariance with the splits below it at their guesses."""
    shares = guessed_shares(node)
    mixture = np.zeros_like(next(iter(covariances.values())))
    np.fill_diagonal(mixture, shares.pop("residual", 0))
    for name, share in shares.items():
        mixture += share * covariances[name]
    return mixture


def _shares(names: Sequence[str], partitions: Sequence[Partition], scores: Floats) -> Floats:
    shares = np.ones((len(names), len(scores)))
    for partition, score in zip(partitions, scores.T, strict=True):
        logit = partition.proportion.logit_from_normal(score)
        shares[[names.index(name) for name in partition.first]] *= special.expit(logit)
        shares[[names.index(name) for name in partition.second]] *= special.expit(-logit)
    return shares.T
