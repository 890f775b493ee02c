"""SciPy's L-BFGS-B under an L1 penalty, which is linear while no sign changes.

Each run holds every coefficient to its positive or its negative part by a bound, so
zeros are exact. Those that are zero and have no reason to move are left out of it.
Bounds allow no rotation: the features are only centred and scaled, class by class.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import Bounds, OptimizeResult, minimize

from weaksk._solvers._hessian import Whitener
from weaksk._solvers._objective import Objective
from weaksk._solvers._precondition import Metric
from weaksk._solvers._result import Result, Status, floor_below
from weaksk._utils import Array


def bounded_lbfgs(
    metric: Metric,
    start: Array,
    tol: float,
    max_iter: int,
    on_step: Callable[[float], None],
) -> Result:
    """Minimise until the shortest subgradient, in those coordinates, is below tol."""
    objective, x, n_iter = metric.objective, start, 0
    value, gradient = objective(x)
    floor, status = floor_below(value), Status.STALLED
    while np.isfinite(value):
        hessian = metric.hessian(x if x.any() else None, gradient[-1]).diagonals()
        run = _Orthant(objective, hessian.whitener(objective), x, value, gradient)
        if run.left <= tol**2 and n_iter:
            return Result(x, value, n_iter, Status.CONVERGED)
        # The Hessian is measured again each time that the iterations have doubled.
        steps = min(max(n_iter, 5), max_iter - n_iter)
        n_iter += max(run.descend(steps, tol, on_step), 1)
        has_fallen = run.value < value
        x, value, gradient = run.x, run.value, run.gradient
        if value < floor:
            status = Status.DIVERGED
        elif run.left <= max(tol**2, 1e-13 * (1 + abs(value))):
            status = Status.CONVERGED
        elif n_iter >= max_iter:
            status = Status.MAX_ITER
        elif has_fallen:
            continue
        break
    return Result(x, value, n_iter, status)


class _Orthant:
    """One call of SciPy's minimiser; ``x`` is the last point that it has tried."""

    def __init__(
        self,
        objective: Objective,
        whitener: Whitener,
        x: Array,
        value: float,
        gradient: Array,
    ) -> None:
        self.objective, self.whitener = objective, whitener
        scale = whitener.step(np.ones_like(x))
        scale[-1] = np.inf  # The intercepts are free, and counted from where they are.
        self.lasso = np.nan_to_num(scale, posinf=0) * objective.problem.lasso
        self.position = x / scale
        self.origin = np.zeros_like(x)
        self.origin[-1] = x[-1] - whitener.step(self.position)[-1]
        self._move_to(x, value, gradient)
        self.signs = np.sign(np.where(x, x, -self.shortest))
        self.signs[-1] = 0
        self.is_free = self.signs != 0
        self.is_free[-1] = True

    def descend(self, steps: int, tol: float, on_step: Callable[[float], None]) -> int:
        """Take at most so many steps, and return how many it took."""

        def accept(intermediate_result: OptimizeResult) -> None:
            on_step(self.value)
            is_barred = (self.x == 0) & (self.signs * self.shortest >= 0)
            barred = float(np.square(self.shortest[is_barred]).sum())
            if self.left <= tol**2 or barred > 0.9 * self.left:
                raise StopIteration

        signs = self.signs[self.is_free]
        found = minimize(
            self._evaluate,
            self.position[self.is_free],
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(
                np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)
            ),
            callback=accept,
            options={"maxiter": steps, "maxls": 40, "ftol": 0, "gtol": 0},
        )
        self._evaluate(found.x)
        return found.nit

    def _evaluate(self, free: Array) -> tuple[float, Array]:
        if not np.array_equal(free, self.position[self.is_free]):
            self.position[self.is_free] = free
            x = self.origin + self.whitener.step(self.position)
            self._move_to(x, *self.objective(x))
        return self.value, (self.slope + self.lasso * self.signs)[self.is_free]

    def _move_to(self, x: Array, value: float, gradient: Array) -> None:
        self.x, self.value, self.gradient = x, value, gradient
        self.slope = self.whitener.gradient(gradient)
        at_zero = np.clip(-self.slope, -self.lasso, self.lasso)
        self.shortest = self.slope + np.where(x, self.lasso * np.sign(x), at_zero)
        self.left = float(np.vdot(self.shortest, self.shortest))
