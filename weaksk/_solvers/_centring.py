"""A first look at a few rows: where the features lie, and their usual size."""

import numpy as np

from weaksk._solvers._problem import Problem
from weaksk._solvers._rows import Terms
from weaksk._utils import Array, Matrix
from weaksk._utils._constants import TOLERANCE

# Rows in a first look, which needs orders of magnitude only.
N_SEEN = 100


@np.errstate(all="ignore")
def locate(problem: Problem) -> tuple[Array | None, Array | float]:
    """Return an offset to take off dense features, if some are far from zero.

    With it comes their geometric mean size, which outliers do not move.
    """
    if problem.rows.is_sparse:
        return None, 0
    count, *sums = problem.rows.probe(_sums)
    mean, square, log_size = (total / count for total in sums)
    variance = np.abs(square - mean**2)
    # Features far from zero lose their variance to rounding in sums of squares.
    rounding = np.finfo(np.float32).eps * mean**2
    far = (rounding > TOLERANCE * (variance + problem.penalty)).any()
    if far and problem.fit_intercept:
        return mean, np.minimum(np.exp(log_size), np.sqrt(variance))
    return None, np.exp(log_size)


@np.errstate(all="ignore")
def _sums(X: Matrix, weight: Array | None) -> Terms:
    some = np.arange(X.shape[0]) if weight is None else np.flatnonzero(weight)
    some = some[:: max(1, len(some) // N_SEEN)]
    X = np.asarray(X[some], dtype=np.float64)
    share = np.ones(len(X)) if weight is None else weight[some]
    # Zeros say nothing of a feature's unit, so they count as ones.
    sizes = np.log(np.abs(X) + (X == 0))
    return share.sum(), share @ X, share @ X**2, share @ sizes


def moved(parameters: Array, offset: Array | None, sign: int) -> Array:
    """Restate the intercepts for features that have had sign * offset taken off."""
    parameters = parameters.astype(np.float64)
    if offset is not None:
        parameters[-1] += sign * offset @ parameters[:-1]
    return parameters
