"""The prior of a model with layers, as a map to its parameters from scores that are standard normal.

Each trait has its own tree and its own total, so no trait's units matter. The tree gives each term's mean
variance. How that differs between environments, and all correlations, shrink towards the simpler model:
equal variances, one correlation between environments, and none between traits.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from math import ceil

import numpy as np
from scipy import linalg, special

from breeding_sim.arrays import Floats
from breeding_sim.model.priors.base import Prior
from breeding_sim.model.priors.beliefs import Belief, Components, Guesses, stated_for
from breeding_sim.model.priors.component_prior import component_prior
from breeding_sim.model.priors.tree_prior import Branches, tree_prior
from breeding_sim.model.structure.covariances import BLOCK_CELLS
from breeding_sim.model.structure.layered import Covariance, LayeredTerm, cells_of
from breeding_sim.model.structure.structure import Structure, leaves_of, slices

VARIANCE_SPREAD = 0.6  # typical sd of a term's log variances over environments
CORRELATION_SPREAD = 0.5  # and of Fisher's z between two traits
SHARE_SPREAD = 1.2  # sd of the logit of a guessed share; 60% lie within 1 of the guess, as in the broad tree
NEIGHBOURS = (0.7, 0.8)  # mean and sd of Fisher's z between neighbouring plots
_MOST_RECORDS = 800  # from which PC splits measure their distances


def departures(scores: Floats) -> Floats:
    """Stretched by a common factor near 1, so they are small together, or large if the records insist."""
    length = np.sqrt(np.sum(scores**2, axis=-1, keepdims=True) + 0.25)
    return scores * np.exp((length - np.sqrt(scores.shape[-1] + 0.25)) / 2)


@dataclass(frozen=True, eq=False)
class _Unstructured:
    """A correlation matrix from the exponential of a symmetric matrix, which no order of the layers favours.

    With a zero diagonal and equal other cells, that gives equal correlations.
    """

    term: LayeredTerm
    interaction: float

    @cached_property
    def _pairs(self) -> tuple[np.ndarray, ...]:
        return np.tril_indices(len(self.term.layers), -1)

    @property
    def size(self) -> int:
        return len(self._pairs[0])

    @cached_property
    def _directions(self) -> tuple[Floats, Floats]:
        """The pairs of one trait in two environments, and a basis of everything else."""
        trait = np.array([layer.trait for layer in self.term.layers])
        same = 1.0 * (trait[self._pairs[0]] == trait[self._pairs[1]])
        return same, linalg.null_space(same[np.newaxis]).T

    def root(self, scores: Floats) -> Floats:
        """Points × layers × layers. Each row has a length of one."""
        count, environments = len(self.term.layers), len(self.term.environments)
        if count == 1:
            return np.ones((len(scores), 1, 1))
        spread = CORRELATION_SPREAD * np.sqrt(2 / count)
        if environments > 1:
            same, others = self._directions
            # The overall value's share of the variance has a logit of n × this − ln(n − 1).
            guess = special.logit(1 - self.interaction * (1 - 1 / environments))
            common = (guess + SHARE_SPREAD * scores[:, :1] + np.log(environments - 1)) / environments
            cells = common * same + spread * departures(scores[:, 1:]) @ others
        else:
            cells = spread * departures(scores)
        logarithm = np.zeros((len(scores), count, count))
        logarithm[:, self._pairs[0], self._pairs[1]] = cells
        sizes, directions = np.linalg.eigh(logarithm)
        root = directions * np.exp(np.maximum(sizes - sizes[:, -1:], -60) / 2)[:, np.newaxis]
        return root / np.linalg.norm(root, axis=2, keepdims=True)


@dataclass(frozen=True, eq=False)
class _FactorAnalytic:
    """Each trait's loadings are turned away from equal ones. Specific variances take half the interaction."""

    term: LayeredTerm
    interaction: float

    @cached_property
    def _bases(self) -> list[tuple[Floats, Floats]]:
        """For each trait, over its environments × factors: equal loadings, and the directions to turn in."""
        assert self.term.factors is not None
        count, bases = len(self.term.environments), []
        for trait, free in enumerate(self.term.factors.free[::count]):
            equal = np.kron(np.ones(count), np.eye(len(free))) / np.sqrt(count)
            # Factors after the trait's own have a mean of zero, which settles their rotation.
            excluded = np.vstack([equal[trait:], np.diag(np.tile(~free, count))])
            bases.append((equal[trait], linalg.null_space(excluded).T))
        return bases

    @cached_property
    def _scores(self) -> list[slice]:
        assert self.term.factors is not None
        specific = self.term.factors.specific * len(self.term.environments)
        return slices(len(turns) + specific for _, turns in self._bases)

    @property
    def size(self) -> int:
        return self._scores[-1].stop

    def root(self, scores: Floats) -> Floats:
        """Points × layers × columns. Each trait's rows have a mean square length of one."""
        assert self.term.factors is not None
        count, has_specific = len(self.term.environments), self.term.factors.specific
        guess = has_specific * self.interaction / 2
        typical_angle = np.arcsin(np.sqrt((self.interaction - guess) / (1 - guess)))
        loadings, specifics = [], []
        for (equal, turns), part in zip(self._bases, self._scores, strict=True):
            turning, rest = np.split(scores[:, part], [len(turns)], axis=1)
            turn = typical_angle / np.sqrt(len(turns)) * departures(turning)
            angle = np.linalg.norm(turn, axis=1, keepdims=True)
            direction = np.cos(angle) * equal + np.sinc(angle / np.pi) * turn @ turns
            share = 0.0
            if has_specific:
                share = special.expit(special.logit(guess) + SHARE_SPREAD * rest[:, :1])
                specifics.append(np.sqrt(share * _unequal(rest[:, 1:])))
            loadings.append((np.sqrt(count * (1 - share)) * direction).reshape(len(scores), count, -1))
        root = np.concatenate(loadings, axis=1)
        if has_specific:
            root = np.concatenate(
                [root, np.hstack(specifics)[:, :, np.newaxis] * np.eye(root.shape[1])], axis=2
            )
        return root


_contrasts = cache(linalg.helmert)


def _unequal(scores: Floats) -> Floats:
    """Multipliers with a mean of one; one more than there are scores."""
    count = scores.shape[1] + 1
    return count * special.softmax(VARIANCE_SPREAD * departures(scores) @ _contrasts(count), axis=1)


class LayeredPrior:
    """The first coordinates are the traits' log totals, which are flat unless a prior bounds them."""

    def __init__(self, structure: Structure, belief: Belief, per_effect: dict[str, float]) -> None:
        self.structure, self.traits = structure, len(structure.index)
        self.trees = [_of_trait(structure, belief, trait, per_effect) for trait in range(self.traits)]
        interaction = (belief if isinstance(belief, Guesses) else Guesses()).interaction_share or 0.5
        self._shapes = [
            (_FactorAnalytic if term.factors else _Unstructured)(term, interaction)
            for term in structure.terms
        ]
        # The layers that share each leaf of each trait's tree.
        self._members: dict[tuple[int, int], list[tuple[int, int]]] = {}
        for index, term in enumerate(structure.terms):
            for place, (layer, leaf) in enumerate(zip(term.layers, leaves_of(term), strict=True)):
                key = layer.trait, structure.names.index(leaf)
                self._members.setdefault(key, []).append((index, place))
        # In the order in which `__call__` takes the scores: totals, trees, unequal variances, correlations.
        sizes = [
            self.traits,
            *(len(structure.names) - 1 for _ in self.trees),
            *(0 if structure.terms[own[0][0]].factors else len(own) - 1 for own in self._members.values()),
            *(size for shape in self._shapes for size in (shape.size, len(shape.term.levels.parameters))),
        ]
        self._parts, self.size = slices(sizes)[1:], sum(sizes)

    def __call__(self, coordinates: Floats) -> tuple[Floats, Floats]:
        """The parameters at points × coordinates, and −2 × the log density of the coordinates."""
        scores = (coordinates[:, part] for part in self._parts)
        points = len(coordinates)
        penalty, variances = np.sum(coordinates[:, self.traits :] ** 2, axis=1), []
        for tree, log_total, unit in zip(
            self.trees, coordinates.T, self.structure.standardised.units, strict=False
        ):
            shares, total = tree.shares(next(scores)), np.exp(log_total) * unit**2
            if (known := tree.known_totals(shares)) is not None:
                total, penalty = known, penalty + log_total**2
            penalty = penalty - 2 * tree.log_total_density(shares, total)
            variances.append(shares.T * total / unit**2)
        sds = [np.empty((points, len(term.layers), 1)) for term in self.structure.terms]
        for (trait, leaf), members in self._members.items():
            own = next(scores)
            spread = _unequal(own).T if own.size else np.ones(len(members))
            for (index, place), multiplier in zip(members, spread, strict=True):
                sds[index][:, place, 0] = np.sqrt(variances[trait][leaf] * multiplier)
        parameters = []
        for shape, sd in zip(self._shapes, sds, strict=True):
            parameters.append((sd * shape.root(next(scores)))[:, shape.term.free])
            parameters.append(np.arcsin(np.tanh(NEIGHBOURS[0] + NEIGHBOURS[1] * next(scores))))
        return np.hstack(parameters), penalty

    def log_tree_density(self, components: Floats) -> Floats:
        """The part of the density at points × components in which two priors with the same shapes differ."""
        structure = self.structure
        leaves = np.zeros((self.traits, len(components), len(structure.names)))
        for (trait, leaf), members in self._members.items():
            cells = [
                structure.components[at].start + structure.terms[at].in_triangle[own, own]
                for at, own in members
            ]
            leaves[trait, :, leaf] = (
                components[:, cells].mean(axis=1) * structure.standardised.units[trait] ** 2
            )
        return np.sum([tree.log_density(own) for tree, own in zip(self.trees, leaves, strict=True)], axis=0)


def _of_trait(structure: Structure, belief: Belief, trait: int, per_effect: dict[str, float]) -> Prior:
    variance = structure.standardised.units[trait] ** 2
    stated = stated_for(belief, structure.names, variance, structure.additions)
    if isinstance(stated, Components):
        return component_prior(stated, structure.names, per_effect)
    return tree_prior(stated, structure.names, lambda: _branches(structure, trait))


def _branches(structure: Structure, trait: int) -> Branches:
    """Each term's covariance among the records of evenly spaced individuals, less the fixed effects."""
    records = structure.records
    rows = np.flatnonzero(cells_of(records)[1] == trait)
    recorded = np.unique(records.individual[rows])
    kept = recorded[:: ceil(len(rows) / _MOST_RECORDS)]
    rows = rows[np.isin(records.individual[rows], kept)][: 2 * _MOST_RECORDS]
    roots = np.sqrt(records.weights[rows])[:, np.newaxis]
    contrasts = roots * linalg.null_space((roots * structure.standardised.fixed[rows]).T)
    design = structure.design[rows]
    covariances = {name: np.zeros((len(rows), len(rows))) for name in structure.names[:-1]}
    for term, part in zip(structure.terms, structure.effects, strict=True):
        leaves = np.array(leaves_of(term))
        for name in covariances.keys() & set(leaves):
            # Layers are independent, but for half of the variance that environments share.
            own = 1.0 * (leaves == name)
            layers = (np.diag(own) + np.outer(own, own)) / 2
            correlations = np.full(len(term.levels.parameters), np.tanh(NEIGHBOURS[0]))
            covariance = Covariance(term, layers, layers, correlations, term.levels.at(correlations))
            batches = 1 + len(rows) * (part.stop - part.start) // BLOCK_CELLS
            for batch in np.array_split(np.arange(len(rows)), batches):
                with_effects = covariance.times(design[batch][:, part].T.toarray())
                covariances[name][:, batch] += design[:, part] @ with_effects
    return Branches(
        [contrasts.T @ own @ contrasts for own in covariances.values()], len(rows) - contrasts.shape[1]
    )
