"""Write the files of `breeding-sim simulate`."""

from pathlib import Path

from breeding_sim.files import write_text
from breeding_sim.publishing import publishing
from breeding_sim.spreadsheet import write_csv
from breeding_sim.study.planning.plan import Plan
from breeding_sim.study.planning.recipes import ExportRecipe, SourceRecipe, check_unchanged
from breeding_sim.study.sources.base import Account
from breeding_sim.study.store.layout import YEARS_TABLE


def run(_part: str, folder: Path) -> None:
    """Of several scenarios, years.csv names each in a last column, and trials/ numbers them."""
    [recipe] = ExportRecipe.load(folder)
    replicates, several = range(1, recipe.replicates + 1), len(recipe.sources) > 1
    sources = dict(zip(recipe.sources, SourceRecipe.load(*recipe.sources.values()), strict=True))
    account = Account.of_scenarios(
        {name: one.source.account(one.place, replicates) for name, one in sources.items()}
    )
    assert account.years is not None
    scenarios = account.years.pop("scenario")
    years = account.years.assign(scenario=scenarios) if several else account.years
    with publishing(Plan.load(Path()).out, "simulation") as staging:
        write_csv(years, staging / YEARS_TABLE)
        if lines := [*account.cautions, *account.notes]:
            write_text(staging / "notes.txt", "".join(f"{line}\n" for line in lines))
        if recipe.exports.wanted:
            for number, one in enumerate(sources.values(), 1):
                target = staging / "trials" / (f"scenario{number}" if several else "")
                one.source.export(one.place, replicates, target, recipe.exports)
        check_unchanged(sources.values())
