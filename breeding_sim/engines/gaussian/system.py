"""What integration needs of a model, whichever space its algebra is done in."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Protocol

import numpy as np

from breeding_sim.arrays import Floats

Exact = dict[str, tuple[Floats, Floats]]  # each target's mean, less its offset, and its variance


class Outline(Protocol):
    """Of a vector to estimate."""

    @property
    def terms(self) -> tuple[int, ...]:
        """The terms whose share decides how wide its posterior is."""

    @property
    def offset(self) -> Floats | float: ...


class Evaluation(ABC):
    """The likelihood at one set of variances."""

    variances: Floats
    log_determinant: float  # log |V|
    squares: float  # y′V⁻¹y

    @property
    def deviance(self) -> float:
        """Minus twice the log likelihood, up to a constant."""
        return self.log_determinant + self.squares

    @abstractmethod
    def derivatives(self) -> tuple[Floats, Floats]:
        """The gradient in the variances, and twice the average information of Gilmour et al. (1995)."""


class Evaluator(Protocol):
    """What a search for the best variances needs. They follow the order of the model's names."""

    size: int  # of the matrix that an evaluation factorises

    def evaluate(self, variances: Floats) -> Evaluation: ...


class System(Evaluator, Protocol):
    """What sds and draws need as well."""

    @property
    def targets(self) -> Mapping[str, Outline]: ...

    def moments(self, variances: Floats) -> Exact: ...

    def draw(self, variances: Floats, rng: np.random.Generator) -> dict[str, Floats]:
        """One joint draw of all effects for each row of variances."""
