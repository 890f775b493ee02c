"""What every solver returns."""

from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from weaksk._solvers._hessian import Hessian
from weaksk._solvers._rows import Rows
from weaksk._utils import Array


class Status(Enum):
    """How a solver ended; the value is the advice that goes with it."""

    CONVERGED = ""
    MAX_ITER = (
        "It reached max_iter. Raise max_iter or tol, scale the features, or lower C."
    )
    STALLED = (
        "No step lowered the objective. Scale the features; with a loss of your own, "
        'check its derivative, and use solver="subgradient" if it has a kink.'
    )
    DIVERGED = (
        "The objective is unbounded below, as it can be when virtual labels have "
        'negative entries. Use shift=True, or loss="square", which stays bounded.'
    )


class Survey(NamedTuple):
    """What a solve has found out about the features, whatever the targets and C."""

    rows: Rows
    offset: Array | None
    typical: Array | float
    moments: Hessian


@dataclass(frozen=True)
class Result:
    """The best parameters found, and how the search ended."""

    parameters: Array
    """A column per score, a row per feature and a last row of intercepts."""
    value: float
    n_iter: int
    status: Status
    n_passes: int = 0
    """Over the rows, those that measure moments and Hessians included."""
    hessian: Hessian | None = None
    """The mean loss's, as last measured."""
    survey: Survey | None = None


def floor_below(value: float) -> float:
    """Return what no loss of labels that make sense reaches from this start."""
    return -1e6 * (1 + abs(value))
