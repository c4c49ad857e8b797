"""A study, as its YAML file describes it."""

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from breeding_sim.settings import Name, Settings
from breeding_sim.study.method_entries import StudyMethod, method_of, methods_of
from breeding_sim.study.sources import ProgrammeSource, Source, source_of_its_kind
from breeding_sim.user_code import Options, Reference

MAX_REPLICATES = 1_000_000

Count = Annotated[int, Field(ge=1, strict=True)]


class Metric(Settings):
    """A user's function of a fit, the truth and the dataset. It takes its name unless it is given one."""

    name: Name
    function: Reference
    options: Options = Field(default_factory=dict)
    files: tuple[Path, ...] = ()  # what else the function reads
    better: Literal["higher", "lower"] | None = None

    @model_validator(mode="before")
    @classmethod
    def _named(cls, entry: Any) -> Any:
        stated = {"function": entry} if isinstance(entry, str) else entry
        if not isinstance(stated, Mapping):
            return stated
        return {"name": str(stated.get("function")).rpartition(":")[2], **stated}


class Study(Settings):
    """Where the datasets come from, which methods are fitted to them, and what is reported."""

    # The validators of later keys read these two.
    folder: Path = Field(default_factory=Path.cwd)  # where relative paths start
    as_published: bool = False

    title: str = "Study"
    description: str = ""
    seed: int = Field(default=1, ge=0, strict=True)
    replicates: Annotated[Count, Field(le=MAX_REPLICATES)]
    methods: tuple[StudyMethod, ...] = Field(min_length=1)
    source: Source = Field(default_factory=ProgrammeSource)  # after the methods, with which it can select
    whole_methods: tuple[StudyMethod, ...] = ()  # fitted once to all records of each trial, beside the folds
    scenarios: dict[str, Any] = Field(default_factory=dict)  # the axes of a grid: see scenarios.py
    top: Count = 10
    metrics: tuple[Metric, ...] = ()
    analyses: tuple[Path, ...] = ()
    batch_size: Count | None = None

    @field_validator("source", mode="before")
    @classmethod
    def _choose_source(cls, content: Any, info: ValidationInfo) -> Source:
        if isinstance(content, Mapping) and isinstance(stages := content.get("selection"), Mapping):
            chosen = {stage: _selection(entry, info) for stage, entry in stages.items() if entry is not None}
            content = {**content, "selection": chosen}
        return source_of_its_kind(content).beside(info.data["folder"])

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
    def _find_metrics(cls, metrics: tuple[Metric, ...], info: ValidationInfo) -> tuple[Metric, ...]:
        _check_distinct(metric.name for metric in metrics)
        return tuple(metric.beside(info.data["folder"]) for metric in metrics)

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
        if self.top > (smallest := min(self.source.trial_sizes(), default=self.top)):
            raise ValueError(f"top is {self.top}, but a trial has only {smallest} lines")
        return self


def _context(info: ValidationInfo) -> dict[str, Any]:
    return {"as_published": info.data.get("as_published", False), "folder": info.data["folder"]}


def _selection(entry: Any, info: ValidationInfo) -> dict[str, Any]:
    """A method alone may stand for `{method: ...}`. A name is first looked for among the study's methods."""
    stated = dict(entry) if isinstance(entry, Mapping) and "method" in entry else {"method": entry}
    named = (method for method in info.data.get("methods", ()) if method.name == stated["method"])
    return stated | {"method": method_of(next(named, stated["method"]), **_context(info)).unlabelled()}


def _check_distinct(names: Iterable[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"{repeated[0]} comes more than once; give each variant its own name")
