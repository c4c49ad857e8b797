"""The steps of a scheme, as a breeder writes them in YAML. The key that names a step's input is its verb."""

import json
from collections.abc import Mapping
from difflib import get_close_matches
from functools import lru_cache
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    JsonValue,
    NonNegativeFloat,
    PositiveFloat,
    SerializeAsAny,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from breeding_sim.data.options import GxE
from breeding_sim.settings import Settings

FOUNDERS = "founders"
PHENOTYPE, RANDOM, TRUTH = "phenotype", "random", "true"  # criteria, beside traits and models
MOST_INDIVIDUALS = 1_000_000  # of one step in one year

Count = Annotated[int, Field(ge=1, le=MOST_INDIVIDUALS, strict=True)]
AtLeastTwo = Annotated[int, Field(ge=2)]
Percentage = Annotated[str, Field(pattern=r"^(100|\d{1,2}(\.\d+)?) ?%$")]
Sex = Literal["F", "M"]


def one_of(forms: str) -> WrapValidator:
    """For a key of several forms, of which pydantic would report each one's objection."""

    def validated(stated: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        try:
            return validate(stated)
        except ValidationError:
            raise ValueError(f"must be {forms}") from None

    return WrapValidator(validated)


def _listed(stated: Any) -> Any:
    return [stated] if isinstance(stated, str) else stated


def _checked_name(name: str) -> str:
    """It starts columns of years.csv, and is a part of scenarios' dotted paths."""
    if not (name[:1].isalpha() and name.replace("_", "").replace("-", "").isalnum()):
        raise ValueError("a step's name starts with a letter, and has only letters, digits, _ and -")
    return name


Names = Annotated[tuple[str, ...], BeforeValidator(_listed), Field(min_length=1)]  # one, or a list
StepName = Annotated[str, AfterValidator(_checked_name)]


class Input(NamedTuple):
    """`f1` is this year's, and `last f1` is last year's."""

    name: str
    years_back: int

    @classmethod
    @lru_cache(maxsize=1024)
    def all_of(cls, *stated: tuple[str, ...] | None) -> tuple["Input", ...]:
        texts = [" ".join(text.split()) for names in stated for text in names or ()]
        return tuple(cls(text.removeprefix("last "), int(text.startswith("last "))) for text in texts)


class Step(Settings):
    verb: ClassVar[str]

    @property
    def candidates(self) -> tuple[Input, ...]:
        """What the verb acts on. Several are pooled."""
        return Input.all_of(getattr(self, self.verb))

    @property
    def inputs(self) -> tuple[Input, ...]:
        """All the populations that it waits for."""
        return self.candidates

    @property
    def criteria(self) -> Mapping[str, float]:
        """The weight of each thing that it ranks on."""
        return {}


def _one_kind(content: Any) -> Step:
    """Validating against one kind alone makes an error name the key, and not every kind's objection."""
    if isinstance(content, Step):
        return content
    verbs = [key for key in content if key in STEPS] if isinstance(content, Mapping) else []
    if len(verbs) > 1:
        raise ValueError(f"a step has one verb, and this has {' and '.join(verbs)}. Make it two steps")
    if not verbs:
        for key in content if isinstance(content, Mapping) else ():
            if key != "crosses" and (close := get_close_matches(str(key), STEPS, n=1, cutoff=0.8)):
                raise ValueError(f"there is no verb {key}. Did you mean {close[0]}?")
        raise ValueError(f"a step needs one of the keys {', '.join(STEPS)}, as in {{cross: parents}}")
    return STEPS[verbs[0]].model_validate(content)


def _as_step(start: Any) -> Any:
    return {"select": start} if isinstance(start, str | list) else start


AnyStep = Annotated[SerializeAsAny[Step], BeforeValidator(_one_kind)]


class PopulationStep(Step):
    """It first chooses among its candidates, by these keys in this order."""

    named: Names | None = None  # founders' ids, or patterns such as A*
    sex: Sex | None = None
    first: Count | None = None
    shortlist: Count | None = None  # of the best phenotypes, which alone a model then ranks
    families: Count | None = None
    per_family: Count | None = None
    best: Annotated[
        Count | Percentage | dict[Sex, Count] | None,
        one_of("a whole number, a share such as 10%, or numbers by sex such as {F: 50, M: 10}"),
    ] = None
    by: Annotated[
        str | dict[str, float] | None, one_of("a name, or weights by name such as {yield: 1, protein: 0.5}")
    ] = None

    start: Annotated[AnyStep | None, BeforeValidator(_as_step)] = None  # what it holds before its first year
    cost_each: NonNegativeFloat | None = None  # of an individual, in place of the unit costs

    @model_validator(mode="after")
    def _ranking_has_a_use(self) -> Self:
        if (self.by is not None or self.shortlist) and not self.ranks:
            raise ValueError("by and shortlist need best, per_family or families, to say how many are kept")
        if self.by == {} or self.best == {}:
            raise ValueError("by and best cannot be empty")
        if self.start and (not isinstance(self.start, PopulationStep) or self.start.start):
            raise ValueError("start must be a population, or a step that makes one and has no start itself")
        return self

    def kept_of(self, candidates: int) -> int | Mapping[Sex, int]:
        if isinstance(self.best, str):
            return max(round(candidates * float(self.best[:-1]) / 100), 1)
        return self.best or candidates

    @property
    def ranks(self) -> bool:
        return bool(self.best or self.per_family or self.families)

    @property
    def criteria(self) -> Mapping[str, float]:
        if not self.ranks:
            return {}
        return self.by if isinstance(self.by, dict) else {self.by or PHENOTYPE: 1.0}


class Select(PopulationStep):
    verb = "select"
    select: Names


class Renew(PopulationStep):
    """A rolling list: newcomers join its end, and push as many off its front."""

    verb = "renew"
    renew: Names

    @model_validator(mode="after")
    def _has_a_start(self) -> Self:
        if self.start is None:
            raise ValueError("a list to renew needs its first members, as in start: founders")
        return self


class Breeding(PopulationStep):
    """A step that makes new individuals."""

    progeny: Count = 1  # of each cross or parent


class Cross(Breeding):
    verb = "cross"
    cross: Names
    fathers: Names | None = None
    crosses: Count | None = None
    design: Literal["random", "factorial", "nested"] = "random"
    plan: Annotated[
        tuple[tuple[Count | str, Count | str], ...],
        one_of("a list of pairs, each of places among the parents or of founders' ids"),
    ] = ()
    inbreeding_rate: Annotated[float, Field(gt=0, le=1)] | None = None  # asks for optimal contributions
    cycles: Annotated[int, Field(ge=1, le=100, strict=True)] = 1  # each crosses the progeny of the one before

    @model_validator(mode="after")
    def _one_design(self) -> Self:
        ways = {
            "crosses": self.crosses,
            f"design: {self.design}": self.design != "random",
            "plan": self.plan,
        }
        if len(stated := [way for way, given in ways.items() if given]) != 1:
            raise ValueError(
                f"{' and '.join(stated)} each decide the crosses. Keep one"
                if stated
                else "a cross needs a number of crosses, a plan, or design: factorial or nested"
            )
        if self.inbreeding_rate and (self.fathers or not self.crosses):
            raise ValueError("inbreeding_rate needs a number of crosses, and chooses the fathers itself")
        return self

    @property
    def inputs(self) -> tuple[Input, ...]:
        return Input.all_of(self.cross, self.fathers)

    @property
    def ranks(self) -> bool:
        return super().ranks or self.inbreeding_rate is not None


class DoubledHaploids(Breeding):
    verb = "doubled_haploids"
    doubled_haploids: Names


class SelfPollinate(Breeding):
    """After the first generation, by single-seed descent."""

    verb = "self_pollinate"
    self_pollinate: Names
    generations: Annotated[int, Field(ge=1, le=100, strict=True)] = 1


class Backcross(Breeding):
    verb = "backcross"
    backcross: Names
    recurrent: Names
    generations: Annotated[int, Field(ge=1, le=100, strict=True)] = 1

    @property
    def inputs(self) -> tuple[Input, ...]:
        return Input.all_of(self.backcross, self.recurrent)


class Clone(Breeding):
    verb = "clone"
    clone: Names


class IslandMating(PopulationStep):
    """The young fill every island with `pairs_per_island` females and as many males."""

    verb = "island_mating"
    island_mating: Names
    islands: Count
    pairs_per_island: Count
    migration: Annotated[float, Field(ge=0, le=1)] = 0.0  # the chance of having hatched on another island

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if 2 * self.islands * self.pairs_per_island > MOST_INDIVIDUALS:
            raise ValueError(f"islands × pairs_per_island can be at most {MOST_INDIVIDUALS // 2:,}")
        return self


class FieldTrend(Settings):
    """AR1 × AR1, over plots in complete randomised blocks that fill the field row by row."""

    variance_ratio: NonNegativeFloat = 1.0  # to the residual variance of a plot
    row_correlation: Annotated[float, Field(gt=-1, lt=1)] = 0.7  # from one row to the next
    column_correlation: Annotated[float, Field(gt=-1, lt=1)] = 0.7
    columns: Count | None = None  # None: the field is about square


class YieldTrial(PopulationStep):
    verb = "trial"
    trial: Names
    replicates: PositiveFloat = 1.0  # at each location, and with each tester
    locations: Annotated[int, Field(ge=1, le=1000, strict=True)] = 1
    traits: Names | None = None  # None: all
    testers: Names | None = None
    tester_count: Count | None = None  # from the front of their list; None: all
    field: FieldTrend | None = None

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if self.tester_count and not self.testers:
            raise ValueError("tester_count needs testers")
        return self

    @property
    def inputs(self) -> tuple[Input, ...]:
        return Input.all_of(self.trial, self.testers)


class Modelling(Settings):
    """What a model of a programme's records holds, beside genetic values and the environments' means."""

    gxe: GxE | None = None
    field: bool = False  # the trend of each trial's field, which is then an environment of its own


class ModelOptions(Modelling):
    weighted: bool = True  # by the records' replicates
    permanent: bool = True  # an individual's records share more than its genes
    relationships: Literal["markers", "pedigree", "single-step"] = "markers"
    genotyped: Names | None = None  # in a single step: the trials that are genotyped, as the candidates are


class ModelStep(Step, ModelOptions):
    """What other steps can select `by`. It is trained anew each year."""

    verb = "model"
    model: Annotated[str | dict[str, JsonValue], one_of("a method's name, or its keys")]
    records: Names | None = None  # trials; None: the candidates' own latest phenotypes
    years: Count = 3  # of each of those trials
    trait: str | None = None  # None: the first
    index: Annotated[dict[str, float], Field(min_length=2)] | None = (
        None  # of traits that are fitted together
    )
    effect: Literal["genetic", "additive"] = "additive"

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        for key in ("years", "index", "gxe", "field"):
            if not self.records and getattr(self, key) != type(self).model_fields[key].default:
                raise ValueError(f"{key} needs records, the trials to train on")
        if self.trait and self.index:
            raise ValueError("trait and index each say what is estimated. Keep one")
        if self.genotyped and self.relationships != "single-step":
            raise ValueError("genotyped is for relationships: single-step")
        return self

    @property
    def traits(self) -> tuple[str, ...]:
        """Those that it names."""
        return tuple(self.index or filter(None, [self.trait]))

    @property
    def candidates(self) -> tuple[Input, ...]:
        return ()

    @property
    def training(self) -> tuple[Input, ...]:
        return Input.all_of(self.records)

    @property
    def selector(self) -> str:
        """The key under which the runner is given the method. The simulator itself knows none."""
        method = self.model if isinstance(self.model, str) else json.dumps(self.model)
        return method if self.effect == "additive" else f"{method}, {self.effect}"


_KINDS = (
    Select,
    Renew,
    Cross,
    DoubledHaploids,
    SelfPollinate,
    Backcross,
    Clone,
    IslandMating,
    YieldTrial,
    ModelStep,
)
STEPS: dict[str, type[Step]] = {kind.verb: kind for kind in _KINDS}
