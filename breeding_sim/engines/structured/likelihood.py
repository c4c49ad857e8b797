"""The likelihood of a model with layers, and its effects, on any `System`."""

from functools import cached_property

import numpy as np
from scipy import linalg

from breeding_sim.arrays import Floats
from breeding_sim.engines.structured.system import FLOPS, System
from breeding_sim.model.progress import Tally
from breeding_sim.model.structure.covariances import Dense
from breeding_sim.model.structure.views import Target


class Likelihood:
    def __init__(self, system: System, restricted: bool = True, tally: Tally | None = None) -> None:
        self.system = system
        self.structure = system.structure
        self.restricted = restricted
        self.factorisations, self.tally = 0, tally or Tally()
        scaled = self.structure.standardised
        self.columns = np.column_stack([scaled.response, scaled.fixed])
        self.transposed_design = self.structure.design.T.tocsr()
        self.transposed_parts = [self.transposed_design[part] for part in self.structure.effects]

    def at(self, parameters: Floats) -> "Point":
        self.factorisations += 1
        self.tally.step()
        return Point(self, parameters)

    def attempt(self, parameters: Floats) -> "Point | None":
        """None where the parameters are too extreme to compute with."""
        try:
            point = self.at(parameters)
        except np.linalg.LinAlgError:
            return None
        return point if np.isfinite(point.deviance) else None

    @cached_property
    def product_seconds(self) -> float:
        """Nominal, for the effects' covariance times one column."""
        seconds = 1e-8 * self.structure.effects[-1].stop
        for term in self.structure.terms:
            if isinstance(term.relationship, Dense):
                seconds += 2 * np.prod(term.shape) * term.shape[2] / FLOPS
        return seconds

    @cached_property
    def seconds(self) -> float:
        """Nominal, for one point with its effects."""
        cost, (records, columns) = self.system.cost, self.columns.shape
        solving = (columns + 8) * cost.solve + 4 * records * columns**2 / FLOPS + 4 * self.product_seconds
        return cost.factorisation + solving + 1e-4 * len(self.structure.terms) + 3e-4

    @cached_property
    def gradient_seconds(self) -> float:
        """Nominal, for one point with its gradient."""
        return self.seconds + self.system.cost.traces + self.columns.shape[1] * self.product_seconds


class Point:
    """At one vector of parameters. Derivatives are those of the deviance, in the components."""

    def __init__(self, likelihood: Likelihood, parameters: Floats) -> None:
        self._likelihood = likelihood
        self.structure = likelihood.structure
        self.parameters = parameters
        self.covariances = self.structure.at(parameters)
        self._factor = likelihood.system.factorise(self.covariances)
        solved = self._factor.solve(likelihood.columns)
        scaled = self.structure.standardised
        root = linalg.cholesky(scaled.fixed.T @ solved[:, 1:], check_finite=False)
        inverse_root = linalg.lapack.dtrtri(root)[0]
        # The projection P is V⁻¹ less this times its transpose.
        self._absorbed = solved[:, 1:] @ inverse_root
        self._to_fixed = scaled.to_effects @ inverse_root
        self._projected = solved[:, 0] - self._absorbed @ (scaled.response @ self._absorbed)
        self.deviance = float(self._factor.log_determinant + scaled.response @ self._projected)
        if likelihood.restricted:
            self.deviance += 2 * np.log(root.diagonal()).sum()

    @cached_property
    def components(self) -> Floats:
        return self.structure.components_at(self.parameters)

    def _project(self, columns: Floats) -> Floats:
        return self._factor.solve(columns) - self._absorbed @ (self._absorbed.T @ columns)

    def _regressed(self, columns: Floats) -> Floats:
        """G Z′ times records × any."""
        return self.structure.times(self.covariances, self._likelihood.transposed_design @ columns)

    @cached_property
    def gradient(self) -> Floats:
        columns = self._projected[:, np.newaxis]
        if self._likelihood.restricted:
            columns = np.hstack([columns, self._absorbed])
        slopes: list[Floats] = []
        own = zip(self.covariances, self._likelihood.transposed_parts, self._factor.traces(), strict=True)
        for covariance, design, traces in own:
            sums = (design @ columns).reshape(*covariance.term.shape, -1)
            flat = sums.reshape(len(sums), -1)
            by_layers, *by_correlations = (
                trace - flat @ levels.times(sums).reshape(flat.shape).T
                for trace, levels in zip(traces, covariance.with_slopes, strict=True)
            )
            slopes.append(covariance.term.folded(by_layers))
            slopes.append(np.array([np.vdot(covariance.matrix, slope) for slope in by_correlations]))
        return np.concatenate(slopes)

    @property
    def curvature(self) -> Floats:
        """Twice the average information of Gilmour et al. (1995)."""
        return self._information[0]

    @property
    def squares(self) -> Floats:
        """The part of the gradient that the response makes, y′P V̇ P y."""
        return self._information[1]

    @cached_property
    def _information(self) -> tuple[Floats, Floats]:
        structure = self.structure
        sums = self._likelihood.transposed_design @ self._projected
        working = np.zeros((len(self._projected), len(self.components)))
        for index, covariance in enumerate(self.covariances):
            term, (row, layer, level, value) = covariance.term, structure.entries[index]
            own = sums[structure.effects[index]].reshape(*term.shape, 1)
            start = structure.components[index].start
            related, *slopes = (levels.times(own).reshape(len(own), -1) for levels in covariance.with_slopes)
            cell = start + term.in_triangle
            np.add.at(working, (row[:, np.newaxis], cell[layer]), (value * related[:, level]).T)
            for column, slope in enumerate(slopes, cell.max() + 1):
                np.add.at(working[:, column], row, value * (covariance.matrix @ slope)[layer, level])
        curvature = working.T @ self._project(working)
        return (curvature + curvature.T) / 2, self._projected @ working

    @cached_property
    def estimates(self) -> tuple[Floats, Floats]:
        """The means of the random effects, and of the fixed ones."""
        scaled = self.structure.standardised
        fixed = scaled.effects + self._to_fixed @ (scaled.response @ self._absorbed)
        return self._regressed(self._projected[:, np.newaxis])[:, 0], fixed

    def errors(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
        """Of the random and fixed effects, in simulations of the model; and the random ones' estimates there.

        Added to `estimates`, the errors are joint draws.
        """
        truth = np.concatenate([covariance.draw(count, rng) for covariance in self.covariances])
        records = self.structure.design @ truth
        found = self._regressed(self._project(records))
        return truth - found, -self._to_fixed @ (self._absorbed.T @ records), found

    @property
    def fixed_variance(self) -> Floats:
        return np.sum(self._to_fixed**2, axis=1)

    def error_variance(self, target: Target) -> Floats:
        from_fixed = np.sum((target.design @ self._through_fixed) ** 2, axis=1)
        return np.maximum(self._factor.error_variance(target), 0) + from_fixed

    @cached_property
    def _through_fixed(self) -> Floats:
        return self._regressed(self._absorbed)
