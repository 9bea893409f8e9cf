import numpy as np
import pytest

from unmix.core.columns import describe, distinct_rows
from unmix.core.rows import ArrayRows


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_moments_and_rounding_steps(dtype):
    rng = np.random.default_rng(0)
    x, weights = rng.normal(50, 3, 5000), rng.uniform(0, 2, 5000)
    X = np.column_stack([x, x.round(), x.round(1), np.full(5000, 0.1), x > 50]).astype(dtype)
    columns = describe(ArrayRows(X, weights))
    mean = np.average(X.astype(float), 0, weights)
    np.testing.assert_allclose(columns.mean, mean, rtol=1e-12)
    np.testing.assert_allclose(
        columns.variance, np.average((X - mean) ** 2, 0, weights), atol=1e-12
    )
    assert columns.variance[3] == 0
    np.testing.assert_allclose(columns.step, [0, 1, 0.1, 0, 1], atol=1e-4)


def test_distinct_rows_finds_the_rare_ones_but_not_the_weightless():
    X, weights = np.zeros((900_000, 2)), np.ones(900_000)
    X[[5, 500_000, -1], 0] = 1, 2, 3
    weights[5] = 0
    assert distinct_rows(ArrayRows(X, weights), 10)[:, 0].tolist() == [0, 2, 3]
