"""A step of a scheme in plain words."""

from collections.abc import Mapping
from functools import singledispatch

from breeding_sim.data.wording import counted
from breeding_sim.report.wording import in_prose
from breeding_sim.simulate import steps
from breeding_sim.simulate.scheme import start_of

_SEXES = {"F": "female", "M": "male"}
_RELATIONSHIPS = {"markers": "", "pedigree": " on the pedigree", "single-step": " in a single step"}


def described(name: str, step: steps.Step) -> str:
    """One or two sentences."""
    if isinstance(step, steps.ModelStep):
        return _model(name, step)
    assert isinstance(step, steps.PopulationStep)
    start = start_of(step)
    beginning = f" Starts as {_action(start)}." if start else ""
    action = _action(step)
    # A selection may open with a user's name, which keeps its case.
    if not isinstance(step, steps.Select) or action.startswith(("the ", "last year's ")):
        action = action[0].upper() + action[1:]
    return f"{action}.{beginning}"


def _sources(names: tuple[str, ...]) -> str:
    inputs = steps.Input.all_of(names)
    if all(one.years_back for one in inputs):
        return "last year's " + in_prose([one.name for one in inputs], 6)
    return in_prose([f"last year's {one.name}" if one.years_back else one.name for one in inputs], 6)


def _chosen(step: steps.PopulationStep) -> str:
    """Such as `the best 30 of last year's pyt, by phenotype`."""
    among = _sources(getattr(step, step.verb))
    if step.named:
        among = f"{in_prose(step.named)} in {among}"
    if step.sex:
        among = f"the {_SEXES[step.sex]}s of {among}"
    if step.first:
        among = f"the first {step.first:,} of {among}"
    if not step.ranks:
        return among
    if step.families:
        among = f"the best {step.families:,} families of {among}"
    if isinstance(step.best, dict):
        among = f"the best {in_prose([counted(n, _SEXES[sex]) for sex, n in step.best.items()])} of {among}"
    elif isinstance(step.best, str):
        among = f"the best {step.best} of {among}"
    elif step.best:
        among = f"the best {step.best:,} of {among}"
    elif step.per_family:
        among = f"the best {step.per_family:,} per family of {among}"
    limits = [
        f"at most {step.per_family:,} per family" if step.best and step.per_family else "",
        f"among the {step.shortlist:,} best phenotypes" if step.shortlist else "",
    ]
    return f"{among} ({', '.join(filter(None, [_criterion(step), *limits]))})"


def _criterion(step: steps.PopulationStep) -> str:
    return "ranked at random" if step.by == steps.RANDOM else f"by {_weighted_sum(step.criteria)}"


def _weighted_sum(weights: Mapping[str, float]) -> str:
    terms = [name if weight == 1 else f"{weight:.3g} × {name}" for name, weight in weights.items()]
    return " + ".join(terms).replace("+ -", "− ")


@singledispatch
def _action(step: steps.PopulationStep) -> str:
    raise NotImplementedError(step.verb)


@_action.register
def _select(step: steps.Select) -> str:
    return _chosen(step)


@_action.register
def _renew(step: steps.Renew) -> str:
    return f"the oldest give way to {_chosen(step)}"


@_action.register
def _cross(step: steps.Cross) -> str:
    count = step.crosses or len(step.plan)
    kind = "planned cross" if step.plan else "cross"
    crosses = f"{count:,} {kind}{'es' if count > 1 else ''}" if count else f"{step.design} crosses"
    parents = (
        f"of {_chosen(step)} with {_sources(step.fathers)}" if step.fathers else f"among {_chosen(step)}"
    )
    parts = [f"{crosses} {parents}"]
    if step.inbreeding_rate:
        parts.append(f"by optimal contributions at {100 * step.inbreeding_rate:.3g}% inbreeding")
    if step.progeny > 1:
        parts.append(f"{step.progeny:,} progeny each")
    if step.cycles > 1:
        parts.append(f"in {step.cycles} cycles a year")
    return ", ".join(parts)


@_action.register
def _doubled_haploids(step: steps.DoubledHaploids) -> str:
    return f"{counted(step.progeny, 'doubled haploid')} from each of {_chosen(step)}"


@_action.register
def _self_pollinate(step: steps.SelfPollinate) -> str:
    descent = f", by single-seed descent for {step.generations} generations" if step.generations > 1 else ""
    return f"{step.progeny:,} selfed progeny from each of {_chosen(step)}{descent}"


@_action.register
def _backcross(step: steps.Backcross) -> str:
    times = f" {step.generations} times" if step.generations > 1 else ""
    parent = _sources(step.recurrent)
    return f"{step.progeny:,} progeny from each of {_chosen(step)}, backcrossed{times} to {parent}"


@_action.register
def _clone(step: steps.Clone) -> str:
    return f"{counted(step.progeny, 'clone')} of each of {_chosen(step)}"


@_action.register
def _island_mating(step: steps.IslandMating) -> str:
    pairs = f"{counted(step.pairs_per_island, 'random pair')} on each of {counted(step.islands, 'island')}"
    return f"the young of {pairs}, from {_chosen(step)}, with {100 * step.migration:.3g}% migrants"


@_action.register
def _trial(step: steps.YieldTrial) -> str:
    parts = [f"a trial of {_chosen(step)}"]
    if step.testers:
        parts.append(f"with {step.tester_count or 'each'} of {_sources(step.testers)}")
    plots = f"{step.replicates:.3g}\N{NO-BREAK SPACE}replicate{'' if step.replicates == 1 else 's'}"
    parts.append(f"{plots} at each of {step.locations:,} locations" if step.locations > 1 else plots)
    if step.traits:
        parts.append(f"for {in_prose(step.traits)}")
    if step.field:
        parts.append("in a field with a trend")
    return ", ".join(parts)


def _model(name: str, step: steps.ModelStep) -> str:
    method = step.model if isinstance(step.model, str) else str(step.model.get("name", "A model"))
    if name == f"{method}_model":  # the wheat programme's are named after their selections
        return "The scenario's method, trained on the candidates' phenotypes."
    records = "the candidates' phenotypes"
    if step.records:
        trials = in_prose([one.name for one in step.training], 6)
        until = ", up to last year" if all(one.years_back for one in step.training) else ""
        records = f"{counted(step.years, 'year')} of {trials}{until}"
    target = step.trait or (step.index and _weighted_sum(step.index))
    subject = f"{method}{_RELATIONSHIPS[step.relationships]}" + (f" for {target}" if target else "")
    return f"{subject}, trained on {records}. It estimates {step.effect} values."
