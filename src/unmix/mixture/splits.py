"""Where a component hides two groups: its moments suggest directions, and each is tried."""

import math
from dataclasses import dataclass

import numpy as np

from unmix.core.arrays import Array
from unmix.core.jit import helper, jit
from unmix.core.rows import ArrayRows
from unmix.mixture.gaussians import Family, Gaussians

_BINS = 48
_STEPS = 10


@dataclass(frozen=True)
class Split:
    """A way to part one component's rows.

    Attributes
    ----------
    component : int
    gain : float
        The estimated rise in the mean log-likelihood of all rows.
    rows : ndarray of shape (m,)
        Indices into the sample.
    shares : ndarray of shape (m,)
        How much of each row goes to the first part.
    """

    component: int
    gain: float
    rows: Array
    shares: Array


@helper
def _side(bins: Array, shares: Array, first: bool) -> tuple[float, float, float, float]:
    """Return the rows, weight, mean and variance of one part of a histogram."""
    rows = weight = total = square = 1e-12
    for b in range(_BINS):
        share = shares[b] if first else 1 - shares[b]
        rows += share * bins[b, 0]
        weight += share * bins[b, 1]
        total += share * bins[b, 2]
        square += share * bins[b, 3]
    mean = total / weight
    # One imagined row of modest spread keeps a part from gaining by collapse.
    return rows, weight, mean, (rows * abs(square / weight - mean**2) + 0.25) / (rows + 1)


@helper
def _two_gaussians(bins: Array, shares: Array, steps: int, least: int) -> float:
    """Run EM on a histogram, and return the likelihood's gain over N(0, 1).

    `shares` is each bin's share in the first part, and is updated. With no steps, each bin
    stays wholly in its part.
    """
    gain = -math.inf
    for step in range(steps + 1):
        n0, w0, m0, v0 = _side(bins, shares, True)
        n1, w1, m1, v1 = _side(bins, shares, False)
        if min(n0, n1) < least - 0.5:
            return gain
        c0, c1 = math.log(w0 / (w0 + w1) / v0**0.5), math.log(w1 / (w0 + w1) / v1**0.5)
        if not steps:
            return w0 * c0 + w1 * c1
        gain = 0.0
        for b in range(_BINS):
            if bins[b, 1] > 0:
                x, xx = bins[b, 2] / bins[b, 1], bins[b, 3] / bins[b, 1]
                log0 = c0 - (xx - 2 * x * m0 + m0 * m0) / (2 * v0)
                log1 = c1 - (xx - 2 * x * m1 + m1 * m1) / (2 * v1)
                shares[b] = 1 / (1 + math.exp(log1 - log0))
                if step == steps:
                    both = max(log0, log1) - math.log(max(shares[b], 1 - shares[b]))
                    gain += bins[b, 1] * (both + xx / 2)
    return gain


@jit
def _best_split(projections: Array, weights: Array, least: int) -> tuple[float, Array]:
    """Fit two Gaussians to each row of `projections`, and return the best gain and its shares."""
    n = len(weights)
    best, result, shares = -math.inf, np.zeros(n), np.zeros(_BINS)
    for t in projections:
        low, high = t[0], t[0]
        for i in range(n):
            low, high = min(low, t[i]), max(high, t[i])
        if not high - low > 1e-9:
            continue
        width, bins = (high - low) / (_BINS - 0.001), np.zeros((_BINS, 4))
        for i in range(n):
            b = int((t[i] - low) / width)
            bins[b, 0] += 1
            bins[b, 1] += weights[i]
            bins[b, 2] += weights[i] * t[i]
            bins[b, 3] += weights[i] * t[i] * t[i]
        cleanest, cut = -math.inf, 0
        for edge in range(1, _BINS):
            for b in range(_BINS):
                shares[b] = b < edge
            value = _two_gaussians(bins, shares, 0, least)
            if value > cleanest:
                cleanest, cut = value, edge
        for start in range(3):  # The cleanest cut, a cut at the mean, and core against tails.
            for b in range(_BINS):
                x = low + (b + 0.5) * width
                shares[b] = b < cut if start == 0 else x < 0 if start == 1 else math.exp(-x * x / 2)
            gain = _two_gaussians(bins, shares, _STEPS, least)
            if gain > best:
                best = gain
                for i in range(n):
                    result[i] = shares[int((t[i] - low) / width)]
    return best, result


def _widest(Y: Array, shares: Array, start: Array) -> Array:
    """Return the direction of largest variance, by a few power steps."""
    for _ in range(6):
        start = (shares * (Y @ start)) @ Y
        start /= np.linalg.norm(start) or 1
    return start


def _projections(Y: Array, shares: Array, to_pooled: Array | None) -> Array:
    """Return, one to a row, the views of whitened rows `Y` in which two groups may show.

    `to_pooled` maps `Y` to units of the pooled covariance, if that is not the component's own.
    """
    d = Y.shape[1]
    radii = np.einsum("ia,ia->i", Y, Y)
    far = np.argsort(radii)[::-1]
    # The third moment points to the smaller of two groups, and the farthest rows to a tiny one.
    directions = [(shares * radii) @ Y, Y[far[:4]].sum(axis=0), Y[far[:64]].sum(axis=0)]
    start = directions[0] / (np.linalg.norm(directions[0]) or 1) + Y[far[0]] / (
        radii.max() ** 0.5 or 1
    )
    if to_pooled is None:
        directions.append(_widest(Y, shares, start))
    else:
        # The fourth moment is low across two like groups, and high where their spreads differ.
        root = Y * np.sqrt(shares * radii)[:, None]
        vectors = np.linalg.eigh(root.T @ root)[1]
        # It needs many rows, but two groups are also wider than the other components.
        wide = np.linalg.eigh(to_pooled.T @ to_pooled)[1][:, -1]
        directions += [vectors[:, 0], vectors[:, -1], wide]
    U = np.array(directions[: 1 if d == 1 else None])
    U /= np.maximum(np.linalg.norm(U, axis=1, keepdims=True), 1e-300)
    U[U @ start < 0] *= -1  # An eigenvector's sign is arbitrary, but would move the bins.
    radial = np.cbrt(radii)  # Nearly Gaussian, unless the groups differ in spread.
    radial -= shares @ radial
    return np.vstack([U @ Y.T, radial / (np.sqrt(shares @ radial**2) or 1)])


def propose_splits(
    sample: ArrayRows, parts: list[Array], gaussians: Gaussians, family: Family
) -> list[Split]:
    """Return the best split of each component that has rows enough, largest gain first.

    `parts` holds the indices of the rows drawn for each component.
    """
    least, counts = family.least_rows(sample.shape[1]), sample.counts()
    whiteners = gaussians.each(gaussians.whiteners)
    to_pooled = None
    if family.dense and not family.shared:
        to_pooled = np.linalg.solve(
            np.linalg.cholesky(gaussians.pooled()), np.linalg.inv(whiteners)
        )
    splits = []
    for j, rows in enumerate(parts):
        if len(rows) < max(2 * least, 4):
            continue
        shares = counts[rows] / counts[rows].sum()
        Y = sample.X[rows]
        Y -= shares @ Y
        Y = Y @ whiteners[j].T if family.dense else Y * whiteners[j]
        views = _projections(Y, shares, None if to_pooled is None else to_pooled[j])
        gain, first = _best_split(views, shares, least)
        if gain > -math.inf:
            splits.append(Split(j, gain * gaussians.weights[j], rows, first))
    return sorted(splits, key=lambda split: -split.gain)
