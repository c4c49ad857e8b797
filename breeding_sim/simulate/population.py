"""Populations, and the three ways in which their genotypes are held.

Most progeny are discarded after one phenotype, so they are kept as their parents and crossovers. Alleles
and genetic values are worked out only when asked for, and come out the same whenever that is.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.wording import counted
from breeding_sim.display import Displayed
from breeding_sim.simulate.genome import LOCUS_KINDS, Genome, LocusKind
from breeding_sim.simulate.genotypes import PackedGenotypes, Words, pack, unpack
from breeding_sim.simulate.meiosis import Meioses
from breeding_sim.simulate.selfing import selfed_values
from breeding_sim.simulate.trait import Trait

_BATCH = 256  # individuals whose alleles are built at once: few enough to stay in the processor's cache
_SIBS_WORTH_SHARING = 4  # smaller selfed families are quicker to build than to derive from their parent


class Cohort(Protocol):
    """Individuals that were made together."""

    def haplotypes(self, panel: LocusKind, rows: Integers) -> Words: ...

    @property
    def genetic_values(self) -> Floats: ...


class Plots(NamedTuple):
    """Each individual's latest phenotype, and how it was measured."""

    means: Floats
    replicates: Floats
    residual_variances: Floats  # of the means


@dataclass(frozen=True, eq=False, repr=False)
class Population(Displayed):
    """Some individuals of a cohort, with their latest phenotypes if they have any."""

    genome: Genome
    trait: Trait
    cohort: Cohort
    rows: Integers
    plots: Plots | None = None

    @classmethod
    def from_alleles(cls, genome: Genome, trait: Trait, *, qtl: np.ndarray, markers: np.ndarray) -> Self:
        """A population from phased 0/1 alleles, each individuals × 2 × loci."""
        for panel, alleles in zip(LOCUS_KINDS, (qtl, markers), strict=True):
            if alleles.shape != (expected := (len(qtl), 2, len(genome.loci(panel)))):
                raise ValueError(f"{panel} has shape {alleles.shape}, not {expected}.")
        if len(trait.additive) != len(genome.qtl):
            raise ValueError("The trait and the genome have different numbers of QTL.")
        stored = Stored(trait, {"qtl": pack(qtl), "markers": pack(markers)})
        return cls(genome, trait, stored, np.arange(len(qtl)))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: np.ndarray | slice) -> Self:
        plots = None if self.plots is None else Plots(*(column[chosen] for column in self.plots))
        return replace(self, rows=self.rows[chosen], plots=plots)

    @property
    def phenotypes(self) -> Floats | None:
        return None if self.plots is None else self.plots.means

    @property
    def genetic_values(self) -> Floats:
        return self.cohort.genetic_values[self.rows]

    def haplotypes(self, panel: LocusKind) -> Words:
        return self.cohort.haplotypes(panel, self.rows)

    def genotypes(self, panel: LocusKind) -> PackedGenotypes:
        return PackedGenotypes.from_haplotypes(self.haplotypes(panel), len(self.genome.loci(panel)))

    def dosages(self, panel: LocusKind) -> NDArray[np.int8]:
        """Copies of allele 1, individuals × loci."""
        alleles = unpack(self.haplotypes(panel), len(self.genome.loci(panel)))
        return alleles[:, 0] + alleles[:, 1]

    def stored(self) -> Self:
        """The same individuals with their alleles written out, so that their ancestors can be forgotten."""
        values = None if self.plots is None else self.genetic_values  # phenotyping has worked them out
        cohort = Stored(self.trait, {panel: self.haplotypes(panel) for panel in LOCUS_KINDS}, values)
        return replace(self, cohort=cohort, rows=np.arange(len(self)))

    def _headline(self) -> str:
        state = "not phenotyped" if self.plots is None else "phenotyped"
        return f"{counted(len(self), 'individual')}, {state}; {self.genome.size}"

    def _table(self) -> dict[str, Any]:
        phenotypes = {} if self.plots is None else {"phenotype": self.plots.means}
        return {"genetic_value": self.genetic_values, **phenotypes}


@dataclass(frozen=True, eq=False)
class Stored:
    """Individuals held as their packed alleles."""

    trait: Trait
    packed: Mapping[LocusKind, Words]
    known_values: Floats | None = None

    def haplotypes(self, panel: LocusKind, rows: Integers) -> Words:
        return self.packed[panel][rows]

    @cached_property
    def genetic_values(self) -> Floats:
        return _values(self.trait, self.packed["qtl"]) if self.known_values is None else self.known_values


@dataclass(frozen=True, eq=False)
class Progeny:
    """Individuals held as the meioses that made them."""

    parents: Population
    meioses: Meioses
    gametes: Integers  # individuals × 2: indices into meioses
    donors: Integers  # individuals × 2: the parent that made each gamete
    selfed_sibs: int = 0  # if every parent in turn was selfed, how many progeny each has

    def haplotypes(self, panel: LocusKind, rows: Integers) -> Words:
        parents, donors = self.parents, self.donors[rows].ravel()
        needed = np.flatnonzero(np.bincount(donors))
        parental = parents.cohort.haplotypes(panel, parents.rows[needed])
        loci, donors = parents.genome.loci(panel), needed.searchsorted(donors)
        gametes = self.meioses.recombine(self.gametes[rows].ravel(), loci, parental, donors)
        return gametes.reshape(len(rows), 2, parental.shape[2])

    @cached_property
    def genetic_values(self) -> Floats:
        if self.selfed_sibs >= _SIBS_WORTH_SHARING:
            return np.concatenate([self._family_values(batch) for batch in _batches(len(self.parents))])
        trait = self.parents.trait
        return np.concatenate(
            [_values(trait, self.haplotypes("qtl", batch)) for batch in _batches(len(self.gametes))]
        )

    def _family_values(self, families: Integers) -> Floats:
        trait, parental = self.parents.trait, self.parents[families].haplotypes("qtl")
        gametes = self.gametes.reshape(len(self.parents), -1)[families].ravel()
        switches = self.meioses.locate(gametes, self.parents.genome.qtl)
        return selfed_values(trait, parental, *switches).ravel()


@dataclass(frozen=True, eq=False)
class Pooled:
    """Several populations, one after another."""

    parts: tuple[Population, ...]

    def haplotypes(self, panel: LocusKind, rows: Integers) -> Words:
        starts = np.cumsum([0, *map(len, self.parts)])
        part_of = np.searchsorted(starts, rows, side="right") - 1
        by_part = [
            part.cohort.haplotypes(panel, part.rows[rows[part_of == index] - starts[index]])
            for index, part in enumerate(self.parts)
        ]
        return np.concatenate(by_part)[np.argsort(np.argsort(part_of, kind="stable"))]

    @cached_property
    def genetic_values(self) -> Floats:
        return np.concatenate([part.genetic_values for part in self.parts])


def _values(trait: Trait, haplotypes: Words) -> Floats:
    return trait.values(PackedGenotypes.from_haplotypes(haplotypes, len(trait.additive)))


def _batches(count: int) -> list[Integers]:
    return np.split(np.arange(count), range(_BATCH, count, _BATCH))
