"""The one Gaussian mixed model: response = fixed effects + random terms + residual."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.data import limits
from breeding_sim.data.dataset import Dataset, Records
from breeding_sim.errors import InputError
from breeding_sim.model.additive_forms import component_terms, on_vanraden_scale
from breeding_sim.model.engines import ENGINES
from breeding_sim.model.least_squares import LeastSquares
from breeding_sim.model.methods import Method
from breeding_sim.model.priors.base import Prior
from breeding_sim.model.priors.beliefs import Belief, BroadTree, Components, Ridge, stated_for
from breeding_sim.model.priors.chromosome_prior import ChromosomePrior
from breeding_sim.model.priors.component_prior import component_prior
from breeding_sim.model.priors.tree_prior import Branches, tree_prior
from breeding_sim.model.progress import Tally
from breeding_sim.model.rotation import RotatedRecords, rotate, rotated_subsample
from breeding_sim.model.shared_work import SharedWork
from breeding_sim.model.structure.layout import Layout, has_layers
from breeding_sim.model.structure.prior import LayeredPrior
from breeding_sim.model.structure.structure import Structure
from breeding_sim.model.terms import Relatives, Term, independent_terms, matrix_terms
from breeding_sim.model.variances import with_proportions

# Past either of these, a model is fitted as one with layers is.
MOST_DENSE_LEVELS = 10_000  # of the random effects
MOST_VARIANCES = 10


@dataclass(frozen=True, eq=False)
class Model:
    """Fixed effects have a flat prior. Arrays of variances or shares follow the order of `names`.

    With a `layout`, `terms` are only the genetic matrices from which that makes the `structure`.
    """

    records: Records
    terms: tuple[Term, ...]
    belief: Belief | None = None
    # To predict as well, by genetic term.
    candidates: Mapping[str, Relatives | Floats] = field(default_factory=dict)
    layout: Layout | None = None  # crosses the genetic `terms` with traits and environments, and adds others
    chromosome_spread: float | None = None  # of the prior, where the first term is split among chromosomes
    tally: Tally = field(default_factory=Tally)  # which a long fit keeps

    def with_belief(self, belief: Belief) -> "Model":
        return replace(self, belief=belief)._keeping(self, "shared", "structure")

    def with_candidates(self, candidates: Mapping[str, Relatives | Floats]) -> "Model":
        return replace(self, candidates=candidates)._keeping(self, "prior")

    def _keeping(self, original: "Model", *unchanged: str) -> "Model":
        """Take over these cached properties, and those of the records, where the original has them."""
        kept = ("least_squares", "rotated", *unchanged)
        vars(self).update({name: value for name, value in vars(original).items() if name in kept})
        return self

    @cached_property
    def structure(self) -> Structure | None:
        """Where there is one, engines fit it in place of `terms`."""
        return self.layout.structure(self.terms, self.candidates) if self.layout else None

    @property
    def names(self) -> tuple[str, ...]:
        if self.structure:
            return self.structure.names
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
        """With several traits, that of the first."""
        if self.structure:
            return self.layered_prior.trees[0]
        stated = stated_for(self._stated_belief, self.names, self.least_squares.trait_variance, {})
        if isinstance(stated, Components):
            return component_prior(stated, self.names, self._per_effect)
        return tree_prior(stated, self.names, cache(self._branches))

    @cached_property
    def chromosome_prior(self) -> ChromosomePrior:
        assert self.chromosome_spread is not None
        # A grouping with few levels leaves its variance, and so the total, far less certain than the rest.
        gauge = np.array([name not in self.records.groupings for name in self.names])
        gauge = gauge / self.least_squares.trait_variance
        marker_shares = self.terms[0].chromosome_sums(1.0)
        return ChromosomePrior(self.prior, gauge, marker_shares, self.chromosome_spread)

    @cached_property
    def layered_prior(self) -> LayeredPrior:
        assert self.structure is not None
        return LayeredPrior(self.structure, self._stated_belief, self._per_effect)

    @property
    def _stated_belief(self) -> Belief:
        if self.belief is None:
            raise InputError("This model has no prior, so only a likelihood engine can fit it.")
        return self.belief

    @property
    def _per_effect(self) -> dict[str, float]:
        return {term.name: term.variance_per_effect for term in self.terms}

    def _branches(self) -> Branches:
        rotated = rotated_subsample(self.records, self.terms) if self.is_matrix_free else self.rotated
        return Branches(rotated.covariances, rotated.noise_count + len(rotated.least_squares))


def build_model(method: Method, data: Dataset, *, matrix_free: bool = False) -> Model:
    data = _with_own_effect_once(data, method.terms)
    engine, independent = ENGINES[method.engine], independent_terms(data)
    check_engine(method, data)
    levels = sum(term.size for term in independent if term.name != "individual")
    if levels > MOST_DENSE_LEVELS and not engine.takes_layers:
        raise InputError(
            f"The random effects have {levels:,} levels in all, and the {method.engine} engine takes at most "
            f"{MOST_DENSE_LEVELS:,}. REML and quadrature take more."
        )
    is_packed = bool(data.products and method.matrices)
    if has_layers(data) or (levels > MOST_DENSE_LEVELS and not is_packed):
        return _with_layout(method, data)
    # PC splits and the other engines are written for matrices.
    scores_suffice = engine.takes_scores and isinstance(method.prior, BroadTree | Ridge | Components)
    genetic = _genetic_terms(method, data, scores_suffice=scores_suffice, matrix_free=matrix_free)
    if engine.takes_layers and len(genetic) + len(independent) >= MOST_VARIANCES:
        if is_packed:
            raise InputError(f"Without matrices the limit is {MOST_VARIANCES} variances. Fit fewer terms.")
        return _with_layout(method, data)
    spread = method.components.spread if method.components and method.by_chromosome else None
    return Model(data.records, (*genetic, *independent), method.prior, chromosome_spread=spread)


def check_engine(method: Method, data: Dataset) -> None:
    """An engine that would overlook a part of the data refuses them."""
    engine = ENGINES[method.engine]
    if engine.takes == "records" and data.records.trait:
        raise InputError(f"{method.name} takes one trait at a time.")
    if data.products and method.needs_matrices:
        raise InputError(
            f"{method.name} needs relationship matrices, and these {len(data.ids):,} individuals have none: "
            f"the limit is {limits.MAX_INDIVIDUALS:,}. {limits.WITHOUT_MATRICES}"
        )
    if method.by_chromosome != engine.takes_chromosomes:
        raise InputError(f"{method.name} cannot be fitted by the {method.engine} engine.")
    if method.by_chromosome and has_layers(data):
        raise InputError(
            f"{method.name} fits one trait with genotypes, without environments, a field or a pedigree. "
            "Give the environment as a factor, or use a method such as bpcrr."
        )
    if engine.takes in ("model", "markers") and has_layers(data) and not engine.takes_layers:
        raise InputError(
            f"The {method.engine} engine of {method.name} fits one trait with genotypes or a matrix, without "
            "environments, a field or a pedigree. Use a method with REML or quadrature, such as A-tree-broad."
        )


def _with_own_effect_once(data: Dataset, names: Sequence[str]) -> Dataset:
    """A hybrid's own effect is its specific combining ability. A second term would take it from its value."""
    if data.records.of_crosses and "dominance" in names and "dominance" in data.relationships:
        return replace(data, records=replace(data.records, permanent=False))
    return data


def _with_layout(method: Method, data: Dataset) -> Model:
    has_matrices = data.pedigree is None and not data.unrelated
    if method.components and not has_matrices:
        raise InputError(f"{method.name} fits principal components, which need genotypes and no pedigree.")
    genetic = _genetic_terms(method, data) if has_matrices else ()
    model = Model(data.records, genetic, method.prior, layout=Layout(data, method.shared_residual))
    _ = model.structure  # making it refuses a model that the records cannot show
    return model


def _genetic_terms(
    method: Method, data: Dataset, *, scores_suffice: bool = False, matrix_free: bool = False
) -> tuple[Term, ...]:
    if method.components:
        return component_terms(data, method, with_matrices=not scores_suffice)
    terms = matrix_terms(data, method.terms, matrix_free=matrix_free)
    if method.vanraden:
        return tuple(on_vanraden_scale(term, data) if term.name == "additive" else term for term in terms)
    return terms
