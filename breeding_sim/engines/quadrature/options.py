"""How hard the quadrature engine works."""

from pydantic import Field

from breeding_sim.settings import Settings

MOST_GRID_CONTRASTS = 800  # beyond this, many rays cost more than scattered Cholesky factors
SHARE_LENIENCY = 5  # shares are reported to fewer digits than genetic values are ranked on
_TOLERANCE = 0.003
_SPARE_OPERATIONS = 4e9


class QuadratureOptions(Settings):
    """The posterior by quadrature. Beyond ten variances, and with several traits, environments, fields or a
    pedigree, the variances are sampled instead.
    """

    tolerance: float = Field(default=_TOLERANCE, gt=0)
    """The largest estimated error of any genetic value's mean or sd, as a fraction of their typical posterior
    sd.
    """
    most_factorisations: int = Field(default=4000, ge=1)
    """The most matrix factorisations that may be spent on reaching the tolerance."""
    effective_draws: int = Field(default=400, ge=20, le=100_000)
    """Where the variances are sampled, the effective draws of each. It replaces the other two options."""


def spare_operations(tolerance: float) -> float:
    """Spent without asking whether the tolerance needs them. A loose one leaves more room for luck."""
    return _SPARE_OPERATIONS * min(1, _TOLERANCE / tolerance)
