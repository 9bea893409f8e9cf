import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from unmix.core.driver import Slope, Visit, ascend, check_convergence
from unmix.core.progress import watch


class Bowl:
    """Maximise -x·Ax/2 by gradient steps, which crawl along the flattest axis."""

    curvature = np.geomspace(1e-3, 1, 10)

    def __init__(self, reach=np.inf):
        self.reach = reach

    def objective(self, x):
        return -self.curvature @ x**2 / 2

    def visit(self, x):
        return Visit(x, self.objective(x), x - self.curvature * x)

    def slope(self, visit):
        step = visit.successor - visit.state
        return Slope(visit.state, step, step, 0.0, 0.0)

    def restore(self, position, like):
        return position if np.abs(position - like).max() < self.reach else None


START = np.ones(10)


def test_zero_tolerance_takes_exactly_the_plain_steps():
    outcome = ascend(Bowl(), START, 0, 7, "")
    np.testing.assert_allclose(outcome.state, (1 - Bowl.curvature) ** 7)
    assert (len(outcome.history), outcome.converged) == (7, False)
    assert outcome.objective == Bowl().objective(outcome.state)


@pytest.mark.parametrize("tol", [1e-4, 1e-8, 1e-12])
def test_tolerance_bounds_what_remains_in_far_fewer_steps(tol):
    outcome = ascend(Bowl(), START, tol, 200, "")
    assert outcome.converged
    assert -outcome.objective < 10 * tol
    assert np.all(np.diff(outcome.history) >= 0)
    assert ascend(Bowl(), START, 0, 5 * len(outcome.history), "").objective < outcome.objective


def test_plain_steps_carry_on_when_every_leap_is_refused():
    np.testing.assert_allclose(
        ascend(Bowl(0), START, 1e-9, 50, "").state, (1 - Bowl.curvature) ** 50
    )


def test_a_hopeless_run_is_given_up():
    outcome = ascend(Bowl(), START, 1e-12, 200, "", target=1.0)
    assert not outcome.converged
    assert len(outcome.history) < 10


def test_progress_warning_and_non_finite_objective():
    events = []
    with watch(events.append):
        outcome = ascend(Bowl(), START, 1e-12, 3, "climbing")
    assert [(e.stage, e.iteration) for e in events] == [("climbing", i) for i in (1, 2, 3)]
    with pytest.warns(ConvergenceWarning, match="3 iterations"):
        assert not check_convergence(outcome).ok
    with pytest.raises(ValueError, match="not finite"):
        ascend(Bowl(), START * np.nan, 1e-3, 5, "")
