"""How hard the quadrature engine works."""

from pydantic import Field

from breeding_sim.settings import Settings

MOST_GRID_CONTRASTS = 800  # beyond this, many rays cost more than scattered Cholesky factors


class QuadratureOptions(Settings):
    """The posterior by quadrature. Beyond ten variances, and with several traits, environments, fields or a
    pedigree, the variances are sampled instead.
    """

    tolerance: float = Field(default=0.003, gt=0)
    """The largest estimated error of any genetic value's mean or sd, as a fraction of their typical posterior
    sd.
    """
    most_factorisations: int = Field(default=4000, ge=1)
    """The most matrix factorisations that may be spent on reaching the tolerance."""
    effective_draws: int = Field(default=400, ge=20, le=100_000)
    """Where the variances are sampled, the effective draws of each. It replaces the other two options."""
