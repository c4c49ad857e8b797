"""What a method's `options` may hold when its engine is `bayesr` or `bayesr-two-step`."""

from typing import Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from breeding_sim.settings import Settings

MAX_ITERATIONS = 20_000
_FIRST_CHECK = 1000  # shorter chains can agree before any has met all of the posterior
_FEWEST_DRAWS = 20


class BayesROptions(Settings):
    """Samples marker effects from a mixture of four classes. An iteration is one sweep over the markers."""

    chains: int = Field(default=4, ge=1, le=64)
    """The number of chains. They take turns on one core."""
    warmup: int = Field(default=500, ge=0)
    """The iterations that each chain discards."""
    iterations: int | None = Field(default=None, ge=20)
    """Exactly this many further iterations in each chain. Default: until the chains have converged."""
    max_iterations: int | None = Field(default=None, ge=20)
    """The most iterations of each chain, if `iterations` is not given. Default: `20000`."""
    thin: int = Field(default=5, ge=1)
    """The variances are recorded once in this many iterations."""
    kept_draws: int = Field(default=400, ge=64, le=100_000)
    """The joint draws of all effects that are kept, over all chains."""
    max_r_hat: float = Field(default=1.05, gt=1)
    """The largest R-hat that counts as converged."""
    min_ess: float = Field(default=100, ge=0)
    """The smallest effective sample size that counts as converged."""
    dirichlet: tuple[PositiveFloat, PositiveFloat, PositiveFloat, PositiveFloat] = (1, 1, 1, 1)
    """The prior counts of the four classes of markers, from no effect to the largest."""
    prior_heritability: float = Field(default=0.5, gt=0, lt=1)
    """The prior mean of the additive variance, as a share of the variance that the fixed effects leave."""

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
    """REML first fits every effect but the genetic one, and BayesR then fits what is left of the records."""

    response: Literal["ID+res", "ID"] | None = None
    """Asks for the published procedure, on one value for each individual. With repeated records, `ID` is the
    individual's effect, and `ID+res` adds its mean residual.
    """
