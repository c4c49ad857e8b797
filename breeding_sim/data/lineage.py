"""A fit's pedigree as it is saved, to which candidates are added."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from breeding_sim.arrays import Integers
from breeding_sim.data.genotypes import Genotypes
from breeding_sim.data.markers import Markers
from breeding_sim.data.names import join_ids
from breeding_sim.data.pedigree import UNKNOWN, Pedigree
from breeding_sim.data.readers.pedigrees import Parentage
from breeding_sim.data.symmetric import cross_product
from breeding_sim.data.wording import counted, listed
from breeding_sim.errors import InputError


class Lineage(NamedTuple):
    """Newcomers are appended, so the records' indices stay valid."""

    ids: np.ndarray
    sire: Integers
    dam: Integers
    genotyped: Integers  # the place of each of the panel's individuals, and then of genotyped candidates

    def with_rows(self, rows: Parentage) -> tuple["Lineage", list[int], list[str]]:
        """Also the places of the newcomers with rows, and notes. Rows that it has must agree with it."""
        rows.indexed()  # refuses a loop
        sides = f"{rows.origin} and the fit's pedigree"
        known, notes = join_ids(rows.parents, self.ids.tolist(), sides=sides)
        if not known:
            raise InputError(
                f"No one in {rows.origin} is in the fit's pedigree, whose ids are like "
                f"{listed(self.ids[:3].tolist())}. Write the parents' ids alike."
            )
        new = sorted(rows.parents.keys() - known.keys())
        place = {"": UNKNOWN, **known, **{name: len(self.ids) + at for at, name in enumerate(new)}}
        for name, at in known.items():
            stated = {place[parent] for parent in rows.parents[name]} - {UNKNOWN}
            if not stated <= {self.sire[at], self.dam[at]}:
                raise InputError(
                    f"{rows.origin} gives {name} a parent that it does not have in the fit. Correct that "
                    "row, or fit again with this pedigree."
                )
        if founders := [name for name in new if not any(rows.parents[name])]:
            notes.append(
                f"Took {counted(len(founders), 'individual')} without known parents or a place in the fit as "
                f"unrelated founders: {listed(founders)}."
            )
        parents = np.array([[place[parent] for parent in rows.parents[name]] for name in new], np.intp)
        longer = self._with(new, parents.reshape(-1, 2))
        if not rows.of_plants and not self._of_both_sexes() and (both := longer._of_both_sexes()):
            raise InputError(
                f"{rows.origin} gives {listed(both)} the other sex than the fit does. Are its sires and dams "
                "swapped?"
            )
        return longer, [place[name] for name in sorted(set(new).difference(rows.rowless))], notes

    def with_genotyped(self, names: Sequence[str]) -> tuple["Lineage", Integers]:
        """Also their places. Strangers, and those who have a genotype already, are new founders."""
        known, _ = join_ids(names, self.ids.tolist(), sides="the candidates and the fit's pedigree")
        places = np.array([known.get(name, UNKNOWN) for name in names])
        is_new = (places == UNKNOWN) | np.isin(places, self.genotyped)
        places[is_new] = len(self.ids) + np.arange(is_new.sum())
        longer = self._with(np.compress(is_new, names).tolist(), np.full((is_new.sum(), 2), UNKNOWN))
        return longer._replace(genotyped=np.r_[self.genotyped, places]), places

    def pedigree(self, markers: Markers | None, candidates: Genotypes | None) -> Pedigree:
        """A single step keeps the centring and the tuning of the fit's own `markers`."""
        pedigree = Pedigree(self.sire, self.dam)
        if markers is None:
            return pedigree
        own = markers.genotypes
        blocks = own.blocks_beside(candidates) if candidates else own.blocks()
        products = cross_product(
            markers.centre(np.vstack(both), block, "additive") for block, *both in blocks
        )
        return pedigree.with_genotypes(
            self.genotyped, products / markers.vanraden_divisor, tuned_on=len(own.ids)
        )

    def _of_both_sexes(self) -> list[str]:
        return self.ids[np.setdiff1d(np.intersect1d(self.sire, self.dam), [UNKNOWN])].tolist()

    def _with(self, names: Sequence[str], parents: Integers) -> "Lineage":
        sire, dam = np.r_[self.sire, parents[:, 0]], np.r_[self.dam, parents[:, 1]]
        return Lineage(np.array([*self.ids, *names]), sire, dam, self.genotyped)
