"""Finding slipped decimal points: values, or whole environments, so far out that they would decide a fit.

A long tail is not enough. The gap to the other values must be far wider than their own tail leads one to
expect, so skewed, heavy-tailed and counted traits pass. So does a value that the individual's other records
confirm.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from scipy import special

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.dataset import Grouping
from breeding_sim.data.phenotypes import Phenotypes
from breeding_sim.data.wording import listed
from breeding_sim.errors import InputError

_LEAST_GAP = 2.5  # as a ratio; a slip is tenfold, but may come from the other end of the range
_CHANCE = 1e-3  # of such a gap in a Pareto tail, which is heavier than a trait's
_TAIL = 20  # values beyond the gap that measure the tail
_FEWEST_IN_TAIL = 8
_FAR_OUT = 16  # standard deviations of the other residuals, if those look normal
_FEWEST_IN_LEVEL = 5  # records, for a level's median to be trusted
_FEWEST_IN_ENVIRONMENT = 8  # records, for its sd to be trusted
_MOST_UNEQUAL = 30  # ratio of two environments' sds


def unequal_environments(phenotypes: Phenotypes, ratio: float) -> list[str]:
    """A sentence for each trait whose sd differs between two environments by more than `ratio`."""
    if phenotypes.environment is None:
        return []
    places, found = phenotypes.factors[phenotypes.environment], []
    traits = phenotypes.by_trait
    for _, rows in pd.DataFrame({"y": phenotypes.response, "place": places.codes}).groupby(traits.codes):
        spreads = rows.groupby("place")["y"].agg(["std", "size"])
        sds = spreads["std"][spreads["size"] >= _FEWEST_IN_ENVIRONMENT]
        if sds.max() > ratio * sds.min():
            found.append(
                f"The sd of {traits.levels[traits.codes[rows.index[0]]]} is {sds.max():.3g} in "
                f"{places.levels[sds.idxmax()]}, but {sds.min():.3g} in {places.levels[sds.idxmin()]}."
            )
    return found


def check_environments(phenotypes: Phenotypes) -> None:
    """An environment in other units would decide the overall value; one without variation, hide genetics."""
    if sentences := unequal_environments(phenotypes, _MOST_UNEQUAL):
        raise InputError(
            f"{sentences[0]} Give all environments the same units, and leave out any in which the trait did "
            "not show."
        )


def dominating_records(phenotypes: Phenotypes) -> Integers:
    """Rows that make two fifths of the variance within the factors' levels. They may be real."""
    traits, found = phenotypes.by_trait.codes, []
    for rows in (np.flatnonzero(traits == trait) for trait in np.unique(traits)):
        centred = phenotypes.response[rows] - np.median(phenotypes.response[rows])
        residuals = _within_levels(centred, (factor.codes[rows] for factor in phenotypes.factors.values()))
        found.append(rows[(residuals**2 > 0.4 * residuals @ residuals) & (len(rows) >= 30)])
    return np.concatenate(found)


def check_outliers(phenotypes: Phenotypes, real_values: Sequence[float]) -> None:
    """Stop at a slip in the trait or a covariate, unless it is among the `real_values`."""
    groupings = [*phenotypes.factors.values(), *phenotypes.random.values()]
    counts = np.bincount(phenotypes.individual)
    for name, values in {phenotypes.trait: phenotypes.response, **phenotypes.covariates}.items():
        covariates = list(phenotypes.covariates.values()) if name == phenotypes.trait else []
        rows = slips(values, groupings, covariates)
        owners = phenotypes.individual[rows]
        # Several records of one individual confirm each other if all of them stand apart.
        rows = rows[np.bincount(owners, minlength=len(counts))[owners] < np.maximum(counts[owners], 2)]
        if not (unconfirmed := rows[~np.isin(values[rows], real_values)]).size:
            continue
        others, (first, *more) = np.delete(values, rows), unconfirmed.tolist()
        lines = phenotypes.table.lines
        also = listed(f"{values[row]:.15g} on line {lines[row]}" for row in more)
        raise InputError(
            f"{phenotypes.table.where(name, first)} is {values[first]:.15g}, far from the values of similar "
            f"records (all others lie from {others.min():g} to {others.max():g}), as if a decimal point had "
            f"slipped.{f' So is {also}.' if more else ''} Correct it; or drop it as a missing-value code "
            "(option missing_codes); or, if it was measured, list it in the option real_values."
        )


def slips(values: Floats, groupings: Sequence[Grouping] = (), covariates: Sequence[Floats] = ()) -> Integers:
    """The rows that stand apart from those with the same levels and covariates."""
    rows = np.union1d(_tenfold(values, groupings), _far_out(values, groupings, covariates))
    _, value, copies = np.unique(values[rows], return_inverse=True, return_counts=True)
    return rows[copies[value] < _FEWEST_IN_LEVEL]  # slips of the hand do not repeat one value


def _far_out(values: Floats, groupings: Sequence[Grouping], covariates: Sequence[Floats]) -> Integers:
    """For slips that are no multiple of their neighbours, as in a centred trait, or of the sign."""
    if len(np.unique(values)) < 2 * _FEWEST_IN_TAIL:  # scores and small counts
        return np.empty(0, dtype=int)
    residuals: Floats = values - np.median(values)
    usual = np.ones(len(values), dtype=bool)
    design = np.column_stack([np.ones(len(values)), *covariates])
    for _ in range(3):
        residuals = _within_levels(residuals, (grouping.codes for grouping in groupings))
        residuals = residuals - design @ np.linalg.lstsq(design[usual], residuals[usual])[0]
        usual = np.abs(residuals) <= 8 * np.quantile(np.abs(residuals), 0.68)
    if not residuals[usual].std() > 1e-9 * values.std():
        return np.empty(0, dtype=int)
    scores = residuals / residuals[usual].std()
    rest = scores[np.abs(scores) < _FAR_OUT]
    is_normal = abs(np.mean(rest**3)) < 0.6 and np.mean(rest**4) < 4.5
    return np.flatnonzero((np.abs(scores) >= _FAR_OUT) & is_normal)


def _tenfold(values: Floats, groupings: Sequence[Grouping]) -> Integers:
    rows = np.flatnonzero(values)
    sizes = np.log(np.abs(values[rows]))
    if len(rows) <= _FEWEST_IN_TAIL or values.min() < 0 < values.max():
        # On a scale that crosses zero, small values are ordinary, and levels do not multiply.
        return rows[_beyond_a_gap(sizes)]
    within = _within_levels(sizes, (grouping.codes[rows] for grouping in groupings))
    large, small = _beyond_a_gap(within), _beyond_a_gap(-within)
    # Many traits trail off towards zero. A small value is suspect only if it is also far from the rest.
    distances = np.abs(np.expm1(within - np.median(within)))
    small = small[distances[small] > 2 * np.delete(distances, np.r_[large, small]).max()]
    return rows[np.r_[large, small]]


def _within_levels(values: Floats, codes_of_each: Iterable[Integers]) -> Floats:
    """Less the medians of each grouping's levels in turn."""
    for codes in codes_of_each:
        medians = pd.Series(values).groupby(codes).transform("quantile", 0.5, interpolation="lower")
        values = values - np.where(np.bincount(codes)[codes] >= _FEWEST_IN_LEVEL, medians, np.median(values))
    return values


def _beyond_a_gap(logs: Floats) -> Integers:
    """The few largest, if a gap sets them apart. Times their ranks, a Pareto tail's gaps are alike."""
    order = np.argsort(-logs)
    ranked = logs[order]
    gaps = -np.diff(ranked)
    most = min(max(3, len(logs) // 10), len(gaps) - _FEWEST_IN_TAIL)
    for count in np.flatnonzero(gaps[: max(most, 0)] >= np.log(_LEAST_GAP))[::-1] + 1:
        tail = gaps[count : count + min(_TAIL, max(_FEWEST_IN_TAIL, len(logs) // 2))]
        usual = np.mean(tail * np.arange(1, len(tail) + 1))
        tenfold = ranked[count - 1] - ranked[-1] >= np.log(8)
        if tenfold and gaps[count - 1] > usual * special.fdtri(2, 2 * len(tail), 1 - _CHANCE):
            return order[:count]
    return order[:0]
