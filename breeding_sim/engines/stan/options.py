"""What a method's `options` may hold when its engine is `stan` or `stan-latent`."""

from typing import Literal

from pydantic import Field, PositiveFloat

from breeding_sim.settings import Settings


class StanOptions(Settings):
    """Stan samples the variances, with all effects integrated out."""

    chains: int = Field(default=4, ge=1, le=64)
    """The number of chains. They run one after another, on one core."""
    warmup: int = Field(default=1000, ge=20)
    """The warm-up iterations of each chain."""
    draws: int = Field(default=1000, ge=20)
    """The iterations of each chain after its warm-up."""
    adapt_delta: float = Field(default=0.8, gt=0, lt=1)
    """Stan's target acceptance rate."""
    max_treedepth: int = Field(default=10, ge=1, le=20)
    """Stan's limit on the depth of a trajectory's tree."""
    max_r_hat: float | None = Field(default=1.05, gt=1)
    """A fit with a larger R-hat is `not_converged`. `null` judges a fit by its divergences alone."""


class LatentStanOptions(StanOptions):
    """Stan samples the effects and the variances together, as Hem et al. (2021) did."""

    parameterisation: Literal["non-centred", "centred"] = "non-centred"
    """With `non-centred`, effects are σ·L·z, where z is standard normal and L is the Cholesky factor of the
    relationship matrix. `centred` samples σ·z instead.
    """
    start: Literal["random", "zero"] = "random"
    """`zero` starts every effect at 0 and every variance at 1, in the trait's units."""
    intercept_variance: PositiveFloat | None = None
    """The variance of a normal prior about zero, in the trait's units. Default: a flat prior."""
