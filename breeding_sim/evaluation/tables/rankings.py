"""A fit's tables of values: over everything, in each environment and for each trait."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.load import LoadedData
from breeding_sim.data.names import join_ids
from breeding_sim.data.wording import listed
from breeding_sim.errors import InputError
from breeding_sim.evaluation.tables.values import (
    stacked,
    value_table,
    with_ranks,
    with_top_probabilities,
)
from breeding_sim.model.fit import Draws, Fit
from breeding_sim.scoring.direction import lower_is_better_by_trait, merit_of


class ValueTables(NamedTuple):
    overall: pd.DataFrame
    by_environment: pd.DataFrame | None
    by_trait: pd.DataFrame | None


@dataclass(frozen=True, eq=False)
class Ranking:
    """How a dataset's individuals are to be compared."""

    data: LoadedData
    top: int
    lower_is_better: bool
    checks: Integers

    def tables(self, fit: Fit, joint: Draws | None, unrecorded: Mapping[str, Floats]) -> ValueTables:
        dataset, identity = self.data.dataset, self._identity
        records, by_environment, by_trait = dataset.records, {}, {}
        overall = self._table(fit, joint, unrecorded, records.individual, self.lower_is_better)
        lower = lower_is_better_by_trait(list(fit.by_trait), dataset.index, self.lower_is_better)
        for code, (name, part) in enumerate(fit.by_trait.items()):
            assert records.trait is not None
            draws = joint and joint.by_trait[name]
            recorded = records.individual[records.trait.codes == code]
            by_trait[name] = self._table(part, draws, part.unrecorded, recorded, lower[name]).join(identity)
        if fit.by_environment:
            identity = identity.assign(stability_sd=_stability(fit, joint)[self.data.ranked])
        for code, (name, part) in enumerate(fit.by_environment.items()):
            assert records.environment is not None
            draws = joint and joint.by_environment[name]
            recorded = records.individual[records.environment.codes == code]
            table = self._table(part, draws, part.unrecorded, recorded, self.lower_is_better)
            by_environment[name] = table.join(identity)
        return ValueTables(
            overall.join(identity),
            stacked(by_environment, "environment", at=1),
            stacked(by_trait, "trait", at=1),
        )

    @cached_property
    def _identity(self) -> pd.DataFrame:
        """What describes an individual under any fit."""
        data, columns = self.data, dict[str, np.ndarray]()
        if hybrids := data.hybrids:
            columns["female"], columns["male"] = np.take(hybrids.parents, hybrids.pairs.T)
        if pedigree := data.dataset.pedigree:
            columns["inbreeding"] = pedigree.inbreeding
        return pd.DataFrame(columns, index=range(len(data.ranked)))[data.ranked].reset_index(drop=True)

    def _table(
        self,
        fit: Fit,
        draws: Draws | None,
        unrecorded: Mapping[str, Floats],
        recorded: Integers,
        lower_is_better: bool,
    ) -> pd.DataFrame:
        ids, ranked = self.data.dataset.ids, self.data.ranked
        table = value_table(ids, fit.values, unrecorded)[ranked].reset_index(drop=True)
        table = with_ranks(table, lower_is_better)
        if draws is not None:
            table = with_top_probabilities(table, draws.values, ranked, self.top, lower_is_better)
        if self.checks.size:
            over = self._over_checks(fit.values["genetic"].mean, draws, lower_is_better)
            table = table.assign(**{name: column[ranked] for name, column in over.items()})
        return table.assign(records=np.bincount(recorded, minlength=len(ids))[ranked])

    def _over_checks(self, genetic: Floats, draws: Draws | None, lower_is_better: bool) -> dict[str, Floats]:
        columns = {"over_check": genetic - genetic[self.checks].mean()}
        if draws is None:
            return columns
        drawn = draws.values["genetic"]
        drawn = drawn - drawn[:, self.checks].mean(axis=1, keepdims=True)
        drawn += columns["over_check"] - drawn.mean(axis=0)
        lower, upper = np.quantile(drawn, [0.025, 0.975], axis=0)
        return columns | {
            "over_check_sd": drawn.std(axis=0),
            "over_check_lower": lower,
            "over_check_upper": upper,
            "beats_check_probability": np.mean(merit_of(drawn, lower_is_better) > 0, axis=0),
        }


def find_checks(names: str | Sequence[str], data: LoadedData) -> Integers:
    names = [str(name) for name in ([names] if isinstance(names, str | int) else names)]
    if not names:
        return np.empty(0, dtype=int)
    ids = data.dataset.ids
    index, _ = join_ids(names, ids, sides="the checks and the data")
    if absent := [name for name in names if name not in index or not data.ranked[index[name]]]:
        examples = listed(np.compress(data.ranked, ids), 4)
        raise InputError(f"The check {absent[0]} is not among those that are ranked, such as {examples}.")
    return np.unique(list(index.values()))


def _stability(fit: Fit, draws: Draws | None) -> Floats:
    """The root of the expected variance of each individual's true values over the environments.

    That of the estimates alone would call an individual stable because little is known of it.
    """
    variance = np.var([part.values["genetic"].mean for part in fit.by_environment.values()], axis=0, ddof=1)
    if draws is not None:
        drawn = [part.model_values("genetic") for part in draws.by_environment.values()]
        mean = sum(drawn) / len(drawn)
        variance += sum(np.var(one - mean, axis=0) for one in drawn) / (len(drawn) - 1)
    return np.sqrt(variance)
