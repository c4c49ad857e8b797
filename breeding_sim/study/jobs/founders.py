"""Simulate one chromosome of the bank."""

from pathlib import Path

from breeding_sim.files import atomic_path
from breeding_sim.seeds import random_stream
from breeding_sim.simulate.founders import save_chromosome, simulate_chromosome
from breeding_sim.study.planning.recipes import BankRecipe
from breeding_sim.study.store.layout import chromosome_path


def run(number: str, folder: Path) -> None:
    [recipe] = BankRecipe.load(folder)
    chromosome = simulate_chromosome(recipe.founders, random_stream(recipe.seed, "chromosome", int(number)))
    with atomic_path(chromosome_path(folder, int(number))) as partial:
        save_chromosome(chromosome, partial)
