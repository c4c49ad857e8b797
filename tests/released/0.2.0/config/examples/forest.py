"""A scikit-learn regressor as an estimator. Needs `pip install scikit-learn`."""

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from breeding_sim.model.fit import Fit


class Forest:
    def __init__(self, **options):
        """The options are those of `RandomForestRegressor`."""
        self.forest = RandomForestRegressor(**options)

    def fit(self, data, *, rng):
        markers, records = data.markers.matrix(), data.records
        corrected = records.response - records.fixed @ np.linalg.lstsq(records.fixed, records.response)[0]
        self.forest.set_params(random_state=int(rng.integers(2**32)))
        self.forest.fit(markers[records.individual], corrected, sample_weight=records.weights)
        return Fit.of_estimates(genetic=self.forest.predict(markers))
