"""scikit-learn's scores by class, from counts that are unbiased for the true ones.

Each takes the rows' unbiased virtual labels, their shares of the weight, and the
predicted columns or scores. ``positive`` is the column to score; None takes the mean.
"""

import numpy as np

from weaksk._utils import Array
from weaksk.metrics._inputs import pick


def balanced_accuracy(virtual: Array, share: Array, predicted: Array) -> float:
    """Return the mean recall of the classes that seem to occur."""
    hits, true, _ = _counts(virtual, share, predicted)
    return float(np.mean(hits[true > 0] / true[true > 0]))


def f1(
    virtual: Array, share: Array, predicted: Array, positive: int | None = None
) -> float:
    """Return the F1; the mean is over the classes that occur or are predicted."""
    hits, true, chosen = _counts(virtual, share, predicted)
    both = true + chosen
    each = 2 * hits / np.where(both > 0, both, 1)
    return float(each[both > 0].mean() if positive is None else each[positive])


def roc_auc(virtual: Array, share: Array, scores: Array) -> float:
    """Return the chance that a row of a class outscores a row of another."""
    areas = []
    for k in _occurring(virtual, share):
        ones, zeros = share * virtual[:, k], share * (1 - virtual[:, k])
        # A row makes no pair with itself.
        under = _sum_from(-scores[:, k], zeros) - _sum_from(scores[:, k], zeros)
        pairs = ones @ (zeros.sum() - zeros)
        areas.append((1 + ones @ under / pairs) / 2 if pairs > 0 else np.nan)
    return float(np.clip(areas, 0, 1).mean())


def average_precision(
    virtual: Array, share: Array, scores: Array, positive: int | None = None
) -> float:
    """Return the mean precision at the scores of a class's rows."""
    means = []
    for k in _occurring(virtual, share) if positive is None else [positive]:
        ones = share * virtual[:, k]
        # Where a row counts it is of the class, whatever its label: a noisy label
        # times itself would be too large on average.
        found = _sum_from(scores[:, k], ones) - ones + share
        precision = found / _sum_from(scores[:, k], share).clip(1e-300)
        means.append(ones @ precision / ones.sum() if ones.sum() > 0 else 0)
    return float(np.clip(means, 0, 1).mean())


def _sum_from(scores: Array, values: Array) -> Array:
    """Sum, for each row, the values of the rows that score at least as high."""
    level = np.unique(-scores, return_inverse=True)[1]
    return np.bincount(level, values).cumsum()[level]


def _occurring(virtual: Array, share: Array) -> Array:
    return np.flatnonzero(share @ virtual > 1e-12)


def _counts(virtual: Array, share: Array, predicted: Array) -> tuple[Array, ...]:
    """Return each class's share of hits, of rows and of predictions."""
    true, occurring = np.zeros(virtual.shape[1]), _occurring(virtual, share)
    true[occurring] = (share @ virtual)[occurring]
    hits = np.bincount(predicted, share * pick(virtual, predicted), len(true))
    chosen = np.bincount(predicted, share, len(true))
    return hits.clip(0, np.minimum(true, chosen)), true, chosen
