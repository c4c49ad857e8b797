"""Optimal contributions: the most gain that a target rate of inbreeding allows, and matings to match."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from breeding_sim.arrays import Floats, Integers
from breeding_sim.errors import InputError
from breeding_sim.simulate.individuals import FEMALE, MALE
from breeding_sim.simulate.population import Population
from breeding_sim.simulate.verbs import Criterion, criterion_values, mate

MOST_CANDIDATES = 5000  # their relationship matrix takes 200 MB

_RIDGE = 1e-9  # clones, and the F1 of two inbred lines, make the relationships singular
_MOST_WEIGHT, _LEAST_WEIGHT = 1e4, 1e-12  # of standardised merit against coancestry


def optimal_contributions(
    candidates: Population,
    *,
    inbreeding_rate: float,
    on: Criterion = None,
    chosen_from: Population | None = None,
) -> Floats:
    """Each of the `candidates`' shares of the next generation's genes. With sexes, each sex gives half.

    The shares c maximise the mean criterion `on`, which is as for `select`, while the pedigree coancestry
    cᵀAc/2 is at most C + `inbreeding_rate` × (1 − C). C is the coancestry if all of a sex contribute equally:
    all candidates, or all that they were `chosen_from`.
    """
    if not 0 < inbreeding_rate <= 1:
        raise InputError(f"inbreeding_rate must be above 0 and at most 1, not {inbreeding_rate}.")
    if not 1 <= len(candidates) <= MOST_CANDIDATES:
        raise InputError(
            f"Optimal contributions take 1 to {MOST_CANDIDATES:,} candidates, not {len(candidates):,}. "
            "Select the best of them first."
        )
    merit, groups = criterion_values(candidates, on), _parent_groups(candidates)
    coancestry = candidates.pedigree().relationships()
    coancestry /= 2
    everyone = chosen_from or candidates
    sexes = _parent_groups(everyone)
    present = everyone.pedigree().coancestry((sexes / sexes.sum(axis=1, keepdims=True)).mean(axis=0))
    limit = present + inbreeding_rate * (1 - present) + 1e-12
    return _best_within(limit, coancestry, (merit - merit.mean()) / (merit.std() or 1), groups)


def cross_contributions(
    parents: Population, contributions: ArrayLike, *, crosses: int, progeny: int, rng: np.random.Generator
) -> Population:
    """Make `crosses` random matings among `parents`, with `progeny` from each.

    Each parent's number of matings is within one of its share of the `contributions`. A pair may be mated
    twice. A parent is selfed only if it has more than half of all the places.
    """
    shares, groups = np.asarray(contributions, dtype=float), _parent_groups(parents)
    if shares.shape != (len(parents),) or not (np.isfinite(shares).all() and (shares >= 0).all()):
        raise InputError(f"Mating needs a contribution of at least 0 from each of {len(parents)} parents.")
    if crosses < 1 or not (groups @ shares).all():
        raise InputError("Mating needs at least one cross, and a contribution from a mother and a father.")
    places = [_places(shares * group, 2 * crosses // len(groups), rng) for group in groups]
    matings = np.concatenate(places).reshape(2, crosses).T
    for selfed in np.flatnonzero(matings[:, 0] == matings[:, 1]):
        parent, mate_of_parent = matings[selfed]
        if parent == mate_of_parent and len(others := np.flatnonzero((matings != parent).all(axis=1))):
            other = rng.choice(others)
            matings[[selfed, other], 1] = matings[[other, selfed], 1]
    return mate(parents, matings, progeny, rng)


def _parent_groups(parents: Population) -> NDArray[np.bool_]:
    """Groups × parents: the females and the males, or else everyone."""
    if not parents.individuals.have_sexes:
        return np.ones((1, len(parents)), np.bool_)
    groups = parents.sexes == np.array([[FEMALE], [MALE]])
    if not (groups.any(axis=0).all() and groups.any(axis=1).all()):
        raise InputError("Contributions need both females and males, or else no individual with a sex.")
    return groups


def _places(shares: Floats, count: int, rng: np.random.Generator) -> Integers:
    """Parents in random order. Evenly spaced draws round each share up or down, without bias."""
    edges = shares.cumsum()
    return rng.permutation(
        (edges / edges[-1]).searchsorted((np.arange(count) + rng.random()) / count, "right")
    )


def _best_within(limit: float, coancestry: Floats, merit: Floats, groups: NDArray[np.bool_]) -> Floats:
    """The optimum's coancestry rises with the weight of merit, so bisection finds the weight at the limit.

    The search comes down from the heaviest weight, where few parents are used and each step is cheap.
    """
    shares: Floats = np.zeros(len(merit))
    shares[np.where(groups, merit, -np.inf).argmax(axis=1)] = 1 / len(groups)
    within, low, high = shares, 0.0, _MOST_WEIGHT
    if shares @ coancestry @ shares <= limit:
        return shares
    while high - low > 1e-10 * high and high > _LEAST_WEIGHT:
        weight = (low + high) / 2
        shares = _minimise(coancestry, weight * merit, groups, shares)
        used = np.flatnonzero(shares)
        if shares[used] @ coancestry[np.ix_(used, used)] @ shares[used] <= limit:
            within, low = shares, weight
        else:
            high = weight
    return within if low else shares


def _minimise(coancestry: Floats, reward: Floats, groups: NDArray[np.bool_], start: Floats) -> Floats:
    """Minimise cᵀKc/2 − rewardᵀc over c ≥ 0, with an equal total in each group, by the active-set method."""
    shares, used, count = start.copy(), np.flatnonzero(start), len(groups)
    while True:
        curvature, members = coancestry[np.ix_(used, used)] + _RIDGE * np.eye(len(used)), groups[:, used]
        equations = np.block([[curvature, members.T], [members, np.zeros((count, count))]])
        solution = np.linalg.solve(equations, np.append(reward[used], np.full(count, 1 / count)))
        target, multipliers = solution[:-count], solution[-count:]
        if (negative := np.flatnonzero(target < 0)).size:  # go as far as the first parent that drops out
            reach = shares[used[negative]] / (shares[used[negative]] - target[negative])
            shares[used] = (shares[used] + reach.min() * (target - shares[used])).clip(0)
            dropped = negative[reach.argmin()]
            shares[used[dropped]], used = 0, np.delete(used, dropped)
            continue
        shares[used] = target
        gradient = target @ coancestry[used] - reward + multipliers @ groups
        gradient[used] = 0
        if gradient.min() > -10 * _RIDGE:
            return shares
        used = np.append(used, gradient.argmin())
