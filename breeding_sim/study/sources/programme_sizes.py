"""How large a programme's stages and datasets will be, and what simulating it costs, before it has run."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from breeding_sim.simulate.population_settings import FounderFiles, FounderSettings
from breeding_sim.simulate.scheme import models_of
from breeding_sim.study.planning import costs
from breeding_sim.study.planning.costs import Cost

if TYPE_CHECKING:
    from breeding_sim.simulate.rehearsal import Outline
    from breeding_sim.study.sources.programme import ProgrammeSource

_USUAL_TRAINING = 500  # individuals, for a first guess at the cost of a model

_outlines: dict[tuple[str, tuple[str, ...]], Outline] = {}


class TrialSize(NamedTuple):
    scored: int
    individuals: int  # with those who only lend their records


def trial_sizes(source: ProgrammeSource, unknown: int = 100) -> list[TrialSize]:
    """Of each dataset of a replicate. A user's generator is taken to yield trials of `unknown` lines."""
    trials = source.trials
    if not source.programme and (source.scheme or trials.records):
        return [TrialSize(*sizes) for year in outline_of(source).years for sizes in year.trials]
    wholes = [unknown if source.programme else source.stages.sizes[stage] for stage in trials.stages]
    sizes = [TrialSize(size, size) for whole in wholes for size in trials.lines or [whole]]
    return sizes * len(trials.years) * len(trials.traits or [source.trait])


def cost_of_replicate(source: ProgrammeSource) -> Cost:
    genome = source.genome
    if source.scheme:
        sizes = [year.sizes for year in outline_of(source).years]
        individuals = sum(sum(year.values()) for year in sizes)
        fits = [
            (source.models[model.selector], min(model.years * max(sizes[-1].values()), _USUAL_TRAINING))
            for model in models_of(source.schemes()[1])
        ]
    else:
        lines = source.stages.sizes
        individuals = lines["f3"] * (source.years + 4)
        candidates = {
            "preliminary": 2 * lines["preliminary"],
            "advanced": lines["preliminary"],
            "elite": lines["advanced"],
            "parents": lines["preliminary"] + lines["advanced"] + lines["elite"],
        }
        fits = [(choice, candidates[stage]) for stage, choice in source.selection.items()]
    breeding = Cost(
        seconds=0.05 + individuals * genome.chromosomes * genome.qtl_per_chromosome / 5.5e9,
        disk_bytes=sum(size.individuals for size in trial_sizes(source))
        * (50 + genome.chromosomes * genome.markers_per_chromosome / 16),
        basis="guess" if source.has_own_scheme else "rule",
    )
    selections = [costs.of_fit(choice.method, count) for choice, count in fits]
    return Cost.together([breeding, *selections * (source.years - source.burn_in)])


def founder_names(founders: FounderSettings | FounderFiles) -> tuple[str, ...]:
    if isinstance(founders, FounderSettings):
        return tuple(str(number + 1) for number in range(founders.lines))
    return _names_in(founders, tuple(file.stat().st_mtime_ns for file in founders.files() if file.exists()))


@lru_cache
def _names_in(files: FounderFiles, _modified: tuple[int, ...]) -> tuple[str, ...]:
    """The times are there so that an edited file is read again."""
    from breeding_sim.simulate.founder_files import read_founders

    return read_founders(files).ids


def outline_of(source: ProgrammeSource) -> Outline:
    """Scenarios that differ only in their genetics share one."""
    from breeding_sim.simulate.rehearsal import outline

    names = founder_names(source.founders)
    key = source.model_dump_json(exclude={"trait", "genome", "correlations", "models"}), names
    if key not in _outlines:
        _outlines[key] = outline(source, names, source.selection)
    return _outlines[key]
