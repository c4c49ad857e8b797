"""Populations, and the three ways in which their genotypes are held.

Most progeny are discarded after one phenotype, so they are kept as their parents and crossovers. Alleles
and genetic values are worked out only when asked for, and come out the same whenever that is.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.wording import counted
from breeding_sim.display import Displayed
from breeding_sim.errors import InputError
from breeding_sim.simulate.genome import LOCUS_KINDS, Genome, LocusKind
from breeding_sim.simulate.genotypes import PackedGenotypes, Words, pack, unpack
from breeding_sim.simulate.individuals import FEMALE, MALE, Individuals
from breeding_sim.simulate.meiosis import Meioses
from breeding_sim.simulate.pedigree import Pedigree
from breeding_sim.simulate.plots import Plots
from breeding_sim.simulate.selfing import selfed_values
from breeding_sim.simulate.trait import Trait

_BATCH = 256  # individuals whose alleles are built at once: few enough to stay in the processor's cache
_SIBS_WORTH_SHARING = 4  # smaller selfed families are quicker to build than to derive from their parent
_MOST_KEPT_CALLS = 2_000_000  # individuals × QTL
# Steps back to stored alleles. Each keeps a whole cohort alive, and is retraced at every look-up.
_DEEPEST = 4


@dataclass(frozen=True, eq=False)
class Cohort(ABC):
    """Individuals that were made together."""

    known_values: dict[Trait, Floats] = field(default_factory=dict, kw_only=True)
    _qtl: list[PackedGenotypes] = field(default_factory=list, init=False)  # at most one, once it is kept

    def values(self, trait: Trait) -> Floats:
        if trait not in self.known_values:
            self.known_values[trait] = self._work_out(trait)
        return self.known_values[trait]

    def kept_qtl(self, loci: int) -> PackedGenotypes | None:
        """Everyone's genotypes at these QTL, if they are so few that keeping them beats every short cut."""
        if not self._qtl and len(self) * loci <= _MOST_KEPT_CALLS:
            self._qtl.append(
                PackedGenotypes.from_haplotypes(self.haplotypes("qtl", np.arange(len(self))), loci)
            )
        return self._qtl[0] if self._qtl else None

    @abstractmethod
    def __len__(self) -> int: ...

    @property
    @abstractmethod
    def depth(self) -> int:
        """How many steps lead back to stored alleles."""

    @abstractmethod
    def haplotypes(self, kind: LocusKind, rows: Integers) -> Words: ...

    @abstractmethod
    def _work_out(self, trait: Trait) -> Floats: ...


@dataclass(frozen=True, eq=False, repr=False)
class Population(Displayed):
    """Some individuals of a cohort, with their latest phenotypes if they have any.

    Index it like an array for a subset.
    """

    genome: Genome
    traits: tuple[Trait, ...]
    cohort: Cohort
    rows: Integers  # in the cohort
    individuals: Individuals
    plots: Plots | None = None

    @classmethod
    def from_alleles(
        cls, genome: Genome, trait: Trait | Sequence[Trait], *, qtl: np.ndarray, markers: np.ndarray
    ) -> Self:
        """Founders from phased 0/1 alleles at the `qtl` and `markers` of `genome`, each individuals × 2 ×
        loci. `trait` is one trait or several.
        """
        traits = (trait,) if isinstance(trait, Trait) else tuple(trait)
        for kind, alleles in zip(LOCUS_KINDS, (qtl, markers), strict=True):
            if alleles.shape != (expected := (len(qtl), 2, len(genome.loci(kind)))):
                raise ValueError(f"{kind} has shape {alleles.shape}, not {expected}.")
        if any(len(one.additive) != len(genome.qtl) for one in traits):
            raise ValueError("The trait and the genome have different numbers of QTL.")
        if not 0 < len(traits) == len({one.name for one in traits}):
            raise ValueError("A population needs at least one trait, and a different name for each.")
        stored = Stored({"qtl": pack(qtl), "markers": pack(markers)})
        words = np.concatenate([*stored.packed.values()], axis=2)
        founders = Individuals.founders(genome.ids.take(len(qtl)), (words[:, 0] == words[:, 1]).all(axis=1))
        return cls(genome, traits, stored, np.arange(len(qtl)), founders)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: np.ndarray | slice) -> Self:
        positions = np.atleast_1d(np.arange(len(self))[chosen])
        plots = None if self.plots is None else self.plots.take(positions)
        individuals = self.individuals.take(positions)
        return type(self)(self.genome, self.traits, self.cohort, self.rows[positions], individuals, plots)

    @property
    def ids(self) -> Integers:
        """Numbers from 1, in order of birth."""
        return self._column("id")

    @property
    def mothers(self) -> Integers:
        """Their mothers' ids, or 0 for founders. The one parent of a selfed plant, doubled haploid or clone
        is both mother and father.
        """
        return self._column("mother")

    @property
    def fathers(self) -> Integers:
        """Their fathers' ids, likewise."""
        return self._column("father")

    @property
    def families(self) -> Integers:
        """A cross starts a family, and the progeny of one parent stay in that parent's."""
        return self._column("family")

    @property
    def generations(self) -> Integers:
        """0 for founders, and otherwise one more than the later parent's. A clone keeps its parent's."""
        return self._column("generation")

    @property
    def sexes(self) -> NDArray[np.str_]:
        """`F`, `M` or empty."""
        return self._column("sex")

    @property
    def islands(self) -> Integers:
        """Where each lives, or 0. Except in island mating, progeny live where their mother does."""
        return self._column("island")

    @property
    def females(self) -> Self:
        """The subset of females."""
        return self[self.sexes == FEMALE]

    @property
    def males(self) -> Self:
        """The subset of males."""
        return self[self.sexes == MALE]

    def positions_of(self, ids: np.ndarray) -> Integers:
        known, firsts = np.unique(self.ids, return_index=True)
        if (absent := ids[~np.isin(ids, known)]).size:
            raise InputError(f"None of these {len(self)} individuals has the id {absent[0]}.")
        return firsts[known.searchsorted(ids)]

    def pedigree(self) -> Pedigree:
        """These individuals and their ancestors."""
        return Pedigree(self.individuals.with_ancestors(), self.ids)

    @property
    def trait(self) -> Trait:
        """The first, which is meant wherever none is named."""
        return self.traits[0]

    def trait_number(self, name: str) -> int:
        names = [trait.name for trait in self.traits]
        if name not in names:
            raise InputError(f"There is no trait {name!r}. The traits are {', '.join(names)}.")
        return names.index(name)

    @property
    def phenotypes(self) -> Floats | None:
        """The latest phenotypes of the first trait, if there are any."""
        return None if self.plots is None else self.plots.of_trait(0).means

    def phenotypes_of(self, trait: str) -> Floats:
        """The latest phenotypes of `trait`. Refused unless every individual has one."""
        number = self.trait_number(trait)
        if self.plots is None:
            raise InputError(
                "These individuals have no phenotypes: phenotype them, or give values to select on."
            )
        means = self.plots.of_trait(number).means
        if missing := np.isnan(means).sum():
            raise InputError(f"{missing} of these {len(self)} individuals have no phenotype of {trait}.")
        return means

    def has_phenotypes(self, trait: str) -> bool:
        """Whether every individual has one."""
        if self.plots is None:
            return False
        return not np.isnan(self.plots.of_trait(self.trait_number(trait)).means).any()

    @property
    def genetic_values(self) -> Floats:
        """The true genetic values of the first trait."""
        return self.values(self.trait)

    def values(self, trait: Trait | str) -> Floats:
        """The true genetic values of the `trait` with this name, or of any effects at the QTL."""
        effects = self.traits[self.trait_number(trait)] if isinstance(trait, str) else trait
        return self.cohort.values(effects)[self.rows]

    def midparent_values(self, trait: Trait) -> Floats | None:
        """None unless these are the progeny of crosses, and still held as such."""
        if not isinstance(self.cohort, Progeny) or self.cohort.selfed_sibs:
            return None
        return self.cohort.parents.values(trait)[self.cohort.donors[self.rows]].mean(axis=1)

    @property
    def measured_traits(self) -> tuple[Trait, ...]:
        """What the phenotypes are of: the individuals' own traits, or their testcrosses'."""
        return self.plots.testcross.traits if self.plots and self.plots.testcross else self.traits

    def measured_values(self, trait: str) -> Floats:
        return self.values(self.measured_traits[self.trait_number(trait)])

    def haplotypes(self, kind: LocusKind) -> Words:
        return self.cohort.haplotypes(kind, self.rows)

    def genotypes(self, kind: LocusKind) -> PackedGenotypes:
        loci, count = len(self.genome.loci(kind)), len(self.cohort)
        are_all = kind == "qtl" and len(self) == count and (self.rows == np.arange(count)).all()
        kept = self.cohort.kept_qtl(loci) if are_all else None
        return kept or PackedGenotypes.from_haplotypes(self.haplotypes(kind), loci)

    def dosages(self, kind: LocusKind) -> NDArray[np.int8]:
        """Copies of allele 1, individuals × loci. `kind` is `markers` or `qtl`."""
        alleles = unpack(self.haplotypes(kind), len(self.genome.loci(kind)))
        return alleles[:, 0] + alleles[:, 1]

    def stored(self) -> Self:
        """The same individuals with their alleles written out, so that their ancestors can be forgotten."""
        if isinstance(self.cohort, Stored) and len(self) == len(self.cohort):
            return self
        own = {*self.traits, *(trait.slope for trait in self.traits)}
        cohort = Stored(
            {kind: self.haplotypes(kind) for kind in LOCUS_KINDS},
            known_values={
                one: values[self.rows] for one, values in self.cohort.known_values.items() if one in own
            },
        )
        return replace(self, cohort=cohort, rows=np.arange(len(self)))

    def shallow(self) -> Self:
        """Stored if need be, so that years of pooling or selfing build no chain of cohorts."""
        return self.stored() if self.cohort.depth >= _DEEPEST else self

    def _column(self, name: str) -> np.ndarray:
        return self.individuals.rows[name].copy()

    def _headline(self) -> str:
        state = "not phenotyped" if self.plots is None else "phenotyped"
        return f"{counted(len(self), 'individual')}, {state}; {self.genome.summary}"

    def _table(self) -> dict[str, Any]:
        names = {"id": self.ids, "mother": self.mothers, "father": self.fathers, "family": self.families}
        sexes = {"sex": self.sexes} if self.individuals.have_sexes else {}
        phenotypes = {} if self.plots is None else {"phenotype": self.phenotypes}
        return {**names, **sexes, "genetic_value": self.genetic_values, **phenotypes}


def end_to_end(parts: Sequence[Population]) -> Population:
    """Every row of every part, without phenotypes."""
    genome, traits = parts[0].genome, parts[0].traits
    if any(part.genome is not genome or part.traits != traits for part in parts):
        raise InputError("Only populations that descend from the same founders can be pooled or crossed.")
    cohort = Pooled(tuple(part.shallow() for part in parts))
    individuals = Individuals.joined([part.individuals for part in parts])
    return Population(genome, traits, cohort, np.arange(len(individuals.rows)), individuals)


@dataclass(frozen=True, eq=False)
class Stored(Cohort):
    """Individuals held as their packed alleles."""

    packed: Mapping[LocusKind, Words]

    def __len__(self) -> int:
        return len(self.packed["qtl"])

    @property
    def depth(self) -> int:
        return 0

    def haplotypes(self, kind: LocusKind, rows: Integers) -> Words:
        return self.packed[kind][rows]

    def _work_out(self, trait: Trait) -> Floats:
        qtl = self.kept_qtl(len(trait.additive))
        return trait.values(qtl) if qtl else _values(trait, self.packed["qtl"])


@dataclass(frozen=True, eq=False)
class Progeny(Cohort):
    """Individuals held as the meioses that made them."""

    parents: Population
    meioses: Meioses
    gametes: Integers  # individuals × 2: indices into meioses
    donors: Integers  # individuals × 2: the parent that made each gamete
    selfed_sibs: int = 0  # if every parent in turn was selfed, how many progeny each has

    def __len__(self) -> int:
        return len(self.gametes)

    @property
    def depth(self) -> int:
        return self.parents.cohort.depth + 1

    def haplotypes(self, kind: LocusKind, rows: Integers) -> Words:
        parents, donors = self.parents, self.donors[rows].ravel()
        needed = np.flatnonzero(np.bincount(donors))
        parental = parents.cohort.haplotypes(kind, parents.rows[needed])
        loci, donors = parents.genome.loci(kind), needed.searchsorted(donors)
        gametes = self.meioses.recombine(self.gametes[rows].ravel(), loci, parental, donors)
        return gametes.reshape(len(rows), 2, parental.shape[2])

    def _work_out(self, trait: Trait) -> Floats:
        shares_work = self.selfed_sibs >= _SIBS_WORTH_SHARING
        are_doubled = self.gametes[0, 0] == self.gametes[0, 1]
        if (are_doubled or not shares_work) and (qtl := self.kept_qtl(len(trait.additive))):
            return trait.values(qtl)
        if shares_work:
            return np.concatenate(
                [self._family_values(trait, batch) for batch in _batches(len(self.parents))]
            )
        return np.concatenate(
            [_values(trait, self.haplotypes("qtl", batch)) for batch in _batches(len(self.gametes))]
        )

    def _family_values(self, trait: Trait, families: Integers) -> Floats:
        parental = self.parents[families].haplotypes("qtl")
        gametes = self.gametes.reshape(len(self.parents), -1)[families].ravel()
        switches = self.meioses.locate(gametes, self.parents.genome.qtl)
        return selfed_values(trait, parental, *switches).ravel()


@dataclass(frozen=True, eq=False)
class Pooled(Cohort):
    """Several populations, one after another."""

    parts: tuple[Population, ...]

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    @property
    def depth(self) -> int:
        return max(part.cohort.depth for part in self.parts) + 1

    def haplotypes(self, kind: LocusKind, rows: Integers) -> Words:
        if len(rows) == len(self):  # then none is built in vain
            return np.concatenate([part.haplotypes(kind) for part in self.parts])[rows]
        starts = np.cumsum([0, *map(len, self.parts)])
        part_of = np.searchsorted(starts, rows, side="right") - 1
        by_part = [
            part.cohort.haplotypes(kind, part.rows[rows[part_of == index] - starts[index]])
            for index, part in enumerate(self.parts)
        ]
        return np.concatenate(by_part)[np.argsort(np.argsort(part_of, kind="stable"))]

    def _work_out(self, trait: Trait) -> Floats:
        return np.concatenate([part.values(trait) for part in self.parts])


def _values(trait: Trait, haplotypes: Words) -> Floats:
    return trait.values(PackedGenotypes.from_haplotypes(haplotypes, len(trait.additive)))


def _batches(count: int) -> list[Integers]:
    return np.split(np.arange(count), range(_BATCH, count, _BATCH))
