"""EM for a Gaussian mixture, as a problem for the iteration driver."""

import math
from dataclasses import dataclass, replace

import numpy as np

from unmix.core.arrays import Array
from unmix.core.driver import Outcome, Slope, Visit, ascend
from unmix.core.rows import Rows
from unmix.mixture.floor import Floor, Model
from unmix.mixture.gaussians import Gaussians, diagonals, gram, scaled
from unmix.mixture.passes import FLOAT64, arithmetic, attempts, expect, log_likelihood

# How far a mean may move in one step, in variances, before its sums lose too many digits.
_FURTHEST = {4: 1e2, 8: 1e5}
#: The part of `step_effort` that is Python's, whatever the size of the data.
STEP_OVERHEAD = 2e-4


class _EM:
    def __init__(self, rows: Rows, model: Model) -> None:
        self.rows, self.floor, self.effort = rows, Floor(model), 0.0

    def objective(self, state: Gaussians) -> float:
        return log_likelihood(self.rows, state)

    def visit(self, state: Gaussians) -> Visit[Gaussians]:
        self.effort += step_effort(self.rows, self.floor.model, len(state.weights))
        for dtype in attempts(state, self.rows.dtype):
            objective, statistics = expect(self.rows, state, state.means, dtype)
            if math.isfinite(objective):
                break
        else:
            return Visit(state, objective, state)
        successor = self.floor.build(*statistics)
        moved = ((successor.means - state.means) * diagonals(successor.whiteners)) ** 2
        if not moved.max() < _FURTHEST[dtype.itemsize] or arithmetic(successor, dtype) != dtype:
            successor = self.floor.build(*expect(self.rows, state, successor.means, FLOAT64)[1])
            require_definite(successor)
        return Visit(state, objective, successor)

    def slope(self, visit: Visit[Gaussians]) -> Slope:
        old, new = visit.state, visit.successor
        moved, grown = new.means - old.means, new.covariances - old.covariances
        precisions = gram(old.whiteners)
        if old.dense:
            pull, swell = (precisions @ moved[:, :, None])[:, :, 0], precisions @ grown @ precisions
        else:
            pull, swell = precisions * moved, precisions * grown * precisions
        shares = np.ones(1) if old.shared else new.weights
        weights = np.maximum(old.weights, 1e-300)
        gradient = (new.weights / weights - 1, scaled(new.weights, pull), scaled(shares / 2, swell))
        epsilon = 2.0 ** (-23 if arithmetic(old, self.rows.dtype) != FLOAT64 else -52)
        # Rounding moves each mean by about epsilon times its size.
        least_gain = epsilon**2 * float(
            old.weights @ (old.means**2 * diagonals(precisions) + 100).sum(1)
        )
        return Slope(
            position=np.concatenate((old.weights, old.means, old.covariances), axis=None),
            step=np.concatenate((new.weights - old.weights, moved, grown), axis=None),
            gradient=np.concatenate(gradient, axis=None),
            least_gain=least_gain,
            least_change=least_gain + 2 * epsilon * moved.shape[1] + 1e-9,
        )

    def restore(self, position: Array, like: Gaussians) -> Gaussians | None:
        k, d = like.means.shape
        weights, means = position[:k], position[k : k + k * d].reshape(k, d)
        covariances = position[k + k * d :].reshape(like.covariances.shape)
        # A leap that shrinks a component to a fraction would outrun what was learned of it.
        if (weights < like.weights / 4).any():
            return None
        if (diagonals(covariances) < diagonals(like.covariances) / 4).any():
            return None
        state = self.floor.lift(weights / weights.sum(), means, covariances)
        steady = (diagonals(state.whiteners) < 2 * diagonals(like.whiteners)).all()
        return state if steady else None


def step_effort(rows: Rows, model: Model, k: int) -> float:
    """Return the work of one step, in rough seconds on a small machine.

    It is counted and not timed, so that a search limited by it gives one answer everywhere.
    """
    n, d = rows.shape
    each = n * (d + 6) ** 2 + 30 * d**3 if model.family.dense else n * (6 * d + 80)
    return STEP_OVERHEAD + k * each * 1e-11


def require_definite(gaussians: Gaussians) -> Gaussians:
    """Return the mixture, unless a covariance is singular for want of a floor."""
    if not gaussians.definite:
        raise ValueError(
            "Fitting the mixture model failed because some components have ill-defined empirical "
            "covariance: too few distinct rows, or columns that depend on each other. Leave "
            "reg_covar at 'auto', raise it, or lower n_components."
        )
    return gaussians


@dataclass(frozen=True)
class Fit:
    """The end of a run of EM.

    Attributes
    ----------
    outcome : Outcome of Gaussians
    pinned : ndarray of shape (k,)
        In how many directions each component rests on the variance floor.
    effort : float
        The work done; see `step_effort`.
    """

    outcome: Outcome[Gaussians]
    pinned: Array
    effort: float

    @property
    def gaussians(self) -> Gaussians:
        """The fitted mixture."""
        return self.outcome.state

    def take(self, order: Array) -> "Fit":
        """Return the fit with its components in another order."""
        return replace(
            self,
            outcome=replace(self.outcome, state=self.gaussians.take(order)),
            pinned=self.pinned[order],
        )


def run_em(
    rows: Rows,
    model: Model,
    start: Gaussians,
    tol: float,
    max_iter: int,
    stage: str,
    target: float = -math.inf,
) -> Fit:
    """Climb the likelihood from `start`; see `core.driver.ascend` for the other arguments."""
    problem = _EM(rows, model)
    outcome = ascend(problem, start, tol, max_iter, stage, target)
    return Fit(outcome, problem.floor.pinned(outcome.state), problem.effort)
