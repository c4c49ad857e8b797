"""The one Gaussian mixed model: response = fixed effects + random terms + residual."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from breeding_sim.data.dataset import Dataset, Records
from breeding_sim.errors import InputError
from breeding_sim.model.beliefs import Belief
from breeding_sim.model.methods import Method
from breeding_sim.model.priors import Prior, prior_for
from breeding_sim.model.rotation import RotatedRecords, rotate
from breeding_sim.model.terms import Relatives, Term, terms_for


@dataclass(frozen=True, eq=False)
class Model:
    """Fixed effects have a flat prior. Arrays of variances or shares follow the order of `names`."""

    records: Records
    terms: tuple[Term, ...]
    belief: Belief | None = None
    candidates: Mapping[str, Relatives] = field(default_factory=dict)  # by genetic term, to predict as well

    @property
    def names(self) -> tuple[str, ...]:
        return (*(term.name for term in self.terms), "residual")

    @cached_property
    def rotated(self) -> RotatedRecords:
        return rotate(self.records, self.terms)

    @cached_property
    def prior(self) -> Prior:
        if self.belief is None:
            raise InputError("This model has no prior, so only a likelihood engine can fit it.")
        return prior_for(self.belief, self.names, self.rotated)


def build_model(method: Method, data: Dataset) -> Model:
    return Model(data.records, terms_for(data, method.terms), method.prior)
