"""What one year of a programme leaves."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from breeding_sim.arrays import Floats
from breeding_sim.simulate.population import Population

Stages = Mapping[str, Population]


class Ranking(NamedTuple):
    """The candidates of one selection."""

    criterion: Floats
    merit: Floats  # the true values of what the criterion stands for


@dataclass(frozen=True, eq=False)
class Season:
    """The programme at the end of one year."""

    year: int
    stages: Stages
    before: Stages = field(default_factory=dict)  # last year's
    rankings: Mapping[str, Ranking] = field(default_factory=dict)  # by the step that selected
    costs: Mapping[str, float] = field(default_factory=dict)  # by step
