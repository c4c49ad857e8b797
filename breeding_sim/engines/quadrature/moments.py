"""The targets' exact moments at a few scattered nodes, interpolated and averaged over a cloud."""

from collections.abc import Sequence
from copy import copy
from typing import Self

import numpy as np

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.dataset import EFFECTS
from breeding_sim.engines.gaussian.contrasts import ContrastSystem
from breeding_sim.engines.gaussian.system import Exact, System
from breeding_sim.engines.quadrature.averaging import SLICES, Rules, largest_change, slice_of
from breeding_sim.engines.quadrature.chart import ShareChart
from breeding_sim.engines.quadrature.cloud import Cloud
from breeding_sim.engines.quadrature.completion import Completion
from breeding_sim.engines.quadrature.mode import Mode
from breeding_sim.engines.quadrature.options import spare_operations
from breeding_sim.engines.quadrature.spline import Spline, next_nodes
from breeding_sim.engines.weights import evenly_by_weight
from breeding_sim.model.distributions import NormalMixture
from breeding_sim.model.model import Model

_BATCH = 2**14  # points of the cloud
_PARTS = 8


class Moments:
    """Small models have the least normal posteriors, and the cheapest nodes. So they start with more nodes,
    and the spline's remaining error is measured on a sample of the cloud, and taken off."""

    def __init__(self, system: System, cloud: Cloud, mode: Mode, model: Model, tolerance: float) -> None:
        self._tally, elements = model.tally, sum(term.size for term in model.terms)
        self._system = system
        self._targets = system.targets
        self._mode = mode
        self._tolerance = tolerance
        self._completion = (
            Completion(system) if isinstance(system, ContrastSystem) and system.is_large else None
        )
        self._chart = ShareChart(mode, cloud.shares, cloud.attention, offset=2)
        per_node = system.size**2 * (system.size + elements) / 3 + 2000 * elements
        self._affordable = int(spare_operations(tolerance) / per_node)
        self.nodes = np.empty((0, cloud.shares.shape[1]))
        self._at_nodes: list[Exact] = []
        self._sample: Integers = np.empty(0, dtype=int)
        self._at_sample: list[Exact] = []
        fewest = Spline.fewest_nodes(cloud.shares.shape[1] - 1)
        self._spline = self._add(cloud, max(fewest, min(self._affordable // 4, 5 * fewest)))
        self.refine(cloud)

    def under(self, cloud: Cloud, tolerance: float) -> Self:
        """The same nodes and a few more, for the posterior of another prior."""
        other = copy(self)
        other._completion = self._completion and self._completion.copy()
        other._tolerance = tolerance
        other._chart = ShareChart(self._mode, cloud.shares, cloud.attention, offset=2)
        other._at_nodes = self._at_nodes.copy()
        other._sample = self._sample[:0]
        other._at_sample = []
        other._previous = Spline(other._chart(self.nodes))
        other._spline = other._add(cloud, cloud.shares.shape[1])
        return other

    def refine(self, cloud: Cloud) -> None:
        self._previous = self._spline
        self._spline = self._add(cloud, max(4, int(0.4 * len(self.nodes))))

    def take_sample(self, cloud: Cloud) -> None:
        """Once the cloud is final."""
        count = min(self._affordable, 200 * cloud.shares.shape[1])
        if count >= 2 * len(self.nodes):
            self._sample = evenly_by_weight(cloud.attention, count)
            self._at_sample = self._exact(cloud.shares[self._sample])

    def summarise(self, cloud: Cloud, weights: Floats) -> dict[str, Floats]:
        """Genetic means and sds for each row of weights on the cloud, by the spline alone."""
        return self._genetic(self._rules(self._spline, cloud, weights, slice(None)), self._at_nodes)

    def change(self, cloud: Cloud) -> float:
        """How far the newest nodes moved the results, or twice the standard error that the sample leaves."""
        everywhere = np.zeros((1, len(cloud.weights)), dtype=int)

        def genetic_by(spline: Spline) -> dict[str, Floats]:
            rules, exact = self._sliced(spline, cloud, everywhere, 1)
            return self._genetic(Rules(*rules[:, 0]), exact)

        now, before = genetic_by(self._spline), genetic_by(self._previous)
        return max(float(largest_change(now, before)[0]), 2 * self._sampling_error(cloud, now))

    @property
    def completion_error(self) -> float:
        return self._completion.error if self._completion else 0.0

    def _sampling_error(self, cloud: Cloud, now: dict[str, Floats]) -> float:
        """From how the correction differs between interleaved parts of the sample."""
        if not len(self._sample):
            return 0.0
        part = np.arange(len(self._sample)) % _PARTS == np.arange(_PARTS)[:, np.newaxis]
        weights = np.vstack([np.ones(len(self._sample)), _PARTS * part]) * self._stands_for(cloud)
        interpolated = self._rules(self._spline, cloud, weights, self._sample)
        direct = Rules(weights, weights * self._scales(cloud, self._sample))
        spline = self._genetic(interpolated, self._at_nodes)
        exact = self._genetic(direct, self._at_sample)
        corrected = {name: now[name] + exact[name] - spline[name] for name in now}
        return float(np.sqrt(np.mean(largest_change(corrected, corrected)[1:] ** 2) / (_PARTS - 1)))

    def _stands_for(self, cloud: Cloud) -> Floats:
        return cloud.weights[self._sample] / cloud.attention[self._sample] / len(self._sample)

    def mixtures(self, cloud: Cloud, degrees: int) -> dict[str, NormalMixture]:
        term_sets = list({target.terms for target in self._targets.values()})
        slices = np.array(
            [slice_of(cloud.shares[:, terms].sum(axis=1), cloud.weights) for terms in term_sets]
        )
        rules, exact = self._sliced(self._spline, cloud, slices, SLICES)
        return {
            name: Rules(*rules[:, term_sets.index(target.terms)]).mixture(
                _stacked(exact, name), target.offset, degrees
            )
            for name, target in self._targets.items()
        }

    def _sliced(
        self, spline: Spline, cloud: Cloud, slices: Integers, count: int
    ) -> tuple[Floats, list[Exact]]:
        """Rules × each row of slices × slices × nodes, and the moments at those nodes."""

        def members(points: slice | Integers) -> Floats:
            return np.vstack(slices[:, np.newaxis, points] == np.arange(count)[:, np.newaxis])

        batches = [slice(start, start + _BATCH) for start in range(0, len(cloud.weights), _BATCH)]
        parts = [
            self._rules(spline, cloud, members(batch) * cloud.weights[batch], batch) for batch in batches
        ]
        rules = np.sum([(part.plain, part.scaled) for part in parts], axis=0)
        exact = self._at_nodes[: rules.shape[-1]]
        if len(self._sample):
            weights = members(self._sample) * self._stands_for(cloud)
            interpolated = self._rules(spline, cloud, weights, self._sample)
            direct = [weights, weights * self._scales(cloud, self._sample)]
            rules = np.concatenate([rules - (interpolated.plain, interpolated.scaled), direct], axis=-1)
            exact += self._at_sample
        return rules.reshape(2, len(slices), count, -1), exact

    def _add(self, cloud: Cloud, count: int) -> Spline:
        shares = cloud.shares[:_BATCH]
        points = self._chart(shares)
        # Only averages of the moments matter, so their nodes keep to the bulk more than the likelihood's.
        density = np.exp(-(points**2).sum(axis=1) / 2)
        if len(self._sample):  # with the bulk corrected, it is the rare tails that are left
            density = cloud.attention[:_BATCH]
        added = shares[next_nodes(points, density, self._chart(self.nodes), count)]
        self.nodes = np.vstack([self.nodes, added])
        self._at_nodes += self._exact(added)
        return Spline(self._chart(self.nodes))

    def _exact(self, shares: Floats) -> list[Exact]:
        rows = self._mode.gauged(shares)
        if self._completion:
            exact = self._completion.moments(rows, self._tolerance)
        else:
            exact = list(map(self._system.moments, rows))
        self._tally.step(len(rows))
        return exact

    def _scales(self, cloud: Cloud, points: slice | Integers) -> Floats:
        return cloud.totals[points] * (cloud.shares[points] @ self._mode.gauge)

    def _rules(self, spline: Spline, cloud: Cloud, weights: Floats, points: slice | Integers) -> Rules:
        both = np.vstack([weights, weights * self._scales(cloud, points)])
        return Rules(*np.split(spline.rules(both, self._chart(cloud.shares[points])), 2))

    def _genetic(self, rules: Rules, exact: Sequence[Exact]) -> dict[str, Floats]:
        return {name: rules.mean_and_sd(_stacked(exact, name)) for name in EFFECTS if name in self._targets}


def _stacked(exact: Sequence[Exact], name: str) -> list[Floats]:
    means, variances = np.array([node[name] for node in exact]).transpose(1, 0, 2)
    return [np.stack([means, means**2, variances])]
