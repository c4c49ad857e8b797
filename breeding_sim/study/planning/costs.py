"""What a replicate of each recipe costs: as the store's last job measured it, or else by a rough rule.

Costs set the size of batches, a cluster's limits and a dry run's estimate. No result depends on them.
The rules are for the machine of docs/performance.md.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, Self

from pydantic import ValidationError

from breeding_sim.files import write_text
from breeding_sim.model.engines import ENGINES
from breeding_sim.model.methods import Method
from breeding_sim.settings import Settings
from breeding_sim.simulate.population_settings import FounderSettings
from breeding_sim.study.store.layout import COST

START_SECONDS = 1.5  # of any job
_LEAST_MEGABYTES = 500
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


METRIC = Cost(seconds=0.02, disk_bytes=200, basis="guess")
EXPORT_OF_YEARS = Cost(seconds=5)


def of_chromosome(founders: FounderSettings) -> Cost:
    morgans = founders.base_pairs * founders.recombination_rate
    return Cost(seconds=3 * (morgans / 1.44), disk_bytes=founders.sites * (8 + founders.lines / 8))


def of_fit(method: Method, lines: int) -> Cost:
    seconds = ENGINES[method.engine].seconds[len(method.terms) - 1]
    return Cost(
        seconds=0.002 + seconds * (lines / 100) ** _SIZE_EXPONENT,
        disk_bytes=200 + 8 * lines * (1 + len(method.terms)),
        megabytes=_LEAST_MEGABYTES + lines**2 / 500,
        basis="guess" if method.estimator else "rule",
    )


def of_summary(fits: int) -> Cost:
    return Cost(seconds=15 + fits / 20_000, disk_bytes=5e6 + 150 * fits, megabytes=700 + fits / 600)
