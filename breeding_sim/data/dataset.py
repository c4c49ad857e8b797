"""What an estimator sees (`Dataset`), and what only the scorer sees (`Truth`)."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data import limits
from breeding_sim.data.component_cache import ComponentCache
from breeding_sim.data.components import PrincipalComponents
from breeding_sim.data.options import GxE
from breeding_sim.display import Displayed

if TYPE_CHECKING:  # planning a study must not import pandas
    from breeding_sim.data.marker_relationships import MarkerRelationship
    from breeding_sim.data.markers import Markers
    from breeding_sim.data.pedigree import Pedigree

GENETIC_TERMS = ("additive", "dominance", "epistasis")
EFFECTS = ("genetic", *GENETIC_TERMS)


@dataclass(frozen=True, eq=False)
class Grouping:
    """The levels of an independent random effect, and the index of each record's level."""

    levels: tuple[str, ...]
    codes: Integers

    def of_records(self, chosen: np.ndarray) -> Self:
        """By a mask or by indices. Every level stays."""
        return replace(self, codes=self.codes[chosen])


@dataclass(frozen=True, eq=False, repr=False)
class Records(Displayed):
    """Phenotypic records, one per row of each array. With several traits, a record is one value of one."""

    individual: Integers
    """Each record's index into `Dataset.ids`."""
    response: Floats
    """The measured values."""
    weights: Floats
    """A record's residual variance is the model's divided by its weight."""
    fixed: Floats
    """The design matrix of the fixed effects, of full column rank and with the intercept first."""
    fixed_names: tuple[str, ...]
    """The names of its columns."""
    groupings: Mapping[str, Grouping] = field(default_factory=dict)
    """The independent random effects by name. Each has its `levels`, and `codes` that index them."""
    trait: Grouping | None = None
    """Each record's trait, or `None` with one. Each trait has fixed columns of its own."""
    plot: Integers | None = None  # with `trait`: shared by the records of one row, whose residuals correlate
    environment: Grouping | None = None
    """Each record's environment, if there are any. Their means are among the fixed columns."""
    position: Integers | None = None
    """Records × (row, column), in the field of the record's environment."""
    permanent: bool = True  # repeated records of an individual share more than its genes
    of_crosses: bool = False  # but for hybrids of named parents that is their dominance term, if it is fitted

    @classmethod
    def one_each(cls, response: Floats) -> Self:
        """One unweighted record per individual, with only an intercept."""
        count = len(response)
        return cls(np.arange(count), response, np.ones(count), np.ones((count, 1)), ("intercept",))

    def __len__(self) -> int:
        return len(self.response)

    def of_records(self, chosen: np.ndarray) -> Self:
        """By a mask or by indices. Every column and level stays."""
        return replace(
            self,
            individual=self.individual[chosen],
            response=self.response[chosen],
            weights=self.weights[chosen],
            fixed=self.fixed[chosen],
            groupings={name: grouping.of_records(chosen) for name, grouping in self.groupings.items()},
            trait=self.trait and self.trait.of_records(chosen),
            plot=None if self.plot is None else self.plot[chosen],
            environment=self.environment and self.environment.of_records(chosen),
            position=None if self.position is None else self.position[chosen],
        )

    def _headline(self) -> str:
        return f"{len(self):,} records of {len(np.unique(self.individual)):,} individuals"

    def _table(self) -> dict[str, Any]:
        return {"individual": self.individual, "response": self.response, "weight": self.weights}


@dataclass(frozen=True, eq=False, repr=False)
class Dataset(Displayed):
    """Individuals, their relationships and their records. An individual may have any number of records."""

    ids: tuple[str, ...]
    """The individuals."""
    relationships: Mapping[str, Floats]
    """A matrix for each genetic term, in the order of `ids`."""
    records: Records
    """The phenotypes, with the designs of their other effects."""
    markers: Markers | None = None
    """The genotypes, in the order of `ids`. `None` where only relationships are known."""
    component_cache: ComponentCache = field(default_factory=ComponentCache, repr=False)
    pedigree: Pedigree | None = None  # gives the additive relationships, in place of matrices and markers
    maternal: bool = False  # whether the genes of an individual's dam also act on its records
    unrelated: bool = False  # nothing relates the individuals, so their genetic values are independent
    gxe: GxE | None = None  # the form of the covariance between environments, where records have them
    index: tuple[float, ...] | None = None  # weights of the traits in the overall value; None is the first
    # By genetic term, in place of `relationships`, where the individuals are too many for matrices.
    products: Mapping[str, MarkerRelationship] = field(default_factory=dict)

    @property
    def related(self) -> Mapping[str, Floats | MarkerRelationship]:
        """Each genetic term's matrix, or what stands for it."""
        return self.products or self.relationships

    @classmethod
    def one_record_each(
        cls, response: Floats, relationships: Mapping[str, Floats], ids: Sequence[str] | None = None
    ) -> Self:
        """A trial with one `response` for each line, and these `relationships`. The lines are numbered from 1
        unless `ids` names them.
        """
        names = ids if ids is not None else [str(line + 1) for line in range(len(response))]
        return cls(tuple(names), relationships, Records.one_each(response))

    def components(self, count: int) -> PrincipalComponents:
        """The leading principal components of every individual, recorded or not; fewer if there are no more.

        They come from the markers, or else from the additive matrix. Copies made by `dataclasses.replace`
        share them, so ask for the largest count first.
        """
        too_large = self.markers and len(self.ids) > limits.MAX_INDIVIDUALS
        matrix = None if too_large else self.relationships.get("additive")
        return self.component_cache.leading(count, self.ids, self.markers, matrix)

    def with_components(
        self, components: PrincipalComponents | None, dominance: PrincipalComponents | None = None
    ) -> Self:
        """A copy that serves these stored components, and decomposes again only when asked for more."""
        source = self.markers or self.relationships.get("additive")
        cache = ComponentCache(source, components, dominance=ComponentCache(source, dominance))
        return replace(self, component_cache=cache)

    def _headline(self) -> str:
        markers = f"{len(self.markers.mean_dosage):,}" if self.markers else "no"
        sizes = f"{len(self.ids):,} individuals, {len(self.records):,} records, {markers} markers"
        return f"{sizes}; matrices: {', '.join(self.relationships) or 'none'}"

    def _table(self) -> dict[str, Any]:
        return {**self.records._table(), "individual": np.array(self.ids)[self.records.individual]}


@dataclass(frozen=True, eq=False, repr=False)
class Truth(Displayed):
    """Simulated values of a dataset's individuals."""

    values: Mapping[str, Floats]
    """By effect, each centred on the dataset's mean."""
    residual_variance: float
    """The true residual variance."""
    candidates: Integers | None = None
    """The indices of the individuals whose values are scored. `None` is all."""

    def _headline(self) -> str:
        return f"{', '.join(self.values)}; residual variance {self.residual_variance:.3g}"

    def _table(self) -> Mapping[str, Any]:
        return self.values
