"""A study's grid of scenarios. Each is the study itself, with some settings changed.

Every combination of the axes' levels is a scenario. An axis is a setting's path with a list of values, or a
name with named levels that each map paths to values. A path is one of these:

- `source.KEY…`, for any setting of the source;
- `methods.KEY…`, for that setting of every method that has it;
- `methods.NAME.KEY…`, for that setting of one method.

Nothing that is random depends on a scenario's name, so all scenarios have common random numbers.
"""

import copy
import json
import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

from breeding_sim.data.wording import listed
from breeding_sim.errors import InputError
from breeding_sim.model.engines import ENGINES
from breeding_sim.study.spec.study import MAX_REPLICATES, Study

BASE_SCENARIO = "base"
MAX_SCENARIOS = 1000

Changes = Mapping[str, Any]  # new values, by the dotted path of the setting


class Scenario(NamedTuple):
    levels: dict[str, str]  # by axis
    study: Study


def scenarios_of(study: Study) -> dict[str, Scenario]:
    """By the name that the `scenario` column gives them. The last axis varies fastest."""
    scenarios = _grid(study) if study.scenarios else {BASE_SCENARIO: Scenario({}, study)}
    idle = [one.study.source.idle_parts() for one in scenarios.values()]
    if never_used := set.intersection(*idle):
        raise InputError(min(never_used))
    return scenarios


def _grid(study: Study) -> dict[str, Scenario]:
    axes = [_levels(key, stated) for key, stated in study.scenarios.items()]
    count = math.prod(map(len, axes))
    if count > MAX_SCENARIOS or count * study.replicates > MAX_REPLICATES:
        raise InputError(
            f"The grid has {count:,} scenarios of {study.replicates:,} replicates. The limits are "
            f"{MAX_SCENARIOS:,} scenarios, and {MAX_REPLICATES:,} replicates in all."
        )
    titles, base = _titles(list(study.scenarios)), study.model_dump(exclude={"scenarios"})
    scenarios = {}
    for chosen in product(*axes):
        levels = dict(zip(titles, chosen, strict=True))
        name = ", ".join(f"{title}={level}" for title, level in levels.items())
        changes = [axis[level] for axis, level in zip(axes, chosen, strict=True)]
        scenarios[name] = Scenario(
            levels, Study.parse(_changed(base, changes), origin=f"The scenario {name}")
        )
        _check_not_overruled(name, scenarios[name].study, changes)
    if len({scenario.study.source.kind for scenario in scenarios.values()}) > 1:
        raise InputError("scenarios: every scenario must have the same kind of source.")
    _check_levels_act(list(scenarios.values()))
    return scenarios


def twin_levels(grid: Sequence[tuple[Mapping[str, str], Hashable]]) -> Iterator[tuple[str, str, str]]:
    """An axis and two of its levels that have the same outcome, whatever the levels of the other axes.

    `grid` holds each scenario's levels and outcome, in order.
    """
    for axis in grid[0][0]:
        outcomes, first_with = defaultdict(list), dict[Hashable, str]()
        for levels, outcome in grid:
            outcomes[levels[axis]].append(outcome)
        for level, of_level in outcomes.items():
            if (first := first_with.setdefault(tuple(of_level), level)) != level:
                yield axis, first, level


def _check_not_overruled(name: str, study: Study, of_each_axis: Sequence[Changes]) -> None:
    paths = [path for changes in of_each_axis for path in _leaves(changes)]
    for key, reason in study.source.overruled_keys().items():
        if found := [path for path in paths if f"{path}.".startswith(f"source.{key}.")]:
            raise InputError(f"scenarios: {found[0]} has no effect in the scenario {name}: {reason}.")


def _check_levels_act(scenarios: Sequence[Scenario]) -> None:
    """Levels whose settings differ, and nothing else, would pass for a finding that these do not matter."""
    for axis, *twins in twin_levels([(one.levels, _in_effect(one.study)) for one in scenarios]):
        first, second = (
            next(_settings(one.study) for one in scenarios if one.levels[axis] == level) for level in twins
        )
        if keys := [key for key in first | second if first.get(key) != second.get(key)]:
            raise InputError(
                f"scenarios: the levels {' and '.join(twins)} of {axis} would give the same results, because "
                f"{listed(keys)} has no effect in this study."
            )


def _settings(study: Study) -> dict[str, Any]:
    """By dotted path."""
    content = study.model_dump(mode="json")
    methods = {
        part: {method["name"]: method for method in content[part]} for part in ("methods", "whole_methods")
    }
    return _leaves({"source": content["source"], **methods})


def _in_effect(study: Study) -> str:
    """The settings as the source and the models take them."""
    moot = tuple(f"{key}." for key in study.source.moot_keys())
    source = {
        key: value
        for key, value in _leaves(study.source.model_dump()).items()
        if not f"{key}.".startswith(moot)
    }
    methods = []
    for method in (*study.methods, *study.whole_methods):
        by_rule = method.components and method.components.count == "best"
        # Any variance will do that no user would state.
        prior = method.prior and method.prior.spelt_out((*method.terms, "residual"), math.pi)
        methods.append(
            (
                prior,
                method.model_dump(
                    exclude={"prior": True, "components": set() if by_rule else {"heritability"}}
                ),
            )
        )
    return repr((source, methods))


def _leaves(settings: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    leaves: dict[str, Any] = {}
    for key, value in settings.items():
        is_branch = isinstance(value, Mapping) and value
        leaves |= _leaves(value, f"{prefix}{key}.") if is_branch else {f"{prefix}{key}": value}
    return leaves


def _levels(key: str, stated: Any) -> dict[str, Changes]:
    levels: list[tuple[str, Any]] = []
    if isinstance(stated, list):
        levels = [(_as_text(value), {key: value}) for value in stated]
    elif isinstance(stated, Mapping):
        levels = [(_as_text(name), {} if changes is None else changes) for name, changes in stated.items()]
    if not levels or not all(isinstance(changes, Mapping) for _, changes in levels):
        raise InputError(
            f"scenarios: {key} needs a list of values, or named levels that each map settings to values."
        )
    if len(dict(levels)) < len(levels):
        raise InputError(f"scenarios: {key} lists a value twice.")
    return dict(levels)


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str)


def _titles(keys: Sequence[str]) -> list[str]:
    """The last part of each path, unless that is ambiguous."""
    ends = [key.rpartition(".")[2] for key in keys]
    return [end if ends.count(end) == 1 else key for key, end in zip(keys, ends, strict=True)]


def _changed(base: dict[str, Any], of_each_axis: Sequence[Changes]) -> dict[str, Any]:
    changes = [(str(path), value) for changes in of_each_axis for path, value in changes.items()]
    if twice := [path for path, count in Counter(path for path, _ in changes).items() if count > 1]:
        raise InputError(f"scenarios: two axes set {twice[0]}.")
    content = copy.deepcopy(base)
    # A whole mapping is replaced before anything inside it is set.
    for path, value in sorted(changes, key=lambda change: change[0].count(".")):
        part, _, rest = path.partition(".")
        if part == "source" and rest:
            targets = [(content["source"], rest)]
        elif part == "methods" and rest:
            targets = _methods_to_change([*content["methods"], *content["whole_methods"]], rest)
        else:
            raise InputError(f"scenarios: {path} must be a path that starts with `source.` or `methods.`.")
        for settings, keys in targets:
            _set(settings, keys.split("."), copy.deepcopy(value), path)
    return content


def _methods_to_change(methods: Sequence[dict[str, Any]], path: str) -> list[tuple[dict[str, Any], str]]:
    """The method whose name starts the path, or else all that have such a setting."""
    named = [method["name"] for method in methods if path.startswith(f"{method['name']}.")]
    if name := max(named, key=len, default=None):
        keys, chosen = path.removeprefix(f"{name}."), [method for method in methods if method["name"] == name]
    else:
        keys, chosen = (
            path,
            [method for method in methods if _has(_with_every_option(method), path.split("."))],
        )
    if not chosen:
        raise InputError(f"scenarios: no method has the setting {path}, and none has a name that starts it.")
    if keys in ("name", "label"):
        raise InputError(f"scenarios: a method has the same {keys} in every scenario.")
    return [(method, keys) for method in chosen]


def _with_every_option(method: Mapping[str, Any]) -> dict[str, Any]:
    """A method has all the options of its engine, whether or not it states them."""
    options = ENGINES[method["engine"]].options
    defaults = options.load()().model_dump() if options else {}
    return {**method, "options": defaults | method["options"]}


def _has(settings: Any, keys: Sequence[str]) -> bool:
    return not keys or (
        isinstance(settings, Mapping) and keys[0] in settings and _has(settings[keys[0]], keys[1:])
    )


def _set(settings: Any, keys: Sequence[str], value: Any, path: str) -> None:
    if not isinstance(settings, dict):
        raise InputError(f"scenarios: {path} leads into {_as_text(settings)}, which has no keys.")
    if len(keys) == 1:
        settings[keys[0]] = value
    else:
        _set(settings.setdefault(keys[0], {}), keys[1:], value, path)
