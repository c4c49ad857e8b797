"""Which end of a trait is the better one, for ranks and for scores alike."""

from collections.abc import Sequence

from breeding_sim.arrays import Floats


def lower_is_better_by_trait(
    traits: Sequence[str], index: Sequence[float] | None, lower_is_better: bool
) -> dict[str, bool]:
    """Each trait is ranked the way that the index wants it to go."""
    weights = index or [1.0] * len(traits)
    return {trait: lower_is_better != (weight < 0) for trait, weight in zip(traits, weights, strict=True)}


def merit_of(values: Floats, lower_is_better: bool) -> Floats:
    """Values signed so that more is better."""
    return -values if lower_is_better else values
