"""The steps of a scheme, as a breeder writes them in YAML. The key that names a step's input is its verb."""

import json
from collections.abc import Mapping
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
    model_validator,
)

from breeding_sim.data.options import GxE
from breeding_sim.errors import did_you_mean
from breeding_sim.settings import Settings
from breeding_sim.simulate.key_types import MOST_INDIVIDUALS, Count, Names, one_of

FOUNDERS = "founders"
PHENOTYPE, RANDOM, TRUTH = "phenotype", "random", "true"  # criteria, beside traits and models

Percentage = Annotated[str, Field(pattern=r"^(100|\d{1,2}(\.\d+)?) ?%$")]
Sex = Literal["F", "M"]


def _checked_name(name: str) -> str:
    """It starts columns of years.csv, and is a part of scenarios' dotted paths."""
    if not (name[:1].isalpha() and name.replace("_", "").replace("-", "").isalnum()):
        raise ValueError("a step's name starts with a letter, and has only letters, digits, _ and -")
    return name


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
    """A step of a scheme. It has one verb, which is the key that names its input.

    The input `f1` is what that step made this year, and `last f1` is what it made last year. `founders` are
    all founders, and `pool 1` is their first pool. A list of inputs is pooled.
    """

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
            if key != "crosses" and (advice := did_you_mean(str(key), STEPS, cutoff=0.8)):
                raise ValueError(f"there is no verb {key}. {advice}")
        raise ValueError(f"a step needs one of the keys {', '.join(STEPS)}, as in {{cross: parents}}")
    return STEPS[verbs[0]].model_validate(content)


def _as_step(start: Any) -> Any:
    return {"select": start} if isinstance(start, str | list) else start


AnyStep = Annotated[SerializeAsAny[Step], BeforeValidator(_one_kind)]


class PopulationStep(Step):
    """Every step but a model first chooses among its input, by the keys `named` to `best` in this order."""

    named: Names | None = None
    """Keep the founders with these ids, in which `*` and `?` stand for any letters. Simulated founders are
    `"1"`, `"2"` and so on.
    """
    sex: Sex | None = None
    """Keep this sex."""
    first: Count | None = None
    """Keep so many from the front."""
    shortlist: Count | None = None
    """Keep so many with the best phenotypes of the first trait. Only they are genotyped and ranked."""
    families: Count | None = None
    """Keep the whole of so many families, by their means."""
    per_family: Count | None = None
    """Keep at most so many of each family: its best. With `best` by sex, so many of each sex."""
    best: Annotated[
        Count | Percentage | dict[Sex, Count] | None,
        one_of("a whole number, a share such as 10%, or numbers by sex such as {F: 50, M: 10}"),
    ] = None
    """Keep so many of the best, a share such as `10%`, or so many of each sex: `{F: 50, M: 10}`."""
    by: Annotated[
        str | dict[str, float] | None, one_of("a name, or weights by name such as {yield: 1, protein: 0.5}")
    ] = None
    """What to rank on: `phenotype`, a trait's name, a model step's name, a true value such as `true yield`,
    or `random`. An index gives weights to any of these: `{yield: 1, protein: 0.5}`. Default: `phenotype`.
    """

    start: Annotated[AnyStep | None, BeforeValidator(_as_step)] = None
    """What the step holds before its first year, and until its inputs exist: a group of founders, another
    step's start, or a step that acts on those. A loop over the years needs one.
    """
    cost_each: NonNegativeFloat | None = None
    """The price of each individual that the step makes, tests or adds. It replaces all their costs but
    genotyping.
    """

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
    """Holds the chosen individuals."""

    verb = "select"
    select: Names
    """The candidates."""


class Renew(PopulationStep):
    """A rolling list, as of parents or testers. It needs a `start`."""

    verb = "renew"
    renew: Names
    """The candidates. The chosen join the list's end, best first, and push as many of their sex off its
    front.
    """

    @model_validator(mode="after")
    def _has_a_start(self) -> Self:
        if self.start is None:
            raise ValueError("a list to renew needs its first members, as in start: founders")
        return self


class Breeding(PopulationStep):
    """A step that makes new individuals."""

    progeny: Count = 1
    """The progeny of each cross or parent."""


class Cross(Breeding):
    """Makes the progeny of crosses. One of `crosses`, `design` and `plan` decides the matings."""

    verb = "cross"
    cross: Names
    """The parents, or the mothers if `fathers` is given. With sexes, each cross is female × male."""
    fathers: Names | None = None
    """The fathers. To choose among them, give them a `select` step of their own."""
    crosses: Count | None = None
    """The number of distinct random pairs, or of matings by optimal contributions."""
    design: Literal["random", "factorial", "nested"] = "random"
    """`factorial` is every mother × every father, and `nested` is every mother × one random father. Both need
    `fathers` or sexes.
    """
    plan: Annotated[
        tuple[tuple[Count | str, Count | str], ...],
        one_of("a list of pairs, each of places among the parents or of founders' ids"),
    ] = ()
    """The crosses themselves, such as `[[1, 2], [Avalon, Cadenza]]`. A number is a place among the parents,
    and text is a founder's id.
    """
    inbreeding_rate: Annotated[float, Field(gt=0, le=1)] | None = None
    """Mate by the optimal contributions that maximise `by` at this rate of inbreeding. The rate counts from
    the whole input, also with `best`.
    """
    cycles: Annotated[int, Field(ge=1, le=100, strict=True)] = 1
    """The rounds of choosing and crossing in one year. Each is among the progeny of the one before."""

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
    """Makes fully inbred lines."""

    verb = "doubled_haploids"
    doubled_haploids: Names
    """The parents."""


class SelfPollinate(Breeding):
    """Makes selfed progeny."""

    verb = "self_pollinate"
    self_pollinate: Names
    """The parents."""
    generations: Annotated[int, Field(ge=1, le=100, strict=True)] = 1
    """The generations of selfing. Those after the first are by single-seed descent."""


class Backcross(Breeding):
    """Crosses each parent to one recurrent father."""

    verb = "backcross"
    backcross: Names
    """The parents."""
    recurrent: Names
    """The population that holds the recurrent father."""
    generations: Annotated[int, Field(ge=1, le=100, strict=True)] = 1
    """The generations of backcrossing. In those after the first, each plant has one seed."""

    @property
    def inputs(self) -> tuple[Input, ...]:
        return Input.all_of(self.backcross, self.recurrent)


class Clone(Breeding):
    """Makes copies with new ids. To test a clone again, no copy is needed."""

    verb = "clone"
    clone: Names
    """The individuals to copy."""


class IslandMating(PopulationStep):
    """Makes each island's next generation from random pairs of its adults. It needs sexes."""

    verb = "island_mating"
    island_mating: Names
    """The adults."""
    islands: Count
    """The number of islands."""
    pairs_per_island: Count
    """The young fill every island with this many females, and as many males."""
    migration: Annotated[float, Field(ge=0, le=1)] = 0.0
    """The chance that one of the young hatched on another island."""

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if 2 * self.islands * self.pairs_per_island > MOST_INDIVIDUALS:
            raise ValueError(f"islands × pairs_per_island can be at most {MOST_INDIVIDUALS // 2:,}")
        return self


class FieldTrend(Settings):
    """An AR1 × AR1 trend, over plots in complete randomised blocks that fill the field row by row.

    The trend is new in each trial and location. Each plot is then a record.
    """

    variance_ratio: NonNegativeFloat = 1.0
    """The trend's variance over the residual variance of a plot."""
    row_correlation: Annotated[float, Field(gt=-1, lt=1)] = 0.7
    """The correlation from one row to the next."""
    column_correlation: Annotated[float, Field(gt=-1, lt=1)] = 0.7
    """The correlation from one column to the next."""
    columns: Count | None = None
    """The field's width in plots. Default: about square."""


class YieldTrial(PopulationStep):
    """Holds the chosen individuals, with new phenotypes."""

    verb = "trial"
    trial: Names
    """The candidates for the trial."""
    replicates: PositiveFloat = 1.0
    """The plots at each location, and with each tester. A fraction stands for a noisier plot, such as a
    headrow.
    """
    locations: Annotated[int, Field(ge=1, le=1000, strict=True)] = 1
    """The number of locations. Each gives a record, and the phenotype is their mean."""
    traits: Names | None = None
    """The traits that are measured. Default: all."""
    testers: Names | None = None
    """Judge each entry by the mean of its hybrids with these testers."""
    tester_count: Count | None = None
    """Use only so many testers, from the front of their list. Default: all."""
    field: FieldTrend | None = None
    """Add a spatial trend."""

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
    """Fit genotype × environment in this form, where each year and location is an environment. It needs
    `records`.
    """
    field: bool = False
    """Fit the trend of each trial's field. Every trial is then an environment of its own, and `gxe` is
    `common` unless stated. It needs `records`.
    """


class ModelOptions(Modelling):
    weighted: bool = True
    """Weight the records by their replicates."""
    permanent: bool = True
    """Let an individual's records share more than its markers show. With this and `weighted` false, `A-REML`
    is AlphaSimR's `RRBLUP`.
    """
    relationships: Literal["markers", "pedigree", "single-step"] = "markers"
    """What relates the individuals. With `pedigree`, nobody is genotyped."""
    genotyped: Names | None = None
    """In a single step, the trials whose entries are genotyped, as the candidates are."""


class ModelStep(Step, ModelOptions):
    """Estimates that other steps select `by`. The model is trained anew each year."""

    verb = "model"
    model: Annotated[str | dict[str, JsonValue], one_of("a method's name, or its keys")]
    """The name of one of the study's methods, or anything else that `methods` takes."""
    records: Names | None = None
    """The trials that train it. With `last pyt` they end last year, and with `pyt` this year. Default: the
    candidates' own latest phenotypes.
    """
    years: Count = 3
    """How many of the latest years in which each of those trials was held are used."""
    trait: str | None = None
    """The trait that it estimates. Default: the first trait."""
    index: Annotated[dict[str, float], Field(min_length=2)] | None = None
    """Two or more traits that are fitted together, with their weights. A weight of 0 lets a trait help to
    predict the others.
    """
    effect: Literal["genetic", "additive"] = "additive"
    """The value that it estimates. `genetic` suits the choice of clones."""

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
