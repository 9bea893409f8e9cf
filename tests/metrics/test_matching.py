from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from unmix.metrics import MixtureError, label_error, match_rows, mixture_error
from unmix.mixture import Mixture


@given(st.integers(1, 5), st.integers(0, 999))
def test_matching_equals_brute_force(k, seed):
    truth, estimate = np.random.default_rng(seed).standard_normal((2, k, 3))
    best = min(permutations(range(k)), key=lambda p: ((truth - estimate[list(p)]) ** 2).sum())
    assert tuple(match_rows(truth, estimate)) == best


def test_mixture_error_ignores_order():
    truth = Mixture(np.array([0.25, 0.75]), np.array([[0.0], [9.0]]), np.array([[[1.0]], [[4.0]]]))
    found = Mixture(np.array([0.5, 0.5]), np.array([[7.0], [1.0]]), np.array([[[5.0]], [[1.0]]]))
    assert mixture_error(truth, found) == MixtureError(0.25, 2.0, 0.25)


def test_label_error():
    assert label_error(["a", "a", "b", "b"], [1, 1, 0, 0]) == 0
    assert label_error([0, 0, 0, 1, 1], [2, 2, 0, 1, 1]) == pytest.approx(0.2)
    with pytest.raises(ValueError, match="shape"):
        label_error([0, 1], [0])
