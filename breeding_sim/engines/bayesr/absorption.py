"""How much of the genetic variance is lost when records are corrected by a model without genes."""

from collections.abc import Mapping

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from breeding_sim.arrays import Floats
from breeding_sim.data.dataset import Dataset
from breeding_sim.engines.bayesr.design import markers_of
from breeding_sim.model.least_squares import LeastSquares
from breeding_sim.model.terms import independent_terms

_PROBES = 100


def absorbed_share(data: Dataset, variances: Mapping[str, float]) -> float:
    """The mean over random polygenic traits, corrected as the records are under the first step's variances.

    What the term `individual` takes is not lost, because the correction leaves it in.
    """
    records, roots = data.records, np.sqrt(data.records.weights)[:, np.newaxis]
    rng = np.random.default_rng(0)  # whether data are refused must not depend on the fit's seed
    genetic = sum(
        codes @ rng.standard_normal((codes.shape[1], _PROBES)) for _, codes in markers_of(data).codes()
    )
    probes = np.asarray(genetic)[records.individual]

    # Henderson's equations, with the random effects scaled to the residual's variance.
    basis = LeastSquares.of(records).basis
    blocks, removed = [sparse.csc_array(basis)], [np.ones(basis.shape[1])]
    for term in independent_terms(data):
        entries = roots[:, 0] * np.sqrt(variances[term.name] / variances["residual"])
        blocks.append(
            sparse.csc_array((entries, (np.arange(len(records)), term.level)), (len(records), term.size))
        )
        removed.append(np.full(term.size, term.name != "individual"))
    design = sparse.hstack(blocks, format="csc")
    ridge = sparse.diags_array(1.0 * (np.arange(design.shape[1]) >= basis.shape[1]))
    equations = splu((design.T @ design + ridge).tocsc(), permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0)
    effects = equations.solve(design.T @ (roots * probes))
    corrected = probes - design @ (np.concatenate(removed)[:, np.newaxis] * effects) / roots

    def spread(values: Floats) -> float:
        return float(records.weights @ ((values - np.average(values, 0, records.weights)) ** 2).sum(axis=1))

    # Without genetic differences there is nothing to lose, and the second step says what is wrong.
    return 1 - spread(corrected) / spread(probes) if np.ptp(probes, axis=0).any() else 0.0
