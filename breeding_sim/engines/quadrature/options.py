"""How hard the quadrature engine works."""

from pydantic import Field

from breeding_sim.settings import Settings

MOST_GRID_CONTRASTS = 800  # beyond this, many rays cost more than scattered Cholesky factors


class QuadratureOptions(Settings):
    # The largest error of any genetic value's mean or sd, as a fraction of their typical posterior sd.
    tolerance: float = Field(default=0.003, gt=0)
    most_factorisations: int = Field(default=4000, ge=1)
    effective_draws: int = Field(default=400, ge=20, le=100_000)  # of each variance, where they are sampled
