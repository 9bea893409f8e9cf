"""The least variance that a component may have."""

from dataclasses import dataclass

import numpy as np

from unmix.core.arrays import Array
from unmix.core.columns import Columns
from unmix.mixture.gaussians import Family, Gaussians, average, diagonals, whiten

_OF_POOLED = 1e-8
_OF_OWN = 1e-4
# With a standard deviation of 0.6 steps, sitting on a level gains only 0.002 nats a row.
_CUSHION = 0.6**2


@dataclass(frozen=True)
class Model:
    """What is being fitted, apart from the number of components.

    Attributes
    ----------
    family : Family
    columns : Columns
    ridge : float
        Added to every variance.
    floored : bool
        Whether covariances are raised to the floor.
    cushioned : bool
        Whether rounded columns have a floor so high that no single level can draw a component.
    """

    family: Family
    columns: Columns
    ridge: float = 0.0
    floored: bool = True
    cushioned: bool = False

    @property
    def rounding(self) -> Array:
        """The variance that rounding added to each column, of shape (d,)."""
        return np.asarray(np.minimum(self.columns.step**2 / 12, self.columns.variance))


class Floor:
    """Keeps the covariances of one run of EM positive definite.

    The floor in a column is 1e-8 of the variance within components, and at least the variance
    of its rounding. It is a bound and not a term: covariances above it are untouched, and
    raising those below it is the exact constrained M-step. It follows the variance down but
    only in large steps, so that EM climbs a fixed objective.

    Parameters
    ----------
    model : Model
    """

    def __init__(self, model: Model) -> None:
        columns = model.columns
        self.model = model
        self.constant = columns.variance == 0
        resolution = np.maximum(1e-24 * columns.variance, np.spacing(columns.mean) ** 2)
        rounding = _CUSHION * columns.step**2 if model.cushioned else model.rounding
        self.least = np.maximum(rounding, resolution)
        # To rest on a floor as high as a rare flag's whole variance is no collapse.
        self.collapse = np.maximum(model.rounding * (model.rounding < columns.variance), resolution)
        self.level = np.full(len(self.least), np.inf)

    def variances(self, weights: Array, covariances: Array, least: Array) -> Array:
        """Return the floor under each covariance's diagonal, of shape (k, d) or (1, d)."""
        own = diagonals(covariances)
        level = _OF_POOLED * average(weights, own)
        if self.constant.any():  # A constant column borrows its scale from the others.
            others = level[~self.constant]
            level[self.constant] = (others.mean() if len(others) else 0) or _OF_POOLED
            own = np.where(self.constant, np.inf, own)
        self.level = np.where(level < self.level / 4, level, self.level)
        # A component far tighter than the rest is not held up by them.
        floor = np.maximum(np.minimum(self.level, _OF_OWN * own), least)
        if self.model.family.round and not self.constant.all():
            floor[:] = floor[:, ~self.constant].min(axis=1, keepdims=True)
        return np.asarray(floor)

    def build(self, weights: Array, means: Array, scatter: Array) -> Gaussians:
        """Take the M-step: constrain the scatter, raise it to the floor and add the ridge."""
        model = self.model
        covariances = model.family.constrain(weights, scatter)
        if model.ridge:
            identity = np.eye(means.shape[1]) if model.family.dense else 1
            covariances = covariances + model.ridge * identity
        return self.lift(weights, means, covariances)

    def lift(self, weights: Array, means: Array, covariances: Array) -> Gaussians:
        """Raise covariances to the floor, if the model has one."""
        if not self.model.floored:
            return Gaussians.factor(weights, means, covariances)
        floor = self.variances(weights, covariances, self.least)
        if covariances.ndim == 2:
            return Gaussians.factor(weights, means, np.maximum(covariances, floor))
        whiteners = whiten(covariances)
        low = _may_be_low(whiteners, floor)
        if low.any():
            root = np.sqrt(floor[low])[:, :, None]
            values, vectors = np.linalg.eigh(covariances[low] / root / root.transpose(0, 2, 1))
            deficit = root * vectors * np.sqrt(np.maximum(1 - values, 0))[:, None, :]
            covariances = covariances.copy()
            covariances[low] += deficit @ deficit.transpose(0, 2, 1)
            whiteners[low] = whiten(covariances[low])
        return Gaussians(weights, means, whiteners, covariances)

    def pinned(self, gaussians: Gaussians) -> Array:
        """Count the directions in which each component rests on the floor or the ridge."""
        floor = self.variances(gaussians.weights, gaussians.covariances, self.collapse)
        floor = 1.01 * (floor + self.model.ridge)
        if not gaussians.dense:
            return np.asarray((gaussians.covariances <= floor).sum(axis=1))
        counts = np.zeros(len(floor), np.int64)
        low = _may_be_low(gaussians.whiteners, floor)
        counts[low] = (relative_variances(gaussians.covariances[low], floor[low]) <= 1).sum(axis=1)
        return gaussians.each(counts)


def _may_be_low(whiteners: Array, floor: Array) -> Array:
    """Rule out, without eigenvalues, the covariances with trace(floor × precision) < 1."""
    with np.errstate(over="ignore"):
        return np.asarray(~(np.einsum("kab,kab,kb->k", whiteners, whiteners, floor) < 1))


def relative_variances(covariances: Array, reference: Array) -> Array:
    """Return each covariance's eigenvalues, ascending, in units of the variances `reference`."""
    if covariances.ndim == 2:
        return np.sort(covariances / reference)
    root = np.sqrt(reference)[..., None]
    return np.linalg.eigvalsh(covariances / root / root.swapaxes(-1, -2))
