"""Ranks and chances of being among the best. Merit is a value signed so that more is better."""

import numpy as np

from breeding_sim.arrays import Floats, Integers

# Clones' values differ by rounding alone, which is less than this share of the range.
_TIE = 1e-9


def merit_of(values: Floats, lower_is_better: bool) -> Floats:
    return -values if lower_is_better else values


def ranks(merit: Floats) -> Integers:
    """One more than the number that are better, so equals share the best of their ranks."""
    return 1 + len(merit) - np.searchsorted(np.sort(merit), merit + _TIE * np.ptp(merit), side="right")


def top_probabilities(draws: Floats, top: int) -> Floats:
    """From draws × individuals of merit. Equals share the places left, so the sum is `top`."""
    margin = draws - np.partition(draws, -top, axis=1)[:, [-top]]
    tie = _TIE * np.ptp(draws, axis=1, keepdims=True)
    above, tied = margin > tie, np.abs(margin) <= tie
    places = top - above.sum(axis=1, keepdims=True)
    return np.mean(above + tied * places / tied.sum(axis=1, keepdims=True), axis=0)
