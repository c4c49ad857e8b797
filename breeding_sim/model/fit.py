"""The result of any estimator."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple, Protocol, Self

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.data.dataset import EFFECTS, Dataset, Records
from breeding_sim.display import Displayed
from breeding_sim.model.distributions import Distribution, Sample
from breeding_sim.model.marker_effects import MarkerEffects
from breeding_sim.model.priors.beliefs import Belief


class Status(StrEnum):
    """How a fit ended. Only `OK` counts as stable; all but `FAILED` still carry estimates."""

    OK = "ok"
    """The fit is stable."""
    DIVERGENT = "divergent"
    """1% or more of the sampler's transitions diverged."""
    NOT_CONVERGED = "not_converged"
    """The optimiser or the chains did not converge."""
    INACCURATE = "inaccurate"
    """Quadrature could not reach its tolerance."""
    FAILED = "failed"
    """There are no estimates."""


@dataclass(frozen=True, eq=False, repr=False)
class Draws(Displayed):
    """Joint posterior draws. The first axis of every array is the draw; chains follow one another."""

    variances: Mapping[str, Floats]
    """The draws of each of `Fit.variances`."""
    values: Mapping[str, Floats]
    """The draws of each of `Fit.values`."""
    chains: int = 1
    """How many chains they come from."""
    divergent: np.ndarray | None = None
    unmarked: Mapping[str, Floats] = field(default_factory=dict)  # the part of `values` that markers miss
    by_environment: Mapping[str, "Draws"] = field(default_factory=dict)
    """The same draws in each environment."""
    by_trait: Mapping[str, "Draws"] = field(default_factory=dict)
    """The same draws of each trait."""
    # Draws × chromosomes: the sample variance of the part of the additive values that each gives.
    chromosome_variances: Floats | None = None

    def model_values(self, effect: str) -> Floats:
        """Without that part. In a record it belongs to the residual, or to the individual's own effect."""
        return self.values[effect] - self.unmarked[effect] if effect in self.unmarked else self.values[effect]

    def _headline(self) -> str:
        return f"{len(next(iter(self.values.values()))):,} of {', '.join(self.values)}"

    def _table(self) -> Mapping[str, Floats]:
        return self.variances


@dataclass(frozen=True, eq=False)
class Forecast:
    """Of further records. The last axis of each array follows them."""

    genetic: Floats  # the individual's value in the record's trait and environment
    correction: Floats  # the fixed effects, the field, and random effects other than the individual's own
    mean: Floats  # those two, and what the individual's other records tell of the rest
    draws: Floats  # joint draws of what `mean` estimates
    noise: Floats  # for each draw, the variance of the record about it


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Displayed):
    """Estimates with their uncertainty. Each is a `Sample` or a `NormalMixture`.

    With environments, values are those over all of them. With several traits, values and variances are those
    of the index.
    """

    status: Status
    """How the fit ended."""
    values: Mapping[str, Distribution] = field(default_factory=dict)
    """Vectors: `genetic` and each genetic term of the model per individual, other random effects per level,
    and `fixed` per column of the design.
    """
    variances: Mapping[str, Distribution] = field(default_factory=dict)
    """Scalars: each term, `residual`, `genetic` and `phenotypic`, and whichever of `broad_heritability`,
    `narrow_heritability`, `additive_share` and `dominance_share` the model defines.
    """
    diagnostics: Mapping[str, float] = field(default_factory=dict)
    """Numbers on how the fit went. In a study they become scores."""
    message: str = ""
    """The reason for the status, if there is one."""
    draw: Callable[[int, np.random.Generator], Draws] | None = None
    """`draw(count, rng)` gives at most that many joint `Draws`."""
    traces: Mapping[str, Floats] = field(default_factory=dict)  # chains × draws of what a sampler watched
    marker_effects: MarkerEffects | None = None  # from a method that samples them
    # The marker effects of a fit without matrices, by genetic term. Predictions need them.
    effects_by_term: Mapping[str, MarkerEffects] = field(default_factory=dict)
    unmarked: Floats | float = 0.0  # each individual's share that markers miss, which `values` allow for
    left_out: Mapping[str, float] = field(default_factory=dict)  # likewise by term, in unused components
    chromosome_shares: Sample | None = None  # of the model's additive variance
    # `values` before any allowance for what markers miss, or for estimated variances; None if none was made.
    model_values: Mapping[str, Distribution] | None = None
    # What a likelihood fit averaged its errors over; None if that is just `variances`.
    plausible_variances: Mapping[str, Distribution] | None = None
    by_environment: Mapping[str, "Fit"] = field(default_factory=dict)
    """The same estimates in each environment."""
    by_trait: Mapping[str, "Fit"] = field(default_factory=dict)
    """The same estimates of each trait."""
    correlations: Mapping[tuple[str, str, str], Distribution] = field(default_factory=dict)
    """By term, and by a pair of traits, of environments, or of `direct` and `maternal`."""
    # The variance of each genetic term's values before any records, where `variances` does not imply it.
    unrecorded: Mapping[str, Floats] = field(default_factory=dict)
    # From records on the dataset's levels, and a number of draws. Only where `values` do not add up to them.
    forecast: Callable[[Records, int, np.random.Generator], Forecast] | None = None
    # The model's fit under another prior, to a tolerance, by reweighing this one's work.
    under_prior: Callable[[Belief, float], "Fit"] | None = None

    @property
    def unwidened_values(self) -> Mapping[str, Distribution]:
        """As the model has them, whether or not an allowance was made."""
        return self.model_values or self.values

    def expected_variance(self, term: str) -> float:
        """On the same footing as the values' sds."""
        return float((self.plausible_variances or self.variances)[term].mean)

    @classmethod
    def of_estimates(cls, **values: Floats) -> Self:
        """A stable fit of these `values` without uncertainty: `Fit.of_estimates(genetic=predictions)`."""
        return cls(Status.OK, {name: Sample.at_point(estimates) for name, estimates in values.items()})

    def _headline(self) -> str:
        names = ", ".join(self.values) or "nothing"
        return f"{self.status}, with values of {names}. {self.message}".strip(" .")

    def _table(self) -> dict[str, Floats]:
        effects = {name: self.values[name] for name in EFFECTS if name in self.values}
        return {
            column: moment
            for name, values in effects.items()
            for column, moment in ((name, values.mean), (f"{name}_sd", values.sd))
        }


class Loadings(NamedTuple):
    """Estimates alone: a term's effects are its relationships times its loadings."""

    by_term: Sequence[Floats]
    failure: str = ""  # why they may be inaccurate


class Estimator(Protocol):
    """Anything whose `fit(data, *, rng)` turns a `Dataset` into a `Fit`.

    Failure to converge is a status, not an exception.
    """

    def fit(self, data: Dataset, *, rng: np.random.Generator) -> Fit: ...
