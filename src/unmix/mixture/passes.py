"""Passes of a mixture over rows: for EM's statistics, and for a result on each row."""

import math
import operator
from typing import Any, Literal, NamedTuple

import numpy as np

from unmix.core.arrays import Array
from unmix.core.columns import NO_WEIGHTS, require_finite
from unmix.core.rows import Rows, frozen
from unmix.mixture.gaussians import Density, diagonals, scaled, squares
from unmix.mixture.kernels import GRAM_STEP, WHITEN_STEP, pack, sweep

FLOAT64 = np.dtype(np.float64)
# Responsibilities below this share of a component's weight are left out of its statistics.
_NEGLIGIBLE = {4: 1e-7, 8: 1e-11}

Output = Literal["log_density", "labels", "proba"]


class Statistics(NamedTuple):
    """What the rows say about each component.

    Attributes
    ----------
    weights : ndarray of shape (k,)
        Shares of the rows.
    means : ndarray of shape (k, d)
    scatter : ndarray of shape (k, d, d) or (k, d)
        Each component's own covariance, or its diagonal.
    """

    weights: Array
    means: Array
    scatter: Array


def arithmetic(gaussians: Density, dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Return the data's float type, or float64 where float32 would lose too many digits."""
    if dtype == FLOAT64:
        return dtype
    scales = diagonals(gaussians.whiteners)
    fits = (
        scales.min() > 1e-12
        and scales.max() < 1e12
        and (np.abs(gaussians.means) * scales).max() < 2000
        and (gaussians.precision_diagonals() / scales**2).max() < 1000
    )
    return dtype if fits else FLOAT64


def attempts(gaussians: Density, dtype: np.dtype[Any]) -> list[np.dtype[Any]]:
    """Return the float types to try in turn: a far row overflows float32 before float64."""
    return list(dict.fromkeys([arithmetic(gaussians, dtype), FLOAT64]))


class Evaluator:
    """A mixture laid out for the kernel.

    Parameters
    ----------
    gaussians : Density
    dtype : numpy.dtype
        The float type of the arithmetic.

    Attributes
    ----------
    cost : float
        Operations for each row.
    """

    def __init__(self, gaussians: Density, dtype: np.dtype[Any]) -> None:
        k, d = gaussians.means.shape
        means, scales = gaussians.means, gaussians.whiteners
        stages = len(scales) if gaussians.dense else 0
        centres = np.zeros((stages, -(-d // WHITEN_STEP) * WHITEN_STEP), dtype)
        packed = pack(np.ascontiguousarray(scales)) if stages else np.zeros((0, 0))
        if gaussians.shared:
            centres[0, :d] = gaussians.weights @ means
            means, scales = (means - centres[0, :d]) @ scales[0].T, np.ones((k, d))
        elif stages:
            centres[:, :d] = means
            means = scales = np.zeros((0, d))
        constants = np.log(np.maximum(gaussians.weights, 1e-300))
        constants += np.log(diagonals(gaussians.whiteners)).sum(axis=1)
        top = constants.max()  # Kept out of the kernel, where it would cost float32 its digits.
        self.offset = top - d / 2 * math.log(2 * math.pi)
        self.parameters = [
            np.ascontiguousarray(array, dtype)
            for array in (centres, packed, means, scales, constants - top)
        ]
        self.dtype = dtype
        self.cost = stages * (d + 4) ** 2 + 4 * means.size + 40 * k
        self.unused = {
            "cutoffs": np.zeros(k, dtype),
            "origins": np.zeros((0, 0), dtype),
            "statistics": np.zeros((0, 0, 0)),
            "log_density": np.zeros(0, dtype),
            "labels": np.zeros(0, np.int64),
            "proba": np.zeros((0, 0), dtype),
        }

    def run(self, X: Array, weights: Array | None = None, **outputs: Array) -> float:
        """Run the kernel on a block, and return the sum of log-densities less `offset` each."""
        return sweep(
            frozen(X, self.dtype),
            NO_WEIGHTS if weights is None else weights,
            *self.parameters,
            *(self.unused | outputs).values(),
        )

    def fill(self, output: Output, X: Array, out: Array) -> bool:
        """Write one result for each row of a block, and return whether all are valid."""
        result = out if output == "labels" or out.dtype == self.dtype else out.astype(self.dtype)
        valid = math.isfinite(self.run(X, **{output: result}))
        if output == "log_density":
            result += self.offset
        if result is not out:
            out[:] = result
        return valid


def log_likelihood(rows: Rows, gaussians: Density) -> float:
    """Return the weighted mean log-density of the rows."""
    for dtype in attempts(gaussians, rows.dtype):
        evaluator = Evaluator(gaussians, dtype)
        total = rows.reduce(evaluator.run, evaluator.cost, operator.add)
        if math.isfinite(total):
            break
    return float(total / rows.total_weight + evaluator.offset)


def per_row(rows: Rows, gaussians: Density, output: Output) -> Array:
    """Return each row's log-density (n,), most likely component (n,) or probabilities (n, k).

    Raises
    ------
    ValueError
        If a row is not finite, or so far away that its squared distances overflow.
    """
    shape = gaussians.weights.shape if output == "proba" else ()
    for dtype in attempts(gaussians, rows.dtype):
        evaluator, valid = Evaluator(gaussians, dtype), list[bool]()

        def fill(X: Array, out: Array, e: Evaluator = evaluator, valid: Any = valid) -> None:
            with np.errstate(over="ignore", invalid="ignore"):
                valid.append(e.fill(output, X, out))

        result = rows.map(
            fill, evaluator.cost, shape, np.int64 if output == "labels" else rows.dtype
        )
        if all(valid):
            return result
    require_finite(rows)
    raise ValueError("Some rows of X lie too far from every component to be scored in float64.")


def expect(
    rows: Rows, gaussians: Density, origins: Array, dtype: np.dtype[Any]
) -> tuple[float, Statistics]:
    """Take the E-step, and return the mean log-likelihood and the statistics.

    Sums are taken about `origins`, of shape (k, d), and are precise if the new means are not
    very many standard deviations from them.
    """
    evaluator = Evaluator(gaussians, dtype)
    k, d = origins.shape
    side = -(-(d + 1) // GRAM_STEP) * GRAM_STEP
    shape = (k, side, side) if gaussians.dense else (k, 3, d)
    origins = np.ascontiguousarray(origins, dtype)
    cutoffs = (_NEGLIGIBLE[dtype.itemsize] * gaussians.weights).astype(dtype)

    def block(X: Array, weights: Array | None) -> tuple[float, Array]:
        sums = np.zeros(shape)
        return evaluator.run(X, weights, cutoffs=cutoffs, origins=origins, statistics=sums), sums

    total, sums = rows.reduce(block, 2 * evaluator.cost)
    counts = np.maximum(sums[:, 0, 0], 1e-30 * rows.total_weight)
    sums = scaled(1 / counts, sums)
    if gaussians.dense:
        shifts, lower = sums[:, 1 : d + 1, 0], sums[:, 1 : d + 1, 1 : d + 1]
        index = np.arange(d)
        second = np.where(index[:, None] >= index, lower, lower.transpose(0, 2, 1))
    else:
        shifts, second = sums[:, 1], sums[:, 2]
    statistics = Statistics(
        counts / counts.sum(), origins + shifts, second - squares(shifts, gaussians.dense)
    )
    return float(total / rows.total_weight + evaluator.offset), statistics
