"""SciPy's L-BFGS-B, run in coordinates that whiten the Hessian.

SciPy takes no preconditioner, so it minimises over u, with parameters = origin + R'u
and R'R the inverse Hessian. Whenever that is measured again, it starts a new run.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from weaksk._solvers._bounded import bounded_lbfgs
from weaksk._solvers._hessian import Whitener
from weaksk._solvers._precondition import Metric, centred
from weaksk._solvers._result import Result, Status, floor_below
from weaksk._utils import Array

# L-BFGS remembers from 4 to 10 pairs, as many as hold this many numbers: SciPy's work
# on more would rival a pass.
_MEMORY = 20_000
# The gradient's plain length must be within this many times the tolerance, too. That
# binds only where the Hessian misleads, as one outlier makes it do.
_DOUBT = 30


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
    if metric.objective.problem.l1_ratio:
        return bounded_lbfgs(metric, start, tol, max_iter, on_step)
    if metric.objective.centred:  # No step could undo a shift that all classes share.
        start = centred(start)
    point = _Point(start, *metric.objective(start))
    progress = _Progress(metric, tol, max_iter, on_step, floor_below(point.value))
    hessian = metric.earlier or metric.hessian(
        start if start.any() else None, point.gradient[-1]
    )
    status = None if np.isfinite(point.value) else Status.STALLED
    while status is None:
        point, status = _Run(progress, metric.whitener(hessian), point).descend()
        if status is None:
            hessian = metric.hessian(point.parameters, point.gradient[-1])
    return Result(*point[:2], progress.n_iter, status, hessian=hessian)


class _Point(NamedTuple):
    parameters: Array
    value: float
    gradient: Array


@dataclass
class _Progress:
    """When to stop, and when to measure the Hessian again."""

    metric: Metric
    tol: float
    max_iter: int
    on_step: Callable[[float], None]
    floor: float
    n_iter: int = 0

    def __post_init__(self) -> None:
        self.decrements: list[float] = []
        self.refresh = self.metric.interval

    def step(self, point: _Point, decrement: float) -> Status | None:
        """Record an iteration, after which twice the fall to come is ``decrement``."""
        self.n_iter += 1
        self.decrements.append(decrement)
        self.on_step(point.value)
        if point.value < self.floor:
            return Status.DIVERGED
        if self.is_small(point, decrement):
            return Status.CONVERGED
        return Status.MAX_ITER if self.n_iter == self.max_iter else None

    def is_small(self, point: _Point, decrement: float) -> bool:
        return (
            decrement <= self.tol**2
            and self.metric.plain_length(point.gradient) <= (_DOUBT * self.tol) ** 2
        )

    def should_refresh(self) -> bool:
        """Whether a new Hessian is due, and the fit would not end in its time."""
        if self.n_iter < self.refresh:
            return False
        interval, last = self.metric.interval, self.decrements[-1]
        rate = min(1, last / self.decrements[-3]) ** 0.5
        if last * rate**interval <= self.tol**2:
            return False
        self.refresh = self.n_iter + max(interval, self.n_iter)
        return True


class _Probe(NamedTuple):
    """A point as SciPy sees it."""

    point: _Point
    position: Array
    height: float
    slope: Array


class _Run:
    """One call of SciPy's minimiser.

    Its first step has length 1, so positions are in units of the whitened gradient's
    length: that makes it a Newton step. Heights are counted from the origin.
    """

    def __init__(self, progress: _Progress, whitener: Whitener, origin: _Point) -> None:
        self.progress, self.whitener, self.origin = progress, whitener, origin
        slope = whitener.gradient(origin.gradient).ravel()
        self.unit = float(np.linalg.norm(slope))
        slope /= self.unit or 1
        self.accepted = self.latest = _Probe(origin, np.zeros(slope.size), 0, slope)
        self.status: Status | None = Status.STALLED

    def descend(self) -> tuple[_Point, Status | None]:
        """Return the last point, and how the fit ends if this run ends it."""
        is_known = self.progress.metric.earlier and not self.progress.n_iter
        if self.unit < 1e-15 or (
            is_known and self.progress.is_small(self.origin, self.unit**2)
        ):
            return self.origin, Status.CONVERGED
        start = self.accepted.position
        options = {
            "maxcor": min(max(_MEMORY // start.size, 4), 10),
            "maxls": 40,
            **dict.fromkeys(["ftol", "gtol"], 0),
            **dict.fromkeys(["maxiter", "maxfun"], np.inf),
        }
        minimize(
            self._evaluate,
            start,
            jac=True,
            method="L-BFGS-B",
            callback=self._accept,
            options=options,
        )
        point, _, _, slope = self.accepted
        decrement = self.unit**2 * float(slope @ slope)
        at_precision = decrement < 1e-13 * (1 + abs(point.value))
        if self.status is Status.STALLED and (
            at_precision or self.progress.is_small(point, decrement)
        ):
            return point, Status.CONVERGED
        return point, self.status

    def _evaluate(self, position: Array) -> tuple[float, Array]:
        last, origin = self.accepted, self.origin.parameters
        move = position - last.position
        expected = float(last.slope @ move)
        if not expected:
            return last.height, last.slope
        objective = self.progress.metric.objective
        parameters = self.whitener.step(self.unit * position.reshape(origin.shape))
        parameters += origin
        point = _Point(parameters, *objective(parameters))
        with np.errstate(all="ignore"):
            slope = self.whitener.gradient(point.gradient).ravel() / self.unit
            rise = (point.value - last.point.value) / self.unit**2
            by_slopes = (expected + float(slope @ move)) / 2
        if not np.isfinite(rise + by_slopes):
            # An overflow is shown as a parabola whose bottom is a tenth of the way.
            return last.height - 4 * expected, -9 * last.slope
        noise = 4 * np.finfo(objective.dtype).eps * (1 + abs(point.value))
        if max(abs(rise), -expected / 10) * self.unit**2 < noise:
            rise = by_slopes  # The change is lost in rounding, but the slopes tell it.
        self.latest = _Probe(point, position.copy(), last.height + rise, slope)
        return self.latest.height, slope

    def _accept(self, intermediate_result: OptimizeResult) -> None:
        old, new = self.accepted, self.latest
        if new.height >= old.height:
            raise StopIteration
        self.accepted = new
        # The last step's decrement, shrunk as the gradient's square has.
        fall = abs(float(old.slope @ (new.position - old.position)))
        shrinkage = float(new.slope @ new.slope) / float(old.slope @ old.slope)
        status = self.progress.step(new.point, self.unit**2 * fall * shrinkage)
        if status or self.progress.should_refresh():
            self.status = status
            raise StopIteration
