"""A first look at a few rows: where the features lie, and their usual size."""

from dataclasses import dataclass

import numpy as np

from weaksk._solvers._problem import Problem
from weaksk._solvers._rows import Terms
from weaksk._utils import Array, Matrix

# Rows in a first look, which needs orders of magnitude only.
N_SEEN = 100
# Features this many standard deviations from zero lose digits in sums of squares.
_FAR = 10


@dataclass(frozen=True)
class Location:
    """What the look has found, for dense features."""

    offset: Array | None = None
    """A centre to take off the features, if some are far from zero."""
    typical: Array | float = 0
    """Their geometric mean size, which outliers do not move."""


def locate(problem: Problem) -> Location:
    """Look at some evenly spaced rows that have a weight."""
    if problem.rows.is_sparse:
        return Location()
    count, *sums = problem.rows.probe(_sums)
    with np.errstate(all="ignore"):
        mean, square, log_size = (total / count for total in sums)
        variance = np.abs(square - mean**2)
        far = (mean**2 > _FAR**2 * (variance + problem.penalty)).any()
    if far and problem.fit_intercept:
        return Location(mean, np.minimum(np.exp(log_size), np.sqrt(variance)))
    return Location(None, np.exp(log_size))


def _sums(X: Matrix, weight: Array | None) -> Terms:
    some = np.arange(X.shape[0]) if weight is None else np.flatnonzero(weight)
    some = some[:: max(1, len(some) // N_SEEN)]
    X = np.asarray(X[some], dtype=np.float64)
    share = np.ones(len(X)) if weight is None else weight[some]
    with np.errstate(all="ignore"):
        # Zeros say nothing of a feature's unit, so they count as ones.
        sizes = np.log(np.abs(X) + (X == 0))
        return share.sum(), share @ X, share @ X**2, share @ sizes


def moved(parameters: Array, offset: Array | None, sign: int) -> Array:
    """Restate the intercepts for features that have had sign * offset taken off."""
    parameters = parameters.astype(np.float64)
    if offset is not None:
        parameters[-1] += sign * offset @ parameters[:-1]
    return parameters
