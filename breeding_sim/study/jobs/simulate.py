"""Simulate a batch of breeding programmes."""

from collections.abc import Iterator
from pathlib import Path

from breeding_sim.seeds import random_stream
from breeding_sim.simulate.founders import load_chromosome
from breeding_sim.simulate.trials import Trial
from breeding_sim.simulate.wheat import ProgrammeRun, run_programme
from breeding_sim.study.recipes import SourceRecipe
from breeding_sim.study.shards import parse_span, shard_path
from breeding_sim.study.trial_files import StoredTrial, with_dosages, writing_trials
from breeding_sim.study.year_files import write_years


def run(folder: Path, span: str) -> None:
    recipe = SourceRecipe.load(folder)
    replicates = parse_span(span)
    years = {}
    with writing_trials(shard_path(recipe.trials, replicates)) as write_trials:
        for replicate, programme in programmes(recipe, replicates):
            years[replicate] = programme.years
            write_trials([_stored(trial, recipe.with_markers) for trial in programme.trials])
        write_years(years, shard_path(recipe.years, replicates))


def _stored(trial: Trial, with_markers: bool) -> StoredTrial:
    dataset = with_dosages(trial.dataset, trial.markers.dosages) if with_markers else trial.dataset
    return StoredTrial(trial.name, dataset, trial.truth)


def programmes(recipe: SourceRecipe, replicates: range) -> Iterator[tuple[int, ProgrammeRun]]:
    bank = [load_chromosome(file) for file in recipe.chromosomes]
    for replicate in replicates:
        yield (
            replicate,
            run_programme(recipe.source, bank, random_stream(recipe.seed, "programme", replicate)),
        )
