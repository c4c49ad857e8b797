"""The targets' exact moments at a few scattered nodes, interpolated and averaged over a cloud."""

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.data.dataset import EFFECTS
from breeding_sim.engines.gaussian.system import System
from breeding_sim.engines.quadrature.averaging import SLICES, Rules, slice_of
from breeding_sim.engines.quadrature.cloud import Cloud
from breeding_sim.engines.quadrature.spline import Chart, Spline, next_nodes
from breeding_sim.model.distributions import NormalMixture

_CANDIDATES = 2**14
_CHEAP = 1e9  # nodes × matrix size cubed


class Moments:
    def __init__(self, system: System, cloud: Cloud, residual_scale: float) -> None:
        self._system, self._targets = system, system.targets
        self._chart = Chart.around(cloud.shares, cloud.attention, offset=2, residual_scale=residual_scale)
        self.nodes = np.empty((0, cloud.shares.shape[1]))
        self._at_nodes: list[dict[str, tuple[Floats, Floats]]] = []
        fewest = Spline.fewest_nodes(cloud.shares.shape[1] - 1)
        # Small models have the least normal posteriors, and can afford a head start.
        self._spline = self._add(
            cloud, int(np.clip(_CHEAP / system.size**3, fewest, min(10 * fewest, 160))), order=3
        )
        self.refine(cloud)

    def refine(self, cloud: Cloud) -> None:
        """The first nodes keep to the bulk; later ones probe the tails, where unseen errors would lie."""
        self._previous, self._spline = (
            self._spline,
            self._add(cloud, max(4, int(0.4 * len(self.nodes))), order=6),
        )

    def summarise(self, cloud: Cloud, weights: Floats, *, previous: bool = False) -> dict[str, Floats]:
        """Genetic means and sds for each row of weights; `previous` leaves out the newest nodes."""
        rules = self._rules(self._previous if previous else self._spline, cloud, weights)
        return {
            name: rules.mean_and_sd(self._of(name, rules.plain.shape[1]))
            for name in EFFECTS
            if name in self._targets
        }

    def mixtures(self, cloud: Cloud, degrees: int) -> dict[str, NormalMixture]:
        rules = {}
        for terms in {target.terms for target in self._targets.values()}:
            slices = slice_of(cloud.shares[:, terms].sum(axis=1), cloud.weights)
            members = (slices == np.arange(SLICES)[:, np.newaxis]) * cloud.weights
            rules[terms] = self._rules(self._spline, cloud, members)
        return {
            name: rules[target.terms].mixture(self._of(name, len(self.nodes)), target.offset, degrees)
            for name, target in self._targets.items()
        }

    def _add(self, cloud: Cloud, count: int, *, order: int) -> Spline:
        shares, weights = cloud.shares[:_CANDIDATES], cloud.attention[:_CANDIDATES]
        added = shares[next_nodes(self._chart(shares), weights, self._chart(self.nodes), count, order=order)]
        self.nodes = np.vstack([self.nodes, added])
        self._at_nodes += [self._system.moments(node) for node in added]
        return Spline(self._chart(self.nodes))

    def _rules(self, spline: Spline, cloud: Cloud, weights: Floats) -> Rules:
        both = spline.rules(np.vstack([weights, weights * cloud.totals]), self._chart(cloud.shares))
        return Rules(*np.split(both, 2))

    def _of(self, name: str, count: int) -> Floats:
        means, variances = np.array([node[name] for node in self._at_nodes[:count]]).transpose(1, 0, 2)
        return np.stack([means, means**2, variances])
