"""Selection on a model: the candidates become a dataset, and are ranked by what is made of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.data.dataset import GENETIC_TERMS, Dataset, Records
from breeding_sim.data.genotypes import Genotypes, numbered_markers
from breeding_sim.data.marker_relationships import lazy_relationships
from breeding_sim.data.markers import Markers
from breeding_sim.data.packed import PackedCalls
from breeding_sim.errors import InputError
from breeding_sim.simulate.genotypes import PackedGenotypes
from breeding_sim.simulate.history import History
from breeding_sim.simulate.population import Population
from breeding_sim.simulate.verbs import select


@dataclass(frozen=True)
class Selector:
    """`values` gives one number for each of a dataset's ids, and higher is better.

    Values that are linear in the dosages can also come as `marker_effects`, one for each of its markers.
    A history then trains the selector only once. If that gives None, the records alone decide.
    """

    values: Callable[[Dataset, np.random.Generator], Floats]
    matrices: tuple[str, ...] = GENETIC_TERMS  # the relationship matrices that it may read
    marker_effects: Callable[[Dataset, np.random.Generator], Floats | None] | None = None

    def __post_init__(self) -> None:
        if not set(self.matrices) <= set(GENETIC_TERMS):
            raise InputError(f"A selector's matrices are among {GENETIC_TERMS}, not {self.matrices!r}.")


class TrainedModel:
    """A selector with the records that train it: those that `history` has now, or else the candidates' own.

    Unless `weighted`, a record of many plots counts as one of a single plot. Unless `permanent`, the repeated
    records of an individual share nothing but its genes.
    """

    def __init__(
        self,
        selector: Selector,
        history: History | None,
        trait: str | None = None,
        *,
        weighted: bool = True,
        permanent: bool = True,
    ) -> None:
        self._selector, self._history = selector, None if history is None else history.window()
        self._trait, self._weighted, self._permanent = trait, weighted, permanent
        self._predictor: Callable[[Population], Floats] | None = None

    def values(self, candidates: Population, *, rng: np.random.Generator) -> Floats:
        """One for each candidate, and higher is better."""
        trait = candidates.trait.name if self._trait is None else self._trait
        candidates.trait_number(trait)
        if self._history is None:
            return self._fitted(candidates, _own_records(candidates, trait), rng)
        if self._selector.marker_effects is None:
            individuals, records = self._history.training(trait, candidates)
            return self._fitted(individuals, records, rng)[individuals.positions_of(candidates.ids)]
        if self._predictor is None:
            self._predictor = self._trained(*self._history.training(trait), rng)
        return self._predictor(candidates)

    def _fitted(self, individuals: Population, records: Records, rng: np.random.Generator) -> Floats:
        count, records = len(individuals), self._as_asked(records)
        if (dataset := _dataset(individuals, records, self._selector.matrices)) is None:
            return corrected_means(records, count)
        return _checked(self._selector.values(dataset, rng), count, "candidates")

    def _trained(
        self, recorded: Population, records: Records, rng: np.random.Generator
    ) -> Callable[[Population], Floats]:
        assert self._selector.marker_effects is not None
        records = self._as_asked(records)
        dataset = _dataset(recorded, records, self._selector.matrices)
        effects = None if dataset is None else self._selector.marker_effects(dataset, rng)
        if effects is None:
            means = dict(zip(recorded.ids, corrected_means(records, len(recorded)), strict=True))
            return lambda candidates: np.array([means.get(one, 0.0) for one in candidates.ids])
        assert dataset is not None and dataset.markers is not None
        markers, genome = dataset.markers, recorded.genome
        per_allele = np.zeros(len(genome.markers))
        per_allele[markers.packed.places] = effects = _checked(effects, len(markers.mean_dosage), "markers")
        mean = effects @ (markers.mean_dosage - 1)

        def predict(candidates: Population) -> Floats:
            if candidates.genome is not genome:
                raise InputError("A model can rank only candidates from the same founders as its history.")
            return candidates.genotypes("markers").locus_sums(per_allele, np.zeros_like(per_allele)) - mean

        return predict

    def _as_asked(self, records: Records) -> Records:
        weights = records.weights if self._weighted else np.ones(len(records))
        return replace(records, weights=weights, permanent=self._permanent)


def select_on_model(
    population: Population,
    count: int | Mapping[str, int],
    selector: Selector,
    *,
    shortlist: int | None = None,
    history: History | None = None,
    trait: str | None = None,
    rng: np.random.Generator,
) -> Population:
    """Keep the `count` that `selector` values most, best first.

    With a `shortlist`, only that many of the best phenotypes are genotyped and can be kept.
    """
    candidates = shortlisted(population, shortlist, trait)
    return select(
        candidates, count, on=model_values(candidates, selector, history=history, trait=trait, rng=rng)
    )


def shortlisted(population: Population, most: int | None, trait: str | None = None) -> Population:
    return population if most is None or len(population) <= most else select(population, most, on=trait)


def model_values(
    candidates: Population,
    selector: Selector,
    *,
    history: History | None = None,
    trait: str | None = None,
    rng: np.random.Generator,
) -> Floats:
    """What `selector` makes of each candidate, for one trait.

    It is trained on the candidates' phenotypes, or else on the records of `history` alone.
    """
    return TrainedModel(selector, history, trait).values(candidates, rng=rng)


def _own_records(candidates: Population, trait: str) -> Records:
    number = candidates.trait_number(trait)
    if candidates.plots is None:
        raise InputError(
            "These individuals have no phenotypes: phenotype them, or give the model a history to train on."
        )
    # Copies, since the programme goes on to use its own and the selector may be anybody's code.
    response, weights = candidates.phenotypes_of(trait).copy(), candidates.plots.of_trait(number).replicates
    return replace(Records.one_each(response), weights=weights)


def _dataset(individuals: Population, records: Records, matrices: tuple[str, ...]) -> Dataset | None:
    """With every marker that segregates. If none does, there is no model to fit."""
    count, haplotypes = len(individuals), individuals.haplotypes("markers")
    loci = len(individuals.genome.markers)
    genotypes = PackedGenotypes.from_haplotypes(haplotypes, loci)
    if not len(kept := np.flatnonzero(genotypes.segregating())):
        return None
    ids, names = _line_names(count), numbered_markers(loci).take(kept).reset_index(drop=True)
    markers = Markers(
        Genotypes(ids, names, PackedCalls.from_haplotypes(haplotypes, kept)),
        mean_dosage=genotypes.allele_counts[kept] / count,
        mean_heterozygosity=genotypes.heterozygosity[kept],
        whole=True,
        complete=True,
    )
    return Dataset(ids, lazy_relationships(markers, matrices), records, markers)


@lru_cache(maxsize=8)
def _line_names(count: int) -> tuple[str, ...]:
    digits = len(str(count))
    return tuple(f"line{row + 1:0{digits}}" for row in range(count))


def _checked(values: Floats, count: int, what: str) -> Floats:
    values = np.asarray(values, dtype=float)
    if values.shape != (count,) or not np.isfinite(values).all():
        raise InputError(f"A selector must return one finite value for each of the {count} {what}.")
    return values


def corrected_means(records: Records, count: int) -> Floats:
    """Each individual's mean departure from its environments' means, and 0 without records."""
    departures = records.response - records.fixed @ np.linalg.lstsq(records.fixed, records.response)[0]
    totals = np.bincount(records.individual, records.weights, count)
    return np.bincount(records.individual, records.weights * departures, count) / np.where(totals, totals, 1)
