"""What each column of the data is like, and the checks that need every value."""

from dataclasses import dataclass

import numpy as np

from unmix.core.arrays import Array
from unmix.core.jit import jit
from unmix.core.rows import ArrayRows, Rows, frozen

#: Stands for absent weights in a kernel's arguments.
NO_WEIGHTS = frozen(np.zeros(0))

_PEEK = 1000  # Rows from which the origin and the rounding steps are taken; fewer if wide.
_WIDEST = 1e120  # Variances and their inverses must stay clear of float64's limits.


@dataclass(frozen=True)
class Columns:
    """A summary of each column.

    Attributes
    ----------
    mean, variance : ndarray of shape (d,)
        The variance of a constant column is exactly zero.
    step : ndarray of shape (d,)
        The spacing of the grid that the values were rounded to, or zero.
    """

    mean: Array
    variance: Array
    step: Array


@jit
def _sums(X: Array, weights: Array, origin: Array) -> tuple[Array, Array, Array]:
    """Return Σ w u, Σ w u² and the least |u| above zero, for u = x − origin."""
    first, second, least = np.zeros(len(origin)), np.zeros(len(origin)), np.zeros(len(origin))
    for a in range(len(origin)):
        least[a] = np.inf
    for i in range(len(X)):
        weight = weights[i] if len(weights) else 1.0
        for a in range(len(origin)):
            u = X[i, a] - origin[a]
            first[a] += weight * u
            second[a] += weight * u * u
            gap = abs(u) if weight * u != 0 else np.inf
            least[a] = gap if gap < least[a] else least[a]
    return first, second, least


def describe(rows: Rows) -> Columns:
    """Summarise the columns in one pass.

    Raises
    ------
    ValueError
        If a value is not finite, or a column's spread is beyond 1e±120.
    """
    peek = rows.sample(max(min(_PEEK, 200 * _PEEK // rows.shape[1]), 50), np.random.default_rng(0))
    ordered = np.sort(peek.X.T)
    origin = ordered[:, peek.shape[0] // 2].copy()
    with np.errstate(all="ignore"):
        first, second, least = rows.reduce(
            lambda X, w: _sums(X, NO_WEIGHTS if w is None else w, origin),
            16 * rows.shape[1],
            lambda a, b: (a[0] + b[0], a[1] + b[1], np.minimum(a[2], b[2])),
        )
        shift = first / rows.total_weight
        variance = np.maximum(second / rows.total_weight - shift**2, 0)
    varies = np.isfinite(least)
    unusable = ~(variance <= _WIDEST**2) | (varies & (variance < _WIDEST**-2))
    if unusable.any():
        require_finite(rows)
        raise ValueError(
            f"The spread of column {np.argmax(unusable)} of X is outside 1e-120 to 1e120, "
            "so its variance cannot be represented. Change its units."
        )
    steps = np.minimum(_rounding_steps(ordered, peek), least)  # Rare values count too.
    return Columns(origin + shift, variance, np.where(varies, steps, 0))


def _rounding_steps(ordered: Array, peek: ArrayRows) -> Array:
    """Return each column's least gap if all its gaps are multiples of that, else zero.

    It is infinite for a column without gaps.
    """
    if peek.total_weight < 20:  # Too few rows to tell a grid from clusters.
        return np.zeros(len(ordered))
    gaps = np.diff(ordered)
    least = np.min(gaps, axis=1, where=gaps > 0, initial=np.inf)
    with np.errstate(over="ignore", invalid="ignore"):
        multiples = gaps / least[:, None]
        on_grid = (np.abs(multiples - np.rint(multiples)) <= 0.005 * multiples).all(axis=1)
    return np.where(on_grid, least, 0.0)


def require_finite(rows: Rows) -> None:
    """Raise a ValueError that names the first NaN or infinite value, if there is one."""
    bad = rows.map(lambda X, out: np.copyto(out, ~np.isfinite(X).all(axis=1)), 1, (), bool)
    if bad.any():
        has_nan, columns = rows.reduce(
            lambda X, _: (np.isnan(X).sum(), (~np.isfinite(X)).sum(0)), 1
        )
        raise ValueError(
            f"Input X contains {'NaN' if has_nan else 'infinity'}. Rows that are not finite: "
            f"{bad.sum()}, the first at index {np.argmax(bad)}. Columns affected: "
            f"{np.flatnonzero(columns)[:10].tolist()}. Drop or mend those rows."
        )


def distinct_rows(rows: Rows, count: int) -> Array:
    """Return `count` distinct rows of positive weight as float64, or all if there are fewer."""

    def some(X: Array, weights: Array | None) -> Array:
        X = np.ascontiguousarray(X if weights is None else X[weights > 0]) + 0.0  # No minus zero.
        _, first = np.unique(X.view(f"V{X.shape[1] * X.itemsize}"), return_index=True)
        return np.asarray(X[np.sort(first)[:count]])

    found = some(rows.sample(2 * count, np.random.default_rng(0)).X, None)
    if len(found) < count:
        found = rows.reduce(some, 1, lambda a, b: some(np.vstack([a, b]), None))
    return found.astype(np.float64)
