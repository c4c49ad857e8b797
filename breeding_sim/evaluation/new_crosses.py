"""New parents and new crosses, under a saved fit of hybrids."""

from dataclasses import replace

import numpy as np
import pandas as pd

from breeding_sim.arrays import Integers
from breeding_sim.data import limits
from breeding_sim.data.hybrids import Hybrids
from breeding_sim.data.names import join_ids
from breeding_sim.data.panel import NewRelationships, Panel
from breeding_sim.data.readers.pedigrees import Parentage
from breeding_sim.data.symmetric import cross_product
from breeding_sim.data.wording import listed
from breeding_sim.errors import InputError
from breeding_sim.evaluation.scorers import ByModel, Scored, View
from breeding_sim.evaluation.tables.combining_abilities import combining_abilities
from breeding_sim.model.terms import Relatives

Crosses = tuple[list[str], Integers]  # ids, and the parents of each as (female, male)

_DRAWS = 1000
_TOP = 10


def with_new_parents(hybrids: Hybrids, panel: Panel, new: NewRelationships) -> Hybrids:
    """A line that is among the parents already keeps the genotype that it has in the fit."""
    assert hybrids.relationship is not None
    known, _ = join_ids(new.ids, hybrids.parents, drop_lookalikes=True)
    kept = np.flatnonzero([name not in known for name in new.ids])
    if not kept.size:
        return hybrids
    limits.check_individuals(len(hybrids.parents) + len(kept), limits.MAX_INDIVIDUALS, "The list of parents")
    across = new.to_training["additive"][np.ix_(kept, np.searchsorted(panel.ids, hybrids.parents))]
    blocks = new.genotypes.of_individuals(kept).blocks()
    among = cross_product(panel.markers.centre(calls, block, "additive") for block, calls in blocks)
    return replace(
        hybrids,
        parents=(*hybrids.parents, *np.take(new.ids, kept).tolist()),
        relationship=np.block(
            [[hybrids.relationship, across.T], [across, among / panel.divisors["additive"]]]
        ),
    )


def stated_crosses(hybrids: Hybrids, rows: Parentage) -> Crosses:
    crosses = {name: (dam, sire) for name, (sire, dam) in sorted(rows.parents.items()) if sire or dam}
    if halves := [name for name, pair in crosses.items() if len(set(pair) - {""}) < 2]:
        raise InputError(f"In {rows.origin}, a hybrid needs two different parents: {listed(halves)}.")
    named = {parent for pair in crosses.values() for parent in pair}
    index, _ = join_ids(named, hybrids.parents, sides=f"{rows.origin} and the fit's parents")
    if strangers := sorted(named - index.keys()):
        raise InputError(
            f"{rows.origin} has parents that the fit does not know: {listed(strangers)}. It knows "
            f"tested or genotyped lines, such as {listed(hybrids.parents, 3)}. A new parent needs a genotype."
        )
    return list(crosses), np.array([[index[parent] for parent in pair] for pair in crosses.values()])


def abilities_and_best_crosses(
    scorer: ByModel, hybrids: Hybrids, first_new: int, lower_is_better: bool
) -> tuple[pd.DataFrame, Crosses]:
    """The table of all parents, and the most promising crosses with a new one."""
    fit, rng = scorer.fit({}), np.random.default_rng(0)
    assert fit.draw is not None
    parents, crosses = combining_abilities(
        hybrids,
        scorer.data,
        fit,
        fit.draw(_DRAWS, rng),
        top=_TOP,
        lower_is_better=lower_is_better,
        rng=rng,
        crossing_from=first_new,
    )
    named = crosses[["female", "male"]].sort_values(["female", "male"])
    pairs = np.column_stack([pd.Index(hybrids.parents).get_indexer(named[side]) for side in named])
    return parents, ((named["female"] + "/" + named["male"]).tolist(), pairs)


def score_crosses(scorer: ByModel, hybrids: Hybrids, pairs: Integers) -> dict[View, Scored]:
    return scorer.of_candidates({term: Relatives(*hybrids.relatives(term, pairs)) for term in hybrids.terms})
