"""How long the chromosomes' variances are sampled."""

from pydantic import Field

from breeding_sim.settings import Settings


class ChromosomeOptions(Settings):
    effective_draws: int = Field(default=400, ge=20, le=100_000)  # of each variance
