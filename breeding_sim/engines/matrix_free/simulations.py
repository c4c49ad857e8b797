"""Records simulated from a large model, and solved as the real ones are.

What their estimates miss has the distribution of the real estimates' errors. So one set of solutions gives
the traces, the values' sds and the joint draws.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.engines.matrix_free.deflation import Deflated

_TOLERANCE, _REFINED_TOLERANCE = 0.03, 0.0002  # of a solution, relative to its length


@dataclass(frozen=True, eq=False)
class Simulations:
    """The last axis of each array follows the simulations. Lists follow the terms, and are per unit."""

    sources: list[Floats]  # independent normal numbers, for each marker or level
    effects: list[Floats]  # what those give the levels
    noise: Floats
    solutions: Floats  # with the next two, as in `Solved`
    reached: list[Floats]
    inside: Floats

    @classmethod
    def solved(cls, equations: Deflated, count: int, rng: np.random.Generator) -> Self:
        space = equations.space
        sources = [rng.standard_normal((size, count), np.float32) for size in space.sources]
        effects = [space.from_sources(*pair) for pair in enumerate(sources)]
        noise = rng.standard_normal((space.count, count), np.float32)
        records = _records(equations, effects, noise)
        return cls(sources, effects, noise, *equations.solve(records, _TOLERANCE**2 * space.degrees))

    def refined(self, equations: Deflated) -> Self:
        """The same, solved far more closely."""
        space, records = equations.space, _records(equations, self.effects, self.noise)
        left = records - space.covariance_times(equations.variances, self.solutions, self.reached)
        more = equations.solve(left, _REFINED_TOLERANCE**2 * space.degrees)
        reached = list(map(np.add, self.reached, more.reached))
        return replace(self, solutions=self.solutions + more.solutions, reached=reached)

    def first(self, count: int) -> Self:
        def cut(field: Floats | list[Floats]) -> Any:
            return list(map(cut, field)) if isinstance(field, list) else field[:, :count]

        return type(self)(*map(cut, vars(self).values()))

    def traces_outside(self, equations: Deflated) -> Floats:
        """Variances × simulations: estimates of what the subspace's own traces lack."""
        solutions = self.solutions
        inside = self.inside
        products = partial(np.einsum, "ij,ij->j", dtype=float)
        images = (design @ own for design, own in zip(equations.space.designs, self.reached, strict=True))
        whole = [products(solutions, image) for image in (*images, solutions)]
        return np.subtract(
            whole, [products(inside, image) for image in (*equations.covariances @ inside, inside)]
        )

    def corrections(self, equations: Deflated, variances: Floats) -> Floats:
        """What the solutions lack, in the subspace, at variances × simulations near the equations'."""
        errors, noise = self.unexplained(variances)
        left = equations.space.on_records(errors) + noise - variances[-1].astype(np.float32) * self.solutions
        return equations.inside_at(variances, equations.vectors @ left)

    def errors(self, equations: Deflated, variances: Floats) -> tuple[list[Floats], Floats]:
        """As `unexplained`, after those corrections."""
        errors, noise = self.unexplained(variances)
        for term, reached in enumerate(equations.reached_by(self.corrections(equations, variances))):
            errors[term] -= variances[term].astype(np.float32) * reached
        return errors, noise

    def unexplained(self, variances: Floats) -> tuple[list[Floats], Floats]:
        """What the solutions miss of each term's effects, and the noise."""
        single = variances.astype(np.float32)
        sds = np.sqrt(single)
        errors = [sds[k] * own - single[k] * self.reached[k] for k, own in enumerate(self.effects)]
        return errors, sds[-1] * self.noise


def _records(equations: Deflated, effects: list[Floats], noise: Floats) -> Floats:
    sds, space = np.sqrt(equations.variances).tolist(), equations.space
    scaled = (sd * own for sd, own in zip(sds, effects, strict=False))
    return space.without_fixed(space.on_records(scaled) + sds[-1] * noise)
