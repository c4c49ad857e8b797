"""A scheme: named steps that are taken every year, and the order that their inputs give them."""

from collections.abc import Collection, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

from pydantic import TypeAdapter

from breeding_sim.errors import did_you_mean
from breeding_sim.simulate.steps import (
    FOUNDERS,
    STEPS,
    AnyStep,
    Input,
    ModelStep,
    PopulationStep,
    Step,
)

Scheme = Mapping[str, Step]
Changes = Mapping[str, Mapping[str, Any] | None]

_SCHEME = TypeAdapter(dict[str, AnyStep])


def changed(scheme: Scheme, changes: Changes) -> Scheme:
    """A step changes key by key, unless it is new or gets another verb. None ends a step, or resets a key."""
    steps: dict[str, Any] = dict(scheme)
    for name, change in changes.items():
        before = scheme.get(name)
        if change is None:
            if before is None:
                raise ValueError(f"there is no step {name} to end. {advice(name, scheme)}")
            del steps[name]
            continue
        if before is not None and change.keys() & STEPS.keys() <= {before.verb}:
            stated = before.model_dump()
            if isinstance(field := change.get("field"), Mapping):
                change = {**change, "field": {**(stated.get("field") or {}), **field}}
            change = {**stated, **change}
        elif before is None and not change.keys() & STEPS.keys():
            raise ValueError(f"there is no step {name} to change. {advice(name, scheme)}")
        steps[name] = {key: value for key, value in change.items() if value is not None}
    return _SCHEME.validate_python(steps)


def in_order(scheme: Scheme) -> list[str]:
    """Every step comes after those whose results of the same year it uses."""
    needs = {name: [one.name for one in _uses(step) if not one.years_back] for name, step in scheme.items()}
    try:
        return [name for name in TopologicalSorter(needs).static_order() if name in scheme]
    except CycleError as error:
        loop = error.args[1]
        raise ValueError(
            f"step {loop[1]} needs itself within one year ({' → '.join(loop)}). "
            f"To take last year's, write `last {loop[0]}`"
        ) from None


def ages(scheme: Scheme, given: Collection[str]) -> dict[str, int]:
    """The first year in which each step can be taken, if the `given` populations are there from the start."""
    known = dict.fromkeys([*given, *(name for name, step in scheme.items() if start_of(step))], 0)
    while ready := {
        name: max([1, *(known[one.name] + one.years_back for one in step.inputs)])
        for name, step in scheme.items()
        if name not in known and all(one.name in known for one in step.inputs)
    }:
        known |= ready
    return {name: age for name, age in known.items() if name in scheme}


def start_of(step: Step) -> PopulationStep | None:
    start = step.start if isinstance(step, PopulationStep) else None
    return start if isinstance(start, PopulationStep) else None


def without_idle_models(scheme: Scheme) -> Scheme:
    used = {name for step in scheme.values() for name in step.criteria}
    return {name: step for name, step in scheme.items() if name in used or not isinstance(step, ModelStep)}


def models_of(*schemes: Scheme) -> list[ModelStep]:
    return [step for scheme in schemes for step in scheme.values() if isinstance(step, ModelStep)]


def founder_groups(pools: int) -> list[str]:
    return [FOUNDERS, *(f"pool {number}" for number in range(1, pools + 1) if pools > 1)]


def advice(name: str, known: Collection[str]) -> str:
    return did_you_mean(name, known) or f"The choices are {', '.join(known) or 'none'}"


def _uses(step: Step) -> list[Input]:
    training = step.training if isinstance(step, ModelStep) else ()
    return [*step.inputs, *training, *(Input(name, 0) for name in step.criteria)]
