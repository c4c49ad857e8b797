"""Running a source's breeding programmes, on its own founders and with its own parts."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

import numpy as np

from breeding_sim.seeds import random_stream
from breeding_sim.simulate.founders import Chromosome, load_chromosome
from breeding_sim.simulate.population import Population
from breeding_sim.simulate.schemes import Scheme, Stages
from breeding_sim.simulate.selection import Selector
from breeding_sim.simulate.wheat import ProgrammeRun, run_programme
from breeding_sim.study.recipes import SourceRecipe
from breeding_sim.user_code import Reference, seed_global_generators


def programmes(recipe: SourceRecipe, replicates: range) -> Iterator[tuple[int, ProgrammeRun]]:
    """With `selection`, the last row of each programme's years also tells of the fits that failed."""
    source, failures, selectors = recipe.source, list[str](), dict[str, Selector]()
    if source.selection:
        # Imported here, so that programmes without models do not depend on the engines' code.
        from breeding_sim.study.selectors import stage_selector

        selectors = {
            stage: stage_selector(stage, choice, failures) for stage, choice in source.selection.items()
        }
    scheme = _scheme(source.programme, source.options) if source.programme else None

    @lru_cache(maxsize=1)
    def bank(numbers: range) -> Sequence[Chromosome]:
        assert recipe.bank is not None
        return [load_chromosome(file) for file in recipe.bank.chromosomes(numbers)]

    for replicate in replicates:
        rng = random_stream(recipe.seed, "programme", replicate)
        run = run_programme(
            source, bank(source.bank_numbers(replicate)), rng, scheme=scheme, selectors=selectors
        )
        if selectors:
            is_last = run.years["year"] == source.years
            run.years["failed_selections"] = is_last * len(failures)
            run.years["selection_failure"] = np.where(is_last, failures[0] if failures else "", "")
            failures.clear()
        yield replicate, run


def _scheme(reference: Reference, options: dict[str, Any]) -> Scheme:
    function = reference.load()

    def years(founders: Population, rng: np.random.Generator) -> Iterator[Stages]:
        seed_global_generators(rng)
        with reference.running():
            yearly = iter(function(founders, rng, **options))
        while True:
            with reference.running():
                year = list(islice(yearly, 1))
            if not year:
                return
            yield year[0]

    return years
