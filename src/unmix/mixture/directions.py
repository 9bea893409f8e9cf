"""Directions in which whitened rows are least Gaussian, found from their moments.

Throughout, `Y` has shape (n, d) and mean zero, and `shares` (n,) are weights that add up to one.
"""

import numpy as np

from unmix.core.arrays import Array


def unit(U: Array) -> Array:
    """Scale vectors, along the last axis, to length one. Zero stays zero."""
    return np.asarray(U / np.maximum(np.sqrt((U * U).sum(axis=-1, keepdims=True)), 1e-300))


def signed(U: Array) -> Array:
    """Fix the arbitrary sign of each row of `U`, which rounding could otherwise flip."""
    return np.asarray(U * np.where(U @ np.sqrt(1 + np.arange(U.shape[1])) < 0, -1, 1)[:, None])


def squared_norms(Y: Array) -> Array:
    """Return |y|² for each row."""
    return np.asarray(np.einsum("ia,ia->i", Y, Y))


def skew_direction(Y: Array, shares: Array) -> Array:
    """Return E[|y|² y] at length one, which points to the smaller of two groups."""
    return unit((shares * squared_norms(Y)) @ Y)


def kurtosis_directions(Y: Array, shares: Array) -> tuple[Array, Array]:
    """Return the excess over a Gaussian's, ascending, and eigenvectors (rows) of E[|y|² y yᵀ].

    It is negative across two groups of like size, and positive where their spreads differ.
    """
    root = Y * np.sqrt(shares * squared_norms(Y))[:, None]
    values, vectors = np.linalg.eigh(root.T @ root)
    return values - (len(values) + 2), signed(vectors.T)


def widest_direction(Y: Array, shares: Array, start: Array) -> Array:
    """Return the direction of largest variance, by a few power steps from `start`."""
    for _ in range(6):
        start = unit((shares * (Y @ start)) @ Y)
    return start


def pursue(Y: Array, shares: Array, U: Array, steps: int) -> Array:
    """Move each row of `U` to more skew and kurtosis, and return them, least Gaussian first.

    One projection's moments are far less noisy than those that sum over all directions.
    """
    for step in range(steps + 1):
        T = U @ Y.T
        second = T * T * shares
        third = second * T
        skew, kurtosis = third.sum(axis=1)[:, None], np.einsum("ui,ui->u", third, T)[:, None] - 3
        if step < steps:
            U = unit((skew / 2 * second + kurtosis / 6 * third) @ Y - kurtosis / 2 * U)
    return U[np.argsort(-(4 * skew**2 + kurtosis**2)[:, 0])]


def shape_scores(Y: Array, shares: Array, start: Array, dense: bool) -> Array:
    """Score each row on the leading principal component of the rows' products y yᵀ, or y².

    This parts groups that differ in shape, even if no single direction shows it. `start` is a
    first guess at the scores.
    """
    V = unit(Y)  # Differences in size alone would otherwise lead.
    features = V if dense else V * V
    own = 1.0 if dense else squared_norms(features)
    scores = start
    for _ in range(12):
        pull = unit(scores - shares @ scores) * shares
        if dense:
            scores = np.einsum("ia,ia->i", V @ (V.T @ (V * pull[:, None])), V)
        else:
            scores = features @ (pull @ features)
    return np.asarray(scores - own * pull)  # Without each row's vote for itself.
