"""The data of a study whose traits are simulated, on simulated islands or on a user's genotypes."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from breeding_sim.arrays import Floats
from breeding_sim.data import limits
from breeding_sim.data.genotypes import numbered_genotypes
from breeding_sim.data.markers import select_markers
from breeding_sim.data.panel import Panel, build_panel
from breeding_sim.data.readers.genotypes import read_markers
from breeding_sim.data.readers.records import RecordColumns
from breeding_sim.data.wording import counted
from breeding_sim.files import write_text
from breeding_sim.seeds import random_stream
from breeding_sim.simulate.founders import Chromosome
from breeding_sim.simulate.wild_population import simulate_metapopulation
from breeding_sim.simulate.wild_settings import WildTrait
from breeding_sim.simulate.wild_trait import draw_breeding_values, draw_records, random_histories
from breeding_sim.study.prepared_files import Prepared, Trial
from breeding_sim.study.sources import GenotypesSource, WildSource

_SPARROWS = "the house sparrows of Aspheim et al. (2024), which breeding-sim does not include"


def simulate_wild_data(
    source: WildSource | GenotypesSource, seed: int, bank: Sequence[Chromosome], phenotypes: Path
) -> tuple[Prepared, Panel, Mapping[str, Floats]]:
    """The records are written to `phenotypes`."""
    rng = random_stream(seed, "wild")
    if isinstance(source, WildSource):
        sample = simulate_metapopulation(source, bank, rng)
        genotypes = numbered_genotypes(sample.histories.index, sample.dosages)
        markers, summary = select_markers(genotypes)
        histories, inbred = sample.histories, False
        caution = (
            f"These data are simulated: {counted(source.individuals, 'individual')} from "
            f"{counted(source.sampled_years, 'generation')} on {counted(source.islands, 'island')}, with "
            f"{counted(source.markers, 'marker')}. They stand in for {_SPARROWS}, and say nothing about "
            "those birds."
        )
    else:
        markers, summary = read_markers(source.genotypes, source, max_individuals=limits.MAX_INDIVIDUALS)
        histories = random_histories(markers.genotypes.ids, source.islands, source.years, rng)
        inbred = summary.inbred
        caution = (
            f"The traits are simulated, on the genotypes in {source.genotypes.name}: "
            f"{counted(len(histories), 'individual')} and {counted(summary.kept, 'marker')}. Any sex, age, "
            "island and year are drawn at random."
        )

    tables = {}
    for trait in source.traits:
        rng = random_stream(seed, "wild trait", trait.name)
        tables[trait.name] = draw_records(trait, histories, draw_breeding_values(trait, markers, rng), rng)
    records = pd.concat(tables, names=["trait"]).reset_index("trait")
    write_text(phenotypes, records.to_csv(index=False, lineterminator="\n"))
    panel, matrices = build_panel(markers, inbred=inbred)
    prepared = Prepared(
        seed=seed,
        terms=tuple(matrices),
        phenotypes=phenotypes,
        trial_column="trait",
        trials=tuple(map(_trial, source.traits)),
        folds=source.folds,
        notes=(*markers.genotypes.notes, *summary.notes()),
        caution=caution,
    )
    return prepared, panel, matrices


def _trial(trait: WildTrait) -> Trial:
    """The models get the effects that were simulated, and no others."""

    def present(**sizes: float) -> tuple[str, ...]:
        return tuple(column for column, size in sizes.items() if size)

    columns = RecordColumns(
        trait="value",
        id_column="id",
        decimal=".",
        factors=present(sex=trait.sex_effect),
        covariates=present(age=trait.age_effect),
        random=present(island=trait.island_variance, year=trait.year_variance),
    )
    return Trial(name=trait.name, columns=columns, level=trait.name, true_variance=trait.additive_variance)
