"""What a programme spends."""

from collections import defaultdict

import numpy as np

from breeding_sim.arrays import Integers
from breeding_sim.simulate.circumstances import UnitCosts


class Accounts:
    def __init__(self, prices: UnitCosts) -> None:
        self.prices = prices
        self._spent: dict[str, float] = defaultdict(float)
        self._genotyped = np.zeros(0, np.bool_)  # by id
        self._originals: dict[int, int] = {}  # of clones

    def spend(self, step: str, amount: float) -> None:
        self._spent[step] += amount

    def note_clones(self, clones: Integers, mothers: Integers) -> None:
        if self.prices.genotype:
            self._originals.update(zip(clones.tolist(), self._original(mothers), strict=True))

    def genotype(self, step: str, ids: Integers) -> None:
        """Nobody is genotyped twice, nor is its clone."""
        if self.prices.genotype and len(ids):
            if (short := ids.max() + 1 - len(self._genotyped)) > 0:
                self._genotyped = np.pad(self._genotyped, (0, short))
            before = np.count_nonzero(self._genotyped)
            self._genotyped[self._original(ids)] = True
            self.spend(step, self.prices.genotype * float(np.count_nonzero(self._genotyped) - before))

    def _original(self, ids: Integers) -> list[int]:
        return [self._originals.get(one, one) for one in ids.tolist()]

    def close_year(self) -> dict[str, float]:
        """What each step has spent since the last call."""
        spent = dict(self._spent)
        self._spent.clear()
        return spent
