"""The programme of Hem et al. (2021) as a scheme: seven cohorts at once, each advancing one stage a year."""

from collections.abc import Collection
from math import comb
from typing import Any, Self

from pydantic import PositiveFloat, PositiveInt, model_validator

from breeding_sim.settings import Settings
from breeding_sim.simulate.key_types import AtLeastTwo, at_most
from breeding_sim.simulate.scheme import Changes, Scheme, changed

YIELD_TRIALS = ("preliminary", "advanced", "elite")
SELECTIONS = (*YIELD_TRIALS, "parents")  # who enters each trial, and who is crossed


class PreliminaryTrial(Settings):
    """The wheat programme's first yield trial."""

    lines: AtLeastTwo = 1000
    """How many of the best headrows enter it."""
    replicates: PositiveFloat = 2.0
    """The plots of each line."""


class AdvancedTrial(Settings):
    """The wheat programme's second yield trial."""

    lines: AtLeastTwo = 100
    """How many of the preliminary trial's best lines enter it."""
    replicates: PositiveFloat = 5.0
    """The plots of each line."""


class EliteTrial(Settings):
    """The wheat programme's third yield trial."""

    lines: PositiveInt = 10
    """How many of the advanced trial's best lines enter it."""
    replicates: PositiveFloat = 10.0
    """The plots of each line."""


class StageSettings(Settings):
    """The wheat programme. A cohort advances one stage a year: F1, F2, F3, headrow and three yield trials."""

    parents: AtLeastTwo = 50
    """How many are chosen each year from the three yield trials."""
    crosses: PositiveInt = 100
    """The distinct random crosses among the parents, each year."""
    f1_per_cross: PositiveInt = 10
    """The F1 plants of each cross."""
    f2_per_f1: PositiveInt = 1
    """The selfed progeny of each F1 plant."""
    f3_per_f2: PositiveInt = 10
    """The selfed progeny of each F2 plant. Each is a line with a headrow."""
    headrow_replicates: PositiveFloat = 0.2
    """A headrow's precision, in replicates of a yield trial."""
    preliminary: PreliminaryTrial = PreliminaryTrial()
    """The first yield trial."""
    advanced: AdvancedTrial = AdvancedTrial()
    """The second yield trial."""
    elite: EliteTrial = EliteTrial()
    """The third yield trial."""

    @model_validator(mode="after")
    def _stages_narrow(self) -> Self:
        sizes = self.sizes
        at_most("preliminary.lines", self.preliminary.lines, sizes["f3"], "F3 lines")
        at_most("advanced.lines", self.advanced.lines, self.preliminary.lines, "preliminary.lines")
        at_most("elite.lines", self.elite.lines, self.advanced.lines, "advanced.lines")
        in_trials = sum(sizes[stage] for stage in YIELD_TRIALS)
        at_most("parents", self.parents, in_trials, "lines in the three trials")
        at_most("crosses", self.crosses, comb(self.parents, 2), "pairs of parents")
        return self

    @property
    def sizes(self) -> dict[str, int]:
        """Of each step."""
        f1 = self.crosses * self.f1_per_cross
        f3 = f1 * self.f2_per_f1 * self.f3_per_f2
        trials = {stage: getattr(self, stage).lines for stage in YIELD_TRIALS}
        return {
            "parents": self.parents,
            "f1": f1,
            "f2": f1 * self.f2_per_f1,
            "f3": f3,
            "headrow": f3,
            **trials,
        }

    def scheme(self) -> Scheme:
        trials = [f"last {stage}" for stage in YIELD_TRIALS]
        steps: dict[str, dict[str, Any]] = {
            "parents": {"select": trials, "best": self.parents, "start": "founders"},
            "f1": {"cross": "parents", "crosses": self.crosses, "progeny": self.f1_per_cross},
            "f2": {"self_pollinate": "last f1", "progeny": self.f2_per_f1},
            "f3": {"self_pollinate": "last f2", "progeny": self.f3_per_f2},
            "headrow": {"trial": "last f3", "replicates": self.headrow_replicates},
        }
        for stage, before in zip(YIELD_TRIALS, ["last headrow", *trials], strict=False):
            own = getattr(self, stage)
            steps[stage] = {"trial": before, "best": own.lines, "replicates": own.replicates}
        return changed({}, steps)

    def on_models(self, selections: Collection[str], shortlist: int) -> Changes:
        """Each of these selections gets a model of the candidates' phenotypes, by the selection's name."""
        changes: dict[str, dict[str, Any]] = {}
        for name in selections:
            changes[f"{name}_model"] = {"model": name}
            changes[name] = {"by": f"{name}_model", "shortlist": max(shortlist, 2 * self.sizes[name])}
        return changes
