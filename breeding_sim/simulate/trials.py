"""A stage as a dataset to analyse, with the truth behind it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.dataset import Dataset, Truth
from breeding_sim.data.genotypes import numbered_genotypes
from breeding_sim.data.markers import select_markers
from breeding_sim.data.relationships import relationships_from_dosages
from breeding_sim.data.wording import counted
from breeding_sim.display import Displayed
from breeding_sim.errors import InputError
from breeding_sim.simulate.history import History
from breeding_sim.simulate.individuals import numbered
from breeding_sim.simulate.population import Population
from breeding_sim.simulate.recorded import Recorded
from breeding_sim.simulate.season import Season
from breeding_sim.simulate.settings import AnalysedTrials
from breeding_sim.simulate.trait import Trait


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
    """An analysed trial: the stage's individuals, and after them any others whose records predict them."""

    name: str
    """Such as `year21`."""
    year: int
    """The programme's year."""
    label: str  # its stage, and its trait if the settings name any
    trait: str
    """The name of the trait."""
    ids: tuple[str, ...]
    """The individuals' names in the dataset."""
    individuals: Integers
    """Their ids in the programme's pedigree."""
    recorded: Recorded
    truth: Truth
    """Their true values."""
    markers: TrialMarkers
    """Their `dosages`, with the markers' names and places."""

    @property
    def lines(self) -> int:
        """How many are scored."""
        return len(self.ids if self.truth.candidates is None else self.truth.candidates)

    @property
    def phenotypes(self) -> Floats:
        """Each individual's mean record, or NaN if it has none."""
        own = self.recorded
        weights = own.weights if own.trait is None else own.weights * (own.trait == 0)
        totals, sums = (
            np.bincount(own.individual, one, len(self.ids)) for one in (weights, weights * own.response)
        )
        return sums / np.where(totals, totals, np.nan)

    @cached_property
    def dataset(self) -> Dataset:
        """What a method may see of it."""
        dosages = self.markers.dosages
        genotypes = numbered_genotypes(self.ids, dosages, self.markers.chromosomes)
        named = replace(genotypes, markers=genotypes.markers.assign(name=self.markers.names))
        return self.recorded.dataset(self.ids, relationships_from_dosages(dosages), select_markers(named)[0])

    def _headline(self) -> str:
        return f"{self.name}, {counted(self.lines, 'line')}, {counted(len(self.markers.numbers), 'marker')}"

    def _table(self) -> dict[str, Any]:
        return {"id": self.ids, "phenotype": self.phenotypes, **self.truth.values}


class Entries(NamedTuple):
    """A trial before its genotypes are looked at."""

    name: str
    stage: str
    ids: tuple[str, ...]
    individuals: Population
    candidates: int  # the first of them
    recorded: Recorded
    trait: Trait  # what the records measure


def analysed_trials(
    settings: AnalysedTrials, season: Season, history: History, rng: np.random.Generator
) -> Iterator[Trial]:
    for name, stage, ids, lines, candidates, recorded, trait in trial_entries(settings, season, history, rng):
        markers = _informative_markers(lines, settings.min_maf)
        if settings.min_maf and not len(markers.numbers):
            raise InputError(
                f"No marker passes trials.min_maf ({settings.min_maf}) in trial {name}. "
                "Lower it, analyse an earlier year, or keep more parents."
            )
        values = trait.decompose(lines.genotypes("qtl"), lines.values(trait))
        truth = Truth(values, recorded.residual_variance, np.arange(candidates) if settings.records else None)
        label = f"{stage}, {trait.name}" if settings.traits else stage
        yield Trial(name, season.year, label, trait.name, ids, lines.ids, recorded, truth, markers)


def trial_entries(
    settings: AnalysedTrials, season: Season, history: History, rng: np.random.Generator
) -> Iterator[Entries]:
    """For each stage and trait: the whole stage, or nested random samples of it."""
    year = season.year
    for stage in settings.stages if year in settings.years else ():
        whole, named = _analysed_stage(settings, stage, season), f"Stage {stage!r} of year {year}"
        order = rng.permutation(len(whole))
        for trait, size in product(settings.traits or [whole.trait.name], settings.lines or (None,)):
            places = np.sort(order[:size])
            lines, number = whole[places], whole.trait_number(trait)
            ids = numbered(f"year{year}-line", places + 1, highest=len(whole))
            if settings.records:
                training = history.as_of(year, settings.training, settings.record_years)
                if not training.size:
                    raise InputError(f"trials.records: there are none by year {year}. Analyse a later year.")
                beside = (settings.traits or ()) if settings.together else ()
                index = {trait: 1.0} | {other: 0.0 for other in beside if other != trait}
                individuals, recorded = training.recorded(index, lines, settings)
                measured = (training.testcross or lines).traits[number]
                others = len(individuals) - len(lines)
                ids += numbered(f"year{year}-trained", range(1, others + 1), highest=others)
            else:
                individuals, recorded = lines, _own_records(lines, trait, named)
                measured = lines.measured_traits[number]
            name = settings.name(year, size, stage, trait)
            yield Entries(name, stage, tuple(ids), individuals, len(lines), recorded, measured)


def _analysed_stage(settings: AnalysedTrials, name: str, season: Season) -> Population:
    if name not in season.stages:
        raise InputError(
            f"trials.stage is {name!r}, but in year {season.year} the programme yielded only "
            f"{', '.join(map(repr, season.stages))}. Change trials.stage or trials.years."
        )
    stage = season.stages[name]
    if len(stage) < (needed := max(settings.lines, default=2)):
        raise InputError(
            f"Stage {name!r} of year {season.year} is too small: it has {len(stage)}, and the trial needs "
            f"{needed} lines."
        )
    return stage


def _own_records(lines: Population, trait: str, named: str) -> Recorded:
    if lines.plots is None:
        raise InputError(
            f"{named} has no phenotypes, so it is no trial. Analyse a stage that has them, or predict this "
            "one from trials.records."
        )
    if not lines.has_phenotypes(trait):
        raise InputError(f"{named} lacks phenotypes of {trait}, which is the trait analysed.")
    means, _, variances = lines.plots.of_trait(lines.trait_number(trait))
    if np.ptp(variances) > 1e-12 * variances.max():
        raise InputError(
            f"{named} pools phenotypes of different residual variances. Analyse one of its trials."
        )
    return Recorded.one_each(means, np.ones(len(lines)), float(variances[0]))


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
