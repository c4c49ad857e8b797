"""The effects' moments, joint draws and forecasts, from a few values of the parameters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.dataset import GENETIC_TERMS, Records
from breeding_sim.engines.structured.likelihood import Likelihood, Point
from breeding_sim.engines.structured.system import BATCH_CELLS, EXACT_SECONDS
from breeding_sim.engines.weights import evenly_by_weight
from breeding_sim.model.fit import Draws, Forecast
from breeding_sim.model.structure.layered import Entries, cells_of
from breeding_sim.model.structure.views import Target, View, Views

_MOST_NODES = 24  # of the points, at which error variances are computed or effects drawn
_POOL = 400  # points that nodes are chosen from
_NODE_SECONDS = 8.0  # nominal, for their factorisations
_SIMULATION_SECONDS = 2.0
_SIMULATIONS = (400, 1000)  # fewest and most


class Moments(NamedTuple):
    mean: Floats
    variance: Floats


@dataclass(frozen=True, eq=False)
class Effects:
    """Their posterior, averaged over weighted points. The first axis of each array follows those."""

    likelihood: Likelihood
    views: Views
    parameters: Floats
    weights: Floats
    random: Floats  # means given each point
    fixed: Floats

    @classmethod
    def at(cls, likelihood: Likelihood, views: Views, point: Point) -> "Effects":
        random, fixed = (means[np.newaxis] for means in point.estimates)
        return cls(likelihood, views, point.parameters[np.newaxis], np.ones(1), random, fixed)

    def moments(self, rng: np.random.Generator) -> dict[Target | None, Moments]:
        """Of every target, and under None of the fixed effects."""
        moments, by_effect = {}, np.ascontiguousarray(self.random.T)
        for target, variance in self._error_variances(rng).items():
            means = self.fixed if target is None else (target.design @ by_effect).T
            mean = self.weights @ means
            moments[target] = Moments(mean, variance + self.weights @ (means - mean) ** 2)
        return moments

    @cached_property
    def _components(self) -> Floats:
        return self.views.structure.components_at(self.parameters)

    def _nodes(self, most: int) -> list[tuple[int, int]]:
        """A few points that stand for all, each with how many of the nodes it is.

        Each in turn is the one that brings the nodes' means and spreads of the variances closest to those
        of the posterior, which is far closer than random points come.
        """
        count = min(most, _MOST_NODES, max(2, int(_NODE_SECONDS / self.likelihood.gradient_seconds)))
        pool = evenly_by_weight(self.weights, _POOL)
        named = self.views.variances(self.views.overall, self._components[pool])
        overall = _standardised(np.column_stack([named[name] for name in self.views.structure.names]))
        groups = overall, _standardised(np.abs(overall)), _standardised(self._components[pool])
        features = np.hstack([group / np.sqrt(group.shape[1]) for group in groups])
        total, chosen = np.zeros(features.shape[1]), []
        for _ in range(count):
            chosen.append(np.argmin(np.sum((total + features) ** 2, axis=1)))
            total += features[chosen[-1]]
        return list(zip(*np.unique(pool[chosen], return_counts=True), strict=True))

    def _batches(self, count: int) -> Iterator[int]:
        most = max(1, BATCH_CELLS // self.random.shape[1])
        return (min(most, count - done) for done in range(0, count, most))

    def _error_variances(self, rng: np.random.Generator) -> dict[Target | None, Floats]:
        """Exact for as many targets as time allows. The others' come from simulations of the model."""
        likelihood = self.likelihood
        targets = self.views.distinct_targets
        nodes = self._nodes(_MOST_NODES)
        each = likelihood.system.cost.solve + 2.5 * likelihood.product_seconds
        simulations = int(np.clip(_SIMULATION_SECONDS / each, *_SIMULATIONS))
        seconds = len(nodes) * np.cumsum(
            [likelihood.system.error_variance_cost(target) for target in targets]
        )
        exact = np.count_nonzero(seconds <= max(EXACT_SECONDS, simulations * each))
        sums: dict[Target | None, Floats] = {target: np.zeros(target.size) for target in targets}
        sums[None] = np.zeros(self.fixed.shape[1])
        total = sum(times for _, times in nodes)
        for node, times in nodes:
            point, share = likelihood.at(self.parameters[node]), times / total
            found = [point.error_variance(target) for target in targets[:exact]]
            if exact < len(targets):
                found += self._simulated(point, targets[exact:], int(np.ceil(share * simulations)), rng)
            for target, variance in zip((*targets, None), (*found, point.fixed_variance), strict=True):
                sums[target] += share * variance
        return sums

    def _simulated(
        self, point: Point, targets: Sequence[Target], count: int, rng: np.random.Generator
    ) -> list[Floats]:
        """The errors' share of the known prior variance is less noisy than their variance itself."""
        squares = [np.zeros((2, target.size)) for target in targets]
        for batch in self._batches(count):
            errors, _, found = point.errors(batch, rng)
            for target, sums in zip(targets, squares, strict=True):
                sums += [np.sum((target.design @ part) ** 2, axis=1) for part in (errors, found)]
        variances: list[Floats] = []
        for target, (missed, found) in zip(targets, squares, strict=True):
            # This factor takes out the bias of a ratio of few squares, to first order.
            share = missed / (missed + found + 1e-300)
            share += 2 * share * (1 - share) * (2 * share - 1) / (count + 2)
            variances.append(
                share * target.prior_variance(point.structure, [own.matrix for own in point.covariances])
            )
        return variances

    def _draws(self, count: int, rng: np.random.Generator) -> Iterator[tuple[Integers, Floats, Floats]]:
        """In batches: each draw's point, and the random and fixed effects × draws."""
        nodes = self._nodes(count)
        bounds = np.cumsum([0, *(times for _, times in nodes)])
        for (node, _), own in zip(nodes, np.diff(bounds * count // bounds[-1]), strict=True):
            point = self.likelihood.at(self.parameters[node])
            for batch in self._batches(own):
                random, fixed, _ = point.errors(batch, rng)
                yield (
                    np.full(batch, node),
                    random + self.random[node, :, np.newaxis],
                    fixed + self.fixed[node, :, np.newaxis],
                )

    def draw(self, count: int, rng: np.random.Generator) -> Draws:
        views, order = self.views, rng.permutation(count)
        values = {target: np.empty((count, target.size)) for target in views.distinct_targets}
        fixed = np.empty((count, self.fixed.shape[1]))
        points = np.empty(count, np.intp)
        done = 0
        for point, random, drawn_fixed in self._draws(count, rng):
            rows, done = order[done : done + len(point)], done + len(point)
            points[rows], fixed[rows] = point, drawn_fixed.T
            for target, drawn in values.items():
                drawn[rows] = (target.design @ random).T

        def draws_of(view: View) -> Draws:
            named = {name: values[target] for name, target in views.targets[view].items()}
            return Draws(views.variances(view, self._components[points]), named)

        overall = draws_of(views.overall)
        return replace(
            overall,
            values={**overall.values, "fixed": fixed},
            by_environment={name: draws_of(view) for name, view in views.by_environment.items()},
            by_trait={name: draws_of(view) for name, view in views.by_trait.items()},
        )

    def forecast(self, records: Records, count: int, rng: np.random.Generator) -> Forecast:
        structure = self.views.structure
        units = structure.standardised.units[cells_of(records)[1]]
        parts: dict[str, list[tuple[int, Entries]]] = {"genetic": [], "correction": [], "own": []}
        has_residual = np.zeros(len(records), bool)
        for index, entries in enumerate(structure.entries_of(records)):
            term = structure.terms[index]
            entries = entries._replace(value=entries.value * units[entries.row])
            if term.is_residual:
                # A value that was recorded already is measured anew.
                known, cells = (
                    one.level * len(term.layers) + one.layer for one in (structure.entries[index], entries)
                )
                entries = entries.where(~np.isin(cells, known))
                has_residual[entries.row] = True
            for name in term.locate:
                named = np.array([layer.name == name for layer in term.layers])
                parts[_role(name)].append((index, entries.where(named[entries.layer])))
        designs = {role: structure.design_of(own, len(records)) for role, own in parts.items()}
        whole = designs["genetic"] + designs["correction"] + designs["own"]
        random = self.weights @ self.random
        fixed = records.fixed @ (self.weights @ self.fixed)
        points: list[Integers] = [np.empty(0, np.intp)]
        draws = [np.empty((len(records), 0))]
        for point, drawn, drawn_fixed in self._draws(count, rng) if count else ():
            points.append(point)
            draws.append(whole @ drawn + records.fixed @ drawn_fixed)
        noise = self.views.noise(records, has_residual, self._components)[np.concatenate(points)]
        genetic = designs["genetic"] @ random
        correction = fixed + designs["correction"] @ random
        return Forecast(genetic, correction, fixed + whole @ random, np.hstack(draws).T, noise)


def _role(name: str) -> str:
    """Of a term's layers, in a `Forecast`."""
    if name in GENETIC_TERMS:
        return "genetic"
    return "own" if name in ("individual", "residual") else "correction"


def _standardised(columns: Floats) -> Floats:
    return (columns - columns.mean(axis=0)) / (columns.std(axis=0) + 1e-12 * np.abs(columns).max() + 1e-300)
