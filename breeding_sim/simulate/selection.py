"""Selection on a model: the candidates become a dataset, and are ranked by what is made of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.corrected_means import corrected_means
from breeding_sim.data.dataset import GENETIC_TERMS, Dataset
from breeding_sim.data.genotypes import Genotypes, numbered_markers, on_chromosomes
from breeding_sim.data.marker_relationships import lazy_relationships
from breeding_sim.data.markers import Markers
from breeding_sim.data.packed import PackedCalls
from breeding_sim.data.pedigree import Pedigree
from breeding_sim.data.symmetric import cross_product
from breeding_sim.errors import InputError
from breeding_sim.simulate.genotypes import PackedGenotypes
from breeding_sim.simulate.history import History
from breeding_sim.simulate.individuals import numbered
from breeding_sim.simulate.population import Population
from breeding_sim.simulate.recorded import Recorded
from breeding_sim.simulate.steps import ModelOptions
from breeding_sim.simulate.verbs import select


@dataclass(frozen=True)
class Selector:
    """What ranks candidates from a `Dataset`. `selector_for` makes one of any method."""

    values: Callable[[Dataset, np.random.Generator], Floats]
    """Gives one number for each of a dataset's ids. Higher is better."""
    matrices: tuple[str, ...] = GENETIC_TERMS
    """The relationship matrices that it may read."""
    marker_effects: Callable[[Dataset, np.random.Generator], Floats | None] | None = None
    """Where the values are linear in the dosages, gives one effect for each of the dataset's markers. A
    history then trains the selector only once. If it gives `None`, the records alone decide.
    """

    def __post_init__(self) -> None:
        if not set(self.matrices) <= set(GENETIC_TERMS):
            raise InputError(f"A selector's matrices are among {GENETIC_TERMS}, not {self.matrices!r}.")


class TrainedModel:
    """A `selector` with the records that train it: those that `history` has now, or else the candidates' own.

    It estimates one `trait`, or fits several together for an index. The `options` are those of a model step.
    """

    def __init__(
        self,
        selector: Selector,
        history: History | None,
        trait: str | Mapping[str, float] | None = None,
        **options: Any,
    ) -> None:
        self._selector, self._history = selector, None if history is None else history.window()
        self._index = {trait: 1.0} if isinstance(trait, str) else trait
        self._options = ModelOptions.parse(options, origin="The model")
        self._predictor: Callable[[Population], Floats] | None = None
        if history is None and (self._options.gxe or self._options.field or len(self._index or ()) > 1):
            raise InputError("A model of environments, fields or several traits needs a history.")

    def values(self, candidates: Population, *, rng: np.random.Generator) -> Floats:
        """One value for each of the `candidates`. Higher is better."""
        index, options = self._index or {candidates.trait.name: 1.0}, self._options
        for trait in index:
            candidates.trait_number(trait)  # refuses an unknown name
        if self._history is None:
            [trait] = index
            return self._fitted(candidates, _own_records(candidates, trait), candidates, rng)
        has_structure = options.relationships != "markers" or len(index) > 1 or options.gxe or options.field
        if has_structure or not self._selector.marker_effects:
            individuals, recorded = self._history.recorded(index, candidates, options)
            values = self._fitted(individuals, recorded, candidates, rng)
            return values[individuals.positions_of(candidates.ids)]
        if self._predictor is None:
            self._predictor = self._through_marker_effects(*self._history.recorded(index), rng)
        return self._predictor(candidates)

    def genotyped_ids(self, candidates: Population) -> Integers:
        """Of those whose markers it needs to rank these."""
        history, options = self._history or History(), self._options
        if options.relationships == "pedigree":
            return np.zeros(0, np.int64)
        if options.relationships == "single-step":
            history = history.window(stages=options.genotyped or ())
        return np.append(candidates.ids, history.ids)

    def _fitted(
        self, individuals: Population, recorded: Recorded, candidates: Population, rng: np.random.Generator
    ) -> Floats:
        if self._options.relationships == "markers":
            dataset = self._dataset_of_markers(individuals, recorded)
        else:
            genotyped = np.flatnonzero(np.isin(individuals.ids, self.genotyped_ids(candidates)))
            pedigree = _pedigree(individuals, genotyped)
            dataset = replace(self._dataset(recorded, len(pedigree), {}, None), pedigree=pedigree)
        if dataset.markers is None and dataset.pedigree is None:
            return corrected_means(dataset)
        values = _checked(self._selector.values(dataset, rng), len(dataset.ids), "candidates")
        return values[: len(individuals)]  # a pedigree adds their ancestors

    def _through_marker_effects(
        self, individuals: Population, recorded: Recorded, rng: np.random.Generator
    ) -> Callable[[Population], Floats]:
        assert self._selector.marker_effects is not None
        dataset = self._dataset_of_markers(individuals, recorded)
        effects = self._selector.marker_effects(dataset, rng) if dataset.markers else None
        if effects is None:
            means = dict(zip(individuals.ids, corrected_means(dataset), strict=True))
            return lambda candidates: np.array([means.get(one, 0.0) for one in candidates.ids])
        assert dataset.markers is not None
        markers, genome = dataset.markers, individuals.genome
        per_allele = np.zeros(len(genome.markers))
        per_allele[markers.packed.places] = effects = _checked(effects, len(markers.mean_dosage), "markers")
        mean = effects @ (markers.mean_dosage - 1)

        def predict(candidates: Population) -> Floats:
            if candidates.genome is not genome:
                raise InputError("A model can rank only candidates from the same founders as its history.")
            return candidates.genotypes("markers").locus_sums(per_allele, np.zeros_like(per_allele)) - mean

        return predict

    def _dataset_of_markers(self, individuals: Population, recorded: Recorded) -> Dataset:
        markers = _markers(individuals)
        matrices = lazy_relationships(markers, self._selector.matrices) if markers else {}
        return self._dataset(recorded, len(individuals), matrices, markers)

    def _dataset(
        self, recorded: Recorded, count: int, matrices: Mapping[str, Floats], markers: Markers | None
    ) -> Dataset:
        if not self._options.weighted:
            recorded = recorded._replace(weights=np.ones(len(recorded.weights)))
        dataset = recorded.dataset(_line_names(count), matrices, markers)
        return replace(dataset, records=replace(dataset.records, permanent=self._options.permanent))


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
    """Keep the `count` of `population` that `selector` values most, best first.

    With a `shortlist`, only that many of the best phenotypes are genotyped and can be kept. `history` and
    `trait` are as for `model_values`.
    """
    candidates = shortlisted(population, shortlist, trait)
    values = model_values(candidates, selector, history=history, trait=trait, rng=rng)
    return select(candidates, count, on=values)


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
    """What `selector` makes of each of the `candidates`, for one `trait`: by default, the first.

    It is trained on the candidates' phenotypes, or else on the records of `history` alone.
    """
    return TrainedModel(selector, history, trait).values(candidates, rng=rng)


def _own_records(candidates: Population, trait: str) -> Recorded:
    number = candidates.trait_number(trait)
    if candidates.plots is None:
        raise InputError(
            "These individuals have no phenotypes: phenotype them, or give the model a history to train on."
        )
    return Recorded.one_each(candidates.phenotypes_of(trait), candidates.plots.of_trait(number).replicates)


def _pedigree(individuals: Population, genotyped: Integers) -> Pedigree:
    """With the markers of those at the positions `genotyped`, it is that of a single step."""
    pedigree, markers = individuals.pedigree().for_dataset(), _markers(individuals[genotyped])
    if markers is None:
        return pedigree
    products = cross_product(codes for _, codes in markers.codes())
    return pedigree.with_genotypes(genotyped, products / markers.vanraden_divisor)


def _markers(individuals: Population) -> Markers | None:
    """Every marker that segregates. If none does, there is no model of them to fit."""
    count, loci = len(individuals), len(individuals.genome.markers)
    if not count:
        return None
    haplotypes = individuals.haplotypes("markers")
    genotypes = PackedGenotypes.from_haplotypes(haplotypes, loci)
    if not len(kept := np.flatnonzero(genotypes.segregating())):
        return None
    names = numbered_markers(loci).take(kept).reset_index(drop=True)
    names = on_chromosomes(names, individuals.genome.markers.chromosomes[kept] + 1)
    return Markers(
        Genotypes(_line_names(count), names, PackedCalls.from_haplotypes(haplotypes, kept)),
        mean_dosage=genotypes.allele_counts[kept] / count,
        mean_heterozygosity=genotypes.heterozygosity[kept],
        whole=True,
        complete=True,
    )


@lru_cache(maxsize=8)
def _line_names(count: int) -> tuple[str, ...]:
    return tuple(numbered("line", range(1, count + 1), highest=count))


def _checked(values: Floats, count: int, what: str) -> Floats:
    values = np.asarray(values, dtype=float)
    if values.shape != (count,) or not np.isfinite(values).all():
        raise InputError(f"A selector must return one finite value for each of the {count} {what}.")
    return values
