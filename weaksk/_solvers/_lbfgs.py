"""Preconditioned L-BFGS.

SciPy's takes no preconditioner, and its line search gives up on the rounding noise
of float32 passes; both are why this one exists.
"""

from collections import deque
from collections.abc import Callable

import numpy as np

from weaksk._solvers._hessian import Preconditioner
from weaksk._solvers._objective import Objective
from weaksk._solvers._precondition import Metric
from weaksk._solvers._result import Result, Status
from weaksk._utils import Array

_MEMORY = 10
_MAX_TRIALS = 40
# The gradient's plain length must be within this many times the tolerance, too.
_DOUBT = 100
# No loss of labels that make sense falls this far below its value at the start.
_BOTTOMLESS = 1e6


def lbfgs(
    metric: Metric,
    start: Array,
    *,
    tol: float,
    max_iter: int,
    on_step: Callable[[float], None],
) -> Result:
    """Minimise until the gradient, measured by the inverse Hessian, is below tol.

    That length does not depend on the scale of the features, and half its square
    is the fall in the objective still to be expected.
    """
    objective, x = metric.objective, start
    value, gradient = objective(x)
    floor = -_BOTTOMLESS * (1 + abs(value))
    pairs: deque[tuple[Array, Array, float]] = deque(maxlen=_MEMORY)
    falls: list[float] = []
    scale = 1.0
    precondition = metric.preconditioner(start if start.any() else None)
    refresh = interval = metric.interval
    for n_iter in range(max_iter + 1):
        if n_iter >= refresh and not _ends_within(interval, falls, tol**2):
            precondition, scale = metric.preconditioner(x), 1.0
            refresh = n_iter + max(interval, n_iter)
        direction = -_inverse_hessian(gradient, pairs, precondition, scale)
        slope = float(np.vdot(gradient, direction))
        small = (
            -slope <= tol**2 and metric.plain_length(gradient) <= (_DOUBT * tol) ** 2
        )
        if (small and n_iter) or -slope < 1e-30:
            return Result(x, value, n_iter, Status.CONVERGED)
        falls.append(-slope)
        if n_iter == max_iter:
            break
        found = _line_search(objective, x, value, direction, slope, floor)
        if found is None:
            at_precision = -slope < 1e-13 * (1 + abs(value))
            status = Status.CONVERGED if at_precision else Status.STALLED
            return Result(x, value, n_iter, status)
        step, value, new_gradient = found
        x, change, gradient = x + step, new_gradient - gradient, new_gradient
        on_step(value)
        if value < floor:
            return Result(x, value, n_iter + 1, Status.DIVERGED)
        if (bend := np.vdot(step, change)) > 0:
            pairs.append((step, change, bend))
            scale = bend / np.vdot(change, precondition(change))
    return Result(x, value, max_iter, Status.MAX_ITER)


def _ends_within(n_steps: float, falls: list[float], goal: float) -> bool:
    """Whether the expected fall, shrinking as it lately has, meets the goal in time."""
    rate = min(1, falls[-1] / falls[-3]) ** 0.5
    return falls[-1] * rate ** (n_steps + 1) <= goal


def _inverse_hessian(
    gradient: Array,
    pairs: deque[tuple[Array, Array, float]],
    precondition: Preconditioner,
    scale: float,
) -> Array:
    """The two-loop recursion, around the preconditioner."""
    vector = gradient.copy()
    shares = []
    for step, change, bend in reversed(pairs):
        shares.append(np.vdot(step, vector) / bend)
        vector -= shares[-1] * change
    vector = scale * precondition(vector)
    for (step, change, bend), share in zip(pairs, reversed(shares), strict=True):
        vector += (share - np.vdot(change, vector) / bend) * step
    return vector


def _line_search(
    objective: Objective,
    x: Array,
    value: float,
    direction: Array,
    slope: float,
    floor: float,
) -> tuple[Array, float, Array] | None:
    """Find a step that meets the weak Wolfe conditions, which also suit kinks."""
    noise = 4 * np.finfo(objective.dtype).eps * (1 + abs(value))
    low, high, length, best = 0.0, np.inf, 1.0, None
    for _ in range(_MAX_TRIALS):
        step = length * direction
        new_value, gradient = objective(x + step)
        new_slope = float(np.vdot(gradient, direction))
        rise = new_value - value
        # Where the change is lost in rounding, the slopes still tell what it is.
        if abs(rise) < noise and -slope * length < 10 * noise:
            rise = length * (slope + new_slope) / 2
        if not (np.isfinite(rise + new_slope) and rise <= 1e-4 * length * slope):
            high = length
            vertex = -slope * length / (2 * (rise - slope * length))
            shrink = min(max(vertex, 0.1), 0.5) if np.isfinite(vertex) else 0.1
            length = (low + high) / 2 if low else length * shrink
            continue
        best = step, new_value, gradient
        if new_slope >= 0.9 * slope or new_value < floor:
            break
        low = length
        length = 4 * length if high == np.inf else (low + high) / 2
    return best
