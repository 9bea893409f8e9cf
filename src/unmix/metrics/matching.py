"""Errors under the best one-to-one matching of components."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.metrics.cluster import contingency_matrix

from unmix.core.arrays import Array
from unmix.mixture.gaussians import Mixture


@dataclass(frozen=True)
class MixtureError:
    """The largest error of any component, in each kind of parameter.

    Attributes
    ----------
    weights : float
        An absolute difference.
    means : float
        A Euclidean distance.
    covariances : float
        A Frobenius distance, relative to the true covariance's norm.
    """

    weights: float
    means: float
    covariances: float


def match_rows(truth: ArrayLike, estimate: ArrayLike) -> Array:
    """Return the order of an estimate's rows that brings them closest to the true ones.

    Parameters
    ----------
    truth, estimate : array-like of shape (k, d)

    Returns
    -------
    ndarray of shape (k,)
        `estimate[order]` has the least sum of squared distances to `truth`.
    """
    truth, estimate = np.asarray(truth), np.asarray(estimate)
    if truth.ndim != 2 or truth.shape != estimate.shape:
        raise ValueError(
            f"Expected two arrays of one shape (k, d), not {truth.shape} and {estimate.shape}."
        )
    return np.asarray(linear_sum_assignment(cdist(truth, estimate, "sqeuclidean"))[1])


def mixture_error(truth: Mixture, estimate: Mixture) -> MixtureError:
    """Compare two mixtures of the same size, with their components matched by their means."""
    order = match_rows(truth.means, estimate.means)
    gaps = np.linalg.norm(truth.covariances - estimate.covariances[order], axis=(1, 2))
    return MixtureError(
        weights=float(np.abs(truth.weights - estimate.weights[order]).max()),
        means=float(np.linalg.norm(truth.means - estimate.means[order], axis=1).max()),
        covariances=float((gaps / np.linalg.norm(truth.covariances, axis=(1, 2))).max()),
    )


def label_error(truth: ArrayLike, estimate: ArrayLike) -> float:
    """Return the share of rows in the wrong cluster, under the best matching of the labels.

    Parameters
    ----------
    truth, estimate : array-like of shape (n,)
        Labels of any kind. The two need not have the same number of clusters.
    """
    truth, estimate = np.asarray(truth), np.asarray(estimate)
    if truth.ndim != 1 or truth.shape != estimate.shape or not truth.size:
        raise ValueError(
            f"Expected two arrays of one shape (n,), not {truth.shape} and {estimate.shape}."
        )
    table = contingency_matrix(truth, estimate)
    return float(1 - table[linear_sum_assignment(table, maximize=True)].sum() / table.sum())
