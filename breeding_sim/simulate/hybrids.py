"""Simulating trials of single-cross hybrids and their inbred parents."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from breeding_sim.arrays import Integers
from breeding_sim.simulate.base_population import draw_founders
from breeding_sim.simulate.founders import Chromosome
from breeding_sim.simulate.genome import LocusKind
from breeding_sim.simulate.hybrid_settings import HybridDesign
from breeding_sim.simulate.population import Population


@dataclass(frozen=True, eq=False)
class HybridTrials:
    ids: tuple[str, ...]  # sorted
    entries: Population  # parents and hybrids, in the order of ids
    records: pd.DataFrame  # columns id, female, male, trial and yield; a parent is its own female and male
    residual_variances: dict[str, float]  # by trial


def simulate_hybrids(
    design: HybridDesign, bank: Sequence[Chromosome], rng: np.random.Generator
) -> HybridTrials:
    """An entry has the same genetic value in every trial, and at most one record there."""
    parents = draw_founders(design.genome, design.trait, bank, rng)
    names = np.array(_numbered("M", design.males) + _numbered("F", design.females))
    crossed = rng.choice(design.females * design.males, design.hybrids, replace=False)
    females, males = np.divmod(crossed, design.males)
    selves = np.arange(len(parents))
    pedigree = np.column_stack([np.r_[selves, design.males + females], np.r_[selves, males]])
    ids = np.array([female if female == male else f"{female}x{male}" for female, male in names[pedigree]])
    pedigree, ids = pedigree[np.argsort(ids)], np.sort(ids)
    entries = _single_crosses(parents, pedigree)

    table = pd.DataFrame({"id": ids, "female": names[pedigree[:, 0]], "male": names[pedigree[:, 1]]})
    values, trials = entries.genetic_values, []
    variances = {trial.name: float(values.var() * (1 / trial.heritability - 1)) for trial in design.trials}
    for trial in design.trials:
        residual_sd = np.sqrt(variances[trial.name])
        plots = table.assign(trial=trial.name, **{"yield": rng.normal(values, residual_sd)})
        trials.append(plots.iloc[np.sort(rng.permutation(len(ids))[: trial.records])])
    return HybridTrials(tuple(ids.tolist()), entries, pd.concat(trials, ignore_index=True), variances)


def _single_crosses(parents: Population, pedigree: Integers) -> Population:
    def alleles(panel: LocusKind) -> np.ndarray:
        # An inbred parent has only one gamete to give, so there is no meiosis to simulate.
        return (parents.dosages(panel) == 2)[pedigree]

    return Population.from_alleles(
        parents.genome, parents.trait, qtl=alleles("qtl"), markers=alleles("markers")
    )


def _numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number:0{len(str(count))}}" for number in range(1, count + 1)]
