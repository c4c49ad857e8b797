"""Write the files of `breeding-sim simulate`."""

from pathlib import Path

from breeding_sim.files import write_text
from breeding_sim.publishing import publishing
from breeding_sim.report.spreadsheet import write_csv
from breeding_sim.simulate.export import write_trial
from breeding_sim.study.note_files import remarks_on
from breeding_sim.study.plan import Plan
from breeding_sim.study.programmes import programmes
from breeding_sim.study.recipes import ExportRecipe, check_unchanged
from breeding_sim.study.year_files import read_years


def run(_part: str, folder: Path) -> None:
    """Of several scenarios, years.csv names each in a last column, and trials/ numbers them."""
    recipe = ExportRecipe.load(folder)
    replicates, several = range(1, recipe.replicates + 1), len(recipe.sources) > 1
    years = read_years({name: source.years for name, source in recipe.sources}, replicates)
    scenarios = years.pop("scenario")
    with publishing(Plan.load(Path()).out, "simulation") as staging:
        write_csv(years.assign(scenario=scenarios) if several else years, staging / "years.csv")
        remarks = remarks_on({name: source.notes for name, source in recipe.sources}, replicates)
        if lines := [*remarks.cautions, *remarks.founders]:
            write_text(staging / "notes.txt", "".join(f"{line}\n" for line in lines))
        # The store keeps no map of the markers, but the same seeds make the same programmes again.
        for number, (_, source) in enumerate(recipe.sources if recipe.with_trials else (), 1):
            trials = staging / "trials" / (f"scenario{number}" if several else "")
            for replicate, programme, _ in programmes(source, replicates):
                for trial in programme.trials:
                    write_trial(trial, trials / f"replicate{replicate}" / trial.name)
        check_unchanged(source for _, source in recipe.sources)
