"""A programme's pedigree as the models take it."""

from dataclasses import dataclass, field

import numpy as np

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.markers import Markers
from breeding_sim.data.pedigree import UNKNOWN, Pedigree
from breeding_sim.data.symmetric import cross_product
from breeding_sim.simulate.individuals import parent_positions
from breeding_sim.simulate.population import Population

_LEAST_SAMPLING = (
    1e-6  # clones, and the F1 of inbred lines, have none, which would leave A without an inverse
)


@dataclass(frozen=True, eq=False, kw_only=True)
class _KnownPedigree(Pedigree):
    """Parents alone do not show who is a doubled haploid, a clone or an inbred founder."""

    own: Floats = field(repr=False)
    sampling: Floats = field(repr=False)

    @property
    def inbreeding(self) -> Floats:
        return self.own - 1

    @property
    def mendelian(self) -> Floats:
        return self.sampling


def pedigree_for_models(individuals: Population, genotyped: Integers, markers: Markers | None) -> Pedigree:
    """These individuals and then their other ancestors. With the `genotyped` ones' markers, a single step."""
    whole = individuals.pedigree()
    ids, own, sampling = whole.findings
    members = ids.searchsorted(individuals.ids)
    order = np.append(members, np.setdiff1d(np.arange(len(ids)), members))
    places = np.full(len(ids) + 1, UNKNOWN)  # the last is that of a founder's parents
    places[order] = np.arange(len(order))
    dam, sire = places[parent_positions(whole.rows)[order]].T
    pedigree = _KnownPedigree(
        sire.copy(), dam.copy(), own=own[order], sampling=sampling[order].clip(_LEAST_SAMPLING)
    )
    if markers is None:
        return pedigree
    products = cross_product(codes for _, codes in markers.codes())
    return pedigree.with_genotypes(genotyped, products / markers.vanraden_divisor)
