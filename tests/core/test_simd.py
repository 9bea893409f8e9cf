import numpy as np
import pytest

from unmix.core import simd
from unmix.core.jit import jit


@jit
def apply(x, exps, logs):
    for i in range(0, x.shape[1], simd.wide_lanes(x)):
        simd.store(exps, 0, i, simd.exp(simd.load_wide(x, 0, i) * -1))
        simd.store(logs, 0, i, simd.log(simd.load_wide(x, 0, i) + 1))


@pytest.mark.parametrize(("dtype", "top"), [(np.float64, 700), (np.float32, 80)])
def test_exp_and_log_match_numpy(dtype, top):
    x = np.r_[0, np.geomspace(1e-9, top, 1020), 1e4, np.inf, np.nan].astype(dtype)[None]
    exps, logs = np.empty_like(x), np.empty_like(x)
    apply(x, exps, logs)
    exact, eps = x[0, :-3].astype(float), np.finfo(dtype).eps
    # An argument's own rounding moves exp(x) by x times eps.
    assert np.all(np.abs(exps[0, :-3] / np.exp(-exact) - 1) <= eps * (3 + exact))
    np.testing.assert_allclose(logs[0, :-2], np.log((x[0, :-2] + 1).astype(float)), rtol=4 * eps)
    np.testing.assert_array_equal(exps[0, -3:], [0, 0, np.nan])
    assert np.isnan(logs[0, -1])
