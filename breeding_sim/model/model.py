"""The one Gaussian mixed model: response = fixed effects + random terms + residual."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property, partial

from breeding_sim.arrays import Floats
from breeding_sim.data.dataset import Dataset, Records
from breeding_sim.errors import InputError
from breeding_sim.model.additive_forms import component_term, on_vanraden_scale
from breeding_sim.model.engines import ENGINES
from breeding_sim.model.least_squares import LeastSquares
from breeding_sim.model.methods import Method
from breeding_sim.model.priors.base import Prior
from breeding_sim.model.priors.beliefs import Belief, BroadTree, Components, Ridge
from breeding_sim.model.priors.component_prior import component_prior
from breeding_sim.model.priors.tree_prior import tree_prior
from breeding_sim.model.rotation import RotatedRecords, rotate
from breeding_sim.model.shared_work import SharedWork
from breeding_sim.model.subsample import rotated_subsample
from breeding_sim.model.terms import Relatives, Term, independent_terms, matrix_terms
from breeding_sim.model.variances import with_proportions

MAX_RANDOM_LEVELS = 10_000


@dataclass(frozen=True, eq=False)
class Model:
    """Fixed effects have a flat prior. Arrays of variances or shares follow the order of `names`."""

    records: Records
    terms: tuple[Term, ...]
    belief: Belief | None = None
    # To predict as well, by genetic term.
    candidates: Mapping[str, Relatives | Floats] = field(default_factory=dict)

    @property
    def names(self) -> tuple[str, ...]:
        return (*(term.name for term in self.terms), "residual")

    def named(self, variances: Floats) -> dict[str, Floats]:
        """Rows of variances by name, with their sums and proportions."""
        return with_proportions(dict(zip(self.names, variances.T, strict=True)))

    @cached_property
    def least_squares(self) -> LeastSquares:
        return LeastSquares.of(self.records)

    @property
    def has_matrices(self) -> bool:
        """Otherwise a genetic term is only scores or products, and `rotated` does not apply."""
        formed = all(term.scores is None or term.relationship is not None for term in self.terms)
        return formed and not self.is_matrix_free

    @property
    def is_matrix_free(self) -> bool:
        return any(term.products is not None for term in self.terms)

    @cached_property
    def shared(self) -> SharedWork:
        return SharedWork(self.records, self.terms, private=bool(self.candidates))

    @cached_property
    def rotated(self) -> RotatedRecords:
        levels = sum(term.size for term in self.terms)
        compute = partial(rotate, self.records, self.terms, self.least_squares)
        return self.shared.get("rotated", compute, numbers=2 * levels**2)

    @cached_property
    def prior(self) -> Prior:
        if self.belief is None:
            raise InputError("This model has no prior, so only a likelihood engine can fit it.")
        stated = self.belief.spelt_out(self.names, self.least_squares.trait_variance)
        if sorted(stated.terms) != sorted(self.names):
            raise InputError(
                f"The prior is for {', '.join(stated.terms)}, but the model has {', '.join(self.names)}."
            )
        if isinstance(stated, Components):
            return component_prior(stated, self.terms)
        if self.is_matrix_free:
            return tree_prior(stated, self.names, cache(partial(rotated_subsample, self.records, self.terms)))
        return tree_prior(stated, self.names, lambda: self.rotated)


def build_model(method: Method, data: Dataset, *, matrix_free: bool = False) -> Model:
    if method.components:
        # PC splits and the other engines are written for matrices.
        matrix_free_prior = isinstance(method.prior, BroadTree | Ridge | Components)
        scores_suffice = ENGINES[method.engine].takes_scores and matrix_free_prior
        genetic: tuple[Term, ...] = (component_term(data, method.components, with_matrix=not scores_suffice),)
    else:
        genetic = matrix_terms(data, method.terms, matrix_free=matrix_free)
        if method.vanraden:
            genetic = tuple(on_vanraden_scale(t, data) if t.name == "additive" else t for t in genetic)
    independent = independent_terms(data)
    levels = sum(term.size for term in independent if term.name != "individual")
    if levels > MAX_RANDOM_LEVELS:
        raise InputError(
            f"The random effects have {levels:,} levels in all; the limit is {MAX_RANDOM_LEVELS:,}."
        )
    return Model(data.records, (*genetic, *independent), method.prior)
