"""Refusing fixed and random effects that the records cannot separate."""

import numpy as np

from breeding_sim.arrays import Integers
from breeding_sim.data.design import fixed_design, is_nested
from breeding_sim.data.phenotypes import Phenotypes
from breeding_sim.data.wording import counted, listed
from breeding_sim.errors import InputError


def check_effects(phenotypes: Phenotypes) -> list[str]:
    """Returns notes on the effects' levels."""
    if np.ptp(phenotypes.response) == 0:
        raise InputError(f"{phenotypes.trait} is {phenotypes.response[0]:g} in every usable record.")
    design = fixed_design(phenotypes.factors, phenotypes.covariates, np.ones(len(phenotypes), dtype=bool))
    if len(phenotypes) < len(design.names) + 2:
        raise InputError(
            f"{counted(len(phenotypes), 'usable record')} cannot estimate variances as well as "
            f"{counted(len(design.names), 'fixed effect')}. Is a numeric column declared as a factor?"
        )
    for name in phenotypes.covariates:
        if name in design.redundant:
            raise InputError(_why_aliased(name, phenotypes))
    _check_random(phenotypes)
    notes = []
    for kind, effects in (("Fixed factor", phenotypes.factors), ("Random effect", phenotypes.random)):
        for name, effect in effects.items():
            role = "Environment" if name == phenotypes.environment else kind
            notes.append(
                f"{role} {name} has {counted(len(effect.levels), 'level')}: {listed(effect.levels)}."
            )
    for name, factor in phenotypes.factors.items():
        if lone := [factor.levels[level] for level in np.flatnonzero(np.bincount(factor.codes) == 1)]:
            notes.append(f"A level's only record says nothing about genetics; {name} has: {listed(lone)}.")
    if design.redundant:
        notes.append(
            f"Left out {counted(len(design.redundant), 'factor level')} that other levels already determine, "
            f"as with nested factors: {listed(design.redundant, 4)}."
        )
    return notes


def _why_aliased(name: str, phenotypes: Phenotypes) -> str:
    if np.ptp(phenotypes.covariates[name]) == 0:
        return f"The covariate {name} is the same in every usable record. Leave it out."
    earlier = list(phenotypes.covariates)[: list(phenotypes.covariates).index(name)]
    culprits, every = [*phenotypes.factors, *earlier], np.ones(len(phenotypes), dtype=bool)
    for suspect in list(culprits):
        others = [term for term in culprits if term != suspect]
        factors = {term: factor for term, factor in phenotypes.factors.items() if term in others}
        covariates = {
            term: phenotypes.covariates[term] for term in [*earlier, name] if term in [*others, name]
        }
        if name in fixed_design(factors, covariates, every).redundant:
            culprits = others
    return (
        f"The covariate {name} is determined by {' and '.join(culprits)}, "
        "so their effects cannot be separated. Leave one of them out."
    )


def _check_random(phenotypes: Phenotypes) -> None:
    def alike(first: Integers, second: Integers) -> bool:
        return is_nested(first, second) and is_nested(second, first)

    earlier: dict[str, Integers] = {}
    for name, effect in phenotypes.random.items():
        fault = ""
        if len(effect.levels) == 1:
            fault = "has only one level"
        elif len(effect.levels) == len(phenotypes) and np.ptp(phenotypes.weights) == 0:
            fault = "has a level for every record, so it is the residual"
        elif alike(effect.codes, phenotypes.individual) and len(effect.levels) < len(phenotypes):
            fault = "has a level for every individual, and repeated records get that effect anyway"
        elif fixed := [term for term, by in phenotypes.factors.items() if is_nested(by.codes, effect.codes)]:
            fault = f"is absorbed by the fixed factor {fixed[0]}"
        elif twins := [term for term, codes in earlier.items() if alike(codes, effect.codes)]:
            fault = f"groups the records exactly as {twins[0]} does"
        if fault:
            raise InputError(f"The random effect {name} {fault}. Leave it out.")
        earlier[name] = effect.codes
