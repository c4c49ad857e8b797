"""One decomposition for every fold and every number of components."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.data import limits
from breeding_sim.data.components import PrincipalComponents
from breeding_sim.errors import InputError

if TYPE_CHECKING:  # planning a study must not import pandas
    from breeding_sim.data.markers import Markers


@dataclass(eq=False)
class ComponentCache:
    """Shared by the copies of a dataset. A copy with other genotypes gets components of its own."""

    source: Markers | Floats | None = None
    held: PrincipalComponents | None = None
    summed: tuple[Markers, float] | None = None  # a total that was needed before any component

    def leading(
        self, count: int, ids: Sequence[str], markers: Markers | None, additive: Floats | None
    ) -> PrincipalComponents:
        if count < 1:
            raise InputError(f"The number of principal components must be at least 1, not {count}.")
        source, held = markers or additive, self.held
        if held is None or source is not self.source or (len(held) < count and not held.exhaustive):
            held = _decompose(min(count, len(ids)), markers, additive)
            _fix_signs(held, ids)
            held.scores.flags.writeable = held.weights.flags.writeable = False
            self.source, self.held = source, held
        return held.first(count)

    def vanraden_trace(self, markers: Markers, additive: Floats | None) -> float:
        """Of Z Zᵀ / 2 Σ p(1 − p). Nothing is decomposed for it."""
        from breeding_sim.data.components_exact import total_sum_of_squares

        if markers is self.source and self.held is not None and self.held.vanraden_divisor:
            return self.held.total_sum_of_squares / self.held.vanraden_divisor
        if self.summed is None or self.summed[0] is not markers:
            self.summed = markers, total_sum_of_squares(markers, additive)
        return self.summed[1] / markers.vanraden_divisor


def _decompose(count: int, markers: Markers | None, additive: Floats | None) -> PrincipalComponents:
    # Imported on use: most jobs hold a dataset without ever needing scipy's solvers.
    from breeding_sim.data.components_exact import exact_components, matrix_components
    from breeding_sim.data.components_randomised import randomised_components

    if markers is None:
        if additive is None:
            raise InputError("Principal components need genotypes or an additive relationship matrix.")
        return matrix_components(additive, count)
    individuals = len(markers.genotypes.ids)
    if individuals <= limits.MAX_INDIVIDUALS:
        return exact_components(markers, count, additive)
    most = limits.MAX_COMPONENT_CELLS // individuals
    if min(count, len(markers.mean_dosage)) > most:
        raise InputError(f"{individuals:,} individuals allow {most:,} principal components, not {count:,}.")
    return randomised_components(markers, count)


def _fix_signs(components: PrincipalComponents, ids: Sequence[str]) -> None:
    """The most extreme individual scores above zero; of several, the first by id."""
    by_id = np.argsort(ids)
    for scores, weights in zip(components.scores.T, components.weights.T, strict=True):
        sizes = np.abs(scores[by_id])
        if scores[by_id[np.argmax(sizes > 0.9999 * sizes.max())]] < 0:
            scores *= -1
            weights *= -1
