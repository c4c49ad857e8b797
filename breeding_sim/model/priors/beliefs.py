"""Priors as a user states them, before any data are seen. `Model.prior` turns them into distributions."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from breeding_sim.data.dataset import GENETIC_TERMS
from breeding_sim.data.wording import listed
from breeding_sim.errors import InputError
from breeding_sim.model.priors.trees import (
    PC0,
    PCM,
    Beta,
    Concentration,
    Dirichlet,
    Node,
    Share,
    guessed_shares,
    leaves,
)
from breeding_sim.settings import Settings
from breeding_sim.yaml_files import read_mapping

_MOST_BYTES = 100_000  # of a file with a tree


class SdBound(Settings):
    """The PC prior of a standard deviation: exponential, and above `upper` with this probability."""

    upper: PositiveFloat
    """The bound on the standard deviation, in the trait's units."""
    probability: Share
    """The prior probability of exceeding the bound."""

    @property
    def rate(self) -> float:
        return -math.log(self.probability) / self.upper


class GammaPrecision(Settings):
    """A Gamma prior on the inverse variance of one effect. The defaults are INLA's."""

    shape: PositiveFloat = 1
    """The shape of the Gamma distribution."""
    rate: PositiveFloat = 5e-5
    """Its rate, in the trait's units squared."""


class Known(Settings):
    """A variance that is not estimated. At most one can be known."""

    variance: PositiveFloat
    """Its value, in the trait's units squared."""


class Tree(Settings):
    """A whole tree of splits of the phenotypic variance. The model has the genetic terms that it names."""

    kind: Literal["tree"] = "tree"
    root: Node
    """The top split. The tree must name `additive` and `residual`, and may name `dominance`, `epistasis`,
    `individual` and any random effect. Effects that it does not name share the residual's place.
    """
    total: SdBound | None = None
    """An exponential prior on the phenotypic sd. Default: Jeffreys' prior."""

    @model_validator(mode="after")
    def _each_term_once(self) -> Self:
        terms = leaves(self.root)
        if repeated := sorted({term for term in terms if terms.count(term) > 1}):
            raise ValueError(f"the tree names {', '.join(repeated)} more than once")
        return self

    @property
    def terms(self) -> tuple[str, ...]:
        return leaves(self.root)

    def spelt_out(self, terms: Sequence[str], trait_variance: float) -> "Tree":
        """Terms that the tree does not name share its residual, with no guess."""
        unnamed = [term for term in terms if term not in leaves(self.root)]
        root = _replace_leaf(self.root, "residual", _evenly([*unnamed, "residual"]))
        return Tree(root=root, total=self.total)


class Components(Settings):
    """An independent prior for each variance, in the trait's own units."""

    kind: Literal["components"] = "components"
    bounds: dict[str, SdBound | GammaPrecision | Known]
    """The prior of each of the model's terms, and of `residual`."""

    @model_validator(mode="after")
    def _one_known_at_most(self) -> Self:
        if sum(isinstance(bound, Known) for bound in self.bounds.values()) > 1:
            raise ValueError("at most one variance can be known")
        return self

    @property
    def terms(self) -> tuple[str, ...]:
        return tuple(self.bounds)

    def spelt_out(self, terms: Sequence[str], trait_variance: float) -> "Components":
        return self


class Guesses(Settings):
    """Medians of the splits. A split without one gets the Dirichlet default."""

    heritability: Share | None = 0.25
    """The guess of the genetic variance over the phenotypic variance."""
    additive_share: Share | None = 0.85
    """The guess of the additive share of the genetic variance."""
    dominance_share: Share | None = 0.67
    """The guess of the dominance share of the non-additive variance."""
    interaction_share: Share | None = 0.4
    """The guess of the share of genotype × environment in the genetic variance of one environment."""
    maternal_share: Share | None = 0.25
    """The guess of the maternal share of the direct and maternal variances."""
    field_share: Share | None = 0.4
    """The guess of the field's share of the field's and the residual variances."""

    def root(self, terms: Sequence[str]) -> Node:
        additive, dominance, epistasis = (term if term in terms else None for term in GENETIC_TERMS)
        nonadditive = self._join("dominance_share", dominance, epistasis)
        genetic = self._join("additive_share", additive, nonadditive)
        environment = _evenly([term for term in terms if term not in GENETIC_TERMS])
        return self._join("heritability", genetic, environment) or environment

    def extended(self, root: Node, additions: Mapping[str, tuple[str, str]]) -> Node:
        """Each further term comes with the name of its guess, and of the leaf that it splits off."""
        for term, (guess, host) in additions.items():
            root = _replace_leaf(root, host, self._join(guess, term, host) or host)
        return root

    def _join(self, guess: str, first: Node | None, second: Node | None) -> Node | None:
        if first is None or second is None:
            return first or second
        if (median := getattr(self, guess)) is None:
            return Dirichlet(children=(first, second))
        return self._split(guess, first, second, median)

    def _split(self, guess: str, first: Node, second: Node, median: float) -> Node:
        raise NotImplementedError


class BroadTree(Guesses):
    """A Beta split at each of some loose guesses that suit most traits. The study `default-prior` chose them.

    Each guess is the median of its split. A guess of `null` makes its split Dirichlet.
    """

    kind: Literal["broad-tree"] = "broad-tree"
    heritability: Share | None = 0.4
    additive_share: Share | None = 0.8
    concentration: Concentration = 0.6
    """The probability that a share lies within 1 of its guess, on the logit scale."""

    def spelt_out(self, terms: Sequence[str], trait_variance: float) -> Tree:
        return Tree(root=self.root(terms))

    def _split(self, guess: str, first: Node, second: Node, median: float) -> Node:
        return Beta(children=(first, second), median=median, concentration=self.concentration)


class ExpertGuesses(Guesses):
    """As Hem et al. split: PC0 on the heritability, and PCM below it."""

    nonadditive_split: Literal["pcm", "pc0"] = "pcm"
    """`pcm` shrinks the additive share towards its guess, and `pc0` shrinks it towards additivity."""

    def _split(self, guess: str, first: Node, second: Node, median: float) -> Node:
        if guess == "additive_share" and self.nonadditive_split == "pc0":
            return PC0(children=(second, first), median=1 - median)
        return (PC0 if guess == "heritability" else PCM)(children=(first, second), median=median)


class ExpertTree(ExpertGuesses):
    """The tree of Hem et al. (2021) over the model's terms: PC0 on the heritability, and PCM below it.

    Each guess is the median of its split. A guess of `null` makes its split Dirichlet.
    """

    kind: Literal["expert-tree"] = "expert-tree"

    def spelt_out(self, terms: Sequence[str], trait_variance: float) -> Tree:
        return Tree(root=self.root(terms))


class DefaultTree(Settings):
    """One Dirichlet split over all terms."""

    kind: Literal["default-tree"] = "default-tree"

    def spelt_out(self, terms: Sequence[str], trait_variance: float) -> Tree:
        return Tree(root=_evenly(terms))


class ExpertComponents(ExpertGuesses):
    """An exponential prior on each standard deviation, whose scale follows from the guesses."""

    kind: Literal["expert-components"] = "expert-components"
    probability: Share = 0.25
    """The probability that each variance exceeds its guessed share of `phenotypic_variance`."""
    phenotypic_variance: PositiveFloat | None = None
    """The variance that the guesses share out, in the trait's units. Default: the variance that the fixed
    effects leave.
    """

    def spelt_out(self, terms: Sequence[str], trait_variance: float) -> Components:
        return self.shared_by(self.root(terms), trait_variance)

    def shared_by(self, root: Node, trait_variance: float) -> Components:
        total = self.phenotypic_variance or trait_variance
        return Components(
            bounds={
                term: SdBound(upper=math.sqrt(share * total), probability=self.probability)
                for term, share in guessed_shares(root).items()
            }
        )


class DefaultComponents(Settings):
    """The same exponential prior on every standard deviation (Simpson et al. 2017)."""

    kind: Literal["default-components"] = "default-components"
    upper: PositiveFloat = 0.968
    """The bound on each standard deviation, as a multiple of `unit`."""
    probability: Share = 0.01
    """The probability that each exceeds its bound."""
    unit: PositiveFloat | None = None
    """A standard deviation in the trait's units. Default: the sd that the fixed effects leave."""

    def spelt_out(self, terms: Sequence[str], trait_variance: float) -> Components:
        unit = self.unit or math.sqrt(trait_variance)
        bound = SdBound(upper=self.upper * unit, probability=self.probability)
        return Components(bounds=dict.fromkeys(terms, bound))


class Ridge(Settings):
    """Priors that need no relationship matrix: the broad tree, or one of those of Aspheim et al. (2024)."""

    kind: Literal["ridge"] = "ridge"
    additive: Literal["broad", "gamma", "bound", "fixed"] = "broad"
    """`broad` is the default broad tree. The others are the paper's priors of the additive term: `gamma` is
    INLA's prior on its effects, which in a small trial pulls its variance to nothing; `bound` treats it as
    the other terms; and `fixed` holds its variance at a guess (their equation 4).
    """
    heritability: Share = 0.3
    """The guess for `fixed`, as a share of the variance that the fixed effects leave."""
    additive_variance: PositiveFloat | None = None
    """That guess in the trait's units, in place of `heritability`."""
    unit: PositiveFloat | None = None
    """In the paper's priors, each other standard deviation exceeds this with probability 0.05. Default: the
    sd that the fixed effects leave.
    """

    def spelt_out(self, terms: Sequence[str], trait_variance: float) -> Tree | Components:
        if self.additive == "broad":
            return BroadTree().spelt_out(terms, trait_variance)
        unit = self.unit or math.sqrt(trait_variance)
        bound = SdBound(upper=unit, probability=0.05)
        choices: dict[str, SdBound | GammaPrecision | Known] = {
            "gamma": GammaPrecision(rate=GammaPrecision().rate * unit**2),
            "bound": bound,
            "fixed": Known(variance=self.additive_variance or self.heritability * trait_variance),
        }
        return Components(
            bounds={term: choices[self.additive] if term == "additive" else bound for term in terms}
        )


Belief = Annotated[
    Tree | Components | BroadTree | ExpertTree | DefaultTree | ExpertComponents | DefaultComponents | Ridge,
    Field(discriminator="kind"),
]


def stated_for(
    belief: Belief, terms: Sequence[str], trait_variance: float, additions: Mapping[str, tuple[str, str]]
) -> Tree | Components:
    """Spelt out for a model. `additions` are those of its terms that have guesses of their own."""
    if isinstance(belief, Ridge) and belief.additive == "broad":
        belief = BroadTree()
    if isinstance(belief, Guesses):
        root = belief.extended(belief.root([term for term in terms if term not in additions]), additions)
        return (
            belief.shared_by(root, trait_variance)
            if isinstance(belief, ExpertComponents)
            else Tree(root=root)
        )
    stated = belief.spelt_out(terms, trait_variance)
    if sorted(stated.terms) != sorted(terms):
        raise InputError(f"The prior is for {', '.join(stated.terms)}, but the model has {', '.join(terms)}.")
    return stated


def read_tree(file: Path) -> Tree:
    """As docs/methods.md describes it."""
    if not file.is_file():
        raise InputError(f"There is no tree file {file}.")
    if file.stat().st_size > _MOST_BYTES:
        raise InputError(f"{file} has more than {_MOST_BYTES:,} bytes, so it cannot be a variance tree.")
    content = read_mapping(file, otherwise="does not describe a tree, which starts with `root:`.")
    return Tree.parse(content, origin=str(file))


def terms_of(tree: Tree) -> list[str]:
    """The genetic terms of the model that a tree states."""
    if absent := [term for term in ("additive", "residual") if term not in tree.terms]:
        raise InputError(f"The tree must name {' and '.join(absent)}. It names {listed(tree.terms)}.")
    return [term for term in GENETIC_TERMS if term in tree.terms]


def _evenly(terms: Sequence[str]) -> Node:
    return Dirichlet(children=tuple(terms)) if len(terms) > 1 else terms[0]


def _replace_leaf(node: Node, leaf: str, branch: Node) -> Node:
    if isinstance(node, str):
        return branch if node == leaf else node
    return node.model_copy(update={"children": tuple(_replace_leaf(c, leaf, branch) for c in node.children)})
