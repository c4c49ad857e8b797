"""Hamiltonian Monte Carlo that follows a normal distribution exactly, and is kicked by what that misses.

So the closer the posterior is to normal, the fewer gradients a draw takes: often two or three.
"""

from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.engines.convergence import MOST_DIVERGENT, convergence
from breeding_sim.engines.sampler.normal import Normal

_ACCEPTANCE = 0.85
_ANGLES = (0.45 * np.pi, 0.85 * np.pi)  # of a path; a right angle makes a normal draw independent
_LONGEST_STEP = 1.4
_MOST_STEPS = 48
_DIVERGED = 100  # in energy


class State(NamedTuple):
    """`energy` is minus the log density."""

    coordinates: Floats
    energy: float
    slope: Floats
    point: Any = None  # what the density keeps of its work there

    @classmethod
    def impossible(cls, coordinates: Floats) -> "State":
        """Where the density cannot be computed. A chain never moves there."""
        return cls(coordinates, np.inf, np.zeros(len(coordinates)))


class Differentiable(Protocol):
    def at(self, coordinates: Floats) -> State: ...


_Density = TypeVar("_Density", bound=Differentiable)


class Chain(Generic[_Density]):
    def __init__(self, density: _Density, normal: Normal, rng: np.random.Generator) -> None:
        self.density, self.normal, self._rng = density, normal, rng
        self.state, self._step = density.at(normal.mean), 0.6
        self.divergences = self.gradients = 0

    def warm_up(self, draws: int) -> None:
        """Fit the normal distribution and the step to the posterior."""
        visited: list[tuple[np.ndarray, np.ndarray]] = []
        for part in (0.2, 0.3, 0.35, 0.15):
            if visited:
                coordinates, slopes = map(np.array, zip(*visited, strict=True))
                self.normal = self.normal.refitted(coordinates, slopes, trust=10)
            for count in range(round(part * draws)):
                change = (self.advance() - _ACCEPTANCE) * 1.5 / (count + 4) ** 0.7
                self._step = min(self._step * np.exp(change), _LONGEST_STEP)
                visited.append((self.state.coordinates, self.state.slope))
        self.divergences = 0

    def diverges(self, draws: int) -> bool:
        """Too often, in that many draws since the warm-up or since the steps were shortened."""
        return self.divergences >= MOST_DIVERGENT * draws

    def diagnostics(self, watched: Floats) -> dict[str, float]:
        """From those draws × the quantities whose convergence matters."""
        found = convergence(watched.T[:, np.newaxis])
        found["effective_draws"] = found["ess_bulk"]
        found["divergent_share"] = self.divergences / len(watched)
        return found

    def shorten_steps(self) -> None:
        """For when the warm-up has not met the posterior's narrowest part."""
        self._step, self.divergences = self._step / 2, 0

    def run(self, count: int) -> Floats:
        """The coordinates after each of so many transitions."""
        draws = np.empty((count, len(self.state.coordinates)))
        for row in range(count):
            self.advance()
            draws[row] = self.state.coordinates
        return draws

    def advance(self) -> float:
        """One transition. Returns the probability with which it moved."""
        normal, angle = self.normal, self._rng.uniform(*_ANGLES)
        # Shorter steps now and then free a chain from a corner that is too narrow for the usual one.
        steps = int(np.ceil(angle / self._step * (3 if self._rng.random() < 0.05 else 1)))
        step, end = angle / steps, self.state
        scores = normal.scores(end.coordinates)
        momentum = self._rng.standard_normal(len(normal.mean))
        before = end.energy + momentum @ momentum / 2
        for _ in range(min(steps, _MOST_STEPS)):
            momentum = momentum - step / 2 * (end.slope @ normal.root - scores)
            self.gradients += 1
            turned = (scores + 1j * momentum) * np.exp(-1j * step)
            scores, end = turned.real, self.density.at(normal.place(turned.real))
            momentum = turned.imag - step / 2 * (end.slope @ normal.root - scores)
            if not (error := end.energy + momentum @ momentum / 2 - before) < _DIVERGED:
                self.divergences += 1
                return 0.0
        chance = float(np.exp(-max(error, 0)))
        if self._rng.random() < chance:
            self.state = end
        return chance


def lengthened(draws: int, effective: float, needed: float, most_growth: float) -> int:
    """How long a chain should be when it is next judged. Its effective draws are only roughly known."""
    return int(draws * np.clip(1.05 * needed / effective, 1.1, most_growth))
