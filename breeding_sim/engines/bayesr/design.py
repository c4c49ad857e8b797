"""A dataset as the sampler needs it, in units of the trait's standard deviation."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg, sparse

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.dataset import Dataset, Records
from breeding_sim.data.markers import Markers
from breeding_sim.engines.bayesr.kernels import CODE_UNIT, ROW_MULTIPLE
from breeding_sim.engines.bayesr.moments import MarkerSums
from breeding_sim.errors import InputError
from breeding_sim.model.least_squares import LeastSquares
from breeding_sim.model.terms import Term, independent_terms

MAX_CALLS = 4 * 10**9  # recorded individuals × markers, held at a byte each
_FEWEST_CONTRASTS = 5  # with fewer, the flat prior leaves the residual variance no posterior mean


@dataclass(frozen=True, eq=False)
class IndependentTerm:
    """With the directions in which its effects and the fixed effects can stand in for one another."""

    name: str
    level: Integers  # of each record
    weights: Floats  # of each level
    shared: Floats  # levels × directions, orthonormal
    shared_as_fixed: Floats  # the same directions, as coefficients of `Design.basis`


@dataclass(frozen=True, eq=False)
class Design:
    """Arrays over individuals cover the recorded ones."""

    unit: float
    response: Floats  # what least squares on the fixed effects leaves
    weights: Floats  # with mean 1
    weight_unit: float
    basis: Floats  # spans the fixed effects; orthonormal under the weights; the first column is constant
    to_fixed: Floats
    least_squares: Floats
    terms: tuple[IndependentTerm, ...]  # `individual` first, if records are repeated
    repeated: bool
    recorded: Integers  # index into Dataset.ids
    individual: Integers  # of each record, index into `recorded`
    individual_weights: Floats
    codes: np.ndarray
    marker_sums: MarkerSums
    marker_variance: float  # summed over the markers
    code_offsets: Floats  # a centred dosage less its code


def markers_of(data: Dataset) -> Markers:
    """The dataset's markers, if BayesR can fit them."""
    if data.markers is None:
        raise InputError("BayesR estimates an effect for every marker, so it needs genotypes, not matrices.")
    calls = len(np.unique(data.records.individual)) * len(data.markers.mean_dosage)
    if calls > MAX_CALLS:
        raise InputError(
            f"BayesR holds every call of the recorded individuals in memory: at most {MAX_CALLS:,}, "
            f"not {calls:,}. Thin the markers, or use bpcrr."
        )
    return data.markers


def design_of(data: Dataset) -> Design:
    markers, records = markers_of(data), data.records
    if len(records) - records.fixed.shape[1] < _FEWEST_CONTRASTS:
        raise InputError(f"{len(records)} records are too few beside {records.fixed.shape[1]} fixed effects.")
    weights = records.weights / records.weights.mean()
    fixed, roots = LeastSquares.of(replace(records, weights=weights)), np.sqrt(weights)
    unit, basis = float(np.sqrt(fixed.trait_variance)), fixed.basis / roots[:, np.newaxis]

    recorded, individual = np.unique(records.individual, return_inverse=True)
    individual_weights = np.bincount(individual, weights).astype(float)
    codes = _codes(markers, recorded)
    repeated = len(recorded) < len(records)
    marker_sums = MarkerSums.of(codes, individual_weights, individual_effect=repeated)
    squares = marker_sums.moments(individual_weights).squares
    if not squares.any():
        raise InputError("No marker varies among the individuals with records.")
    return Design(
        unit=unit,
        response=fixed.unexplained / roots / unit,
        weights=weights,
        weight_unit=float(records.weights.mean()),
        basis=basis,
        to_fixed=fixed.to_effects,
        least_squares=fixed.effects,
        terms=tuple(_prepared(term, records, weights, basis) for term in independent_terms(data)),
        repeated=repeated,
        recorded=recorded,
        individual=individual,
        individual_weights=individual_weights,
        codes=codes,
        marker_sums=marker_sums,
        marker_variance=squares.sum() / individual_weights.sum(),
        code_offsets=1 - markers.mean_dosage,
    )


def _codes(markers: Markers, recorded: Integers) -> np.ndarray:
    width = -(-len(recorded) // ROW_MULTIPLE) * ROW_MULTIPLE
    codes = np.zeros((len(markers.mean_dosage), width), dtype=np.int8)
    for block, dosages in markers.genotypes.blocks():
        np.copyto(dosages, markers.mean_dosage[block], where=np.isnan(dosages))
        codes[block, : len(recorded)] = np.rint((dosages.T.take(recorded, axis=1) - 1) * CODE_UNIT)
    return codes


def _prepared(term: Term, records: Records, weights: Floats, basis: Floats) -> IndependentTerm:
    incidence = sparse.csr_array((weights, (term.level, np.arange(len(records)))), (term.size, len(records)))
    totals, sums = incidence.sum(axis=1), incidence @ basis
    means = sums / np.where(totals > 0, totals, 1)[:, np.newaxis]
    between, directions = np.linalg.eigh(sums.T @ means)
    directions = directions[:, between > 1 - 1e-10]  # constant within every level
    if directions.shape[1] >= np.count_nonzero(totals):
        raise InputError(f"The {term.name} term cannot be told apart from the fixed effects.")
    shared, triangle = np.linalg.qr(means @ directions)
    return IndependentTerm(term.name, term.level, totals, shared, directions @ linalg.inv(triangle))
