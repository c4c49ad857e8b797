"""A dataset's principal components, decomposed when they are first asked for.

The decompositions are imported on use: most jobs hold a dataset without ever needing SciPy's solvers.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.data import limits
from breeding_sim.data.components import PrincipalComponents
from breeding_sim.errors import InputError

if TYPE_CHECKING:  # planning a study must not import pandas
    from breeding_sim.data.chromosome_components import ChromosomeComponents
    from breeding_sim.data.markers import Markers
    from breeding_sim.data.relationships import MarkerTerm


@dataclass(eq=False)
class ComponentCache:
    """One decomposition for every fold and every number of components.

    Copies of a dataset share it. A copy with other genotypes gets components of its own.
    """

    source: Markers | Floats | None = None
    held: PrincipalComponents | None = None
    summed: tuple[Markers, float] | None = None  # a total that was needed before any component
    dominance: ComponentCache | None = None
    # By the markers, the most components and the share to explain.
    chromosomes: dict[tuple[Markers, int, float | None], ChromosomeComponents] = field(default_factory=dict)

    def leading(
        self,
        count: int,
        ids: Sequence[str],
        markers: Markers | None,
        additive: Floats | None,
        term: MarkerTerm = "additive",
    ) -> PrincipalComponents:
        if count < 1:
            raise InputError(f"The number of principal components must be at least 1, not {count}.")
        source, held = markers or additive, self.held
        if held is None or source is not self.source or (len(held) < count and not held.exhaustive):
            coded = markers.as_heterozygosity() if markers and term == "dominance" else markers
            held = replace(_decompose(min(count, len(ids)), coded, additive), term=term)
            _fix_signs(held, ids)
            held.scores.flags.writeable = held.weights.flags.writeable = False
            self.source, self.held = source, held
        return held.first(count)

    def of_dominance(self, count: int, markers: Markers) -> PrincipalComponents:
        """There are none if heterozygosity does not vary."""
        self.dominance = self.dominance or ComponentCache()
        return self.dominance.leading(count, markers.genotypes.ids, markers, None, "dominance")

    def by_chromosome(self, markers: Markers, most: int, explained: float | None) -> ChromosomeComponents:
        from breeding_sim.data.chromosome_components import ChromosomeComponents

        if (key := (markers, most, explained)) not in self.chromosomes:
            self.chromosomes[key] = ChromosomeComponents.of(*key)
        return self.chromosomes[key]

    def vanraden_trace(self, markers: Markers, additive: Floats | None) -> float:
        """Of Z Zᵀ / 2 Σ p(1 − p). Nothing is decomposed for it."""
        from breeding_sim.data.decompositions import total_sum_of_squares

        if markers is self.source and self.held is not None and self.held.vanraden_divisor:
            return self.held.total_sum_of_squares / self.held.vanraden_divisor
        if self.summed is None or self.summed[0] is not markers:
            self.summed = markers, total_sum_of_squares(markers, additive)
        return self.summed[1] / markers.vanraden_divisor


def _decompose(count: int, markers: Markers | None, additive: Floats | None) -> PrincipalComponents:
    from breeding_sim.data.decompositions import exact_components, matrix_components, randomised_components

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
