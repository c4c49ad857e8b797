"""Read or simulate the data of a cross-validation study, check every trial, and store them once."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.data.dataset import GENETIC_TERMS
from breeding_sim.data.genotypes import numbered_genotypes
from breeding_sim.data.load import load_data
from breeding_sim.data.markers import select_markers
from breeding_sim.data.options import GenotypeOptions
from breeding_sim.data.panel import Panel, build_panel
from breeding_sim.data.panel_file import save_panel
from breeding_sim.data.phenotypes import check_effects
from breeding_sim.data.readers.records import RecordColumns, read_table
from breeding_sim.data.wording import counted, listed
from breeding_sim.errors import InputError
from breeding_sim.files import atomic_path, write_text
from breeding_sim.seeds import random_stream
from breeding_sim.simulate.founders import Chromosome, load_chromosome
from breeding_sim.simulate.hybrids import simulate_hybrids
from breeding_sim.study.damage import PANEL
from breeding_sim.study.prepared_files import Prepared, Trial, split_trials
from breeding_sim.study.recipes import FoldsRecipe, check_unchanged
from breeding_sim.study.sources import FilesSource, HybridsSource
from breeding_sim.study.wild_data import simulate_wild_data

Data = tuple[Prepared, Panel, Mapping[str, Floats]]

_GENOTYPE_OPTIONS = {"genotypes", *GenotypeOptions.model_fields}


def run(_part: str, folder: Path) -> None:
    recipe = FoldsRecipe.load(folder)
    prepared, panel, matrices = _data_of(recipe)
    # Checked in the user's own files, which an error must name.
    notes = [
        *prepared.notes,
        *(note for trial in prepared.trials for note in _check(prepared, trial, panel.ids)),
    ]
    save_panel(panel, folder / PANEL)
    for term, matrix in matrices.items():
        with atomic_path(folder / f"{term}.npy") as partial:
            np.save(partial, matrix)
    # Fit jobs read copies, which no later edit can set at odds with the folder's key.
    copies = {"phenotypes": _copy(prepared.phenotypes, folder, "phenotypes"), "notes": tuple(notes)}
    if file := prepared.folds.file:
        copies["folds"] = prepared.folds.model_copy(update={"file": _copy(file, folder, "folds")})
    check_unchanged([recipe])
    write_text(recipe.datasets.path, prepared.model_copy(update=copies).model_dump_json(indent=1))


def _data_of(recipe: FoldsRecipe) -> Data:
    source = recipe.source
    if isinstance(source, FilesSource):
        return _read(recipe, source)
    bank = [load_chromosome(file) for file in recipe.chromosomes]
    if isinstance(source, HybridsSource):
        return _simulate(recipe, source, bank)
    return simulate_wild_data(source, recipe.seed, bank, recipe.folder / "phenotypes.csv")


def _read(recipe: FoldsRecipe, source: FilesSource) -> Data:
    options = source.model_dump(include=set(RecordColumns.model_fields))
    trials = [
        trial
        for trait in source.traits
        for trial in _trials_of(source, RecordColumns.parse(options | {"trait": trait}, origin="source"))
    ]
    if absent := set(map(str, source.only_trials)) - {trial.level for trial in trials}:
        raise InputError(
            f"No record has {listed(sorted(absent))} in {source.trial_column}, as only_trials asks."
        )
    # Effects are left to each trial: one that suits them all need not suit their union.
    loaded = load_data(
        phenotypes=source.phenotypes,
        trait=source.traits[0],
        **{key: options[key] for key in ("id_column", "missing_codes", "real_values", "decimal", "sheet")},
        **source.model_dump(include=_GENOTYPE_OPTIONS),
    )
    assert loaded.panel is not None
    prepared = Prepared(
        seed=recipe.seed,
        terms=tuple(loaded.dataset.relationships),
        phenotypes=source.phenotypes,
        trial_column=source.trial_column,
        trials=tuple(trials),
        folds=source.folds,
        notes=loaded.notes,
    )
    return prepared, loaded.panel, loaded.dataset.relationships


def _trials_of(source: FilesSource, columns: RecordColumns) -> list[Trial]:
    table = read_table(source.phenotypes, columns)
    if source.trial_column is None:
        return [Trial(name=columns.trait, columns=columns)]
    return [
        Trial(
            name=f"{columns.trait} in {level}" if source.traits[1:] else level, columns=columns, level=level
        )
        for level in split_trials(table, columns.trait, source.trial_column)
        if not source.only_trials or level in map(str, source.only_trials)
    ]


def _simulate(recipe: FoldsRecipe, source: HybridsSource, bank: Sequence[Chromosome]) -> Data:
    simulated = simulate_hybrids(source, bank, random_stream(recipe.seed, "hybrids"))
    entries, phenotypes = simulated.entries, recipe.folder / "phenotypes.csv"
    write_text(phenotypes, simulated.records.to_csv(index=False, lineterminator="\n"))
    markers, summary = select_markers(numbered_genotypes(simulated.ids, entries.dosages("markers")))
    panel, matrices = build_panel(markers, GENETIC_TERMS)
    truth = entries.trait.decompose(entries.genotypes("qtl"))
    variances = ", ".join(f"{effect} {values.var(ddof=1):.3g}" for effect, values in truth.items())
    columns = RecordColumns(trait="yield", id_column="id", decimal=".")
    prepared = Prepared(
        seed=recipe.seed,
        terms=tuple(matrices),
        phenotypes=phenotypes,
        trial_column="trial",
        trials=tuple(Trial(name=trial.name, columns=columns, level=trial.name) for trial in source.trials),
        folds=source.folds,
        notes=(*summary.notes(), f"The variances among the entries' true values are: {variances}."),
        caution=(
            f"These data are simulated: {source.females} female and {source.males} male inbred lines, and "
            f"{counted(source.hybrids, 'hybrid')} of theirs. They stand in for the hybrid wheat of "
            "Hem et al. (2021), which breeding-sim does not include, and say nothing about those trials."
        ),
    )
    return prepared, panel, matrices


def _check(prepared: Prepared, trial: Trial, ids: Sequence[str]) -> list[str]:
    try:
        phenotypes, notes = prepared.records_of(trial, ids)
        notes += check_effects(phenotypes)
        for repeat in range(1, prepared.folds.repeats(None) + 1):
            prepared.folds_of(trial, repeat, phenotypes, ids)
    except InputError as error:
        raise InputError(f"Trial {trial.name}: {error}") from None
    return [f"Trial {trial.name}: {' '.join(notes)}"]


def _copy(file: Path, folder: Path, stem: str) -> Path:
    # The suffixes tell the readers the format.
    target = folder / f"{stem}{''.join(file.suffixes)}"
    with atomic_path(target) as partial:
        shutil.copyfile(file, partial)
    return target
