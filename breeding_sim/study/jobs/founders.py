"""Simulate one chromosome of the bank."""

from pathlib import Path

from breeding_sim.files import atomic_path
from breeding_sim.simulate.founders import SimulatedBank, save_chromosome
from breeding_sim.study.planning.recipes import BankRecipe
from breeding_sim.study.store.layout import chromosome_path


def run(number: str, folder: Path) -> None:
    [recipe] = BankRecipe.load(folder)
    chromosome = SimulatedBank(recipe.founders, recipe.seed, size=int(number))[-1]
    with atomic_path(chromosome_path(folder, int(number))) as partial:
        save_chromosome(chromosome, partial)
