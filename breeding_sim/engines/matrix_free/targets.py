"""The vectors to estimate, for a model without matrices."""

from functools import reduce

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.data.dataset import GENETIC_TERMS
from breeding_sim.engines.gaussian.targets import Part, Target
from breeding_sim.engines.matrix_free.deflation import Deflated
from breeding_sim.engines.matrix_free.record_space import RecordSpace


def subspace_targets(equations: Deflated) -> dict[str, Target]:
    """As `targets_of`, with the subspace's vectors for contrasts."""
    space, to_effects = equations.space, equations.space.least_squares.to_effects
    targets = {
        term.name: Target((Part(index, term.diagonal, equations.reached[index]),))
        for index, term in enumerate(space.terms)
    }
    genetic = Target(tuple(targets[name].parts[0] for name in GENETIC_TERMS if name in targets))
    errors, estimators = [], space.estimators
    for index, design in enumerate(space.designs):
        variance = np.sum(space.to_sources(index, estimators) ** 2, axis=0, dtype=float)
        errors.append(Part(index, variance, -(equations.reached[index] @ (design.T @ estimators))))
    errors.append(Part(len(space.terms), np.sum(to_effects**2, axis=1), None))
    return {"genetic": genetic, **targets, "fixed": Target(tuple(errors), space.least_squares.effects)}


def with_contrasts(targets: dict[str, Target], coordinates: Floats) -> dict[str, Target]:
    """For the contrasts whose coordinates are in the columns."""
    rows = coordinates.T.astype(np.float32)
    parts = {
        part: Part(part.term, part.variance, None if part.covariance is None else rows @ part.covariance)
        for part in {part for target in targets.values() for part in target.parts}
    }
    return {
        name: Target(tuple(map(parts.__getitem__, one.parts)), one.offset) for name, one in targets.items()
    }


def target_errors(space: RecordSpace, effects: list[Floats], noise: Floats | float) -> dict[str, Floats]:
    """From the errors in each term's effects, and the noise."""
    errors = {term.name: own for term, own in zip(space.terms, effects, strict=True)}
    fixed = -space.least_squares.to_effects @ (space.fixed.T @ (space.on_records(effects) + noise))
    genetic = reduce(np.add, (errors[name] for name in GENETIC_TERMS if name in errors))
    return {"genetic": genetic, **errors, "fixed": fixed}
