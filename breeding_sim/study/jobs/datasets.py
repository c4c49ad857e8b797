"""Have a source store its data: a batch of programmes, or all that folds are cut from."""

from pathlib import Path

from breeding_sim.study.jobs.disk_space import check_quota
from breeding_sim.study.planning.plan import Stage
from breeding_sim.study.planning.recipes import SourceRecipe, check_unchanged


def run(stage: Stage, part: str, folder: Path) -> None:
    [recipe] = SourceRecipe.load(folder)

    def verify() -> None:
        check_unchanged([recipe])
        check_quota()

    recipe.source.make(recipe.place, stage, part, recipe.needs, verify)
