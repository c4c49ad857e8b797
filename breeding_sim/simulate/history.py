"""A programme's records over the years, which train the models that select."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from breeding_sim.arrays import Integers
from breeding_sim.data.wording import counted
from breeding_sim.display import Displayed
from breeding_sim.errors import InputError
from breeding_sim.simulate.individuals import Rows, stacked
from breeding_sim.simulate.plots import Testcross
from breeding_sim.simulate.population import Population
from breeding_sim.simulate.recorded import Recorded
from breeding_sim.simulate.steps import Input, Modelling
from breeding_sim.simulate.verbs import pool

_MEANS_ALONE = Modelling()
_COLUMNS = ("id", "year", "location", "stage", "trait", "value", "replicates", "testers", "row", "column")


@dataclass(frozen=True, eq=False)
class _Entry:
    """One trial."""

    year: int
    location: str
    stage: str
    testcross: Testcross | None
    traits: tuple[str, ...]  # which the records number
    ids: Integers  # by record
    records: Rows  # by rising number
    individuals: Population | None  # None unless they may train a model

    @property
    def testers(self) -> str:
        return " ".join(map(str, self.testcross.testers)) if self.testcross else ""

    def environment(self, *, has_own_field: bool) -> tuple[int, str, str, str]:
        """Other testers give another mean, as another year does."""
        testers = f"testers {self.testers}" if self.testcross else ""
        return self.year, self.location, testers, self.stage if has_own_field else ""

    def of_traits(self, names: list[str]) -> Self:
        """With their records alone, and the traits numbered as they are there."""
        numbers = np.array([names.index(name) if name in names else -1 for name in self.traits])
        codes = numbers[self.records["trait"]]
        kept = codes >= 0
        records = self.records.compress(kept)
        records["trait"] = codes[kept]
        return replace(self, traits=tuple(names), ids=self.ids[kept], records=records)

    def table(self) -> pd.DataFrame:
        columns = {name: getattr(self, name) for name in ("year", "location", "stage", "testers")}
        columns |= {"id": self.ids, "trait": np.array(self.traits, dtype=object)[self.records["trait"]]}
        columns |= {name: self.records[name] for name in ("value", "replicates", "row", "column")}
        return pd.DataFrame(columns, columns=_COLUMNS)


class History(Displayed):
    """One table of records. Only the latest `years` of `stages` train a model, and keep their genotypes.

    Unless it is kept `whole`, the other records go too.
    """

    def __init__(
        self, years: int | None = None, *, stages: Collection[str] | None = None, whole: bool = True
    ) -> None:
        if years is not None and years < 1:
            raise InputError(f"A history must keep at least 1 year, not {years}.")
        self.years, self.stages, self.whole = years, stages, whole
        self._entries: list[_Entry] = []

    @property
    def size(self) -> int:
        """The number of records."""
        return sum(len(entry.records) for entry in self._entries)

    @property
    def traits(self) -> set[str]:
        """Those that have records to train on."""
        entries = [one for one in self._entries if one.individuals]
        return {one.traits[code] for one in entries for code in np.unique(one.records["trait"])}

    @property
    def ids(self) -> Integers:
        """Of each record's individual."""
        return np.concatenate([np.zeros(0, np.int64), *(entry.ids for entry in self._entries)])

    def add(self, trial: Population, *, year: int, stage: str, location: str | int = "") -> None:
        """Append the records behind the phenotypes of `trial`, under this `year`, `stage` and `location`. A
        record that is here already is ignored.
        """
        trains = self.stages is None or stage in self.stages
        if not (trains or self.whole):
            return
        if trial.plots is None:
            raise InputError(
                f"Stage {stage!r} of year {year} has no phenotypes. Add what phenotype() returns."
            )
        if any(one.individuals and one.individuals.genome is not trial.genome for one in self._entries):
            raise InputError("A history is of one set of founders. Start a new one in each replicate.")
        owners, records = trial.plots.listed()
        numbers, new = np.unique(records["number"], return_index=True)
        for earlier in (one.records["number"] for one in self._entries):
            if len(new) and numbers[0] <= earlier[-1]:
                new = new[~np.isin(records["number"][new], earlier)]
        if not len(new):
            return
        entry = _Entry(
            year=year,
            location=str(location),
            stage=stage,
            testcross=trial.plots.testcross,
            traits=tuple(trait.name for trait in trial.traits),
            ids=trial.ids[owners[new]],
            records=records.take(new),
            individuals=replace(trial.stored(), plots=None) if trains else None,
        )
        self._entries.append(entry)
        self._forget_old(stage, year)

    def window(self, years: int | None = None, *, stages: Collection[str] | None = None) -> Self:
        """The latest `years` that were added, counting by the calendar, and of those only `stages`."""
        if years is not None and self.years is not None and years > self.years:
            raise InputError(
                f"A window of {years} years is longer than the {self.years} that this history keeps."
            )
        first, wanted = self._first_year(years or self.years), [stages] if isinstance(stages, str) else stages
        return self._part(
            lambda one: one.year >= first and (wanted is None or one.stage in wanted), years or self.years
        )

    def as_of(self, year: int, trials: Iterable[Input], years: int) -> Self:
        """Of each of these trials, the latest `years` in which it was held up to this `year` or the last."""
        wanted = set[tuple[str, int]]()
        for name, years_back in trials:
            held = {one.year for one in self._entries if one.stage == name and one.year <= year - years_back}
            wanted |= {(name, one) for one in sorted(held)[-years:]}
        return self._part(lambda one: (one.stage, one.year) in wanted, None)

    @property
    def table(self) -> pd.DataFrame:
        """A row for each record, in the order of adding. Outside a field, its row and column are missing."""
        if not self._entries:
            return pd.DataFrame(columns=_COLUMNS)
        table = pd.concat([entry.table() for entry in self._entries], ignore_index=True)
        places = table[["row", "column"]].astype("Int32")
        return table.assign(**places.mask(places == 0))

    @property
    def testcross(self) -> Testcross | None:
        """That of the latest year's largest trial, whose values a model of these records estimates."""
        latest = max(self._entries, key=lambda entry: (entry.year, len(entry.records)), default=None)
        return latest.testcross if latest else None

    def recorded(
        self, index: Mapping[str, float], candidates: Population | None = None, form: Modelling = _MEANS_ALONE
    ) -> tuple[Population, Recorded]:
        """Any candidates and then the others with recent records of the index's traits, and those records."""
        recent = self.window()
        parts = [one.of_traits(list(index)) for one in recent._entries if one.individuals]
        entries = [part for part in parts if len(part.ids)]
        if absent := set(index) - recent.traits:
            raise InputError(
                f"The history has no records of {min(absent)} to train on. Add a trial to it first."
            )
        held = [one.individuals[np.isin(one.individuals.ids, one.ids)] for one in entries if one.individuals]
        individuals = (pool(candidates, *held) if candidates else pool(*held)).stored()
        places = [one.environment(has_own_field=form.field) for one in entries]
        environments, sizes = sorted(set(places)), [len(one.ids) for one in entries]
        ids, records = np.concatenate([one.ids for one in entries]), stacked([one.records for one in entries])
        gxe = form.gxe or ("common" if form.field else None)  # fields are fitted within environments
        recorded = Recorded(
            individual=individuals.positions_of(ids),
            response=records["value"],
            weights=records["replicates"],
            environment=np.repeat([environments.index(place) for place in places], sizes),
            environment_names=[
                " ".join(filter(None, [f"year {year}", *rest])) for year, *rest in environments
            ],
            residual_variance=float(np.mean(records["residual_variance"] * records["replicates"])),
            gxe=gxe if len(environments) > 1 else None,
        )
        if form.field:
            if not records["row"].all():
                raise InputError("field is true, but not every trial of the records has a field.")
            recorded = recorded._replace(rows=records["row"] - 1, columns=records["column"] - 1)
        if len(index) > 1:
            plots = [np.arange(len(entries)).repeat(sizes), ids, records["row"], records["column"]]
            recorded = recorded._replace(
                trait=records["trait"],
                plot=np.unique(plots, axis=1, return_inverse=True)[1].ravel(),
                trait_names=list(index),
                weights_of_traits=list(index.values()),
            )
        return individuals, recorded

    def _forget_old(self, stage: str, year: int) -> None:
        """Once a trial of this stage and year has been added."""
        if self.stages is None or self.years is None:
            first = self._first_year(self.years)
            too_old = {one for one in self._entries if one.year < first}
        else:  # a named stage keeps the last years in which it was held, however long ago
            recent = self.as_of(year, [Input(stage, 0)], self.years)._entries
            too_old = {one for one in self._entries if one.stage == stage}.difference(recent)
        self._entries = [
            replace(one, individuals=None) if one in too_old and one.individuals else one
            for one in self._entries
            if self.whole or one not in too_old
        ]

    def _first_year(self, years: int | None) -> float:
        return -np.inf if years is None else max((one.year for one in self._entries), default=0) - years + 1

    def _part(self, wanted: Callable[[_Entry], bool], years: int | None) -> Self:
        part = type(self)(years, stages=self.stages)
        part._entries = list(filter(wanted, self._entries))
        return part

    def _headline(self) -> str:
        return f"{counted(self.size, 'record')} of {counted(len(self._entries), 'trial')}"

    def _table(self) -> pd.DataFrame:
        return self.table
