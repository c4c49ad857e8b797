"""What a method's `options` may hold when its engine is `bayesr` or `bayesr-two-step`."""

from typing import Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from breeding_sim.settings import Settings

MAX_ITERATIONS = 20_000
_FIRST_CHECK = 1000  # shorter chains can agree before any has met all of the posterior
_FEWEST_DRAWS = 20


class BayesROptions(Settings):
    """`warmup` and `iterations` are sweeps over the markers, per chain.

    Without `iterations`, the chains are extended until they have converged, up to `max_iterations`.
    """

    chains: int = Field(default=4, ge=1, le=64)
    warmup: int = Field(default=500, ge=0)
    iterations: int | None = Field(default=None, ge=20)
    max_iterations: int | None = Field(default=None, ge=20)  # MAX_ITERATIONS unless given
    thin: int = Field(default=5, ge=1)
    kept_draws: int = Field(default=400, ge=64, le=100_000)  # of the effects, over all chains
    max_r_hat: float = Field(default=1.05, gt=1)
    min_ess: float = Field(default=100, ge=0)
    # Prior counts of the four classes of markers, from no effect to the largest.
    dirichlet: tuple[PositiveFloat, PositiveFloat, PositiveFloat, PositiveFloat] = (1, 1, 1, 1)
    # The prior mean of the additive variance, as a share of what the fixed effects leave unexplained.
    prior_heritability: float = Field(default=0.5, gt=0, lt=1)

    @property
    def kept_each(self) -> int:
        return self.kept_draws // self.chains

    @property
    def longest(self) -> int:
        return self.iterations or self.max_iterations or MAX_ITERATIONS

    def lengths(self) -> list[int]:
        """Where the chains may stop. Each is half as long again as the one before."""
        first = self.iterations or max(_FIRST_CHECK, self.thin * max(self.kept_each, _FEWEST_DRAWS))
        lengths = [min(first, self.longest)]
        while lengths[-1] < self.longest:
            lengths.append(min(lengths[-1] * 3 // 2, self.longest))
        return lengths

    @model_validator(mode="after")
    def _usable_length(self) -> Self:
        if self.iterations and self.max_iterations:
            raise ValueError("give iterations for chains of a fixed length, or max_iterations, not both")
        if self.longest < _FEWEST_DRAWS * self.thin:
            name = "iterations" if self.iterations else "max_iterations"
            raise ValueError(f"{name} must be at least {_FEWEST_DRAWS} times thin")
        return self


class TwoStepOptions(BayesROptions):
    """A `response` asks for the published procedure, on one value for each individual."""

    response: Literal["ID+res", "ID"] | None = None
