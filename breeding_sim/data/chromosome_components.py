"""Principal components of each chromosome's markers, side by side (Ødegård et al. 2018)."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data import limits
from breeding_sim.data.chromosomes import Chromosomes
from breeding_sim.data.components import Components
from breeding_sim.data.decompositions import Loadings, leading_loadings
from breeding_sim.data.markers import Markers
from breeding_sim.errors import InputError

_SPARE = 2  # times its fair number of components, which a chromosome with little linkage may need
_ROUNDING = 1e-5  # of the markers' variance


@dataclass(frozen=True, eq=False, kw_only=True)
class ChromosomeComponents(Components):
    """Only the scores of one chromosome are orthogonal to each other."""

    chromosomes: Chromosomes
    loadings: tuple[Loadings, ...]  # by chromosome

    @classmethod
    def of(cls, markers: Markers, most: int, explained: float | None) -> Self:
        """Each chromosome keeps the same share of its variance: `explained`, or what `most` allow in all.

        With equal numbers in place of equal shares, the long chromosomes would seem to matter less.
        """
        chromosomes, individuals = Chromosomes.of(markers.genotypes.markers), len(markers.genotypes.ids)
        if most < (count := len(chromosomes.names)):
            raise InputError(f"{count} chromosomes need at least as many components, not {most}.")
        most = max(min(most, limits.MAX_COMPONENT_CELLS // individuals), count)
        found = []
        for columns in chromosomes.markers:
            fair = most * max(len(columns) / len(markers.mean_dosage), 1 / count)
            found.append(leading_loadings(markers.of_markers(columns), int(np.ceil(_SPARE * fair))))
        loadings = tuple(
            one.first(kept) for one, kept in zip(found, _counts(found, most, explained), strict=True)
        )
        scores = _scores(markers, chromosomes, loadings)
        scores.flags.writeable = False
        held = np.concatenate([one.squared_singular_values for one in loadings])
        total = sum(one.total_sum_of_squares for one in loadings)
        return cls(
            scores=scores,
            squared_singular_values=held,
            total_sum_of_squares=total,
            exhaustive=bool(total <= (1 + _ROUNDING) * held.sum()),
            chromosomes=chromosomes,
            loadings=loadings,
        )

    @property
    def counts(self) -> Integers:
        return np.array([len(one.squared_singular_values) for one in self.loadings])

    @property
    def sums_of_squares(self) -> Floats:
        """Of each chromosome's markers."""
        return np.array([one.total_sum_of_squares for one in self.loadings])

    def marker_effects(self, markers: Markers, effects: Floats) -> Floats:
        per_marker = np.zeros((len(markers.mean_dosage), *effects.shape[1:]))
        parts = np.split(effects, np.cumsum(self.counts)[:-1])
        for columns, one, own in zip(self.chromosomes.markers, self.loadings, parts, strict=True):
            per_marker[columns] = one.vectors @ own
        return per_marker

    def spanned(self, markers: Markers, marker_effects: Floats) -> Floats:
        pairs = zip(self.chromosomes.markers, self.loadings, strict=True)
        return np.concatenate([one.vectors.T @ marker_effects[columns] for columns, one in pairs])


def _counts(found: list[Loadings], most: int, explained: float | None) -> Integers:
    """The next component always goes to the chromosome that holds the least share so far."""
    held = [np.cumsum(np.r_[0, one.squared_singular_values[:-1]]) / one.total_sum_of_squares for one in found]
    before, owner = np.concatenate(held), np.repeat(np.arange(len(found)), list(map(len, held)))
    chosen = np.argsort(before, kind="stable")[:most]
    return np.bincount(owner[chosen[before[chosen] < (explained or np.inf)]], minlength=len(found))


def _scores(markers: Markers, chromosomes: Chromosomes, loadings: tuple[Loadings, ...]) -> Floats:
    ends = np.cumsum([0, *(one.vectors.shape[1] for one in loadings)])
    scores = np.zeros((len(markers.genotypes.ids), ends[-1]))
    for columns, one, (start, stop) in zip(chromosomes.markers, loadings, pairwise(ends), strict=True):
        for block, codes in markers.of_markers(columns).codes():
            scores[:, start:stop] += codes @ one.vectors[block]
    return scores
