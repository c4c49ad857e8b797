"""A study, as its YAML file describes it."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from breeding_sim.errors import InputError
from breeding_sim.model.methods import COUNT_SEPARATOR, Method, resolve_method
from breeding_sim.settings import Settings
from breeding_sim.study.sources import ProgrammeSource, Source, source_of_its_kind

BASE_SCENARIO = "base"
MAX_REPLICATES = 1_000_000

Count = Annotated[int, Field(ge=1, strict=True)]


class StudyMethod(Method):
    """A method in a study. With `check_against`, each fit is also compared with that engine's."""

    check_against: str | None = None

    def unlabelled(self) -> Method:
        """Only what decides the fits, so that a new label does not cause new ones."""
        return Method.model_validate(self.model_dump(exclude={"check_against"}) | {"label": self.name})

    def reference(self) -> Method | None:
        """The same model and prior, fitted by the other engine with that engine's default options."""
        if self.check_against is None:
            return None
        content = self.unlabelled().model_dump(exclude={"options"}) | {"engine": self.check_against}
        return Method.parse(content, origin=f"check_against of method {self.name!r}")


class Study(Settings):
    """Where the datasets come from, which methods are fitted to them, and what is reported."""

    title: str = "Study"
    description: str = ""
    seed: int = Field(default=1, ge=0, strict=True)
    replicates: Annotated[Count, Field(le=MAX_REPLICATES)]
    source: Source = Field(default_factory=ProgrammeSource)
    as_published: bool = False
    methods: tuple[StudyMethod, ...] = Field(min_length=1)
    whole_methods: tuple[StudyMethod, ...] = ()  # fitted once to all records of each trial, beside the folds
    top: Count = 10
    analyses: tuple[Path, ...] = ()
    batch_size: Count | None = None

    def scenarios(self) -> Mapping[str, "Study"]:
        """The variants of this study to run, by the name that the `scenario` column gives them."""
        return {BASE_SCENARIO: self}

    @field_validator("source", mode="before")
    @classmethod
    def _choose_source(cls, content: Any) -> Source:
        return source_of_its_kind(content)

    @field_validator("methods", "whole_methods", mode="before")
    @classmethod
    def _resolve_methods(cls, entries: Any, info: ValidationInfo) -> list[StudyMethod]:
        if not isinstance(entries, list | tuple):
            raise ValueError("must be a list of methods")
        as_published = info.data.get("as_published", False)
        methods = [method for entry in entries for method in _study_methods(entry, as_published)]
        counts = Counter(method.name for method in methods)
        if repeated := [name for name, count in counts.items() if count > 1]:
            raise ValueError(f"{repeated[0]} comes more than once; give each variant its own name")
        return methods

    @model_validator(mode="after")
    def _trials_can_be_scored(self) -> Self:
        if not isinstance(self.source, ProgrammeSource):
            self.source.folds.repeats(self.replicates)
            if any(method.check_against for method in (*self.methods, *self.whole_methods)):
                raise ValueError("check_against needs a source of kind programme")
            return self
        if self.whole_methods:
            raise ValueError("whole_methods needs a source of folds; a programme's trials are fitted whole")
        if not self.source.trials.years:
            raise ValueError("source.trials.years must name at least one year")
        if self.top > (smallest := min(self.source.trial_sizes())):
            raise ValueError(f"top is {self.top}, but a trial has only {smallest} lines")
        return self


def _study_methods(entry: Any, as_published: bool) -> list[StudyMethod]:
    """A list as `components.count` makes a method of each count, named NAME-kCOUNT."""
    components = entry.get("components") if isinstance(entry, Mapping) else None
    if not isinstance(components, Mapping) or not isinstance(counts := components.get("count"), list):
        return [_study_method(entry, as_published)]
    if not counts:
        raise ValueError("components.count lists no number")
    methods = []
    for count in counts:
        method = _study_method({**entry, "components": {**components, "count": count}}, as_published)
        names = {"name": f"{method.name}-k{count}", "label": f"{method.label}{COUNT_SEPARATOR}{count}"}
        methods.append(method.model_copy(update=names))
    return methods


def _study_method(entry: Any, as_published: bool) -> StudyMethod:
    if isinstance(entry, StudyMethod):
        return entry
    if not isinstance(entry, str | Mapping):
        raise InputError(f"{entry!r} is neither a method's name nor a mapping")
    changes = {"name": entry} if isinstance(entry, str) else dict(entry)
    check_against = changes.pop("check_against", None)
    resolved = resolve_method(changes, as_published=as_published)
    content = resolved.model_dump() | {"check_against": check_against}
    method = StudyMethod.parse(content, origin=f"Method {resolved.name!r}")
    method.reference()  # raises if the other engine cannot fit this model
    return method
