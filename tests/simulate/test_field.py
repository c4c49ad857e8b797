import numpy as np
from numpy.testing import assert_allclose

from breeding_sim import simulate as sim


def test_the_trend_is_ar1_by_ar1_over_randomised_blocks(parents, rng):
    field = sim.FieldTrend(variance_ratio=3, row_correlation=0.8, column_correlation=-0.3, columns=200)
    lines = sim.clone(parents[:1], copies=20_000)
    grown = sim.phenotype(lines, residual_variance=2, replicates=2, field=field, rng=rng)
    plots, grid = grown.plots.records, np.full((200, 200), np.nan)
    grid[plots["row"] - 1, plots["column"] - 1] = plots["value"] - lines.genetic_values[0]
    covariances = [
        np.mean(grid[r:, c:] * grid[: 200 - r, : 200 - c]) for r, c in ((0, 0), (1, 0), (0, 1), (2, 1))
    ]
    assert_allclose(covariances, [8, 6 * 0.8, 6 * -0.3, 6 * 0.64 * -0.3], atol=0.25)
    assert (plots["row"][:, 0] <= 100).all() and (plots["row"][:, 1] > 100).all()
    assert abs(np.corrcoef(plots["column"].T)[0, 1]) < 0.03
    assert_allclose(grown.phenotypes, plots["value"].mean(axis=1))
