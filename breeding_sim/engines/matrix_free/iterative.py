"""The model's equations without a matrix: for genetic terms that are too large to have one.

The equations are solved within a subspace of the records, which grows by what they leave unsolved until that
is small. With one term this is block Lanczos, whose one run serves every ratio of the variances. With more,
each new set of variances adds a few vectors to those that are there. Traces and the log determinant are
estimated from random probes, which go through the same equations as the response.
"""

from functools import cached_property

import numpy as np
from scipy import linalg

from breeding_sim.arrays import Floats
from breeding_sim.engines.gaussian.algebra import cholesky, unit_columns
from breeding_sim.engines.gaussian.system import Evaluation
from breeding_sim.engines.matrix_free.record_space import COLUMNS, RecordSpace
from breeding_sim.model.model import Model

_FEWEST_PROBES = 10
_TOLERANCE = 0.01  # of what is left unsolved, relative to the response or a probe
_ROUNDING = 3e-7  # of a product in single precision
_LEAST_RESIDUAL = 10 * _ROUNDING  # beside the largest variance that the terms give any vector
_MOST_VECTORS = 2048
_MOST_ENTRIES = 400_000_000  # of the vectors and what they reach


class IterativeSystem:
    """An `Evaluator`. The probes move each estimated variance by about 1/√`probes` of its standard error."""

    # Its deviance and its gradient are two estimates, so a step downhill can seem to rise by about this much.
    noise = 1.0

    def __init__(
        self,
        model: Model,
        rng: np.random.Generator,
        *,
        tolerance: float = _TOLERANCE,
        reserve: int = 0,
    ) -> None:
        """So many vectors are kept in `reserve` for `include`."""
        self.space = space = RecordSpace(model)
        self._tolerance = tolerance
        # The other columns are the response and each term's working variate.
        self.probes = max(COLUMNS - 1 - len(space.terms), _FEWEST_PROBES)
        probes = space.without_fixed(rng.choice([-1.0, 1.0], (space.count, self.probes)))
        probes *= np.sqrt(space.degrees) / np.linalg.norm(probes, axis=0)
        sides = np.column_stack([space.response, probes])
        self._lengths = np.linalg.norm(sides, axis=0)

        entries = space.count + sum(term.size for term in space.terms)
        self._room = min(space.degrees, _MOST_VECTORS, _MOST_ENTRIES // entries)
        self.size = 0  # of the subspace. Memory is only taken as it is filled
        self._vectors = np.empty((self._room + reserve, space.count), np.float32)
        self._reached = [np.empty((len(self._vectors), term.size), np.float32) for term in space.terms]
        self.covariances = np.empty((len(space.terms), 0, 0))
        self._extend(sides / self._lengths, self._room)
        self._sides = self.vectors @ sides

    @property
    def vectors(self) -> Floats:
        """Orthonormal contrasts, in rows."""
        return self._vectors[: self.size]

    @property
    def reached(self) -> list[Floats]:
        """For each term, vectors × levels, as `RecordSpace.reached`."""
        return [own[: self.size] for own in self._reached]

    def evaluate(self, variances: Floats) -> "Projected":
        while True:
            sides = np.pad(self._sides, [(0, self.size - len(self._sides)), (0, 0)])
            largest = np.max(variances[:-1] @ self.covariances.diagonal(axis1=1, axis2=2))
            floored = np.append(variances[:-1], max(variances[-1], _LEAST_RESIDUAL * largest))
            point = Projected(self.covariances, sides, floored, *self.space.noise)
            remainders = self._remainders(point)
            point.error = float(np.linalg.norm(remainders[:, : 1 + self.probes], axis=0).max())
            attainable = max(self._tolerance, _ROUNDING * largest / floored[-1])
            if point.error <= attainable or not self._extend(remainders, self._room):
                return point

    def loadings(self, point: "Projected") -> list[Floats]:
        """For each term, what its relationships multiply to give its effects."""
        solution = point.solutions[:, 0].astype(np.float32) @ self._vectors[: len(point.solutions)]
        return [point.variances[k] * (design.T @ solution) for k, design in enumerate(self.space.designs)]

    def grow(self, variances: Floats, size: int) -> None:
        """Go on as block Lanczos would, which brings in the directions with the most variance."""
        while self.size < (room := min(size, self._room)):
            last, recent = self.vectors[-COLUMNS:], self.vectors[-2 * COLUMNS :]
            images = self.space.covariance_times(
                variances, last.T, [own[-COLUMNS:].T for own in self.reached]
            )
            # The recent vectors usually hold all that is inside, and one pass over the rest removes rounding.
            images = unit_columns(images)
            images -= recent.T @ (recent @ images)
            outside = self._outside(images)
            if np.any(np.linalg.norm(outside, axis=0) < 0.7 * np.linalg.norm(images, axis=0)):
                outside = self._outside(outside)
            if not self._extend(outside, room):
                return

    def include(self, columns: Floats) -> None:
        """Add these contrasts to the subspace."""
        self._extend(
            self._outside(self._outside(unit_columns(columns))), min(len(self._vectors), self.space.degrees)
        )

    def _remainders(self, point: "Projected") -> Floats:
        """Records × the sides and the working variates: what the solutions leave, relative to each.

        All of it lies outside the subspace, where only the images of the vectors reach.
        """
        terms, solution = len(self.covariances), point.solutions[:, 0]
        solved = np.column_stack([point.solutions, point.solved_variates[:, :terms]])
        lengths = np.append(self._lengths, np.linalg.norm(point.variates[:terms], axis=1))
        effects, inside = [], np.zeros_like(solved)
        for term, reached in enumerate(self.reached):
            combination = -point.variances[term] * solved
            combination[:, term - terms] += solution
            combination /= np.maximum(lengths, 1e-100)
            effects.append(reached.T @ combination.astype(np.float32))
            inside += self.covariances[term] @ combination
        images = self.space.without_fixed(self.space.on_records(effects))
        # Again, for what rounding has left inside.
        return self._outside(images - self.vectors.T @ inside.astype(np.float32))

    def _outside(self, columns: Floats) -> Floats:
        return self.space.without_fixed(columns - ((self.vectors @ columns).T @ self.vectors).T)

    def _extend(self, columns: Floats, room: int) -> int:
        """Add the directions of columns outside the subspace, as far as there is room, and say how many."""
        old, columns = self.size, columns.astype(np.float64)
        squares, axes = np.linalg.eigh(columns.T @ columns)
        # Far shorter directions are rounding.
        kept = np.flatnonzero(squares > max(1e-6 * squares.max(initial=0), 1e-8))[::-1][: max(room - old, 0)]
        if not len(kept):
            return 0
        added = (columns @ (axes[:, kept] / np.sqrt(squares[kept]))).astype(np.float32)
        self.size = new = old + len(kept)
        self._vectors[old:new] = added.T
        self.covariances = np.pad(self.covariances, [(0, 0), (0, len(kept)), (0, len(kept))])
        for term, reached in enumerate(self.space.reached(added)):
            self._reached[term][old:new] = reached.T
            block = self._reached[term][:new] @ (self.space.designs[term].T @ added)
            block[old:] = (block[old:] + block[old:].T) / 2
            self.covariances[term, :, old:], self.covariances[term, old:] = block, block.T
        return len(kept)


class Projected(Evaluation):
    """In a subspace's coordinates. The sides are the response, and then the probes."""

    error: float  # the largest part of a side that is left unsolved

    def __init__(
        self, covariances: Floats, sides: Floats, variances: Floats, noise_count: int, noise_squares: float
    ) -> None:
        """The noise is as in `RotatedRecords`: what no term reaches, such as the scatter of repeats."""
        self._covariances, self._sides, self.variances = covariances, sides, variances
        self._noise_count = noise_count
        self._noise_squares = noise_squares / variances[-1]
        self._factor = factor = cholesky(covariances, variances), True
        self.solutions = linalg.cho_solve(factor, sides, check_finite=False)
        solution = self.solutions[:, 0]
        self.squares = float(sides[:, 0] @ solution + self._noise_squares)
        self.variates = np.vstack([covariances @ solution, solution])
        self.solved_variates = linalg.cho_solve(factor, self.variates.T, check_finite=False)

    @property
    def failure(self) -> str:
        return "" if self.error <= _TOLERANCE else f"{self.error:.1%} of the equations is left unsolved."

    @cached_property
    def log_determinant(self) -> float:  # type: ignore[override]
        return float(self._log_determinant() + self._noise_count * np.log(self.variances[-1]))

    def derivatives(self) -> tuple[Floats, Floats]:
        gradient = self._traces() - self.variates @ self.solutions[:, 0]
        curvature = self.variates @ self.solved_variates
        gradient[-1] += (self._noise_count - self._noise_squares) / self.variances[-1]
        curvature[-1, -1] += self._noise_squares / self.variances[-1] ** 2
        return gradient, curvature

    def _log_determinant(self) -> float:
        """Without the noise."""
        explained, axes = np.linalg.eigh(np.tensordot(self.variances[:-1], self._covariances, axes=1))
        multiplicities = np.mean((axes.T @ self._sides[:, 1:]) ** 2, axis=1)
        return multiplicities @ np.log(np.maximum(explained, 0) + self.variances[-1])

    def _traces(self) -> Floats:
        """The slopes of that."""
        probes, solved = self._sides[:, 1:], self.solutions[:, 1:]
        traces = [np.vdot(solved, image) for image in (*self._covariances @ probes, probes)]
        return np.array(traces) / probes.shape[1]
