from itertools import product

import numpy as np
import pytest

from unmix.datasets import make_mixture
from unmix.metrics import mixture_error
from unmix.mixture import Mixture, hsu_kakade


def spherical(n, seed, d=8, k=4):
    return make_mixture(
        n,
        d,
        k,
        covariance_type="spherical",
        separation=4,
        weights=range(2, k + 2),
        random_state=seed,
    )


@pytest.mark.parametrize(("d", "k"), [(1, 1), (2, 2), (5, 3), (6, 6), (30, 12), (70, 66)])
def test_exact_moments_give_exact_parameters(d, k):
    # The 2d points μ ± σ√d eₐ have a spherical Gaussian's moments up to the third.
    rng = np.random.default_rng(d)
    weights, means, variances = (
        rng.dirichlet([9] * k),
        rng.normal(5, 2, (k, d)),
        rng.uniform(0.5, 3, k),
    )
    star = np.sqrt(d) * np.vstack([np.eye(d), -np.eye(d)])
    X = np.vstack([mean + np.sqrt(v) * star for mean, v in zip(means, variances, strict=True)])
    found = hsu_kakade(X, k, sample_weight=np.repeat(weights, 2 * d))
    error = mixture_error(Mixture(weights, means, variances[:, None, None] * np.eye(d)), found)
    assert max(error.weights, error.means, error.covariances) < 1e-7
    assert np.all(np.diff(found.means[:, 0]) > 0)


def test_the_error_falls_as_the_root_of_n():
    sizes, errors = [3_000, 30_000, 300_000], np.zeros((3, 3))
    for (i, n), seed in product(enumerate(sizes), range(8)):
        planted = spherical(n, seed)
        error = mixture_error(planted.truth, hsu_kakade(planted.X, 4))
        errors[i] += np.log([error.weights, error.means, error.covariances]) / 8
    np.testing.assert_allclose(np.polyfit(np.log(sizes), errors, 1)[0], -0.5, atol=0.1)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-9, 0), (1e9, 0), (1, 1e7)])
def test_centring_and_units_change_nothing(scale, offset):
    X = spherical(20_000, 0).X
    before, after = hsu_kakade(X, 4), hsu_kakade((X - X.mean(axis=0)) * scale + offset, 4)
    np.testing.assert_allclose(after.weights, before.weights, atol=1e-6)
    np.testing.assert_allclose((after.means - offset) / scale + X.mean(0), before.means, atol=1e-6)
    np.testing.assert_allclose(after.covariances / scale**2, before.covariances, atol=1e-6)


def test_a_constant_column_does_not_bias_the_variances():
    X = spherical(20_000, 0).X
    padded = hsu_kakade(np.column_stack([X, np.full(len(X), 3.3)]), 4)
    np.testing.assert_allclose(padded.covariances[:, :8, :8], hsu_kakade(X, 4).covariances)


def test_it_says_why_it_cannot():
    X = spherical(500, 0, d=3, k=2).X
    with pytest.raises(ValueError, match=r"d >= k = 4.*X has 3"):
        hsu_kakade(X, 4)
    with pytest.raises(ValueError, match="3 that are neither constant nor dependent"):
        hsu_kakade(np.column_stack([X, X[:, 0] + X[:, 1]]), 4)
    with pytest.raises(ValueError, match="must span 2 directions"):
        hsu_kakade(np.vstack([np.eye(4), -np.eye(4)]), 3)
    with pytest.raises(ValueError, match="infinity"):
        hsu_kakade(np.vstack([X, [np.inf, 0, 0]]), 2)


def test_means_on_a_line_are_refused():
    X = np.random.default_rng(0).standard_normal((30_000, 6))
    X[:, 0] += 6 * (np.arange(len(X)) % 3)
    with pytest.raises(ValueError, match="must span 2 directions, but the covariance shows 1"):
        hsu_kakade(X, 3)
