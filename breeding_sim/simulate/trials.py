"""A yield trial as a dataset to analyse, with the truth behind it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.dataset import Dataset, Records, Truth
from breeding_sim.data.genotypes import numbered_genotypes
from breeding_sim.data.markers import select_markers
from breeding_sim.data.relationships import relationships_from_dosages
from breeding_sim.data.wording import counted
from breeding_sim.display import Displayed
from breeding_sim.errors import InputError
from breeding_sim.simulate.population import Population
from breeding_sim.simulate.schemes import Stages
from breeding_sim.simulate.settings import AnalysedTrials


@dataclass(frozen=True, eq=False, repr=False)
class TrialMarkers(Displayed):
    """The markers that passed a trial's frequency filter."""

    dosages: NDArray[np.int8]  # lines × markers: copies of the derived allele
    numbers: Integers  # among all the programme's markers, from 1
    chromosomes: Integers  # from 1
    base_pairs: Integers
    centimorgans: Floats

    @property
    def names(self) -> list[str]:
        return [f"snp{number}" for number in self.numbers]

    def _headline(self) -> str:
        return f"{len(self.numbers):,} markers of {len(self.dosages):,} lines"

    def _table(self) -> dict[str, object]:
        return {"marker": self.names, "chromosome": self.chromosomes, "centimorgans": self.centimorgans}


@dataclass(frozen=True, eq=False, repr=False)
class Trial(Displayed):
    name: str
    year: int
    ids: tuple[str, ...]
    phenotypes: Floats
    truth: Truth
    markers: TrialMarkers

    @property
    def lines(self) -> int:
        return len(self.ids)

    @cached_property
    def dataset(self) -> Dataset:
        """What a method may see of it."""
        dosages = self.markers.dosages
        genotypes = numbered_genotypes(self.ids, dosages)
        named = replace(genotypes, markers=genotypes.markers.assign(name=self.markers.names))
        records = Records.one_each(self.phenotypes)
        return Dataset(self.ids, relationships_from_dosages(dosages), records, select_markers(named)[0])

    def _headline(self) -> str:
        return f"{self.name}, {counted(self.lines, 'line')}, {counted(len(self.markers.numbers), 'marker')}"

    def _table(self) -> dict[str, Any]:
        return {"id": self.ids, "phenotype": self.phenotypes, **self.truth.values}


def analysed_trials(
    settings: AnalysedTrials, year: int, stages: Stages, rng: np.random.Generator
) -> Iterator[Trial]:
    """The whole stage as one trial, or nested random samples of its lines."""
    stage, residual_variance = _analysed_stage(settings, year, stages)
    order = rng.permutation(len(stage))
    for size in settings.lines or (None,):
        name, entries = settings.name(year, size), np.sort(order[:size])
        lines = stage[entries]
        assert lines.phenotypes is not None
        markers = _informative_markers(lines, settings.min_maf)
        if not len(markers.numbers):
            raise InputError(
                f"No marker passes trials.min_maf ({settings.min_maf}) in trial {name}. "
                "Lower it, analyse an earlier year, or keep more parents."
            )
        # Padded, so that a trial that is saved and loaded again keeps the order of its truth.
        ids = tuple(f"year{year}-line{entry + 1:0{len(str(len(stage)))}}" for entry in entries)
        truth = Truth(lines.trait.decompose(lines.genotypes("qtl"), lines.genetic_values), residual_variance)
        yield Trial(name, year, ids, lines.phenotypes, truth, markers)


def _analysed_stage(settings: AnalysedTrials, year: int, stages: Stages) -> tuple[Population, float]:
    """The stage and its residual variance. A user's scheme may not yield what the settings ask for."""
    if settings.stage not in stages:
        raise InputError(
            f"trials.stage is {settings.stage!r}, but in year {year} the programme yielded only "
            f"{', '.join(map(repr, stages))}. Change trials.stage or trials.years."
        )
    stage, named = stages[settings.stage], f"Stage {settings.stage!r} of year {year}"
    if stage.plots is None:
        raise InputError(f"{named} has no phenotypes, so it is no trial. Yield what phenotype() returns.")
    variances = stage.plots.of_first_trait.residual_variances
    if np.isnan(variances).any():
        raise InputError(f"{named} lacks phenotypes of {stage.trait.name}, which is the trait analysed.")
    if np.ptp(variances) > 1e-12 * variances.max():
        raise InputError(
            f"{named} pools phenotypes of different residual variances. Analyse one of its trials."
        )
    if len(stage) < (needed := max(settings.lines, default=2)):
        raise InputError(f"{named} is too small: it has {len(stage)}, and the trial needs {needed} lines.")
    return stage, float(variances[0])


def _informative_markers(lines: Population, min_maf: float) -> TrialMarkers:
    kept = np.flatnonzero(lines.genotypes("markers").segregating(min_maf))
    loci = lines.genome.markers
    chromosomes = loci.chromosomes[kept]
    return TrialMarkers(
        dosages=lines.dosages("markers").take(kept, axis=1),
        numbers=kept + 1,
        chromosomes=chromosomes + 1,
        base_pairs=loci.base_pairs[kept],
        centimorgans=100 * (loci.morgans[kept] - lines.genome.boundaries[chromosomes]),
    )
