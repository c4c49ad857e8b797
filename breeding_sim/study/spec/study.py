"""A study, as its YAML file describes it."""

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, SerializeAsAny, ValidationInfo, field_validator, model_validator

from breeding_sim.data.wording import counted
from breeding_sim.display import Displayed
from breeding_sim.errors import InputError
from breeding_sim.model.methods import COUNT_SEPARATOR, Method, resolve_method
from breeding_sim.model.priors.beliefs import read_tree, terms_of
from breeding_sim.settings import Name, Settings
from breeding_sim.study.sources.base import Source, kind_of
from breeding_sim.user_code import Options, Reference

MAX_REPLICATES = 1_000_000

Count = Annotated[int, Field(ge=1, strict=True)]


class StudyMethod(Method):
    """A choice of genetic terms, a prior and an engine, or an estimator of your own.

    A method that has the `name` of a built-in one, or is `like` one, takes its defaults from that one. Its
    `prior`, `components` and `options` then change key by key, unless the prior gets another `kind`.

    Shorthands:
        like: The name of the built-in method to start from.
    """

    check_against: str | None = None
    """A second engine, which fits each of a programme's trials with its default options. The scores then say
    how far the two fits agree.
    """
    family: str = ""  # the label of its entry, which the methods of one list of counts share

    def unlabelled(self) -> Method:
        """Only what decides the fits, so that a new label does not cause new ones."""
        return Method.model_validate(
            self.model_dump(exclude={"check_against", "family"}) | {"label": self.name}
        )

    def reference(self) -> Method | None:
        """The same model and prior, fitted by the other engine with that engine's default options."""
        if self.check_against is None:
            return None
        content = self.unlabelled().model_dump(exclude={"options"}) | {"engine": self.check_against}
        return Method.parse(content, origin=f"check_against of method {self.name!r}")


def methods_of(entry: Any, *, as_published: bool, folder: Path) -> list[StudyMethod]:
    """A list as `components.count` makes a method of each count, named NAME-kCOUNT."""
    components = entry.get("components") if isinstance(entry, Mapping) else None
    if not isinstance(components, Mapping) or not isinstance(counts := components.get("count"), list):
        return [method_of(entry, as_published=as_published, folder=folder)]
    if not counts:
        raise ValueError("components.count lists no number")
    methods = []
    for count in counts:
        one = {**entry, "components": {**components, "count": count}}
        method = method_of(one, as_published=as_published, folder=folder)
        names = {"name": f"{method.name}-k{count}", "label": f"{method.label}{COUNT_SEPARATOR}{count}"}
        methods.append(method.model_copy(update=names))
    return methods


def method_of(entry: Any, *, as_published: bool, folder: Path) -> StudyMethod:
    """Relative paths start in `folder`."""
    if isinstance(entry, StudyMethod):
        return entry
    if isinstance(entry, str):
        entry = {"estimator" if ":" in entry else "name": entry}
    if not isinstance(entry, Mapping):
        raise InputError(f"{entry!r} is neither a method's name nor a mapping")
    changes = dict(entry)
    check_against = changes.pop("check_against", None)
    if isinstance(file := changes.get("prior"), str):
        tree = read_tree(folder / Path(file).expanduser())
        changes = {"terms": terms_of(tree), **changes, "prior": tree}
    family = changes.pop("family", None)
    resolved = resolve_method(changes, as_published=as_published)
    content = resolved.model_dump() | {"check_against": check_against, "family": family or resolved.label}
    method = StudyMethod.parse(content, origin=f"Method {resolved.name!r}").beside(folder)
    method.reference()  # raises if the other engine cannot fit this model
    return method


class OwnMetric(Settings):
    """A metric of your own. `FILE.py:NAME` alone is short for `{function: FILE.py:NAME}`."""

    name: Name
    """Its name in the scores. Default: the function's name."""
    function: Reference
    """Called as `function(fit, truth, data, **options)` for every fit that did not fail. It returns a number
    or `None`.
    """
    options: Options = Field(default_factory=dict)
    """Keyword arguments for the function."""
    files: tuple[Path, ...] = ()
    """Other files that the function reads, so that editing one computes the metric again."""
    better: Literal["higher", "lower"] | None = None
    """Which way is better. Without it, the report names no winner."""

    @model_validator(mode="before")
    @classmethod
    def _named(cls, entry: Any) -> Any:
        stated = {"function": entry} if isinstance(entry, str) else entry
        if not isinstance(stated, Mapping):
            return stated
        return {"name": str(stated.get("function")).rpartition(":")[2], **stated}


class Study(Displayed, Settings):
    """Where the datasets come from, which methods are fitted to them, and what is reported."""

    # The validators of later keys read these two.
    folder: Path = Field(default_factory=Path.cwd)  # where relative paths start
    as_published: bool = False
    """Use the papers' own variants of the built-in methods: their priors, which suit only a trait on their
    scale, their ML optimiser, their number of components, and no allowance for what markers miss.
    """

    title: str = "Study"
    """The report's title."""
    description: str = ""
    """The text under that title."""
    seed: int = Field(default=1, ge=0, strict=True)
    """Decides every random number."""
    replicates: Annotated[Count, Field(le=MAX_REPLICATES)]
    """Independent programmes, or repeats of a cross-validation. The limit holds for all scenarios together.
    """
    methods: tuple[StudyMethod, ...] = Field(min_length=1)
    """The methods to compare. Each is a built-in method's name, a mapping, or a class of your own as
    `FILE.py:NAME`. Default: required, but `[phenotype]` with a `scheme`.
    """
    # After the methods, with which it can select.
    source: SerializeAsAny[Source] = Field(default_factory=lambda: kind_of({}).model_validate({}))
    """Where the datasets come from. Default: the wheat programme."""
    whole_methods: tuple[StudyMethod, ...] = ()
    """In a cross-validation, methods that are fitted once to all records of each trial."""
    scenarios: dict[str, Any] = Field(default_factory=dict)
    """The axes of a grid of scenarios. Default: one scenario, `base`."""
    top: Count = 10
    """How many individuals are selected for the scores `top_genetic` and `top_additive`."""
    metrics: tuple[OwnMetric, ...] = ()
    """Metrics of your own, which are scored beside the built-in ones."""
    analyses: tuple[Path, ...] = ()
    """Scripts that add sections to the report. They are looked for beside the study's file, and then in the
    package.
    """
    batch_size: Count | None = None
    """The most replicates in one job. Default: about two minutes' worth."""

    @model_validator(mode="before")
    @classmethod
    def _with_usual_methods(cls, content: Any) -> Any:
        if isinstance(content, Mapping) and "methods" not in content:
            source = content.get("source")
            if isinstance(source, Mapping) and (methods := kind_of(source).usual_methods(source)):
                return {**content, "methods": methods}
        return content

    @field_validator("source", mode="before")
    @classmethod
    def _choose_source(cls, content: Any, info: ValidationInfo) -> Source:
        def find_method(entry: Any) -> Method:
            """A name is first looked for among the study's methods."""
            named = (method for method in info.data.get("methods", ()) if method.name == entry)
            return method_of(next(named, entry), **_context(info)).unlabelled()

        return kind_of(content).from_yaml(content, find_method).beside(info.data["folder"])

    @field_validator("methods", "whole_methods", mode="before")
    @classmethod
    def _resolve_methods(cls, entries: Any, info: ValidationInfo) -> list[StudyMethod]:
        if not isinstance(entries, list | tuple):
            raise ValueError("must be a list of methods")
        methods = [method for entry in entries for method in methods_of(entry, **_context(info))]
        _check_distinct(method.name for method in methods)
        return methods

    @field_validator("metrics")
    @classmethod
    def _find_metrics(cls, metrics: tuple[OwnMetric, ...], info: ValidationInfo) -> tuple[OwnMetric, ...]:
        _check_distinct(metric.name for metric in metrics)
        return tuple(metric.beside(info.data["folder"]) for metric in metrics)

    @model_validator(mode="after")
    def _suits_its_source(self) -> Self:
        self.source.check(self)
        return self

    def __str__(self) -> str:
        return repr(self)

    def _headline(self) -> str:
        sizes = f"{counted(len(self.methods), 'method')}, {counted(self.replicates, 'replicate')}"
        return f"{self.title}, {sizes} of kind {self.source.kind}"

    def _table(self) -> dict[str, Any]:
        return {key: [getattr(method, key) for method in self.methods] for key in ("name", "terms", "engine")}


def _context(info: ValidationInfo) -> dict[str, Any]:
    return {"as_published": info.data.get("as_published", False), "folder": info.data["folder"]}


def _check_distinct(names: Iterable[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"{repeated[0]} comes more than once; give each variant its own name")
