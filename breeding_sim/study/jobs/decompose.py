"""Store the principal components that serve every trial, fold and number of components."""

from pathlib import Path

from breeding_sim.data.components_file import save_components
from breeding_sim.study.prepared_files import read_trials_whole
from breeding_sim.study.recipes import FoldsRecipe

# All of them, unless the population is larger. A method that asks for more decomposes again.
_MOST_STORED = 4000


def run(_part: str, folder: Path) -> None:
    recipe = FoldsRecipe.load(folder)
    _, dataset = next(read_trials_whole(recipe.datasets.path))
    save_components(dataset.components(_MOST_STORED), recipe.components)
