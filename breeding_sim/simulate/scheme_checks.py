"""The mistakes in a scheme that show without running it. Each raises a `ValueError` that names the step."""

from collections.abc import Collection, Iterator

from breeding_sim.simulate.scheme import Scheme, advice, ages, in_order, start_of
from breeding_sim.simulate.steps import (
    FOUNDERS,
    PHENOTYPE,
    RANDOM,
    TRUTH,
    Input,
    ModelStep,
    PopulationStep,
    Step,
    YieldTrial,
)


def check_scheme(scheme: Scheme, earlier: Scheme, groups: Collection[str], traits: Collection[str]) -> None:
    """`earlier` is the scheme of the burn-in, if this follows it."""
    models = [name for name, step in scheme.items() if isinstance(step, ModelStep)]
    criteria = [PHENOTYPE, *traits, *models, RANDOM, *(f"{TRUTH} {trait}" for trait in traits)]
    at_the_start = [*groups, *_populations(earlier)]
    started = [name for name, step in scheme.items() if start_of(step)]
    for name, step in scheme.items():
        if name in (FOUNDERS, "last", PHENOTYPE, RANDOM, *traits):
            raise ValueError(f"step {name} needs another name, since this one means something else")
        start = start_of(step)
        faults = [
            *_unknown([one.name for one in step.inputs], [*groups, *_populations(scheme)], "population"),
            *_unknown(step.criteria, criteria, "criterion"),
            *_unknown(_traits(step), traits, "trait"),
            *_unknown(
                [one.name for one in start.inputs] if start else [], [*at_the_start, *started], "start"
            ),
            *_unknown(start.criteria if start else [], set(criteria) - set(models), "start's criterion"),
            *(_model_faults(step, {**earlier, **scheme}, traits) if isinstance(step, ModelStep) else []),
        ]
        if faults:
            raise ValueError(f"step {name}: {faults[0]}")
    in_order(scheme)  # refuses a loop
    reached = ages(scheme, at_the_start)
    if stuck := [name for name in scheme if name not in reached]:
        raise ValueError(
            f"the steps {', '.join(stuck)} wait for each other for ever. "
            "Give one of them its first members, as in start: founders"
        )


def check_analysed(
    stages: Collection[str],
    records: tuple[Input, ...],
    analysed: Collection[str],
    scheme: Scheme,
    traits: Collection[str],
) -> None:
    faults = [f"trials.stage: {fault}" for fault in _unknown(stages, _populations(scheme), "stage")]
    faults += [f"trials.records: {fault}" for fault in _training_faults(records, analysed, scheme, traits)]
    if faults:
        raise ValueError(faults[0])


def check_budget(adjusted: Collection[str], scheme: Scheme) -> None:
    numbers = [
        f"{name}.{key}"
        for name, step in scheme.items()
        for key, value in step
        if type(value) is int or key == "replicates"
    ]
    for key in adjusted:
        if key not in numbers:
            raise ValueError(f"budget.adjust: the scheme states no number {key}. {advice(key, numbers)}")


def _model_faults(model: ModelStep, scheme: Scheme, traits: Collection[str]) -> Iterator[str]:
    yield from _training_faults(model.training, model.traits or [next(iter(traits))], scheme, traits)
    yield from _unknown(model.genotyped or (), [one.name for one in model.training], "trial in its records")


def _training_faults(
    records: tuple[Input, ...], wanted: Collection[str], scheme: Scheme, traits: Collection[str]
) -> Iterator[str]:
    trials = {name: step for name, step in scheme.items() if isinstance(step, YieldTrial)}
    yield from _unknown([one.name for one in records], trials, "trial")
    measured = {one.name: trials[one.name].traits or traits for one in records if one.name in trials}
    for name, own in measured.items():
        if not set(own) & set(wanted):
            yield f"the trial {name} does not measure {' or '.join(wanted)}"
    if measured and (unmeasured := set(wanted).difference(*measured.values())):
        yield f"none of the trials measures {min(unmeasured)}"


def _populations(scheme: Scheme) -> list[str]:
    return [name for name, step in scheme.items() if isinstance(step, PopulationStep)]


def _traits(step: Step) -> Collection[str]:
    if isinstance(step, ModelStep):
        return step.traits
    return (step.traits or ()) if isinstance(step, YieldTrial) else ()


def _unknown(names: Collection[str], known: Collection[str], kind: str) -> list[str]:
    return [f"there is no {kind} {name!r}. {advice(name, known)}" for name in names if name not in known]
