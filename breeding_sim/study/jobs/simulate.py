"""Simulate a batch of breeding programmes."""

from pathlib import Path

from breeding_sim.study.note_files import write_notes
from breeding_sim.study.programmes import programmes
from breeding_sim.study.recipes import SourceRecipe, check_unchanged
from breeding_sim.study.shards import parse_span, shard_path
from breeding_sim.study.trial_files import StoredTrial, writing_trials
from breeding_sim.study.year_files import write_years


def run(span: str, folder: Path) -> None:
    recipe, replicates = SourceRecipe.load(folder), parse_span(span)
    years, notes = {}, {}
    with writing_trials(shard_path(recipe.datasets.path, replicates)) as write_trials:
        for replicate, programme, noted in programmes(recipe, replicates):
            years[replicate], notes[replicate] = programme.years, noted
            write_trials(
                [
                    StoredTrial(
                        trial.name,
                        trial.ids,
                        trial.phenotypes,
                        trial.markers.dosages,
                        trial.truth,
                        {"year": trial.year, "lines": trial.lines if recipe.source.trials.lines else 0},
                    )
                    for trial in programme.trials
                ]
            )
        check_unchanged([recipe])
        write_notes(notes, shard_path(recipe.notes, replicates))
        write_years(years, shard_path(recipe.years, replicates))
