"""A programme's records over the years, which train the models that select."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from breeding_sim.arrays import Integers
from breeding_sim.data.dataset import Records
from breeding_sim.data.wording import counted
from breeding_sim.display import Displayed
from breeding_sim.errors import InputError
from breeding_sim.simulate.population import Population
from breeding_sim.simulate.verbs import pool

_COLUMNS = ("id", "year", "location", "stage", "trait", "value", "replicates")


@dataclass(frozen=True, eq=False)
class _Entry:
    """One trial."""

    year: int
    stage: str
    numbers: Integers  # of its records, rising
    columns: dict[str, np.ndarray]
    individuals: Population | None  # None once they are too old to train a model


class History(Displayed):
    """One table of records. Only the latest `years` train a model, and older genotypes are let go."""

    def __init__(self, years: int | None = None) -> None:
        if years is not None and years < 1:
            raise InputError(f"A history must keep at least 1 year, not {years}.")
        self.years = years
        self._entries: list[_Entry] = []

    def add(self, trial: Population, *, year: int, stage: str, location: str | int = "") -> None:
        """Append the records behind the phenotypes of `trial`. A record that is here already is ignored."""
        if trial.plots is None:
            raise InputError(
                f"Stage {stage!r} of year {year} has no phenotypes. Add what phenotype() returns."
            )
        if any(one.individuals and one.individuals.genome is not trial.genome for one in self._entries):
            raise InputError("A history is of one set of founders. Start a new one in each replicate.")
        owners, records = trial.plots.listed()
        numbers, firsts = np.unique(records["number"], return_index=True)
        overlapping = [one.numbers for one in self._entries if (numbers[:1] <= one.numbers[-1]).any()]
        new = ~np.isin(numbers, np.concatenate([numbers[:0], *overlapping]))
        if not new.any():
            return
        owners, records = owners[firsts[new]], records[firsts[new]]
        labels: dict[str, int | str] = {"year": year, "location": str(location), "stage": stage}
        columns = {
            "id": trial.ids[owners],
            "trait": np.array([trait.name for trait in trial.traits], dtype=object)[records["trait"]],
            **{name: records[name].copy() for name in ("value", "replicates")},
            **{name: np.broadcast_to(label, len(records)) for name, label in labels.items()},
        }
        self._entries.append(_Entry(year, stage, numbers[new], columns, replace(trial.stored(), plots=None)))
        recent = set(self._latest(self.years))
        self._entries = [one if one in recent else replace(one, individuals=None) for one in self._entries]

    def window(self, years: int | None = None, *, stages: Collection[str] | None = None) -> Self:
        """The latest `years` that were added, counting by the calendar, and of those only `stages`."""
        if years is not None and self.years is not None and years > self.years:
            raise InputError(
                f"A window of {years} years is longer than the {self.years} that this history keeps."
            )
        window = type(self)(self.years if years is None else years)
        wanted = [stages] if isinstance(stages, str) else stages
        window._entries = [one for one in self._latest(window.years) if wanted is None or one.stage in wanted]
        return window

    @property
    def table(self) -> pd.DataFrame:
        """A row for each record, in the order of adding."""
        if not self._entries:
            return pd.DataFrame(columns=_COLUMNS)
        return pd.DataFrame(
            {name: np.concatenate([entry.columns[name] for entry in self._entries]) for name in _COLUMNS}
        )

    def training(self, trait: str, candidates: Population | None = None) -> tuple[Population, Records]:
        """Any candidates and then the others with recent records of a trait, and those records.

        Each year and location has a fixed effect, and the weights are the replicates.
        """
        recent = self.window()
        table = recent.table
        table = table[table["trait"] == trait]
        if table.empty:
            raise InputError(f"The history has no records of {trait} to train on. Add a trial to it first.")
        held = [entry.individuals for entry in recent._entries if entry.individuals is not None]
        recorded = [one[np.isin(one.ids, table["id"])] for one in held]
        individuals = pool(*filter(None, [candidates]), *recorded).stored()
        environments = table.groupby(["year", "location"])
        fixed = np.eye(environments.ngroups)[environments.ngroup()]
        fixed[:, 0] = 1
        names = [f"year {year} {location}".strip() for year, location in environments.size().index]
        return individuals, Records(
            individual=individuals.positions_of(table["id"].to_numpy()),
            response=table["value"].to_numpy(copy=True),
            weights=table["replicates"].to_numpy(copy=True),
            fixed=fixed,
            fixed_names=("intercept", *names[1:]),
        )

    def _latest(self, years: int | None) -> list[_Entry]:
        last = max((entry.year for entry in self._entries), default=0)
        return [entry for entry in self._entries if years is None or entry.year > last - years]

    def _headline(self) -> str:
        return f"{counted(len(self.table), 'record')} of {counted(len(self._entries), 'trial')}"

    def _table(self) -> pd.DataFrame:
        return self.table
