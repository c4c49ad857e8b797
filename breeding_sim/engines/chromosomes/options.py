"""How long the chromosomes' variances are sampled."""

from pydantic import Field

from breeding_sim.settings import Settings


class ChromosomeOptions(Settings):
    """Samples a variance for each chromosome. It fits components by chromosome, and no other model."""

    effective_draws: int = Field(default=400, ge=20, le=100_000)
    """The effective draws of each variance."""
