"""Simulate one chromosome of the bank."""

from pathlib import Path

from breeding_sim.files import atomic_path
from breeding_sim.seeds import random_stream
from breeding_sim.simulate.founders import save_chromosome, simulate_chromosome
from breeding_sim.study.recipes import BankRecipe


def run(number: str, folder: Path) -> None:
    recipe = BankRecipe.load(folder)
    chromosome = simulate_chromosome(recipe.founders, random_stream(recipe.seed, "chromosome", int(number)))
    with atomic_path(folder / f"{number}.npz") as partial:
        save_chromosome(chromosome, partial)
