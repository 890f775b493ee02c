"""What the labels alone say about predicted classes."""

from typing import Any, NamedTuple

import numpy as np

from weaksk._utils import Array, Matrix, row_blocks
from weaksk.labels._alignment import check_weights
from weaksk.labels._read import Labels
from weaksk.metrics._docs import metric_docs
from weaksk.metrics._inputs import (
    fit_rates,
    informative_weight,
    map_rows,
    mean_of,
    pick,
    read_predicted,
    without_untested,
)
from weaksk.mixing._base import MixingModel
from weaksk.mixing._hedged import as_mixing


class AccuracyBounds(NamedTuple):
    """The least and the greatest accuracy that the labels allow."""

    low: float
    high: float


@metric_docs
def covering_rate(
    y: Any,
    y_pred: Any,
    *,
    mixing: MixingModel | None = None,
    classes: Any = None,
    sample_weight: Any = None,
) -> float:
    """Share of the labelled rows whose predicted class is a candidate.

    This is the estimators' ``score``. On ordinary labels it is the accuracy; on
    candidate sets it is only an upper bound of it. For votes a row earns the share
    of its votes that agree, and for real-valued labels the predicted class's entry
    over the largest. ``PositiveUnlabeled`` weighs its two kinds of rows equally.
    The mixing model's rates play no part.

    Parameters
    ----------
    {y}
    {y_pred}
    {options}

    Returns
    -------
    float

    Examples
    --------
    >>> from weaksk.metrics import covering_rate
    >>> covering_rate([[1, 1, 0], [0, 0, 1], [1, 1, 1]], [0, 1, 2])
    0.5
    """
    model = as_mixing(mixing)
    y_pred, sample_weight = without_untested(y_pred, sample_weight)
    labels, predicted = read_predicted(y, y_pred, model, classes)
    weight = check_weights(sample_weight, len(labels))
    hits, scored, _ = tally_covering(model, labels, predicted, weight, labels.classes)
    return float(mean_of(hits, scored))


def tally_covering(
    mixing: MixingModel, labels: Labels, predicted: Array, weight: Array, seen: Array
) -> Array:
    """Weigh the hits, the scored rows, and those that name no class in ``seen``."""
    columns = np.searchsorted(labels.classes, predicted)
    is_seen = np.isin(labels.classes, seen)
    tally, weight = np.zeros(3), _covering_weight(mixing, labels, weight)
    for rows in row_blocks(len(labels), len(labels.classes)):
        values = labels.block(rows)
        credit = mixing.agreement(values)
        share = weight[rows]
        unseen = ~credit[:, is_seen].any(axis=1)
        tally += share @ pick(credit, columns[rows]), share.sum(), share @ unseen
    return tally


def covering_table(
    mixing: MixingModel, labels: Labels, sample_weight: Any
) -> tuple[Array, Array]:
    """Return the credit that each class earns in each row, and the rows' weights."""
    weight = _covering_weight(mixing, labels, check_weights(sample_weight, len(labels)))
    return np.array(mixing.agreement(labels.block())), weight


def _covering_weight(mixing: MixingModel, labels: Labels, weight: Array) -> Array:
    if mixing.traits.balanced_score:
        totals = len(labels.classes) * weight @ labels.values
        weight = weight * (labels.values @ (weight.sum() / totals.clip(1e-300)))
    return informative_weight(mixing, labels, weight)


@metric_docs
def accuracy_bounds(
    y: Any,
    y_pred: Any,
    *,
    mixing: MixingModel | None = None,
    classes: Any = None,
    sample_weight: Any = None,
) -> AccuracyBounds:
    """Bounds on the accuracy over the labelled rows, from the sets alone.

    A prediction is surely right if it is the only class that the label allows, and
    surely wrong if the label rules it out. Nothing is assumed of the false
    candidates, and nothing tighter holds without such an assumption. Under a
    mixing model in which any label may be wrong the bounds are 0 and 1.

    Parameters
    ----------
    {y}
    {y_pred}
    {options}

    Returns
    -------
    low, high : float
        A named tuple. For candidate sets ``high`` is the covering rate.

    Examples
    --------
    >>> from weaksk.metrics import accuracy_bounds
    >>> accuracy_bounds([{"a"}, {"a", "b"}, {"b", "c"}, {"c"}], ["a", "a", "b", "b"])
    AccuracyBounds(low=0.25, high=0.75)
    """
    y_pred, sample_weight = without_untested(y_pred, sample_weight)
    labels, predicted = read_predicted(y, y_pred, as_mixing(mixing), classes)
    model, weight = fit_rates(as_mixing(mixing), y, labels, sample_weight)

    def verdicts(values: Matrix, columns: Array) -> Array:
        allowed = model.log_likelihood(values) > -np.inf
        maybe = pick(allowed, columns)
        return np.column_stack([maybe & (allowed.sum(axis=1) == 1), maybe])

    weight = informative_weight(model, labels, weight)
    rows = map_rows(verdicts, labels, np.searchsorted(labels.classes, predicted))
    return AccuracyBounds(*mean_of(weight @ rows, weight.sum()).tolist())
