"""Which algebra a model with layers is fitted with."""

from breeding_sim.engines.structured.blocks import BlockSystem, partitions
from breeding_sim.engines.structured.equations import SparseSystem
from breeding_sim.engines.structured.rotated import RotatedSystem
from breeding_sim.engines.structured.system import EXACT_SECONDS, System
from breeding_sim.errors import InputError
from breeding_sim.model.structure.views import Views

MOST_DENSE = 10_000  # rows of any dense matrix
MOST_CELLS = 50_000_000  # records × (fixed effects + components)


def systems_for(views: Views) -> list[System]:
    """All that can express the model."""
    structure = views.structure
    blocks = (BlockSystem(structure, block) for block in partitions(structure))
    special = (RotatedSystem.of(structure), SparseSystem.of(structure, views.distinct_targets))
    return [*filter(None, special), *(system for system in blocks if system.is_valid)]


def cheapest_system(views: Views) -> System:
    structure = views.structure
    columns = structure.records.fixed.shape[1] + structure.components[-1].stop
    if len(structure.records) * columns > MOST_CELLS:
        raise InputError(
            f"{len(structure.records):,} records × {columns:,} fixed effects and variances are more than the "
            f"limit of {MOST_CELLS:,}. Make a factor with many levels random, or choose a simpler model."
        )
    systems = systems_for(views)
    if (widest := min(system.cost.widest for system in systems)) > MOST_DENSE:
        raise InputError(
            f"This model needs a dense matrix with {widest:,} rows; the limit is {MOST_DENSE:,}. Fit fewer "
            "traits or individuals, or a simpler form of genotype × environment."
        )

    def seconds(system: System) -> float:
        errors = sum(map(system.error_variance_cost, views.distinct_targets))
        return system.cost.of_fit + min(errors, EXACT_SECONDS)

    return min((system for system in systems if system.cost.widest <= MOST_DENSE), key=seconds)
