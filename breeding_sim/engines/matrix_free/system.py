"""A `System` for models that are too large for matrices. docs/algorithms.md describes it.

Their variances are so well known that the equations are solved at one set of them, the centre, and all else
is an expansion about it.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import linalg

from breeding_sim.arrays import Floats
from breeding_sim.engines.gaussian.algebra import cholesky, squared_lengths, unit_columns, with_some_residual
from breeding_sim.engines.gaussian.system import Evaluation
from breeding_sim.engines.gaussian.targets import summed_covariances
from breeding_sim.engines.matrix_free.deflation import Deflated, Solved
from breeding_sim.engines.matrix_free.error_variances import error_variances, measured_error
from breeding_sim.engines.matrix_free.expansion import Expansion, Whole
from breeding_sim.engines.matrix_free.iterative import IterativeSystem
from breeding_sim.engines.matrix_free.record_space import COLUMNS
from breeding_sim.engines.matrix_free.simulations import Simulations
from breeding_sim.engines.matrix_free.targets import subspace_targets, target_errors, with_contrasts
from breeding_sim.model.marker_effects import MarkerEffects
from breeding_sim.model.model import Model
from breeding_sim.threads import kernel_threads

SIMULATIONS = 192
_VECTORS = 1536  # of the subspace
_BATCH = 64  # of simulations that are solved together
_USUAL_STEPS = 12  # of conjugate gradients, for the progress bar
_SEARCH_TOLERANCE = 0.02
_LEAST_SHARE = 1e-4  # of any variance at the centre: a term without any would have no errors to measure
_RESPONSE_TOLERANCE, _SIDE_TOLERANCE = 1e-3, 1e-2
_MOST_KEPT_LEVELS = 96  # of the terms with so few levels that their variances stay uncertain
_MOST_KEPT_FIXED = 28
_MOST_KEPT_WHOLE = 1000  # contrasts. So few leave the variances too uncertain for an expansion


class NumericalError(NamedTuple):
    """Each is a root mean square."""

    values: float  # of the genetic values, in their typical posterior sd
    sds: float  # of their sds, relative to each
    variances: float  # of the least accurate variance, in its posterior sd


class MatrixFreeSystem:
    """Made and used within `kernel_threads`. Only `draw` is called after the fit, and so enters it anew."""

    def __init__(
        self, model: Model, search: Callable[[IterativeSystem], Floats], rng: np.random.Generator
    ) -> None:
        """`search` gives the variances that the posterior, or the likelihood, is highest near."""
        self._model = model
        reserve = max(_MOST_KEPT_WHOLE, _MOST_KEPT_LEVELS + _MOST_KEPT_FIXED + len(model.names))
        subspace = IterativeSystem(model, rng, tolerance=_SEARCH_TOLERANCE, reserve=reserve)
        model.tally.expect((_VECTORS + _USUAL_STEPS * SIMULATIONS) // COLUMNS)
        self._space, found = subspace.space, search(subspace)
        self.centre = np.maximum(found, _LEAST_SHARE * found.sum())
        subspace.grow(self.centre, _VECTORS)
        self._is_whole = self._space.degrees <= _MOST_KEPT_WHOLE
        self._kept = _all_contrasts(subspace) if self._is_whole else _kept_contrasts(subspace, self.centre)
        self._equations = equations = Deflated(subspace, self.centre)
        self._simulations = [Simulations.solved(equations, _BATCH, rng) for _ in range(SIMULATIONS // _BATCH)]
        self._expand()
        self._estimate_variances()
        estimates = self.moments(self.centre)["genetic"][1]
        self._sd_error = measured_error(self.targets["genetic"], estimates, equations, rng)
        self.size = self._expansion.size

    def evaluate(self, variances: Floats) -> Evaluation:
        return self._expansion.evaluate(variances)

    def moments(self, variances: Floats) -> dict[str, tuple[Floats, Floats]]:
        """What the other contrasts add to an element's precision changes only with the variances' scale."""
        variances = with_some_residual(variances)
        scale = self._traces @ variances / (self._traces @ self.centre)
        moments = {
            name: (mean, bound / (1 + bound * self._precisions[name] / scale))
            for name, (mean, bound) in self._kept_moments(variances).items()
        }
        if "additive" not in moments or "dominance" not in moments:
            return {"genetic": moments[self._model.names[0]], **moments}
        means, (first, second) = np.stack([moments["additive"], moments["dominance"]], axis=1)
        # Two parts of one value covary in proportion to the variance of each.
        covariance = np.maximum(self._coupling * first * second / scale, -np.sqrt(first * second))
        return {"genetic": (means.sum(axis=0), first + second + 2 * covariance), **moments}

    def draw(self, variances: Floats, rng: np.random.Generator) -> dict[str, Floats]:
        """Each is the mean at its variances, plus a simulation's error."""
        draws: dict[str, Floats] = {
            name: np.empty((len(variances), target.size)) for name, target in self.targets.items()
        }
        with kernel_threads():
            for rows, own, batch in self._batches(variances, rng):
                errors = target_errors(self._space, *batch.errors(self._equations, own.T))
                solutions = self._kept_solutions(own)
                for name, target in self.targets.items():
                    draws[name][rows] = target.offset + errors[name].T
                    for part in target.parts:
                        if part.covariance is not None:
                            draws[name][rows] += (solutions * own[:, [part.term]]) @ part.covariance
        return draws

    def marker_effects(
        self, name: str, values: Floats, variances: Floats, rng: np.random.Generator
    ) -> MarkerEffects:
        """Of a genetic term: those that add up to its `values`, and a draw for each row of variances."""
        equations = self._equations
        space = self._space
        [part] = self.targets[name].parts
        assert part.covariance is not None
        coordinates = self._kept @ np.linalg.lstsq(part.covariance.T.astype(float), values, rcond=1e-7)[0]
        mean = space.to_sources(part.term, equations.contrasts(coordinates))
        draws = np.empty((len(variances), len(mean)), np.float32)
        for rows, own, batch in self._batches(variances, rng):
            inside = self._kept @ self._kept_solutions(own).T - batch.corrections(equations, own.T)
            solved = space.to_sources(part.term, equations.contrasts(inside) - batch.solutions)
            variance = own[:, part.term]
            draws[rows] = (np.sqrt(variance) * batch.sources[part.term] + variance * solved).T
        unit = space.unit_effect(part.term)
        typical = float(variances[:, part.term].mean())
        return MarkerEffects.of_draws(unit * mean.astype(float), unit * draws, typical, unit**2)

    def numerical_error(self, variances: Floats) -> NumericalError:
        """At the variances that were found in the end."""
        space, equations = self._space, self._equations
        variances = with_some_residual(variances)
        coordinates = self._kept @ self._kept_solutions(variances[np.newaxis]).T
        solution = equations.contrasts(coordinates)
        reached = equations.reached_by(coordinates)
        left = space.response - space.covariance_times(variances, solution, reached)[:, 0]
        # No fitted value's error is larger than what the equations leave, nor can the genetic terms pass on
        # a larger share of that than they have contrasts to their name.
        genetic = list(self.targets["genetic"].terms)
        share = min(1.0, self._traces[genetic] @ variances[genetic])
        values = share and share * np.sqrt(np.mean(left**2) / self.moments(variances)["genetic"][1].mean())
        inverse = np.linalg.pinv(self.evaluate(variances).derivatives()[1])
        shifts = np.diag(inverse @ self._trace_covariance @ inverse) / (2 * np.diag(inverse))
        return NumericalError(float(values), self._sd_error, float(np.sqrt(shifts.max())))

    def _batches(
        self, variances: Floats, rng: np.random.Generator
    ) -> Iterator[tuple[slice, Floats, Simulations]]:
        """Rows of variances, with a simulation for each. Past those at hand, more are solved."""
        at_hand = iter(self._simulations)
        for start in range(0, len(variances), _BATCH):
            rows = slice(start, start + _BATCH)
            own = with_some_residual(variances[rows])
            batch = next(at_hand, None) or Simulations.solved(self._equations, len(own), rng)
            yield rows, own, batch.first(len(own))

    def _expand(self) -> None:
        equations = self._equations
        space = self._space
        kept = self._kept
        outside = np.hstack([batch.traces_outside(equations) for batch in self._simulations])
        # What the solutions leave unsolved biases every simulation alike, so a few can measure it.
        refined = self._simulations[0].first(COLUMNS).refined(equations)
        changes = refined.traces_outside(equations) - outside[:, :COLUMNS]
        outside += changes.mean(axis=1, keepdims=True)
        # Weighted by the variances, the traces add up to the number of contrasts.
        totals, known = self.centre @ outside, space.degrees - len(kept)
        shares = outside.mean(axis=1) / totals.mean() if known else np.zeros(len(outside))
        self._traces = equations.traces() + known * shares
        self._trace_covariance = np.cov(outside - np.outer(shares, totals)) / SIMULATIONS
        contrasts = (equations.vectors @ space.response.astype(np.float32)) @ kept
        covariances = kept.T @ equations.covariances @ kept
        self._expansion = (
            Whole(covariances, contrasts, space.noise)
            if self._is_whole
            else Expansion(covariances, contrasts, self.centre, self._traces, space.noise)
        )

    def _estimate_variances(self) -> None:
        whole = subspace_targets(self._equations)
        self.targets = with_contrasts(whole, self._kept)
        if len(whole["genetic"].parts) == 1:
            del whole["genetic"]
        at_centre = error_variances(whole, self._equations, self._simulations)
        self._precisions = {
            name: np.maximum(1 / at_centre[name] - 1 / np.maximum(bound, 1e-100), 0)
            for name, (_, bound) in self._kept_moments(self.centre).items()
        }
        if "genetic" in at_centre:
            first, second = at_centre["additive"], at_centre["dominance"]
            self._coupling = (at_centre["genetic"] - first - second) / (2 * first * second)

    def _kept_solutions(self, variances: Floats) -> Floats:
        """For each row."""
        return np.array([self._expansion.evaluate(row).solutions[:, 0] for row in variances])

    def _kept_moments(self, variances: Floats) -> dict[str, tuple[Floats, Floats]]:
        """Given only the kept contrasts, which hold all that the records say of the means."""
        factor = cholesky(self._expansion.covariances, variances)
        whitening = linalg.solve_triangular(factor, np.eye(len(factor)), lower=True)
        targets = {name: target for name, target in self.targets.items() if name != "genetic"}
        contrasts, moments = whitening @ self._expansion.contrasts, {}
        for name, columns in summed_covariances(targets, variances, whitening.__matmul__).items():
            bound = targets[name].prior_variance(variances) - squared_lengths(columns)
            moments[name] = contrasts @ columns, np.maximum(bound, 0)
        return moments


def _all_contrasts(subspace: IterativeSystem) -> Floats:
    """Those that the terms do not reach are left over, however far the subspace grows."""
    subspace.include(linalg.null_space(np.vstack([subspace.space.fixed.T, subspace.vectors]).astype(float)))
    return np.eye(subspace.size)


def _kept_contrasts(subspace: IterativeSystem, centre: Floats) -> Floats:
    """Orthonormal coordinates in the subspace, which is given what it lacks of them.

    With a term's solved design among them, the means and sds are exact at any variance of that term. So are
    those of the fixed effects whose solved covariances are among them.
    """
    space, equations = subspace.space, Deflated(subspace, centre)

    def solved(sides: Floats, tolerance: float) -> Solved:
        lengths = np.einsum("ij,ij->j", equations.vectors @ sides, equations.inside(sides))
        return equations.solve(sides, tolerance**2 * (lengths + 1e-6 * lengths.max()))

    solution, reached, _ = solved(space.response.astype(np.float32)[:, np.newaxis], _RESPONSE_TOLERANCE)
    sides = [design @ own for design, own in zip(space.designs, reached, strict=True)]
    estimators = unit_columns(space.estimators[:, :_MOST_KEPT_FIXED])
    room = _MOST_KEPT_LEVELS
    sides.append(space.covariance_times(centre, np.zeros_like(estimators), space.reached(estimators)))
    for term, design in sorted(zip(space.terms, space.designs, strict=True), key=lambda pair: pair[0].size):
        if term.products is None and (room := room - term.size) >= 0:
            sides.append(design.toarray())
    solutions = np.hstack(
        [solution, solved(unit_columns(space.without_fixed(np.hstack(sides))), _SIDE_TOLERANCE).solutions]
    )
    subspace.include(solutions)
    return linalg.orth((subspace.vectors @ unit_columns(solutions)).astype(float), rcond=1e-4)
