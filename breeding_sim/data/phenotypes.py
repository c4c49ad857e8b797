"""Parsed records, from which `Records` are built for a whole fit or for a fold."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass

import numpy as np

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.dataset import GENETIC_TERMS, Grouping, Records
from breeding_sim.data.design import FixedDesign, design_by_trait, fixed_design, is_nested
from breeding_sim.data.readers.table import RecordTable
from breeding_sim.data.wording import counted, listed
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
    def of_first_trait(self) -> np.ndarray:
        return self.traits.codes == 0 if self.traits else np.ones(len(self), dtype=bool)

    def where(self, record: int) -> str:
        return self.table.where(
            self.traits.levels[self.traits.codes[record]] if self.traits else self.trait, record
        )

    def grouping(self, term: str) -> Grouping:
        """The records' levels of any column or `a:b`, such as a family or year to fold by."""
        return self.table.grouping(term)

    def records(self) -> Records:
        return self.split(np.zeros(len(self), dtype=bool))[0]

    def split(self, held_out: np.ndarray) -> tuple[Records, Records]:
        """Training and held-out records, by a mask, with the same fixed columns and random levels.

        The columns are those that the training records can estimate, and their typical weight is the unit.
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


def check_effects(phenotypes: Phenotypes) -> list[str]:
    """Refuse effects that the records cannot separate. Returns notes on the factors."""
    if np.ptp(phenotypes.response) == 0:
        raise InputError(f"{phenotypes.trait} is {phenotypes.response[0]:g} in every usable record.")
    design = fixed_design(phenotypes.factors, phenotypes.covariates, np.ones(len(phenotypes), dtype=bool))
    if len(phenotypes) < len(design.names) + 2:
        raise InputError(
            f"{counted(len(phenotypes), 'usable record')} cannot estimate variances as well as "
            f"{counted(len(design.names), 'fixed effect')}. Is a numeric column declared as a factor?"
        )
    for name in phenotypes.covariates:
        if name in design.redundant:
            raise InputError(_why_aliased(name, phenotypes))
    _check_random(phenotypes)
    notes = []
    for kind, effects in (("Fixed factor", phenotypes.factors), ("Random effect", phenotypes.random)):
        for name, effect in effects.items():
            role = "Environment" if name == phenotypes.environment else kind
            notes.append(
                f"{role} {name} has {counted(len(effect.levels), 'level')}: {listed(effect.levels)}."
            )
    for name, factor in phenotypes.factors.items():
        if lone := [factor.levels[level] for level in np.flatnonzero(np.bincount(factor.codes) == 1)]:
            notes.append(f"A level's only record says nothing about genetics; {name} has: {listed(lone)}.")
    if design.redundant:
        notes.append(
            f"Left out {counted(len(design.redundant), 'factor level')} that other levels already determine, "
            f"as with nested factors: {listed(design.redundant, 4)}."
        )
    return notes


def _why_aliased(name: str, phenotypes: Phenotypes) -> str:
    if np.ptp(phenotypes.covariates[name]) == 0:
        return f"The covariate {name} is the same in every usable record. Leave it out."
    earlier = list(phenotypes.covariates)[: list(phenotypes.covariates).index(name)]
    culprits, every = [*phenotypes.factors, *earlier], np.ones(len(phenotypes), dtype=bool)
    for suspect in list(culprits):
        others = [term for term in culprits if term != suspect]
        factors = {term: factor for term, factor in phenotypes.factors.items() if term in others}
        covariates = {
            term: phenotypes.covariates[term] for term in [*earlier, name] if term in [*others, name]
        }
        if name in fixed_design(factors, covariates, every).redundant:
            culprits = others
    return (
        f"The covariate {name} is determined by {' and '.join(culprits)}, "
        "so their effects cannot be separated. Leave one of them out."
    )


def _check_random(phenotypes: Phenotypes) -> None:
    def alike(first: Integers, second: Integers) -> bool:
        return is_nested(first, second) and is_nested(second, first)

    earlier: dict[str, Integers] = {}
    for name, effect in phenotypes.random.items():
        fault = ""
        if len(effect.levels) == 1:
            fault = "has only one level"
        elif len(effect.levels) == len(phenotypes) and np.ptp(phenotypes.weights) == 0:
            fault = "has a level for every record, so it is the residual"
        elif alike(effect.codes, phenotypes.individual) and len(effect.levels) < len(phenotypes):
            fault = "has a level for every individual, and repeated records get that effect anyway"
        elif fixed := [term for term, by in phenotypes.factors.items() if is_nested(by.codes, effect.codes)]:
            fault = f"is absorbed by the fixed factor {fixed[0]}"
        elif twins := [term for term, codes in earlier.items() if alike(codes, effect.codes)]:
            fault = f"groups the records exactly as {twins[0]} does"
        if fault:
            raise InputError(f"The random effect {name} {fault}. Leave it out.")
        earlier[name] = effect.codes
