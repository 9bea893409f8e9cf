"""Where a new component would gain most.

A lost cluster's rows may be scattered over many components, so that no split finds it. They
still stray from their components in a common direction.
"""

import numpy as np

from unmix.core.arrays import Array
from unmix.core.rows import ArrayRows
from unmix.mixture.floor import Floor, Model
from unmix.mixture.gaussians import Gaussians, average, diagonals, squares, whiten
from unmix.mixture.passes import per_row
from unmix.mixture.search.directions import signed, squared_norms

_SEEDS = 24
_AXES = 4
_STEPS = 10


def propose_births(
    sample: ArrayRows, labels: Array, gaussians: Gaussians, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return weights (c,) and means (c, d) for distinct new components, the most useful first.

    Each candidate has the pooled covariance, and is fitted by EM beside the frozen mixture.
    """
    (n, d), k = sample.shape, len(gaussians.weights)
    shares = (sample.counts() / sample.total_weight).astype(np.float32)
    W = whiten(gaussians.pooled()[None])
    origin = gaussians.weights @ gaussians.means

    def whitened(X: Array) -> Array:
        return np.asarray((X - origin) @ W[0].T if gaussians.dense else (X - origin) * W[0])

    Y = np.vstack([whitened(X) for X in np.array_split(sample.X, 8)], dtype=np.float32)
    norms = squared_norms(Y)
    # The log of the mixture's density over that of a candidate at the origin.
    against = per_row(sample, gaussians, "log_density") + norms / 2
    against = (against + d / 2 * np.log(2 * np.pi) - np.log(diagonals(W)).sum()).astype(np.float32)

    strays = Y - whitened(gaussians.means).astype(np.float32)[labels]
    axes = signed(np.linalg.eigh(strays.T @ (strays * shares[:, None]))[1].T[-_AXES:])
    poor = np.argsort(against - norms / 2)[: max(n // 10, 1)]
    picked = rng.choice(poor, _SEEDS)
    along = axes.astype(np.float32) @ strays.T
    closeness = np.vstack([along, -along, Y[picked] @ Y.T - norms / 2 + strays[picked] @ strays.T])
    del strays
    size = min(max(n // (10 * k), 5), n)
    nearest = np.argpartition(closeness, -size)[:, -size:]
    means, weights = Y[nearest].mean(axis=1), np.full((len(nearest), 1), 0.2 / k, np.float32)

    for _ in range(_STEPS):
        odds = means @ Y.T - against - squared_norms(means)[:, None] / 2
        odds = np.exp(np.clip(odds, -60, 60, out=odds), out=odds) * weights
        both = odds + (1 - weights)
        claimed = odds / both * shares
        weights = claimed.sum(axis=1, keepdims=True)
        means = claimed @ Y / weights
        weights = weights.clip(0.1 / n, 0.5)
    kept: list[int] = []
    for c in np.argsort(-(np.log(both) @ shares)):
        if not kept or squared_norms(means[kept] - means[c]).min() > 4:
            kept.append(c)
    centres = means[kept].astype(np.float64)
    centres = np.linalg.solve(W[0], centres.T).T if gaussians.dense else centres / W[0]
    return weights[kept, 0].astype(np.float64), origin + centres


def apply_births(gaussians: Gaussians, weights: Array, means: Array, model: Model) -> Gaussians:
    """Return the mixture with new components of the pooled covariance appended.

    If components have their own covariances, one more spans the whole mixture. It gathers the
    rows that fit nowhere, and so finds a lost cluster that differs in shape more than in place.
    """
    covariances, pooled = gaussians.covariances, gaussians.pooled()
    if not model.family.shared:
        centre = gaussians.weights @ gaussians.means
        between = average(gaussians.weights, squares(gaussians.means - centre, gaussians.dense))
        covariances = np.concatenate([covariances, [pooled] * len(weights), [pooled + between]])
        weights, means = (
            np.append(weights, 0.5 / len(gaussians.weights)),
            np.vstack([means, centre]),
        )
    weights, means = np.append(gaussians.weights, weights), np.vstack([gaussians.means, means])
    weights /= weights.sum()
    return Floor(model).lift(weights, means, model.family.constrain(weights, covariances))
