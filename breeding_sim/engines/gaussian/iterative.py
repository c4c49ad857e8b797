"""The model as products with vectors: for genetic terms too large to have a matrix.

The equations are solved within a subspace of the records, which grows by what they leave unsolved until that
is small. With one term this is block Lanczos, whose one run serves every ratio of the variances. With more,
each new set of variances adds a few vectors to those that are there. Traces and the log determinant are
estimated from random probes, which go through the same equations as the response.
"""

from functools import cached_property

import numpy as np
from scipy import linalg

from breeding_sim.arrays import Floats
from breeding_sim.engines.gaussian.algebra import cholesky
from breeding_sim.model.model import Model
from breeding_sim.model.rotation import compress

_COLUMNS = 16  # that one pass over the calls multiplies
_FEWEST_PROBES = 10
_TOLERANCE = 0.01  # of what is left unsolved, relative to the response or a probe
_ROUNDING = 3e-7  # of a product in single precision
_LEAST_RESIDUAL = 10 * _ROUNDING  # beside the largest variance that the terms give any vector
_MOST_VECTORS = 2048
_MOST_ENTRIES = 400_000_000  # of the vectors and their images


class IterativeSystem:
    """An `Evaluator`. The probes move each estimated variance by about 1/√`probes` of its standard error."""

    # Its deviance and its gradient are two estimates, so a step downhill can seem to rise by about this much.
    noise = 1.0

    def __init__(self, model: Model, rng: np.random.Generator) -> None:
        terms, least_squares = model.terms, model.least_squares
        unexplained = least_squares.unexplained
        response, fixed, designs = compress(model.records, terms, unexplained, least_squares.basis)
        count, degrees = len(fixed), len(fixed) - fixed.shape[1]
        self._terms, self._fixed = terms, fixed.astype(np.float32)
        self._designs = [design.astype(np.float32) for design in designs]
        unreached = unexplained @ unexplained - response @ response
        self._noise = len(model.records) - count, max(float(unreached), 0.0)
        # The other columns are the response and each term's working variate.
        self.probes = max(_COLUMNS - 1 - len(terms), _FEWEST_PROBES)
        probes = self._without_fixed(rng.choice([-1.0, 1.0], (count, self.probes)))
        probes *= np.sqrt(degrees) / np.linalg.norm(probes, axis=0)
        sides = np.column_stack([response, probes])
        self._lengths = np.linalg.norm(sides, axis=0)

        room = min(degrees, _MOST_VECTORS, _MOST_ENTRIES // (count * (1 + len(terms))))
        self.size = 0  # of the subspace. Memory is only taken as it is filled
        self._vectors = np.empty((room, count), np.float32)
        self._images = np.empty((len(terms), room, count), np.float32)
        self._covariances = np.empty((len(terms), 0, 0))
        self._extend(sides / self._lengths)
        self._sides = self._vectors[: self.size] @ sides

    def evaluate(self, variances: Floats) -> "_Projected":
        while True:
            sides = np.pad(self._sides, [(0, self.size - len(self._sides)), (0, 0)])
            largest = np.max(variances[:-1] @ self._covariances.diagonal(axis1=1, axis2=2))
            floored = np.append(variances[:-1], max(variances[-1], _LEAST_RESIDUAL * largest))
            point = _Projected(self._covariances, sides, floored, *self._noise)
            remainders = self._remainders(point)
            point.error = float(np.linalg.norm(remainders[:, : 1 + self.probes], axis=0).max())
            attainable = max(_TOLERANCE, _ROUNDING * largest / floored[-1])
            if point.error <= attainable or not self._extend(remainders):
                return point

    def loadings(self, point: "_Projected") -> list[Floats]:
        """For each term, what its relationships multiply to give its effects."""
        solution = point.solutions[:, 0].astype(np.float32) @ self._vectors[: len(point.solutions)]
        return [point.variances[k] * (design.T @ solution) for k, design in enumerate(self._designs)]

    def _remainders(self, point: "_Projected") -> Floats:
        """Records × the sides and the working variates: what the solutions leave, relative to each.

        All of it lies outside the subspace, where only the images of the vectors reach.
        """
        terms, solution = len(self._terms), point.solutions[:, 0]
        solved = np.column_stack([point.solutions, point.solved_variates[:, :terms]])
        lengths = np.append(self._lengths, np.linalg.norm(point.variates[:terms], axis=1))
        remainders = np.zeros((self._vectors.shape[1], len(lengths)), np.float32)
        inside = np.zeros_like(solved)
        for term, images in enumerate(self._images[:, : self.size]):
            combination = -point.variances[term] * solved
            combination[:, term - terms] += solution
            combination /= np.maximum(lengths, 1e-100)
            remainders += images.T @ combination.astype(np.float32)
            inside += self._covariances[term] @ combination
        vectors = self._vectors[: self.size]
        remainders -= vectors.T @ inside.astype(np.float32)
        # Again, for what rounding has left inside.
        return self._without_fixed(remainders - vectors.T @ (vectors @ remainders))

    def _extend(self, columns: Floats) -> int:
        """Add the directions of columns outside the subspace, as far as there is room, and say how many."""
        old, columns = self.size, columns.astype(np.float64)
        squares, axes = np.linalg.eigh(columns.T @ columns)
        # Far shorter directions are rounding.
        kept = np.flatnonzero(squares > max(1e-6 * squares[-1], 1e-8))[::-1][: len(self._vectors) - old]
        if not len(kept):
            return 0
        added = (columns @ (axes[:, kept] / np.sqrt(squares[kept]))).astype(np.float32)
        self.size = new = old + len(kept)
        self._vectors[old:new] = added.T
        self._covariances = np.pad(self._covariances, [(0, 0), (0, len(kept)), (0, len(kept))])
        for index, (term, design) in enumerate(zip(self._terms, self._designs, strict=True)):
            images = self._without_fixed(design @ term.times(design.T @ added))
            self._images[index, old:new] = images.T
            block = self._vectors[:new] @ images
            block[old:] = (block[old:] + block[old:].T) / 2
            self._covariances[index, :, old:], self._covariances[index, old:] = block, block.T
        return len(kept)

    def _without_fixed(self, columns: Floats) -> Floats:
        return columns - self._fixed @ (self._fixed.T @ columns)


class _Projected:
    """An `Evaluation` in the subspace's coordinates. The sides are the response, and then the probes."""

    error: float  # the largest part of a side that is left unsolved

    def __init__(
        self, covariances: Floats, sides: Floats, variances: Floats, noise_count: int, noise_squares: float
    ) -> None:
        """The noise is as in `RotatedRecords`: what no term reaches, such as the scatter of repeats."""
        self._covariances, self._sides, self.variances = covariances, sides, variances
        self._noise_count, self._noise_squares = noise_count, noise_squares / variances[-1]
        factor = cholesky(covariances, variances), True
        self.solutions = linalg.cho_solve(factor, sides, check_finite=False)
        solution = self.solutions[:, 0]
        self.squares = float(sides[:, 0] @ solution + self._noise_squares)
        self.variates = np.vstack([covariances @ solution, solution])
        self.solved_variates = linalg.cho_solve(factor, self.variates.T, check_finite=False)

    @property
    def failure(self) -> str:
        return "" if self.error <= _TOLERANCE else f"{self.error:.1%} of the equations is left unsolved."

    @cached_property
    def log_determinant(self) -> float:
        explained, axes = np.linalg.eigh(np.tensordot(self.variances[:-1], self._covariances, axes=1))
        multiplicities = np.mean((axes.T @ self._sides[:, 1:]) ** 2, axis=1)
        residual = self.variances[-1]
        logs = np.log(np.maximum(explained, 0) + residual)
        return float(multiplicities @ logs + self._noise_count * np.log(residual))

    def derivatives(self) -> tuple[Floats, Floats]:
        probes, solved = self._sides[:, 1:], self.solutions[:, 1:]
        traces = np.array([np.vdot(solved, image) for image in (*self._covariances @ probes, probes)])
        gradient = traces / probes.shape[1] - self.variates @ self.solutions[:, 0]
        curvature = self.variates @ self.solved_variates
        gradient[-1] += (self._noise_count - self._noise_squares) / self.variances[-1]
        curvature[-1, -1] += self._noise_squares / self.variances[-1] ** 2
        return gradient, curvature
