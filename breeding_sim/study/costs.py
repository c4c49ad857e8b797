"""What a replicate of each recipe costs: as the store's last job measured it, or else by a rough rule.

Costs set the size of batches, a cluster's limits and a dry run's estimate. No result depends on them.
The rules are for the machine of docs/performance.md.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, Self

from pydantic import ValidationError

from breeding_sim.files import write_text
from breeding_sim.model.methods import MARKER_ENGINES, Method
from breeding_sim.settings import Settings
from breeding_sim.simulate.settings import FounderSettings
from breeding_sim.study.sources import ProgrammeSource, Source

COST = "cost.json"
START_SECONDS = 1.5  # of any job
_LEAST_MEGABYTES = 500

# For 100 lines, with one, two and three genetic terms.
_QUADRATURE_SECONDS = (0.003, 0.007, 0.025)
_LIKELIHOOD_SECONDS = (0.005, 0.014, 0.022)
_SAMPLER_SECONDS = 5.0
_OWN_SECONDS = 0.3
_SIZE_EXPONENT = 2.3


class Cost(Settings):
    """A guess is for work whose size planning cannot see: a user's code, or data that it has not read."""

    seconds: float
    disk_bytes: float = 0
    megabytes: float = _LEAST_MEGABYTES  # the peak of memory, which does not grow with a batch
    basis: Literal["measured", "rule", "guess"] = "rule"

    @classmethod
    def together(cls, costs: Sequence[Self], *, times: int = 1) -> Self:
        return cls(
            seconds=times * sum(cost.seconds for cost in costs),
            disk_bytes=times * sum(cost.disk_bytes for cost in costs),
            megabytes=max(cost.megabytes for cost in costs),
            basis=max((cost.basis for cost in costs), key=("measured", "rule", "guess").index),
        )

    def save(self, folder: Path) -> None:
        write_text(folder / COST, self.model_dump_json())

    def unless_measured(self, folder: Path) -> Self:
        with suppress(FileNotFoundError, ValidationError):
            return self.model_validate_json((folder / COST).read_bytes())
        return self


PREPARATION = Cost(seconds=30, disk_bytes=5e7, megabytes=4000, basis="guess")
REPEAT_OF_FOLDS = Cost(seconds=120, disk_bytes=1e5, megabytes=4000, basis="guess")
METRIC = Cost(seconds=0.02, disk_bytes=200, basis="guess")


def of_chromosome(founders: FounderSettings) -> Cost:
    relative = founders.base_pairs * founders.recombination_rate / 1.44
    return Cost(seconds=3 * relative, disk_bytes=founders.sites * (8 + founders.lines / 8))


def of_programme(source: ProgrammeSource) -> Cost:
    stages, genome = source.stages, source.genome
    f3_lines = stages.crosses * stages.f1_per_cross * stages.f2_per_f1 * stages.f3_per_f2
    calls = f3_lines * genome.chromosomes * genome.qtl_per_chromosome * (source.years + 4)
    candidates = {
        "preliminary": 2 * stages.preliminary.lines,
        "advanced": stages.preliminary.lines,
        "elite": stages.advanced.lines,
        "parents": stages.preliminary.lines + stages.advanced.lines + stages.elite.lines,
    }
    selections = [_of_fit(choice.method, candidates[stage]) for stage, choice in source.selection.items()]
    breeding = Cost(
        seconds=0.05 + calls / 5.5e9,
        disk_bytes=sum(_sizes(source)) * (50 + genome.chromosomes * genome.markers_per_chromosome / 16),
        basis="guess" if source.programme else "rule",
    )
    return Cost.together([breeding, *selections * (source.years - source.burn_in)])


def of_fits(methods: Iterable[Method], source: ProgrammeSource) -> Cost:
    return Cost.together([_of_fit(method, lines) for method in methods for lines in _sizes(source)])


def datasets_of(source: Source) -> int:
    """In one replicate. Only reading the data tells how many trials there are to cut into folds."""
    return len(_sizes(source)) if isinstance(source, ProgrammeSource) else 50


def of_summary(fits: int) -> Cost:
    return Cost(seconds=15 + fits / 20_000, disk_bytes=5e6 + 150 * fits, megabytes=700 + fits / 800)


def _of_fit(method: Method, lines: int) -> Cost:
    if method.engine == "own":
        seconds = _OWN_SECONDS
    elif method.engine == "phenotype":
        seconds = 0.0
    elif method.engine.startswith("stan") or method.engine in MARKER_ENGINES:
        seconds = _SAMPLER_SECONDS
    else:
        by_terms = _QUADRATURE_SECONDS if method.engine == "quadrature" else _LIKELIHOOD_SECONDS
        seconds = by_terms[len(method.terms) - 1]
    return Cost(
        seconds=0.002 + seconds * (lines / 100) ** _SIZE_EXPONENT,
        disk_bytes=200 + 8 * lines * (1 + len(method.terms)),
        megabytes=_LEAST_MEGABYTES + lines**2 / 500,
        basis="guess" if method.engine == "own" else "rule",
    )


def _sizes(source: ProgrammeSource) -> list[int]:
    return source.trial_sizes() or [100] * len(source.trials.years)
