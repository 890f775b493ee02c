"""The solver for losses with kinks.

The slope of a hinge whose corner is rounded is a subgradient of the true hinge to
within the width of the rounding. Quasi-Newton steps follow such subgradients while
the width shrinks. The same slopes give a plane below the true loss, hence a lower
bound on the optimum: the solver stops on the gap between the two.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from weaksk._solvers._lbfgs import lbfgs
from weaksk._solvers._precondition import Metric
from weaksk._solvers._result import Result, Status
from weaksk._utils import Array

_WIDTHS = 4.0 ** -np.arange(16)


def subgradient(
    metric: Metric,
    start: Array,
    *,
    tol: float,
    max_iter: int,
    on_step: Callable[[float], None],
) -> Result:
    """Minimise until the relative duality gap is below sqrt(tol) / 4."""
    objective = metric.objective
    x, n_iter, gap = start, 0, np.sqrt(tol) / 4
    best = Result(x, objective(x)[0], 0, Status.MAX_ITER)
    for width in _WIDTHS:
        rounded, lower = objective.loss._smoothed(width)
        # Each stage needs to be solved only well within the gap that is asked for.
        stage_tol = np.sqrt(gap * abs(best.value)) / 10
        stage = lbfgs(
            replace(metric, objective=replace(objective, loss=rounded)),
            x,
            tol=tol if rounded is lower else stage_tol,
            max_iter=max_iter - n_iter,
            on_step=on_step,
        )
        x, n_iter = stage.parameters, n_iter + stage.n_iter
        if rounded is lower:
            # Nothing to round: no descent along the subgradient marks the end.
            stalled = stage.status is Status.STALLED
            return replace(stage, status=Status.CONVERGED) if stalled else stage
        if stage.status is Status.DIVERGED:
            return replace(stage, n_iter=n_iter)
        if (value := objective(x)[0]) < best.value:
            best = replace(best, parameters=x, value=value)
        if stage.status is Status.MAX_ITER:
            break
        # The plane's least value, with ample room for what the stage left undone.
        bound = replace(objective, loss=lower)(x)[0] - 25 * stage_tol**2
        if best.value - bound <= gap * abs(best.value):
            return replace(best, n_iter=n_iter, status=Status.CONVERGED)
    return replace(best, n_iter=n_iter)
