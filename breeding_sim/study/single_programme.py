"""One programme of a study, run in this process with its methods found by name."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from breeding_sim.data.wording import listed
from breeding_sim.errors import InputError
from breeding_sim.simulate.base_population import Bank
from breeding_sim.simulate.population import Population
from breeding_sim.simulate.wheat import ProgrammeRun
from breeding_sim.study.spec.scenarios import scenarios_of
from breeding_sim.study.spec.study import Study
from breeding_sim.study.study_files import load_study


def simulate_programme(
    study: Study | Path | str | Mapping[str, Any],
    *,
    scenario: str | None = None,
    replicate: int = 1,
    seed: int | None = None,
    bank: Bank | Population | None = None,
    keep_records: bool = False,
) -> ProgrammeRun:
    """Simulate one replicate of a study's programme in this process. A model that fails to fit stops it.

    Args:
        study: A study, a bundled one's name, a YAML file, or a mapping with the keys of a `source`.
        scenario: The scenario's name, if there are several.
        replicate: Which of the study's replicates to simulate, from 1.
        seed: Replaces the study's seed.
        bank: Chromosomes or a `Population`, in place of the founders that the study would simulate.
        keep_records: Also keep all the records and the pedigree.
    """
    if isinstance(study, Mapping):
        content = {"replicates": 1, "methods": ["phenotype"], "top": 1, "source": dict(study)}
        study = Study.parse(content, origin="The programme")
    elif not isinstance(study, Study):
        study = load_study(study)
    scenarios = scenarios_of(study)
    if scenario is None and len(scenarios) == 1:
        [scenario] = scenarios
    if scenario not in scenarios:
        raise InputError(f"scenario must be one of {listed(map(repr, scenarios))}.")
    if replicate < 1:
        raise InputError(f"Replicates are numbered from 1, not {replicate}.")
    failures: list[str] = []
    run = scenarios[scenario].study.source.runner(failures, keep_records=keep_records)(
        study.seed if seed is None else seed, replicate, bank
    )
    if failures:
        raise InputError(f"A model could not be fitted. {failures[0]}")
    return run
