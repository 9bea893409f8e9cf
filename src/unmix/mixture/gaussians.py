"""A mixture's parameters, and the families of covariance that it may have."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri
from scipy.spatial.distance import pdist, squareform

from unmix.core.arrays import Array


@dataclass(frozen=True)
class Mixture:
    """A mixture of k Gaussians in d dimensions.

    Attributes
    ----------
    weights : ndarray of shape (k,)
    means : ndarray of shape (k, d)
    covariances : ndarray of shape (k, d, d)
    """

    weights: Array
    means: Array
    covariances: Array


@dataclass(frozen=True)
class Density:
    """What it takes to evaluate a mixture or draw from it, in float64.

    Attributes
    ----------
    weights : ndarray of shape (k,)
    means : ndarray of shape (k, d)
    whiteners : ndarray of shape (k, d, d), (1, d, d) or (k, d)
        Lower-triangular W with WᵀW the inverse covariance, or NaN where there is none. They are
        *compact*: a matrix for each component, one for all, or the diagonals alone.
    """

    weights: Array
    means: Array
    whiteners: Array

    @property
    def dense(self) -> bool:
        """Whether the covariances are matrices."""
        return self.whiteners.ndim == 3

    @property
    def shared(self) -> bool:
        """Whether several components have one covariance."""
        return len(self.whiteners) < len(self.weights)

    @property
    def definite(self) -> bool:
        """Whether every covariance is positive definite."""
        return not np.isnan(diagonals(self.whiteners)).any()

    def each(self, per_covariance: Array) -> Array:
        """Give every component its entry of an array that has one for each covariance."""
        return np.broadcast_to(per_covariance, (len(self.weights), *per_covariance.shape[1:]))

    def precision_diagonals(self) -> Array:
        """Return the diagonals of the inverse covariances, of shape (k, d) or (1, d)."""
        W = self.whiteners
        return np.asarray(np.einsum("kab,kab->kb", W, W) if self.dense else W * W)

    def completed(self) -> "Gaussians":
        """Add the covariances."""
        W = self.whiteners
        roots = np.array([dtrtri(each.T)[0] for each in W]) if self.dense else 1 / W
        return Gaussians(self.weights, self.means, W, gram(roots))

    def draw(self, n: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Return n random rows (n, d) and their components (n,), in the components' order."""
        counts = rng.multinomial(n, self.weights / self.weights.sum())
        X = rng.standard_normal((n, self.means.shape[1]))
        parts = np.split(X, np.cumsum(counts)[:-1])
        for part, mean, W in zip(parts, self.means, self.each(self.whiteners), strict=True):
            part[:] = mean + (part @ dtrtri(W.T)[0] if self.dense else part / W)
        return X, np.repeat(np.arange(len(counts)), counts)


@dataclass(frozen=True)
class Gaussians(Density):
    """A mixture as the algorithms hold it.

    Attributes
    ----------
    covariances : ndarray
        Compact, like the whiteners.
    """

    covariances: Array

    @classmethod
    def factor(cls, weights: Array, means: Array, covariances: Array) -> Self:
        """Add the whiteners to the other parameters."""
        return cls(weights, means, whiten(covariances), covariances)

    def pooled(self) -> Array:
        """Return the weighted mean of the covariances, of shape (d, d) or (d,)."""
        return average(self.weights, self.covariances)

    def pooled_whitener(self) -> Array:
        """Return the whitener of the pooled covariance, of shape (1, d, d) or (1, d)."""
        return whiten(self.pooled()[None])

    def squared_distances(self) -> Array:
        """Return those between the means, of shape (k, k), in units of the pooled covariance."""
        (W,), centres = self.pooled_whitener(), self.means - self.means[0]
        return np.asarray(
            squareform(pdist(centres @ W.T if self.dense else centres * W, "sqeuclidean"))
        )

    def take(self, order: Array) -> Self:
        """Return the components in another order."""
        own = slice(None) if self.shared else order
        return type(self)(
            self.weights[order], self.means[order], self.whiteners[own], self.covariances[own]
        )

    def as_mixture(self) -> Mixture:
        """Spell every covariance out as a matrix."""
        return Mixture(self.weights, self.means, self.each(matrices(self.covariances)).copy())


def gram(factors: Array) -> Array:
    """Return WᵀW for compact W: the precisions, if these are whiteners."""
    return np.asarray(factors.transpose(0, 2, 1) @ factors if factors.ndim == 3 else factors**2)


def triangular(roots: Array) -> Array:
    """Return the whiteners for any compact U with U Uᵀ the precision."""
    if roots.ndim == 2:
        return roots
    index = np.arange(roots.shape[1])
    if not roots[:, index[:, None] > index].any():
        return roots.transpose(0, 2, 1)
    return whiten(np.linalg.inv(roots @ roots.transpose(0, 2, 1)))


def diagonals(covariances: Array) -> Array:
    """Return a view of shape (k, d) of the diagonals of compact covariances."""
    return covariances.diagonal(0, 1, 2) if covariances.ndim == 3 else covariances


def matrices(covariances: Array) -> Array:
    """Return compact covariances with shape (k, d, d)."""
    if covariances.ndim == 3:
        return covariances
    return covariances[:, :, None] * np.eye(covariances.shape[1])


def squares(vectors: Array, dense: bool) -> Array:
    """Return v vᵀ for each of the vectors, or only its diagonal."""
    return vectors[:, :, None] * vectors[:, None, :] if dense else vectors**2


def scaled(factors: Array, covariances: Array) -> Array:
    """Multiply each compact covariance by its factor."""
    return factors.reshape(-1, *(1,) * (covariances.ndim - 1)) * covariances


def average(weights: Array, covariances: Array) -> Array:
    """Return the weighted mean of compact covariances, which may be a single shared one."""
    if len(covariances) == 1:
        return np.asarray(covariances[0])
    total = weights @ covariances.reshape(len(weights), -1)
    return np.asarray(total.reshape(covariances.shape[1:]) / weights.sum())


def whiten(covariances: Array) -> Array:
    """Return the inverse Cholesky factors, with NaN for what is not positive definite."""
    if covariances.ndim == 2:
        return np.asarray(np.where(covariances > 0, covariances, np.nan) ** -0.5)
    result = covariances.copy()
    for matrix in result.transpose(0, 2, 1):  # LAPACK sees the transposes, and works in place.
        if dpotrf(matrix, 0, 1, 1)[1] or dtrtri(matrix, 0, 0, 1)[1]:
            matrix[:] = np.nan
    return result


def reading_order(means: Array, spread: Array) -> Array:
    """Return the documented order of components: by their means, first column first.

    Differences below a millionth of a column's `spread` count as ties.
    """
    keys = np.round((means - means[0]) / np.where(spread > 0, spread, np.inf), 6)
    return np.lexsort(keys.T[::-1])


@dataclass(frozen=True)
class Family:
    """A constraint on the covariances.

    Attributes
    ----------
    dense : bool
        Whether columns may be correlated.
    shared : bool
        Whether all components have the same covariance.
    round : bool
        Whether all columns have the same variance.
    """

    dense: bool
    shared: bool = False
    round: bool = False

    def constrain(self, weights: Array, scatter: Array) -> Array:
        """Return the most likely covariances, given each component's own estimate."""
        if self.shared:
            return average(weights, scatter)[None]
        if self.round:
            return np.repeat(scatter.mean(axis=1, keepdims=True), scatter.shape[1], axis=1)
        return scatter

    def least_rows(self, d: int) -> int:
        """Return the number of rows without which a component has no covariance."""
        return 1 if self.shared else d + 1 if self.dense else 2

    def n_parameters(self, k: int, d: int) -> int:
        """Count the free parameters of the whole mixture."""
        each = d * (d + 1) // 2 if self.dense else 1 if self.round else d
        return (1 if self.shared else k) * each + k * d + k - 1

    def public(self, compact: Array) -> Array:
        """Give covariances, or anything shaped like them, scikit-learn's shape."""
        return compact[0] if self.shared else compact[:, 0] if self.round else compact

    def public_shape(self, k: int, d: int) -> tuple[int, ...]:
        """Return the shape that `public` gives."""
        shape = (d, d) if self.dense else () if self.round else (d,)
        return shape if self.shared else (k, *shape)

    def compact(self, public: Array, d: int) -> Array:
        """Undo `public`, and convert to float64."""
        array = np.asarray(public, np.float64)
        return array[None] if self.shared else np.outer(array, np.ones(d)) if self.round else array


FAMILIES = {
    "full": Family(dense=True),
    "tied": Family(dense=True, shared=True),
    "diag": Family(dense=False),
    "spherical": Family(dense=False, round=True),
}
