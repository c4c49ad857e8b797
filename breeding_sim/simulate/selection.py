"""Selection on a model: the candidates become a dataset, and are ranked by what is made of it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.data.dataset import GENETIC_TERMS, Dataset, Records
from breeding_sim.data.genotypes import numbered_genotypes
from breeding_sim.data.markers import Markers
from breeding_sim.data.relationships import relationships_from_dosages
from breeding_sim.errors import InputError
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


def select_on_model(
    population: Population,
    count: int,
    selector: Selector,
    *,
    shortlist: int | None = None,
    rng: np.random.Generator,
) -> Population:
    """Keep the `count` that `selector` values most, best first.

    With a `shortlist`, only that many of the best phenotypes are genotyped and can be kept.
    """
    candidates = shortlisted(population, shortlist)
    return select(candidates, count, on=model_values(candidates, selector, rng))


def shortlisted(population: Population, most: int | None) -> Population:
    return population if most is None or len(population) <= most else select(population, most)


def model_values(candidates: Population, selector: Selector, rng: np.random.Generator) -> Floats:
    """What `selector` makes of the candidates' phenotypes and of every marker that segregates among them."""
    if candidates.plots is None:
        raise InputError("These individuals have no phenotypes: phenotype them before selecting on a model.")
    genotypes = candidates.genotypes("markers")
    kept = np.flatnonzero(genotypes.segregating())
    if not len(kept):  # there is no model to fit, and only the phenotypes tell the candidates apart
        return candidates.plots.means
    count, dosages = len(candidates), candidates.dosages("markers")
    ids = tuple(f"line{row + 1:0{len(str(count))}}" for row in range(count))
    markers = Markers(
        numbered_genotypes(ids, dosages).of_markers(kept),
        mean_dosage=genotypes.allele_counts[kept] / count,
        mean_heterozygosity=genotypes.heterozygosity[kept],
        whole=True,
        complete=True,
    )
    # Copies, since the programme goes on to use its own and the selector may be anybody's code.
    response, weights = candidates.plots.means.copy(), candidates.plots.replicates.copy()
    records = replace(Records.one_each(response), weights=weights)
    relationships = relationships_from_dosages(dosages.take(kept, axis=1), selector.matrices)
    values = np.asarray(selector.values(Dataset(ids, relationships, records, markers), rng), dtype=float)
    if values.shape != (count,) or not np.isfinite(values).all():
        raise InputError(f"A selector must return one finite value for each of the {count} candidates.")
    return values
