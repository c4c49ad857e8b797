"""Every number of a programme. The defaults are those of Hem et al. (2021)."""

from collections.abc import Collection, Mapping
from math import comb
from typing import Annotated, Any, Self

from pydantic import (
    Field,
    JsonValue,
    NonNegativeInt,
    PositiveInt,
    ValidationInfo,
    field_validator,
    model_validator,
)

from breeding_sim.settings import Name, Settings
from breeding_sim.simulate.circumstances import Budget, Environments, UnitCosts
from breeding_sim.simulate.key_types import AtLeastTwo, Names, at_most, one_of
from breeding_sim.simulate.population_settings import (
    EffectCorrelations,
    FirstTraitSettings,
    FounderFiles,
    FounderSettings,
    GenomeSettings,
    TraitSettings,
)
from breeding_sim.simulate.scheme import Changes, Scheme, changed, founder_groups, without_idle_models
from breeding_sim.simulate.scheme_checks import check_analysed, check_budget, check_scheme
from breeding_sim.simulate.species import SPECIES
from breeding_sim.simulate.steps import AnyStep, Input, Modelling, PopulationStep, Step, StepName, YieldTrial
from breeding_sim.simulate.wheat_stages import YIELD_TRIALS, StageSettings

_YEARS, _SHORTLIST = 30, 1110


class AnalysedTrials(Modelling):
    """Which stages become datasets. Nothing here changes the course of the programme.

    With a `scheme`, the defaults are its first trial in the last year, that trial's `traits` if it lists any,
    and a `min_maf` of 0.
    """

    stage: str | Annotated[tuple[StepName, ...], Field(min_length=1)] = "advanced"
    """The stages or steps whose individuals are scored. The column `trial` keeps several apart."""
    traits: Names | None = None
    """The traits to analyse, each in a dataset of its own. Default: the first trait."""
    years: tuple[PositiveInt, ...] = tuple(range(21, 31))
    """The years in which the stage is analysed."""
    lines: tuple[Annotated[int, Field(ge=3)], ...] = ()
    """The sizes of nested random samples of the stage. Each is a dataset. Default: every line."""
    records: Names | None = None
    """The trials whose records predict the stage, such as `[last pyt, last ayt]`. Default: the stage's own
    phenotypes.
    """
    record_years: PositiveInt = 3
    """How many of the latest years of each of those trials are used."""
    together: bool = False
    """Give each trait's dataset the other traits' records too. It needs `records`."""
    min_maf: Annotated[float, Field(ge=0, le=0.5)] = 0.05
    """Drop markers with a lower minor allele frequency among the lines analysed."""

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        listed = {"years": self.years, "lines": self.lines, "stage": self.stages, "traits": self.traits or ()}
        for key, values in listed.items():
            if len(set(values)) < len(values):
                raise ValueError(f"{key} lists a {'number' if key in ('years', 'lines') else 'name'} twice")
        if (self.gxe or self.field or self.together) and not self.records:
            raise ValueError("gxe, field and together need records, which may be those of the stage itself")
        if self.together and len(self.traits or ()) < 2:
            raise ValueError("together needs several traits")
        return self

    @property
    def stages(self) -> tuple[str, ...]:
        return (self.stage,) if isinstance(self.stage, str) else self.stage

    @property
    def training(self) -> tuple[Input, ...]:
        return Input.all_of(self.records)

    def name(self, year: int, lines: int | None, stage: str, trait: str) -> str:
        """It names the stage and the trait only where there are several."""
        parts = [f"year{year}"]
        if len(self.stages) > 1:
            parts.append(stage)
        if len(self.traits or ()) > 1:
            parts.append(trait)
        if lines:
            parts.append(f"lines{lines}")
        return "-".join(parts)


def _usual_trials(content: Mapping[str, Any]) -> dict[str, Any]:
    """Of settings that are not checked yet: the first trial that lasts, or else the first in the burn-in."""
    later = content.get("after_burn_in")
    changes = later if isinstance(later, Mapping) else {}

    def trial_keys(step: Any) -> dict[str, Any] | None:
        keys = dict(step) if isinstance(step, Mapping | Step) else {}
        return keys if YieldTrial.verb in keys else None

    trials = {
        name: keys
        for name, step in [*content["scheme"].items(), *changes.items()]
        if (keys := trial_keys(step))
    }
    if not trials or "stage" in content.get("trials", {}):
        return {"min_maf": 0}
    lasting = [name for name in trials if changes.get(name, {}) is not None]
    stage = (lasting or list(trials))[0]
    usual: dict[str, Any] = {"min_maf": 0, "stage": stage}
    if measured := trials[stage].get("traits"):
        usual["traits"] = measured
    if not lasting:
        usual["years"] = [burn_in] if (burn_in := content.get("burn_in")) else []
    return usual


def _additive(trait: Any) -> Any:
    return (
        {"dominance_variance": 0, "epistatic_variance": 0, **trait} if isinstance(trait, Mapping) else trait
    )


class Programme(Settings):
    """Founders, traits, and the scheme that breeds from them."""

    founders: FounderSettings | FounderFiles = FounderSettings()
    """Simulated founders, or your own if the mapping has `genotypes` and `map`."""
    bank_size: PositiveInt = 42
    """How many chromosomes are simulated together. Each replicate draws its own from them, without
    replacement.
    """
    males: Annotated[
        PositiveInt | Names | None, one_of("a number of the last founders, or their ids in quotes")
    ] = None
    """Gives the founders sexes. A number makes the last so many male. Ids, or patterns such as `M*`, name the
    males among your own founders. Default: no sexes.
    """
    genome: GenomeSettings = GenomeSettings()
    """The chromosomes, QTL and markers."""
    trait: FirstTraitSettings = FirstTraitSettings()
    """The first trait."""
    other_traits: dict[Name, TraitSettings] = Field(default_factory=dict)
    """More traits by name, on the same QTL. They need a `scheme` or a programme of your own."""
    correlations: EffectCorrelations = EffectCorrelations()
    """The correlations between the traits."""
    environments: Environments = Environments()
    """What the environments of one year, or of one location, have in common."""
    scheme: dict[StepName, AnyStep] = Field(default_factory=dict)
    """The programme's steps by name, in any order. A name starts with a letter, and has only letters, digits,
    `_` and `-`. Default: the wheat programme.
    """
    after_burn_in: dict[StepName, dict[str, JsonValue] | None] = Field(default_factory=dict)
    """New steps, and changes to steps, from year `burn_in` + 1. A step changes key by key, unless it gets
    another verb. `null` ends a step, or resets a key.
    """
    fill_pipeline: bool = False
    """Fill a scheme's pipeline from the founders before year 1, so that every stage is there from the start.
    Those cohorts cost nothing, and leave no records.
    """
    costs: UnitCosts = UnitCosts()
    """The prices of what the steps do."""
    budget: Budget | None = None
    """Sizes a scheme to a yearly cost."""
    years: PositiveInt = _YEARS
    """How many years the programme runs."""
    burn_in: NonNegativeInt = 0
    """The first years, before `after_burn_in`, `budget` and any selection on models in `stages` apply."""
    trials: AnalysedTrials = AnalysedTrials()
    """The stages and years that become datasets for the study's methods."""

    @property
    def traits(self) -> dict[str, TraitSettings]:
        return {self.trait.name: self.trait, **self.other_traits}

    @property
    def pools(self) -> int:
        return self.founders.pools if isinstance(self.founders, FounderSettings) else 1

    @property
    def fills_pipeline(self) -> bool:
        return self.fill_pipeline

    @property
    def has_costs(self) -> bool:
        return (
            self.costs != UnitCosts()
            or any(step.cost_each for step in self.scheme.values() if isinstance(step, PopulationStep))
            or any(change.get("cost_each") for change in self.after_burn_in.values() if change)
        )

    def schemes(self, selections: Collection[str] = ()) -> tuple[Scheme, Scheme]:
        """During the burn-in, and after it. Only the wheat programme has `selections`."""
        return without_idle_models(self.scheme), without_idle_models(changed(self.scheme, self.after_burn_in))

    @model_validator(mode="before")
    @classmethod
    def _with_scheme(cls, content: Any) -> Any:
        """A step set to null is gone. Unless stated, traits are additive, and the last year's first trial is
        analysed with every marker that varies.
        """
        scheme = content.get("scheme") if isinstance(content, Mapping) else None
        if not (isinstance(scheme, Mapping) and scheme):
            return content
        steps = {name: step for name, step in scheme.items() if step is not None}
        if isinstance(trials := content.get("trials", {}), Mapping):
            trials = {**_usual_trials({**content, "scheme": steps}), **trials}
            trials.setdefault("years", [content.get("years", _YEARS)] if "stage" in trials else [])
        defaults = {"trait": _additive(content.get("trait", {})), "trials": trials}
        if isinstance(others := content.get("other_traits"), Mapping):
            defaults["other_traits"] = {name: _additive(trait) for name, trait in others.items()}
        return {**content, "scheme": steps, **defaults}

    @field_validator("after_burn_in")
    @classmethod
    def _changes_make_steps(cls, changes: Changes, info: ValidationInfo) -> Changes:
        if "scheme" in info.data:
            if changes and not info.data["scheme"]:
                raise ValueError("this changes the steps of a scheme, and there is none")
            changed(info.data["scheme"], changes)
        return changes

    @model_validator(mode="before")
    @classmethod
    def _with_species(cls, content: Any) -> Any:
        """`species` is shorthand for keys of `founders` and `genome`. Those that are stated prevail."""
        if not (isinstance(content, Mapping) and "species" in content):
            return content
        content = dict(content)
        if (species := str(content.pop("species"))) not in SPECIES:
            raise ValueError(f"species must be one of {', '.join(SPECIES)}, not {species!r}")
        for key, kind in (("founders", FounderSettings), ("genome", GenomeSettings)):
            stated = content.get(key, {})
            if not isinstance(stated, Mapping) or stated.keys() >= kind.model_fields.keys():
                raise ValueError(
                    f"species has no effect on {key} unless that is a mapping which leaves keys to it. "
                    f"In a scenario, set source.{key} as a whole beside source.species"
                )
            if "genotypes" in stated:
                raise ValueError("species is for simulated founders, and founders names your own")
            content[key] = {**SPECIES[species][key], **stated}
        return content

    @field_validator("founders", mode="before")
    @classmethod
    def _kind_of_founders(cls, content: Any) -> Any:
        """Chosen here, so that an error names the keys of one kind only."""
        if isinstance(content, FounderFiles):
            return content
        are_files = isinstance(content, Mapping) and ("genotypes" in content or "map" in content)
        return (FounderFiles if are_files else FounderSettings).model_validate(content)

    @model_validator(mode="after")
    def _genome_fits_founders(self) -> Self:
        genome = self.genome
        if isinstance(self.founders, FounderFiles):  # the rest is checked once the files are read
            if genome.morgans_per_chromosome != GenomeSettings().morgans_per_chromosome:
                raise ValueError(
                    "genome.morgans_per_chromosome has no effect: founders.map gives the lengths"
                )
            return self
        at_most("genome.chromosomes", genome.chromosomes, self.bank_size, "in the bank (bank_size)")
        at_most(
            "genome.qtl_per_chromosome + genome.markers_per_chromosome",
            genome.qtl_per_chromosome + genome.markers_per_chromosome,
            self.founders.sites,
            "founders.sites",
        )
        if self.trait.epistatic_variance and genome.chromosomes * genome.qtl_per_chromosome % 2:
            raise ValueError(
                "genome.chromosomes × genome.qtl_per_chromosome must be even, "
                "because epistasis pairs the QTL (or set trait.epistatic_variance to 0)"
            )
        return self

    @model_validator(mode="after")
    def _traits_agree(self) -> Self:
        if self.trait.name in self.other_traits:
            raise ValueError(
                f"other_traits cannot hold {self.trait.name}, which is the name of the first trait"
            )
        if not self.other_traits and self.correlations != EffectCorrelations():
            raise ValueError("correlations are between traits, and other_traits names none")
        if self.other_traits:
            # Here, because reading other settings needs no numpy.
            from breeding_sim.simulate.correlations import correlation_matrix

            for kind, stated in self.correlations:
                correlation_matrix(stated, 1 + len(self.other_traits), f"correlations.{kind}")
        return self

    @model_validator(mode="after")
    def _years_agree(self) -> Self:
        at_most("trials.years", max(self.trials.years, default=0), self.years, "years")
        at_most("burn_in", self.burn_in, self.years, "years")
        if (self.after_burn_in or self.budget) and self.burn_in == self.years:
            raise ValueError("burn_in leaves no year for after_burn_in or the budget")
        if self.environments.years:
            at_most("years", self.years, len(self.environments.years), "environments.years")
        return self

    @model_validator(mode="after")
    def _scheme_holds_together(self) -> Self:
        if not self.scheme:
            if self.budget:
                raise ValueError("budget adjusts a step of a scheme, and there is none")
            return self
        first, later = self.scheme, changed(self.scheme, self.after_burn_in)
        groups = founder_groups(self.pools)
        check_scheme(first, {}, groups, self.traits)
        try:
            check_scheme(later, first, groups, self.traits)
        except ValueError as error:
            raise ValueError(f"after the burn-in, {error}") from None
        if self.budget:
            check_budget(self.budget.adjust, later)
        return self

    @model_validator(mode="after")
    def _analysed_traits_exist(self) -> Self:
        if unknown := set(self.trials.traits or ()) - self.traits.keys():
            raise ValueError(f"trials.traits has {min(unknown)}, and the traits are {', '.join(self.traits)}")
        return self


class WheatProgramme(Programme):
    """Founders, traits and a breeding programme. The defaults are the wheat programme of Hem et al. (2021).

    Shorthands:
        species: `wheat`, `maize` or `cattle`. It sets the keys of `founders` and `genome` that you leave out.
    """

    stages: StageSettings = StageSettings()
    """The sizes of the wheat programme. `scheme` replaces it."""
    shortlist: AtLeastTwo = _SHORTLIST
    """In the wheat programme, the most candidates that a model ranks, unless twice the number kept is more.
    They are those with the best phenotypes.
    """

    @property
    def has_own_scheme(self) -> bool:
        """Whether a user's scheme replaces `stages`, which then need not agree with the other settings."""
        return bool(self.scheme)

    @property
    def fills_pipeline(self) -> bool:
        return self.fill_pipeline or not self.scheme

    def schemes(self, selections: Collection[str] = ()) -> tuple[Scheme, Scheme]:
        """After the burn-in, models make these `selections` of the built-in stages."""
        if self.scheme:
            return super().schemes()
        scheme = self.stages.scheme()
        return scheme, changed(scheme, self.stages.on_models(selections, self.shortlist))

    @model_validator(mode="after")
    def _stages_agree(self) -> Self:
        stages, trials = self.stages, self.trials
        if self.scheme and (stages != StageSettings() or self.shortlist != _SHORTLIST):
            raise ValueError("stages and shortlist are the wheat programme's, which scheme replaces")
        if self.has_own_scheme and not self.scheme:  # a generator's stages are known only once it runs
            return self
        first, later = self.schemes()
        check_analysed(
            trials.stages if trials.years else (),
            trials.training,
            trials.traits or [self.trait.name],
            {**first, **later},
            self.traits,
        )
        if self.scheme:
            return self
        if self.other_traits:
            raise ValueError(
                "other_traits needs a programme of your own: the built-in stages measure one trait"
            )
        if isinstance(self.founders, FounderSettings):
            at_most("stages.crosses", stages.crosses, comb(self.founders.lines, 2), "pairs of founders.lines")
        for stage in trials.stages if trials.years else ():
            if stage not in ("headrow", *YIELD_TRIALS) and not trials.records:
                raise ValueError(f"trials.stage {stage} has no phenotypes, so it needs trials.records")
            at_most("trials.lines", max(trials.lines, default=0), stages.sizes[stage], f"in stage {stage}")
        return self
