"""A large model's moments at many nodes, for little more than a factorisation each.

Means need only a solve. The variances of all elements cost ten factorisations, but from node to node they
change in only a few patterns. So a few nodes, the anchors, are computed in full. At the others a sample of
the elements is, and its regression on the anchors and the prior variances gives the rest.
"""

from copy import copy
from typing import Self

import numpy as np

from breeding_sim.arrays import Floats, Integers
from breeding_sim.engines.gaussian.contrasts import ContrastSystem
from breeding_sim.engines.gaussian.system import Exact
from breeding_sim.engines.gaussian.targets import Target, some_elements
from breeding_sim.engines.quadrature.spline import next_nodes

_SAMPLED = 48  # elements of each target
_FIRST_ANCHORS = 2  # which show what elements to sample
_LEAST_PATTERN = 1e-6  # weaker ones are rounding


class Completion:
    """A node's error is the largest in any sd, over its target's typical sd. `error` is their RMS."""

    def __init__(self, system: ContrastSystem) -> None:
        self._system, self.error = system, 0.0
        # With one genetic term, two names stand for the same target.
        self._names = {target: name for name, target in system.targets.items()}
        self._patterns = {target: [part.variance for part in target.parts] for target in self._names}
        self._samples: dict[Target, Integers] = {}
        self._few: dict[str, Target] = {}
        self._unseen = 0.0  # the most by which an anchor's largest error has exceeded that in its sample

    def copy(self) -> Self:
        """Its further anchors are its own."""
        other = copy(self)
        other._patterns = {target: rows.copy() for target, rows in self._patterns.items()}
        return other

    def moments(self, rows: Floats, tolerance: float) -> list[Exact]:
        """For each row of variances."""
        anchors = {} if self._samples else self._first_anchors(rows[:_FIRST_ANCHORS])
        others = [row for row in range(len(rows)) if row not in anchors]
        solutions, seen = self._system.solved(rows[others], self._few)
        while len(anchors) < len(rows):
            variances, misfits = self._completed(seen)
            errors = np.where(np.isin(others, list(anchors)), 0, misfits + 1e-12)
            worst = int(errors.argmax())
            typical = self._unseen * np.linalg.norm(errors) / np.sqrt(len(rows))
            if 0 < typical <= tolerance:
                self.error = max(self.error, float(typical))
                break
            anchors[others[worst]] = exact = self._anchor(rows[others[worst]])
            missed = max(_sd_errors(variances[t][worst], exact[name][1]) for t, name in self._names.items())
            self._unseen = max(self._unseen, 1.0, float(missed / max(errors[worst], _LEAST_PATTERN)))
        means = {target: target.means(rows[others], solutions) for target in self._names}
        completed = {
            row: {name: (means[t][at], variances[t][at]) for name, t in self._system.targets.items()}
            for at, row in enumerate(others)
        }
        return [anchors.get(row) or completed[row] for row in range(len(rows))]

    def _first_anchors(self, rows: Floats) -> dict[int, Exact]:
        anchors = dict(enumerate(map(self._anchor, rows)))
        self._samples = {target: _sample(np.array(rows)) for target, rows in self._patterns.items()}
        for target, sample in self._samples.items():
            self._few |= some_elements({self._names[target]: target}, sample)
        return anchors

    def _anchor(self, variances: Floats) -> Exact:
        exact = self._system.moments(variances)
        for target, name in self._names.items():
            self._patterns[target].append(exact[name][1])
        return exact

    def _completed(self, seen: dict[str, Floats]) -> tuple[dict[Target, Floats], Floats]:
        """Nodes × elements for each target, and each node's largest misfit in the samples."""
        variances, misfits = {}, []
        for target, sample in self._samples.items():
            known = seen[self._names[target]]
            patterns = _alike_in_size(np.array(self._patterns[target]))
            weights = 1 / np.sqrt(patterns[-1, sample] + 0.01)  # so that sds are fitted
            design = (patterns[:, sample] * weights).T
            slopes = np.linalg.lstsq(design, (known * weights).T, rcond=_LEAST_PATTERN)[0]
            variances[target] = fitted = np.maximum(slopes.T @ patterns, 0)
            if len(sample) < target.size:
                misfits.append(_sd_errors(fitted[:, sample], known))
            fitted[:, sample] = known
        return variances, np.max(misfits, axis=0, initial=0)


def _sample(patterns: Floats) -> Integers:
    """Half from the smallest variance to the largest, and half unlike those and each other."""
    if (count := patterns.shape[1]) <= 2 * _SAMPLED:
        return np.arange(count)
    usual = np.argsort(patterns[-1], kind="stable")[np.linspace(0, count - 1, _SAMPLED // 2).astype(int)]
    points, sizes, _ = np.linalg.svd(_alike_in_size(patterns).T, full_matrices=False)
    points = points[:, sizes > 10 * _LEAST_PATTERN * sizes[0]]
    return np.union1d(usual, next_nodes(points, np.ones(count), points[usual], _SAMPLED // 2))


def _alike_in_size(patterns: Floats) -> Floats:
    return patterns / np.maximum(patterns.mean(axis=1, keepdims=True), 1e-300)


def _sd_errors(fitted: Floats, exact: Floats) -> Floats:
    sds = np.sqrt(exact)
    return np.abs(np.sqrt(fitted) - sds).max(axis=-1) / np.maximum(sds.mean(axis=-1), 1e-300)
