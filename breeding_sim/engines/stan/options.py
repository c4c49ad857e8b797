"""What a method's `options` may hold when its engine is `stan` or `stan-latent`."""

from typing import Literal

from pydantic import Field, PositiveFloat

from breeding_sim.settings import Settings


class StanOptions(Settings):
    """`warmup` and `draws` are per chain. Chains run one after another, on one core."""

    chains: int = Field(default=4, ge=1, le=64)
    warmup: int = Field(default=1000, ge=20)
    draws: int = Field(default=1000, ge=20)
    adapt_delta: float = Field(default=0.8, gt=0, lt=1)
    max_treedepth: int = Field(default=10, ge=1, le=20)
    # A fit with a larger R-hat is `not_converged`. None judges a fit by its divergences alone.
    max_r_hat: float | None = Field(default=1.05, gt=1)


class LatentStanOptions(StanOptions):
    """`start: zero` and `intercept_variance` are in the trait's own units, for reproducing papers."""

    parameterisation: Literal["non-centred", "centred"] = "non-centred"
    start: Literal["random", "zero"] = "random"  # zero: every effect 0 and every variance 1
    intercept_variance: PositiveFloat | None = None  # of a normal prior about zero; None is flat
