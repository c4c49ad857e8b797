"""One dataset of a study, with what its fits are judged against."""

from typing import NamedTuple

from breeding_sim.data.dataset import Dataset, Records, Truth


class Case(NamedTuple):
    replicate: int
    name: str
    keys: dict[str, int | str]
    dataset: Dataset
    truth: Truth | Records  # a simulated trial's true values, or a fold's held-out records
