import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from unmix.metrics import match_rows
from unmix.tensor import decompose

METHODS = ["auto", "power", "simultaneous", "jennrich"]


def planted(d, rank, seed, orthogonal=True):
    rng = np.random.default_rng(seed)
    factors = rng.standard_normal((d, rank))
    factors = (
        np.linalg.qr(factors)[0] if orthogonal else factors / np.linalg.norm(factors, axis=0)
    ).T
    weights = np.sort(rng.uniform(1, 5, rank))[::-1]
    return np.einsum("r,ra,rb,rc->abc", weights, factors, factors, factors), weights, factors


@pytest.mark.parametrize("method", METHODS)
@given(rank=st.integers(1, 12), spare=st.integers(0, 4), seed=st.integers(0, 999))
def test_orthogonal_tensors_are_recovered_exactly(method, rank, spare, seed):
    T, weights, factors = planted(rank + spare, rank, seed)
    found = decompose(T, rank, method=method, random_state=seed)
    np.testing.assert_allclose(found.weights, weights, atol=1e-8)
    np.testing.assert_allclose(found.factors, factors, atol=1e-8)
    assert found.residual < 1e-8


@pytest.mark.parametrize("method", ["auto", "jennrich"])
@given(rank=st.integers(2, 8), seed=st.integers(0, 999))
def test_oblique_factors(method, rank, seed):
    T, weights, factors = planted(rank + 2, rank, seed, orthogonal=False)
    found = decompose(T, rank, method=method)
    np.testing.assert_allclose(found.weights, weights, atol=1e-6)
    np.testing.assert_allclose(found.factors, factors, atol=1e-6)


def test_the_residual_shows_a_method_outside_its_assumption():
    assert decompose(planted(6, 4, 0, orthogonal=False)[0], 4, "simultaneous").residual > 0.05


@pytest.mark.parametrize(
    ("method", "growth"), [("power", 4), ("simultaneous", 4), ("jennrich", 100)]
)
@pytest.mark.parametrize("noise", [1e-3, 1e-6])
def test_the_error_is_proportional_to_the_noise(method, growth, noise):
    T, _, factors = planted(15, 10, 1)
    found = decompose(T + noise * np.random.default_rng(2).standard_normal(T.shape), 10, method)
    assert (
        np.abs(found.factors[match_rows(factors, found.factors)] - factors).max() < growth * noise
    )


@pytest.mark.parametrize("method", METHODS)
def test_equal_weights_and_extreme_units(method):
    T = np.einsum("ra,rb,rc->abc", *[np.eye(4)] * 3) * -1e-200
    found = decompose(T, 4, method)
    np.testing.assert_allclose(found.weights, 1e-200)
    np.testing.assert_allclose(found.factors.sum(axis=0), -1)


@pytest.mark.parametrize(
    ("T", "options", "message"),
    [
        (np.ones((2, 3, 2)), {}, "shape"),
        (np.full((2, 2, 2), np.nan), {}, "NaN"),
        (np.zeros((2, 2, 2)), {}, "zero"),
        (np.random.default_rng(0).standard_normal((4, 4, 4)), {}, "not symmetric"),
        (np.ones((2, 2, 2)), {"rank": 3}, "above"),
        (np.ones((2, 2, 2)), {"rank": 0}, "rank"),
        (np.ones((2, 2, 2)), {"method": "als"}, "method"),
    ],
)
def test_bad_input(T, options, message):
    with pytest.raises(ValueError, match=message):
        decompose(T, **{"rank": 1, **options})
