"""The model as products with vectors of records, in single precision."""

from collections.abc import Iterable
from functools import reduce
from math import ceil

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.model.model import Model
from breeding_sim.model.rotation import compress

COLUMNS = 16  # that one pass over the calls multiplies
_MOST_COMPRESSED_EFFECTS = 2000


class RecordSpace:
    """Vectors are in the coordinates of `compress`. Those without any of the fixed effects are contrasts."""

    def __init__(self, model: Model) -> None:
        self.terms = model.terms
        self._tally = model.tally
        self.least_squares = model.least_squares
        unexplained = self.least_squares.unexplained
        self.response, fixed, designs = compress(
            model.records, self.terms, unexplained, self.least_squares.basis, _MOST_COMPRESSED_EFFECTS
        )
        self.count, self.degrees = len(fixed), len(fixed) - fixed.shape[1]
        self.fixed = fixed.astype(np.float32)
        self.sources = [term.products.marker_count if term.products else term.size for term in self.terms]
        self.designs = [design.astype(np.float32) for design in designs]
        # As in `RotatedRecords`: the number and sum of squares of what no term reaches.
        unreached = unexplained @ unexplained - self.response @ self.response
        self.noise = len(model.records) - self.count, max(float(unreached), 0.0)

    @property
    def estimators(self) -> Floats:
        """The combinations of records that estimate the fixed effects by least squares."""
        return self.fixed @ self.least_squares.to_effects.T.astype(np.float32)

    def without_fixed(self, columns: Floats) -> Floats:
        return columns - self.fixed @ (self.fixed.T @ columns)

    def reached(self, columns: Floats) -> list[Floats]:
        """For each term, the covariance of its effects with these combinations of records, per unit."""
        self._tally.step(ceil(columns.shape[1] / COLUMNS))
        return [term.times(design.T @ columns) for term, design in zip(self.terms, self.designs, strict=True)]

    def from_sources(self, term: int, sources: Floats) -> Floats:
        """A term's effects are F times independent sources, one for each marker or level. This is F ·."""
        products = self.terms[term].products
        return self.unit_effect(term) * products.values(sources) if products else sources

    def to_sources(self, term: int, columns: Floats) -> Floats:
        """F′ times the records' totals for each level."""
        products, totals = self.terms[term].products, self.designs[term].T @ columns
        return self.unit_effect(term) * products.marker_sums(totals) if products else totals

    def unit_effect(self, term: int) -> float:
        """The effect of a marker whose source is one."""
        products = self.terms[term].products
        assert products is not None
        return float(np.sqrt(self.terms[term].conversion / products.divisor))

    def on_records(self, effects: Iterable[Floats]) -> Floats:
        """What effects of every term add up to."""
        return reduce(np.add, (design @ own for design, own in zip(self.designs, effects, strict=True)))

    def covariance_times(self, variances: Floats, columns: Floats, reached: Iterable[Floats]) -> Floats:
        """For contrasts and what they have `reached`."""
        weighted = (variance * own for variance, own in zip(variances.tolist(), reached, strict=False))
        return self.without_fixed(self.on_records(weighted)) + float(variances[-1]) * columns

    def level_weights(self, term: int) -> Floats:
        """The total weight of each level's records."""
        return self.designs[term].power(2).sum(axis=0)
