"""An estimator, a metric and an analysis to start from. Editing one reruns only what depends on it."""

import numpy as np

from breeding_sim.model.fit import Fit
from breeding_sim.report.sections import Section, Table


class GaussianKernel:
    """Kernel ridge regression on the distances between the individuals' markers."""

    def __init__(self, bandwidth=1.0, heritability=0.25):
        self.bandwidth, self.heritability = bandwidth, heritability

    def fit(self, data, *, rng):
        """Estimate a genetic value for each of `data.ids`. Draw any random numbers from `rng`."""
        markers, records = data.markers.matrix(), data.records
        products = markers @ markers.T
        distances = np.add.outer(products.diagonal(), products.diagonal()) - 2 * products
        kernel = np.exp(-distances / (self.bandwidth * distances.mean()))
        kernel /= 1 - kernel.mean()  # so that the genetic values have a variance of about one

        # An individual can have no record, as in cross-validation, or several.
        with_records = kernel[:, records.individual]
        noise = (1 / self.heritability - 1) / records.weights
        covariance = with_records[records.individual] + np.diag(noise)
        fixed = np.linalg.lstsq(records.fixed, records.response)[0]
        genetic = with_records @ np.linalg.solve(covariance, records.response - records.fixed @ fixed)
        return Fit.of_estimates(genetic=genetic)


def selected_merit(fit, truth, data, count=5):
    """The mean true genetic value of the lines that the fit ranks first, above the trial's mean."""
    best = np.argsort(fit.values["genetic"].mean)[-count:]
    return truth.values["genetic"][best].mean()


def sections(results):
    """Add to the report. `results.scores` has a row for each metric of each fit."""
    merits = results.scores.query("metric == 'selected_merit'")
    by_trial = merits.pivot_table("value", ["scenario", "method"], "dataset", observed=True).reset_index()
    return [Section("My analysis", [Table("merit_by_trial", "The mean merit in each trial.", by_trial)])]
