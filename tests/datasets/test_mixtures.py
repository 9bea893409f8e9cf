import numpy as np
import pytest
from scipy.spatial.distance import pdist

from unmix.datasets import make_mixture, make_pancakes


def test_rows_follow_the_stated_truth(covariance_type):
    planted = make_mixture(60_000, 3, 3, covariance_type=covariance_type, weights=[1, 2, 3])
    truth = planted.truth
    assert pdist(truth.means).min() == pytest.approx(6)
    np.testing.assert_allclose(
        np.bincount(planted.labels) / 60_000, [1 / 6, 1 / 3, 1 / 2], atol=0.01
    )
    for j in range(3):
        X = planted.X[planted.labels == j]
        np.testing.assert_allclose(X.mean(axis=0), truth.means[j], atol=0.06)
        np.testing.assert_allclose(np.cov(X.T), truth.covariances[j], atol=0.12)
    assert (truth.covariances[:, 0, 1] == 0).all() == (covariance_type in ("diag", "spherical"))
    assert (truth.covariances[0] == truth.covariances[1]).all() == (covariance_type == "tied")


def test_pancakes_part_only_in_the_direction_of_least_variance():
    planted = make_pancakes(5000, 6, 2, separation=8, width=20)
    values, vectors = np.linalg.eigh(np.cov(planted.X.T))
    np.testing.assert_allclose(values, [17, 400, 400, 400, 400, 400], rtol=0.15)
    assert abs(np.corrcoef(planted.X @ vectors[:, 0], planted.labels)[0, 1]) > 0.95


def test_bad_weights():
    with pytest.raises(ValueError, match="2 positive numbers"):
        make_mixture(10, 2, 2, weights=[1, -1])
