"""The axes of a study's grid of scenarios."""

import pandas as pd

from breeding_sim.report.results import StudyResults


def varied_axes(results: StudyResults) -> list[str]:
    return [axis for axis, levels in results.scenarios.items() if levels.nunique() > 1]


def other_levels(results: StudyResults, axis: str) -> pd.Series:
    """By scenario, its place on the other axes, such as `dominance=degree`. Empty text if there are none."""
    others = [name for name in varied_axes(results) if name != axis]
    places = [
        ", ".join(f"{name}={levels[name]}" for name in others) for _, levels in results.scenarios.iterrows()
    ]
    return pd.Series(places, results.scenarios.index, dtype=str)


def baselines(results: StudyResults, axis: str) -> dict[str, str]:
    """For each scenario past the axis's first level, the one that differs from it only in being at that."""
    lines = results.scenarios.groupby(other_levels(results, axis), sort=False).groups.values()
    return {name: first for first, *rest in lines for name in rest}
