"""Running a source's breeding programmes, on its own founders and with its own parts."""

import copy
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from breeding_sim.seeds import random_stream
from breeding_sim.simulate.base_population import Bank
from breeding_sim.simulate.founder_files import read_founders
from breeding_sim.simulate.founders import load_chromosome
from breeding_sim.simulate.population import Population
from breeding_sim.simulate.schemes import Scheme, Stages
from breeding_sim.simulate.selection import Selector
from breeding_sim.simulate.settings import FounderFiles
from breeding_sim.simulate.wheat import ProgrammeRun, run_programme
from breeding_sim.study.note_files import Notes
from breeding_sim.study.recipes import SourceRecipe
from breeding_sim.user_code import Reference, seed_global_generators


class Programme(NamedTuple):
    replicate: int
    run: ProgrammeRun
    notes: Notes


def programmes(recipe: SourceRecipe, replicates: range) -> Iterator[Programme]:
    source, failures, selectors = recipe.source, list[str](), dict[str, Selector]()
    if source.selection:
        # Imported here, so that programmes without models do not depend on the engines' code.
        from breeding_sim.study.selectors import stage_selector

        selectors = {
            stage: stage_selector(stage, choice, failures) for stage, choice in source.selection.items()
        }
    scheme = _scheme(source.programme, source.options) if source.programme else None
    panel = read_founders(source.founders) if isinstance(source.founders, FounderFiles) else None

    @lru_cache(maxsize=1)
    def bank(numbers: range) -> Bank:
        if panel is not None:
            return panel
        assert recipe.bank is not None
        return [load_chromosome(file) for file in recipe.bank.chromosomes(numbers)]

    for replicate in replicates:
        rng = random_stream(recipe.seed, "programme", replicate)
        run = run_programme(
            source, bank(source.bank_numbers(replicate)), rng, scheme=scheme, selectors=selectors
        )
        yield Programme(replicate, run, Notes(() if panel is None else panel.notes, tuple(failures)))
        failures.clear()


def _scheme(reference: Reference, options: dict[str, Any]) -> Scheme:
    function = reference.load()

    def years(founders: Population, rng: np.random.Generator) -> Iterator[Stages]:
        seed_global_generators(rng)
        with reference.running():
            yearly = iter(function(founders, rng, **copy.deepcopy(options)))
        while True:
            with reference.running():
                year = list(islice(yearly, 1))
            if not year:
                return
            yield year[0]

    return years
