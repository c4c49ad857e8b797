"""The vectors to estimate, each described by how it covaries with the contrasts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.dataset import EFFECTS, GENETIC_TERMS
from breeding_sim.model.model import Model
from breeding_sim.model.terms import Relatives

FEW_CONTRASTS = 128  # up to here a fit costs little, so its estimates alone take no short cuts
_SAMPLED = 32
_BLOCK_ENTRIES, _FEWEST_IN_BLOCK = 500_000, 512


@dataclass(frozen=True, eq=False)
class Part:
    """What one term, or the residual, contributes to a target, per unit of its variance."""

    term: int  # index into the model's names
    variance: Floats
    covariance: Floats | None  # contrasts × elements

    def of(self, elements: Integers | slice) -> "Part":
        covariance = None if self.covariance is None else self.covariance[:, elements]
        return Part(self.term, self.variance[elements], covariance)


@dataclass(frozen=True, eq=False)
class Target:
    """A known offset plus independent parts."""

    parts: tuple[Part, ...]
    offset: Floats | float = 0.0

    @cached_property
    def terms(self) -> tuple[int, ...]:
        """Those through which the records inform the target."""
        return tuple(part.term for part in self.parts if part.covariance is not None)

    @property
    def size(self) -> int:
        return len(self.parts[0].variance)

    def means(self, variances: Floats, solutions: Floats) -> Floats:
        """Less the offset, from rows of the model's variances and of the contrasts as those solve them."""
        informed = [(part.term, part.covariance) for part in self.parts if part.covariance is not None]
        return np.sum(
            [variances[:, [term]] * solutions @ covariance for term, covariance in informed], axis=0
        )

    def prior_variance(self, variances: Floats) -> Floats:
        """For one row of the model's variances, or for several."""
        terms, per_unit = self._variances
        return np.dot(variances[..., terms], per_unit)

    @cached_property
    def _variances(self) -> tuple[Integers, Floats]:
        return np.array([part.term for part in self.parts]), np.array([part.variance for part in self.parts])


def some_elements(targets: Mapping[str, Target], elements: Integers | slice) -> dict[str, Target]:
    """Without their offsets. Targets that share a part still do."""
    parts = {part: part.of(elements) for target in targets.values() for part in target.parts}
    return {name: Target(tuple(parts[part] for part in target.parts)) for name, target in targets.items()}


def in_blocks(count: int, contrasts: int) -> list[slice]:
    """Of elements, whose covariances with the contrasts then stay in the processor's cache."""
    step = max(_BLOCK_ENTRIES // contrasts, _FEWEST_IN_BLOCK)
    return [slice(start, start + step) for start in range(0, count, step)]


def summed_covariances(
    targets: Mapping[str, Target], variances: Floats, transform: Callable[[Floats], Floats]
) -> dict[str, Floats]:
    """Each target's covariance with the contrasts, under a linear map that each part undergoes only once."""
    parts = dict.fromkeys(part for target in targets.values() for part in target.parts)
    mapped = {part: transform(part.covariance) for part in parts if part.covariance is not None}
    for part, covariance in mapped.items():
        covariance *= float(variances[part.term])
    return {
        name: reduce(np.add, (mapped[part] for part in target.parts if part in mapped))
        for name, target in targets.items()
    }


def targets_of(model: Model) -> dict[str, Target]:
    """Each term's effects, their genetic sum, the fixed effects, and any candidates' values."""
    rotated = model.rotated
    targets = {
        term.name: Target((Part(index, term.diagonal, rotated.effect_covariances[index]),))
        for index, term in enumerate(model.terms)
    }
    summands = [targets[name] for name in GENETIC_TERMS if name in targets]
    genetic = summands[0] if len(summands) == 1 else Target(tuple(target.parts[0] for target in summands))
    # The fixed effects are their least-squares estimate less its error, which the random terms cause.
    covariances = [*-rotated.least_squares_covariances, None]
    errors = tuple(
        Part(index, np.diag(variance), covariances[index])
        for index, variance in enumerate(rotated.least_squares_variances)
    )
    fixed = Target(errors, rotated.least_squares)
    targets = {"genetic": genetic, **targets} if genetic.parts else targets
    return {**targets, "fixed": fixed, **_candidate_targets(model)}


def sampled_targets(model: Model) -> dict[str, Target]:
    """The genetic values of enough individuals to judge an integration's error by, from lowest to highest."""
    rotated, whole = model.rotated, targets_of(model)
    genetic = {name: target for name, target in whole.items() if name in EFFECTS}
    if len(rotated.contrasts) <= FEW_CONTRASTS:
        return genetic
    ranked = np.argsort(rotated.contrasts @ rotated.effect_covariances[0])
    rows = ranked[np.linspace(0, len(ranked) - 1, _SAMPLED).astype(int)]
    return some_elements(genetic, rows)


def _candidate_targets(model: Model) -> dict[str, Target]:
    parts = {}
    for index, term in enumerate(model.terms):
        if (candidates := model.candidates.get(term.name)) is not None:
            own = term.own_relationships(candidates)
            covariance = np.empty((len(model.rotated.contrasts), len(own)), order="F")
            for block in in_blocks(len(own), len(covariance)):
                relatives = term.relatives(_some_of(candidates, block))
                covariance[:, block] = model.rotated.impact(index, relatives.to_training)[1]
            parts[term.name] = Part(index, own, covariance)
    targets = {f"candidate_{name}": Target((part,)) for name, part in parts.items()}
    return {"candidate_genetic": Target(tuple(parts.values())), **targets} if parts else {}


def _some_of(candidates: Relatives | Floats, block: slice) -> Relatives | Floats:
    if isinstance(candidates, Relatives):
        return Relatives(candidates.to_training[:, block], candidates.own[block])
    return candidates[block]
