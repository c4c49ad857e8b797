"""Simulating trials of single-cross hybrids and their inbred parents."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from breeding_sim.seeds import named_streams
from breeding_sim.simulate.base_population import Founders, draw_founders
from breeding_sim.simulate.founders import Chromosome
from breeding_sim.simulate.hybrid_settings import HybridDesign
from breeding_sim.simulate.individuals import FEMALE, MALE, numbered
from breeding_sim.simulate.population import Population
from breeding_sim.simulate.runner import history_for, seasons
from breeding_sim.simulate.verbs import phenotype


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
    stream, programme = named_streams(rng), design.programme()
    founders = Founders.of(programme, draw_founders(design.genome, design.trait, bank, stream("founders")))
    [season] = seasons(programme, founders, stream, {}, history_for(programme, whole=False))
    table = _named(season.stages["entries"], founders.population).sort_values("id")
    entries = season.stages["entries"][table.index.to_numpy()].stored()

    total, variances, trials = float(entries.genetic_values.var()), {}, []
    for trial in design.trials:
        own, variances[trial.name] = stream("trial", trial.name), total * (1 / trial.heritability - 1)
        grown = phenotype(entries, residual_variance=variances[trial.name], rng=own)
        plots = table.assign(trial=trial.name, **{"yield": grown.phenotypes})
        trials.append(plots.iloc[np.sort(own.permutation(len(plots))[: trial.records])])
    return HybridTrials(tuple(table["id"]), entries, pd.concat(trials, ignore_index=True), variances)


def _named(entries: Population, parents: Population) -> pd.DataFrame:
    """Columns id, female and male, as F012xM03, F012 and M03."""
    counts = {FEMALE: len(parents.females), MALE: len(parents.males)}
    names = np.concatenate([numbered(sex, range(1, n + 1), highest=n) for sex, n in counts.items()])
    female, male = (
        names[parents.positions_of(np.where(ids > 0, ids, entries.ids))]
        for ids in (entries.mothers, entries.fathers)
    )
    ids = [one if one == other else f"{one}x{other}" for one, other in zip(female, male, strict=True)]
    return pd.DataFrame({"id": ids, "female": female, "male": male}, dtype=str)
