"""The design matrix of the fixed effects, for all records or for a training fold."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data import limits
from breeding_sim.data.dataset import Grouping
from breeding_sim.errors import InputError

# A column is redundant if those before it leave less than this share of its variance unexplained.
_REDUNDANT = 1e-10


@dataclass(frozen=True, eq=False)
class FixedDesign:
    matrix: Floats  # a row for every record; of full column rank on the training records
    names: tuple[str, ...]
    redundant: tuple[str, ...]  # columns left out


def fixed_design(
    factors: Mapping[str, Grouping], covariates: Mapping[str, Floats], train: np.ndarray
) -> FixedDesign:
    """The intercept, each factor's levels but the first, then the covariates, as far as `train` allows."""
    seen = {name: np.unique(factor.codes[train]) for name, factor in factors.items()}
    names = [f"{name}[{factors[name].levels[level]}]" for name in factors for level in seen[name][1:]]
    names += covariates
    _check_size(len(names), len(train))
    indicators = [_indicators(name, factors, seen, train) for name in factors]
    matrix = np.column_stack([np.ones(len(train)), *indicators, *covariates.values()])
    independent = _independent_columns(matrix[train, 1:])
    return FixedDesign(
        matrix[:, np.r_[True, independent]],
        ("intercept", *(name for name, kept in zip(names, independent, strict=True) if kept)),
        tuple(name for name, kept in zip(names, independent, strict=True) if not kept),
    )


def design_by_trait(
    factors: Mapping[str, Grouping], covariates: Mapping[str, Floats], train: np.ndarray, traits: Grouping
) -> FixedDesign:
    """Each trait has all those columns to itself, under names such as `height:intercept`."""
    designs = {}
    for code, trait in enumerate(traits.levels):
        own = traits.codes == code
        if not train[own].any():
            raise InputError(f"A fold holds out every record of {trait}, which leaves none to train on.")
        designs[trait] = fixed_design(
            {name: factor.of_records(own) for name, factor in factors.items()},
            {name: values[own] for name, values in covariates.items()},
            train[own],
        )
    names = tuple(f"{trait}:{name}" for trait, design in designs.items() for name in design.names)
    _check_size(len(names), len(train))
    blocks = block_diag(*(design.matrix for design in designs.values()))
    return FixedDesign(blocks[np.argsort(np.argsort(traits.codes, kind="stable"))], names, ())


def is_nested(inner: Integers, outer: Integers) -> bool:
    """Whether each level of `inner` occurs with only one level of `outer`."""
    return len(np.unique(inner * (outer.max() + 1) + outer)) == len(np.unique(inner))


def _check_size(columns: int, records: int) -> None:
    if columns > limits.MAX_FIXED_COLUMNS or columns * records > limits.MAX_DESIGN_CELLS:
        raise InputError(
            f"The fixed effects need {columns:,} columns for {records:,} records. The limits are "
            f"{limits.MAX_FIXED_COLUMNS:,} columns and {limits.MAX_DESIGN_CELLS:,} cells. "
            "Make the factor with the most levels a random effect."
        )


def _indicators(
    name: str, factors: Mapping[str, Grouping], seen: Mapping[str, Integers], train: np.ndarray
) -> np.ndarray:
    """A level unseen in training gets the average of the seen levels, within any factor it is nested in."""
    codes = factors[name].codes
    indicators = codes[:, None] == seen[name][1:]
    unseen = np.setdiff1d(codes, seen[name])
    if not unseen.size:
        return indicators
    outer = [other.codes for other in factors.values() if is_nested(codes, other.codes)]
    averaged = indicators.astype(float)
    for level in unseen:
        record, peers = np.argmax(codes == level), train
        for others in outer:
            if (closer := peers & (others == others[record])).any():
                peers = closer
        averaged[codes == level] = indicators[peers].mean(axis=0)
    return averaged


def _independent_columns(columns: Floats) -> np.ndarray:
    """Which columns add to the intercept and those before them: a Cholesky factorisation that skips."""
    varies = np.ptp(columns, axis=0) > 0
    columns = columns - columns.mean(axis=0)
    columns /= np.where(varies, np.linalg.norm(columns, axis=0), np.inf)
    gram = columns.T @ columns
    factor, independent = np.zeros_like(gram), np.zeros(len(gram), dtype=bool)
    for column in range(len(gram)):
        remainder = gram[column:, column] - factor[column:, :column] @ factor[column, :column]
        if remainder[0] > _REDUNDANT:
            factor[column:, column], independent[column] = remainder / np.sqrt(remainder[0]), True
    return independent
