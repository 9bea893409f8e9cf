"""Starts in scikit-learn's form, shared by the mixture benchmarks."""

import numpy as np

from unmix.mixture import Mixture


def start_from_mixture(mixture, kind):
    """Return a mixture as `weights_init`, `means_init` and `precisions_init`."""
    covariances = mixture.covariances
    if kind == "tied":
        covariances = np.tensordot(mixture.weights, covariances, 1)
    if kind in ("full", "tied"):
        precisions = np.linalg.inv(covariances)
        precisions = (precisions + precisions.swapaxes(-1, -2)) / 2
    else:
        variances = covariances.diagonal(0, 1, 2)
        precisions = 1 / (variances if kind == "diag" else variances.mean(axis=1))
    return {
        "weights_init": mixture.weights,
        "means_init": mixture.means,
        "precisions_init": precisions,
    }


def start_from_labels(X, labels, kind):
    """Return the same for the mixture of a partition."""
    parts, ridge = [X[labels == j] for j in np.unique(labels)], 1e-6 * np.eye(X.shape[1])
    mixture = Mixture(
        np.array([len(part) / len(X) for part in parts]),
        np.array([part.mean(axis=0) for part in parts]),
        np.array([np.cov(part, rowvar=False, bias=True) + ridge for part in parts]),
    )
    return start_from_mixture(mixture, kind)
