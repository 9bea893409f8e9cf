"""Two Gaussians on a line, fitted to a histogram: a quick test of one direction."""

import math

import numpy as np

from unmix.core.arrays import Array
from unmix.core.jit import helper, jit

_BINS = 48
_STEPS = 10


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
def best_split(projections: Array, weights: Array, least: int) -> tuple[float, Array]:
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
