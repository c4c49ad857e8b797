"""Selection on a model: the candidates become a dataset, and are ranked by what is made of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.data.dataset import GENETIC_TERMS, Dataset, Records
from breeding_sim.data.genotypes import numbered_genotypes
from breeding_sim.data.markers import Markers
from breeding_sim.data.relationships import relationships_from_dosages
from breeding_sim.errors import InputError
from breeding_sim.simulate.history import History
from breeding_sim.simulate.population import Population
from breeding_sim.simulate.verbs import select


@dataclass(frozen=True)
class Selector:
    """`values` gives one number for each of a dataset's ids, and higher is better."""

    values: Callable[[Dataset, np.random.Generator], Floats]
    matrices: tuple[str, ...] = GENETIC_TERMS  # the relationship matrices that it needs; no others are built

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

    def values(self, candidates: Population, *, rng: np.random.Generator) -> Floats:
        """One for each candidate, and higher is better."""
        trait = candidates.trait.name if self._trait is None else self._trait
        candidates.trait_number(trait)
        if self._history is None:
            individuals, records = candidates, _own_records(candidates, trait)
            places = np.arange(len(candidates))
        else:
            individuals, records = self._history.training(trait, candidates)
            places = individuals.positions_of(candidates.ids)
        if not self._weighted:
            records = replace(records, weights=np.ones(len(records)))
        if not self._permanent:  # each later record is then of a copy
            later = np.setdiff1d(np.arange(len(records)), np.unique(records.individual, return_index=True)[1])
            rows, individual = np.arange(len(individuals)), records.individual.copy()
            individuals = individuals[np.append(rows, individual[later])]
            individual[later] = len(rows) + np.arange(len(later))
            records = replace(records, individual=individual)
        return _fitted(individuals, records, self._selector, rng)[places]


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


def _fitted(
    individuals: Population, records: Records, selector: Selector, rng: np.random.Generator
) -> Floats:
    """From the records, and every marker that segregates among the individuals."""
    count, genotypes = len(individuals), individuals.genotypes("markers")
    kept = np.flatnonzero(genotypes.segregating())
    if not len(kept):  # there is no model to fit, and only the records tell the individuals apart
        return corrected_means(records, count)
    dosages = individuals.dosages("markers")
    ids = tuple(f"line{row + 1:0{len(str(count))}}" for row in range(count))
    markers = Markers(
        numbered_genotypes(ids, dosages).of_markers(kept),
        mean_dosage=genotypes.allele_counts[kept] / count,
        mean_heterozygosity=genotypes.heterozygosity[kept],
        whole=True,
        complete=True,
    )
    relationships = relationships_from_dosages(dosages.take(kept, axis=1), selector.matrices)
    values = np.asarray(selector.values(Dataset(ids, relationships, records, markers), rng), dtype=float)
    if values.shape != (count,) or not np.isfinite(values).all():
        raise InputError(f"A selector must return one finite value for each of the {count} candidates.")
    return values


def corrected_means(records: Records, count: int) -> Floats:
    """Each individual's mean departure from its environments' means, and 0 without records."""
    departures = records.response - records.fixed @ np.linalg.lstsq(records.fixed, records.response)[0]
    totals = np.bincount(records.individual, records.weights, count)
    return np.bincount(records.individual, records.weights * departures, count) / np.where(totals, totals, 1)
