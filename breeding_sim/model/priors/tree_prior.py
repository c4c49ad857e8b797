"""The prior of a variance tree, once the model's matrices are known."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from breeding_sim.arrays import Floats
from breeding_sim.model.priors.base import GammaTotalPrior
from breeding_sim.model.priors.beliefs import SdBound, Tree
from breeding_sim.model.priors.distance import split_eigenvalues
from breeding_sim.model.priors.splits import (
    PC0Proportion,
    PCMProportion,
    Proportion,
    beta_around,
    default_alpha,
    dirichlet_sticks,
)
from breeding_sim.model.priors.trees import PC0, PCM, Beta, Dirichlet, Node, guessed_shares, leaves, splits_of


class Branches(NamedTuple):
    """What PC splits compare: each term's covariance among contrasts in which the residual's is I."""

    covariances: Sequence[Floats] | Floats
    outside: int  # the number of further coordinates of the records


@dataclass(frozen=True)
class Partition:
    """The prior of first / (first + second), each a sum of variances. All of a tree's are independent."""

    first: tuple[str, ...]
    second: tuple[str, ...]
    proportion: Proportion


@dataclass(frozen=True)
class TreePrior(GammaTotalPrior):
    names: tuple[str, ...]
    root: Node
    partitions: tuple[Partition, ...]  # parents first; a Dirichlet split gives one fewer than its children
    total: SdBound | None  # None is Jeffreys' prior

    def shares(self, scores: Floats) -> Floats:
        return shares_from(self.names, self.partitions, scores)

    def scores(self, shares: Floats) -> Floats:
        return scores_from(self.names, self.partitions, shares)

    def log_stretch(self, scores: Floats) -> Floats:
        return log_stretch_of(self.partitions, scores)

    @property
    def total_shape(self) -> int:
        return 0 if self.total is None else 1

    def total_rate(self, shares: Floats) -> Floats:
        return np.full(shares.shape[:-1], 0 if self.total is None else self.total.rate)

    @property
    def explained(self) -> Proportion | None:
        top = self.partitions[0]
        return top.proportion if top.second == ("residual",) else None

    def explained_logits(self, logits: Floats, directions: Floats) -> tuple[Floats, float]:
        return logits[np.newaxis], 1.0


def tree_prior(stated: Tree, names: tuple[str, ...], branches: Callable[[], Branches]) -> TreePrior:
    """Only PC splits ask for the `branches`, and so for matrices."""
    partitions = []
    for split in splits_of(stated.root):
        if isinstance(split, Dirichlet):
            partitions += dirichlet_partitions(split)
            continue
        proportion = (
            beta_around(split.median, split.concentration)
            if isinstance(split, Beta)
            else _pc_proportion(split, names, branches())
        )
        partitions.append(Partition(leaves(split.children[0]), leaves(split.children[1]), proportion))
    return TreePrior(names, stated.root, tuple(partitions), stated.total)


def _pc_proportion(split: PC0 | PCM, names: Sequence[str], branches: Branches) -> Proportion:
    first, second = split.children
    covariances = dict(zip(names, branches.covariances, strict=False))
    if second == "residual":
        spectrum = linalg.eigvalsh(_mixture(first, covariances), driver="ev", check_finite=False)
        eigenvalues = spectrum / (1 + spectrum)
    else:
        eigenvalues = split_eigenvalues(_mixture(first, covariances), _mixture(second, covariances))
    if "residual" in leaves(split):
        # Only the residual varies outside the contrasts.
        eigenvalues = np.append(eigenvalues, np.full(branches.outside, float("residual" in leaves(first))))
    if isinstance(split, PC0):
        return PC0Proportion(eigenvalues, split.median)
    return PCMProportion(eigenvalues, split.median, split.concentration)


def dirichlet_partitions(split: Dirichlet) -> list[Partition]:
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


def shares_from(names: Sequence[str], partitions: Sequence[Partition], scores: Floats) -> Floats:
    shares = np.ones((len(names), len(scores)))
    for partition, score in zip(partitions, scores.T, strict=True):
        logit = partition.proportion.logit_from_normal(score)
        shares[[names.index(name) for name in partition.first]] *= special.expit(logit)
        shares[[names.index(name) for name in partition.second]] *= special.expit(-logit)
    return shares.T


def scores_from(names: Sequence[str], partitions: Sequence[Partition], shares: Floats) -> Floats:
    def log_sum(branch: Sequence[str]) -> Floats:
        return np.log(shares @ np.isin(names, branch) + 1e-300)

    return np.column_stack(
        [part.proportion.normal_from_logit(log_sum(part.first) - log_sum(part.second)) for part in partitions]
    )


def log_stretch_of(partitions: Sequence[Partition], scores: Floats) -> Floats:
    """From scores to the partitions' logits; from those to log ratios the determinant is one."""
    return np.sum(
        [part.proportion.log_stretch(score) for part, score in zip(partitions, scores.T, strict=True)], axis=0
    )
