"""Write the files of `breeding-sim simulate`."""

from pathlib import Path

from breeding_sim.publishing import publishing
from breeding_sim.simulate.export import write_trial
from breeding_sim.study.jobs.simulate import programmes
from breeding_sim.study.plan import Plan
from breeding_sim.study.recipes import ExportRecipe
from breeding_sim.study.year_files import read_years


def run(folder: Path, _part: str) -> None:
    recipe = ExportRecipe.load(folder)
    replicates = range(1, recipe.replicates + 1)
    with publishing(Plan.load(Path()).out, "simulation") as staging:
        read_years(recipe.source.years, replicates).to_csv(staging / "years.csv", index=False)
        if recipe.with_trials:
            # The store keeps no markers, but the same seeds make the same programmes again.
            for replicate, programme in programmes(recipe.source, replicates):
                for trial in programme.trials:
                    write_trial(trial, staging / "trials" / f"replicate{replicate}" / trial.name)
