"""How the solvers for kinks know that they are near the optimum.

A convex loss lies above each of its tangent planes, and above any mean of them. The
least of such a plane plus the penalty therefore bounds the optimum from below.
"""

import numpy as np

from weaksk._solvers._hessian import as_hessian
from weaksk._solvers._precondition import Metric
from weaksk._utils import Array


def allowed_gap(tol: float, value: float) -> float:
    """Return how far above the optimum a solver may stop at this value."""
    return max(np.sqrt(tol) / 4, 1e-9) * abs(value)


def fall(metric: Metric, x: Array, gradient: Array, allowed: float) -> float:
    """Return how far a plane plus the penalty can fall from x, given its gradient.

    The penalty leaves the intercept free, so moving the scores by a whole margin is
    charged too, at half the allowed gap. The L1 term is replaced by the plane below it
    that cancels most of the gradient.
    """
    lasso = metric.objective.problem.lasso
    cancelling = np.clip(-gradient, -lasso, lasso)
    cancelling[-1] = 0
    lost = lasso * np.abs(x[:-1]).sum() - np.vdot(cancelling, x)
    weak = as_hessian(allowed * metric.moments.array + 1e-30)
    slope = weak.whitener(metric.objective).gradient(gradient + cancelling)
    return float(lost + np.vdot(slope, slope) / 2)
