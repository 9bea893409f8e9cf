"""From a partition of rows in memory to a mixture."""

from collections.abc import Iterable

import numpy as np

from unmix.core.arrays import Array
from unmix.core.rows import ArrayRows
from unmix.mixture.floor import Floor, Model
from unmix.mixture.gaussians import Gaussians, average, scaled
from unmix.mixture.passes import Statistics


def groups(labels: Array, k: int) -> list[Array]:
    """Return the indices of the rows with each label."""
    order = np.argsort(labels.astype(np.min_scalar_type(k)), kind="stable")
    return np.split(order, np.cumsum(np.bincount(labels, minlength=k))[:-1])


def from_labels(sample: ArrayRows, model: Model, labels: Array, k: int) -> Gaussians:
    """Return the mixture of a partition. An empty part takes half of the largest."""
    parts = groups(labels, k)
    for j in range(k):
        if not len(parts[j]):
            largest = int(np.argmax([len(part) for part in parts]))
            parts[largest], parts[j] = np.array_split(parts[largest], 2)
    counts = sample.counts()
    statistics = summarise(((sample.X[part], counts[part]) for part in parts), model.family.dense)
    weights, means, scatter = tempered(statistics, model.family.least_rows(sample.shape[1]) - 1)
    return Floor(model).build(weights / weights.sum(), means, scatter)


def summarise(groups: Iterable[tuple[Array, Array]], dense: bool) -> Statistics:
    """Return the statistics of groups of rows in memory, each given as (X, weights).

    The result's weights are the groups' total weights, not shares.
    """
    counts, means, scatter = [], [], []
    for X, weights in groups:
        counts.append(weights.sum())
        origin = X[np.argmax(weights)].astype(np.float64)  # Keeps a constant column exact.
        centred = X - origin
        shift = weights @ centred / counts[-1]
        centred -= shift
        centred *= np.sqrt(weights / counts[-1])[:, None]
        means.append(origin + shift)
        scatter.append(centred.T @ centred if dense else np.einsum("ia,ia->a", centred, centred))
    return Statistics(np.array(counts), np.array(means), np.array(scatter))


def tempered(statistics: Statistics, rows: float) -> Statistics:
    """Add to each group's scatter that of `rows` imagined rows with the pooled scatter."""
    counts, means, scatter = statistics
    pooled = average(counts, scatter)
    return Statistics(counts, means, pooled + scaled(counts / (counts + rows), scatter - pooled))
