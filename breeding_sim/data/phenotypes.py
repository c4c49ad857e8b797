"""Parsed records, from which `Records` are built for a whole fit or for a fold."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass

import numpy as np

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.dataset import GENETIC_TERMS, Grouping, Records
from breeding_sim.data.design import FixedDesign, design_by_trait, fixed_design
from breeding_sim.data.readers.table import RecordTable
from breeding_sim.errors import InputError

# Rows of the table of variances. A test keeps this in step with the model, which this package cannot import.
RESERVED_NAMES = frozenset(
    {*GENETIC_TERMS, "residual", "individual", "fixed", "genetic", "phenotypic"}
    | {"broad_heritability", "narrow_heritability", "additive_share", "dominance_share"}
)


@dataclass(frozen=True, eq=False)
class Phenotypes:
    """The usable records, in an order that does not depend on the file's. Every array follows it."""

    trait: str  # with several, all their names
    table: RecordTable  # every column of these records, with their line numbers
    individual: Integers
    response: Floats
    weights: Floats  # as given
    factors: Mapping[str, Grouping]
    covariates: Mapping[str, Floats]
    random: Mapping[str, Grouping]
    _: KW_ONLY
    environment: str | None = None  # which of the factors
    # As in `Records`.
    traits: Grouping | None = None
    plot: Integers | None = None
    position: Integers | None = None
    permanent: bool = True
    of_crosses: bool = False

    def __len__(self) -> int:
        return len(self.response)

    @property
    def by_trait(self) -> Grouping:
        """`traits`, also if there is only one."""
        return self.traits or Grouping((self.trait,), np.zeros(len(self), dtype=int))

    @property
    def of_first_trait(self) -> np.ndarray:
        return self.by_trait.codes == 0

    def where(self, record: int) -> str:
        return self.table.where(self.by_trait.levels[self.by_trait.codes[record]], record)

    def grouping(self, term: str) -> Grouping:
        """The records' `levels` and `codes` of `term`: any column or `a:b`, such as a family or year to fold
        by.
        """
        return self.table.grouping(term)

    def records(self) -> Records:
        return self.split(np.zeros(len(self), dtype=bool))[0]

    def split(self, held_out: np.ndarray) -> tuple[Records, Records]:
        """Training and `held_out` records, by a mask, with the same fixed columns and random levels. The
        columns are those that the training records can estimate, and their typical weight is the unit.
        """
        held_out = np.asarray(held_out)
        if held_out.dtype != bool or held_out.shape != (len(self),):
            raise TypeError("held_out must have one boolean for each record")
        if held_out.all():
            raise InputError("A fold holds out every record, which leaves none to train on.")
        design = self._design(~held_out)
        records = Records(
            self.individual,
            self.response,
            self.weights / typical_weight(self.weights[~held_out]),
            design.matrix,
            design.names,
            self.random,
            trait=self.traits,
            plot=self.plot,
            environment=self.factors[self.environment] if self.environment else None,
            position=self.position,
            permanent=self.permanent,
            of_crosses=self.of_crosses,
        )
        return records.of_records(~held_out), records.of_records(held_out)

    def _design(self, train: np.ndarray) -> FixedDesign:
        if self.traits is None:
            return fixed_design(self.factors, self.covariates, train)
        return design_by_trait(self.factors, self.covariates, train, self.traits)


def typical_weight(weights: Floats) -> float:
    """The geometric mean. Priors refer to a record of this weight, so the weights' unit cannot matter."""
    return float(np.exp(np.log(weights).mean()))
