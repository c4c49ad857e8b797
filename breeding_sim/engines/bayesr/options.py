"""What a method's `options` may hold when its engine is `bayesr` or `bayesr-two-step`."""

from typing import Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from breeding_sim.settings import Settings


class BayesROptions(Settings):
    """`warmup` and `iterations` are sweeps over the markers, per chain. Chains run one after another."""

    chains: int = Field(default=4, ge=1, le=64)
    warmup: int = Field(default=500, ge=0)
    iterations: int = Field(default=2500, ge=20)
    thin: int = Field(default=5, ge=1)
    kept_draws: int = Field(default=400, ge=64, le=100_000)  # of the effects, over all chains
    max_r_hat: float = Field(default=1.05, gt=1)
    min_ess: float = Field(default=100, ge=0)
    # Prior counts of the four classes of markers, from no effect to the largest.
    dirichlet: tuple[PositiveFloat, PositiveFloat, PositiveFloat, PositiveFloat] = (1, 1, 1, 1)
    # The prior mean of the additive variance, as a share of what the fixed effects leave unexplained.
    prior_heritability: float = Field(default=0.25, gt=0, lt=1)

    @property
    def draws(self) -> int:
        return self.iterations // self.thin

    @model_validator(mode="after")
    def _enough_draws(self) -> Self:
        if self.draws < 20:
            raise ValueError("iterations must be at least 20 times thin")
        return self


class TwoStepOptions(BayesROptions):
    response: Literal["ID+res", "ID"] = "ID+res"
