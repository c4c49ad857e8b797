"""Named methods: which terms, which prior and which engine."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, field_validator, model_validator

from breeding_sim.bundle import BUNDLE
from breeding_sim.data.dataset import GENETIC_TERMS
from breeding_sim.display import Displayed
from breeding_sim.errors import InputError, did_you_mean
from breeding_sim.model.engines import ENGINES
from breeding_sim.model.priors.beliefs import Belief, Tree, terms_of
from breeding_sim.model.priors.trees import Share
from breeding_sim.settings import Name, Settings
from breeding_sim.user_code import Options, Reference
from breeding_sim.yaml_files import read_mapping

BAYESIAN_ENGINES = tuple(name for name, engine in ENGINES.items() if engine.takes_prior)
MARKER_ENGINES = tuple(name for name, engine in ENGINES.items() if engine.takes == "markers")
COUNT_SEPARATOR = " k="  # in the label of one of a grid of methods, before its number of components
_OWN_TIME_LIMIT = 600
_MOST_BY_CHROMOSOME = 10_000


class ComponentChoice(Settings):
    """Which principal components stand for the additive term, and for dominance."""

    count: PositiveInt | Literal["best"] = 1000
    """How many components to take, or all if there are fewer. `best` maximises the expected accuracy of
    Aspheim et al. (2024). In a study, a list makes a method of each count, named `NAME-kCOUNT`.
    """
    scaling: Literal["eigenvalue", "unit"] = "eigenvalue"
    """`eigenvalue` gives each component a variance in proportion to its eigenvalue, and `unit` gives all the
    same.
    """
    heritability: Share = 0.3
    """The heritability that `count: best` assumes."""
    explained: Annotated[float, Field(gt=0, le=1)] | None = None
    """Take no more components than hold this share of the markers' variance."""
    by_chromosome: bool = False
    """Give each chromosome its own components and variance. `count` is then that of all chromosomes together,
    and at most 10,000.
    """
    spread: Annotated[float, Field(gt=0, le=3)] = 0.5
    """By chromosome, the prior median of the sd of the chromosomes' log variances."""
    dominance_count: PositiveInt = 1000
    """The most components for the term `dominance`."""

    @model_validator(mode="after")
    def _suits_chromosomes(self) -> Self:
        if self.by_chromosome and (self.count == "best" or self.scaling == "unit"):
            raise ValueError("components by chromosome need a number as their count, and eigenvalue scaling")
        if self.by_chromosome and int(self.count) > _MOST_BY_CHROMOSOME:
            raise ValueError(f"the chromosomes can have at most {_MOST_BY_CHROMOSOME:,} components in all")
        return self


class Method(Displayed, Settings):
    """Everything that decides a fit. `choose_method` and `resolve_method` make one."""

    name: Name
    """Its name in the scores and in scenarios' paths. Default: `like`, or the estimator's name."""
    label: str
    """What tables and figures print. Default: the built-in method's label, or else `name`."""
    terms: tuple[Literal["additive", "dominance", "epistasis"], ...]
    """The genetic terms. Those for which the data have no matrix are left out. For an estimator of your own,
    these are the relationship matrices to build. Default: those that a whole tree names, or all three for an
    estimator.
    """
    components: ComponentChoice | None = None
    """Principal components replace the additive matrix, and any for dominance."""
    vanraden: bool = False
    """Scale the additive matrix as VanRaden did, and not by its typical variance. A ready matrix keeps the
    usual scaling.
    """
    prior: Belief | None = None
    """The prior of the variances, for the engines `quadrature`, `chromosomes`, `stan` and `stan-latent`. It
    is a mapping whose `kind` names one of the priors, or the path of a file that holds a whole tree.
    """
    allow_for_unmarked: bool = True
    """Widen the sds of the genetic values by what the markers miss. `false` takes the markers for the whole
    genome, and is the default with `as_published`.
    """
    shared_residual: bool = False
    """Give all environments one residual variance."""
    engine: str = "quadrature"
    """The name of the engine that fits the model. Components by chromosome choose `chromosomes`."""
    options: dict[str, Any] = Field(default_factory=dict)
    """The options of the engine, or the keyword arguments with which your estimator's class is made."""
    estimator: Reference | None = None
    """A class of your own, with the method `fit(self, data, *, rng)`. It takes the place of an engine."""
    files: tuple[Path, ...] = ()
    """Other files that the estimator reads, such as an R script, so that editing one reruns its fits."""
    time_limit: PositiveFloat | None = None
    """Seconds of wall time for one fit in a study. A fit that takes longer has failed. Default: none, but 600
    for an estimator.
    """

    @field_validator("engine")
    @classmethod
    def _engine_exists(cls, engine: str) -> str:
        if engine not in ENGINES:
            raise ValueError(f"must be one of {', '.join(ENGINES)}")
        return engine

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if (self.engine == "own") != (self.estimator is not None):
            raise ValueError("an estimator of your own takes no engine, and engine own needs an estimator")
        if self.estimator and self.time_limit is None:
            raise ValueError("an estimator of your own needs a time_limit, which may be as long as you like")
        if self.engine in BAYESIAN_ENGINES and self.prior is None:
            raise ValueError(f"engine {self.engine} needs a prior")
        if self.engine not in BAYESIAN_ENGINES and self.prior is not None:
            raise ValueError(f"engine {self.engine} takes no prior; use one of {', '.join(BAYESIAN_ENGINES)}")
        needs_terms = ENGINES[self.engine].takes in ("model", "markers")
        if len(set(self.terms)) < len(self.terms) or (needs_terms and not self.terms):
            raise ValueError("terms must name at least one genetic term, and none twice")
        if self.components and (
            self.terms not in (("additive",), ("additive", "dominance")) or self.vanraden
        ):
            raise ValueError(
                "components need terms: [additive] or [additive, dominance], and vanraden: false"
            )
        if self.by_chromosome != ENGINES[self.engine].takes_chromosomes:
            raise ValueError("components by chromosome need the engine chromosomes, which fits nothing else")
        if self.engine in MARKER_ENGINES and (
            self.terms != ("additive",) or self.components or self.vanraden
        ):
            raise ValueError(f"engine {self.engine} takes terms: [additive], without components or vanraden")
        return self

    @property
    def by_chromosome(self) -> bool:
        return self.components is not None and self.components.by_chromosome

    @property
    def matrices(self) -> tuple[str, ...]:
        """The relationship matrices that a dataset should have for this method."""
        return () if self.components or self.engine in MARKER_ENGINES else self.terms

    @property
    def needs_matrices(self) -> bool:
        """Whether products with the markers cannot stand for its `matrices`."""
        return bool(self.matrices) and ("epistasis" in self.terms or not ENGINES[self.engine].iterates)

    @property
    def needs_markers(self) -> bool:
        widens = self.allow_for_unmarked and bool(self.terms)
        decomposes = self.by_chromosome or (self.components is not None and "dominance" in self.terms)
        return widens or decomposes or self.vanraden or ENGINES[self.engine].takes in ("markers", "anything")

    @property
    def needs_components(self) -> bool:
        """Whether a fit asks for the whole genome's components, or for the total stored with them."""
        return (self.components is not None and not self.by_chromosome) or self.vanraden

    def for_estimates_alone(self) -> Self:
        """The same estimates, without the work that only their sds need."""
        options = {**self.options, **dict(ENGINES[self.engine].options_for_estimates)}
        return self.model_copy(update={"allow_for_unmarked": False, "options": options})

    def _headline(self) -> str:
        prior = f", under a {self.prior.kind} prior" if self.prior else ""
        return f"{self.name}: {' + '.join(self.terms) or 'no terms'} by {self.engine}{prior}"

    def _table(self) -> dict[str, list[str]]:
        stated = {
            key: value for key, value in self.model_dump(mode="json").items() if value not in (None, [], {})
        }
        return {"key": list(stated), "value": [str(value) for value in stated.values()]}


@cache
def catalogue() -> Mapping[str, Mapping[str, Any]]:
    """The built-in methods, by name."""
    return read_mapping(BUNDLE / "models" / "methods.yaml")


def resolve_method(entry: str | Mapping[str, Any], *, as_published: bool = False) -> Method:
    """A method as a study's `methods` would state it.

    Args:
        entry: A built-in method's name, or a mapping that changes one (`like` names it) or spells out its
            own.
        as_published: Take the papers' own variants, which depend on the trait's units and take the markers
            for the whole genome.
    """
    changes = {"name": entry} if isinstance(entry, str) else dict(entry)
    if changes.get("estimator"):
        return _own_method(changes)
    name = str(changes.setdefault("name", changes.get("like", "")))
    if "like" not in changes and (tree := _whole_tree(changes.get("prior"), name)):
        changes = {"terms": terms_of(tree), **changes, "prior": tree}
    like = changes.pop("like", name if name in catalogue() or "terms" not in changes else None)
    base = {} if like is None else _built_in(str(like), as_published)
    if like != name:
        base["label"] = name
    base["allow_for_unmarked"] = not as_published
    merged = _merged(base, changes)
    if isinstance(choice := merged.get("components"), Mapping) and choice.get("by_chromosome"):
        merged.setdefault("engine", "chromosomes")
    return Method.parse(merged, origin=f"Method {name!r}")


def _whole_tree(prior: Any, name: str) -> Tree | None:
    """A prior that names its terms itself."""
    if isinstance(prior, Mapping) and "root" in prior:
        return Tree.parse(prior, origin=f"The prior of method {name!r}")
    return prior if isinstance(prior, Tree) else None


class _OwnOptions(Settings):
    options: Options


def _own_method(stated: Mapping[str, Any]) -> Method:
    name = stated.get("name", str(stated["estimator"]).rpartition(":")[2])
    unstated = {
        "name": name,
        "label": name,
        "terms": GENETIC_TERMS,
        "engine": "own",
        "time_limit": _OWN_TIME_LIMIT,
    }
    _OwnOptions.parse({"options": stated.get("options", {})}, origin=f"Method {name!r}")
    return Method.parse({**unstated, **stated}, origin=f"Method {name!r}")


def _built_in(name: str, as_published: bool) -> dict[str, Any]:
    if name not in catalogue():
        advice = did_you_mean(name, catalogue()) or f"The methods are: {', '.join(catalogue())}."
        raise InputError(f"There is no method {name!r}. {advice}")
    entry = {"label": name, **catalogue()[name]}
    published = entry.pop("as_published", {})
    return _merged(entry, published) if as_published else entry


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Components, options and a prior that keeps its kind change key by key: one guess can change alone."""
    merged = {**base, **changes}
    for key in ("prior", "components", "options"):
        old, new = base.get(key), changes.get(key)
        if (
            isinstance(old, Mapping)
            and isinstance(new, Mapping)
            and new.get("kind") in (None, old.get("kind"))
        ):
            merged[key] = {**old, **new}
    return merged
