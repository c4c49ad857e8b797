"""Simulate a batch of the bank's chromosomes."""

from pathlib import Path

from breeding_sim.files import atomic_path
from breeding_sim.simulate.founders import SimulatedBank, save_chromosome
from breeding_sim.study.planning.recipes import BankRecipe
from breeding_sim.study.store.layout import chromosome_path, parse_span


def run(span: str, folder: Path) -> None:
    [recipe] = BankRecipe.load(folder)
    for number in parse_span(span):
        chromosome = SimulatedBank(recipe.founders, recipe.seed, size=number)[-1]
        with atomic_path(chromosome_path(folder, number)) as partial:
            save_chromosome(chromosome, partial)
