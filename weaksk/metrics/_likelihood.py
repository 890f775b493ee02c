"""Scores of predicted probabilities that use each label's likelihood row."""

from typing import Any

import numpy as np

from weaksk._utils import Array, Matrix, positive
from weaksk._utils._posterior import compute_posterior
from weaksk.metrics._docs import metric_docs
from weaksk.metrics._inputs import (
    fit_rates,
    informative_weight,
    map_rows,
    mean_of,
    pick,
    read_proba,
)
from weaksk.mixing._base import MixingModel, likelihood_rows, scoring_rows
from weaksk.mixing._unstated import as_mixing

_FLOOR = np.finfo(np.float64).eps


@metric_docs
def weak_log_loss(
    y: Any,
    y_proba: Any,
    *,
    mixing: MixingModel | None = None,
    classes: Any = None,
    sample_weight: Any = None,
) -> float:
    """Mean of ``-log sum_j p_j P(label | class j)``; lower is better.

    Without a mixing model this is minus the log of the probability on the
    candidates, and on ordinary labels it is the log loss. A row that is equally
    likely under every class, as a missing label is, does not count. A predicted
    probability of zero costs about 36, not infinity.

    Parameters
    ----------
    {y}
    {y_proba}
    {options}

    Returns
    -------
    float

    Examples
    --------
    >>> from weaksk.metrics import weak_log_loss
    >>> round(weak_log_loss([[1, 1, 0]], [[0.4, 0.4, 0.2]]), 3)
    0.223
    """
    labels, proba = read_proba(y, y_proba, as_mixing(mixing), classes)
    model, weight = fit_rates(as_mixing(mixing), y, labels, sample_weight)

    def losses(values: Matrix, proba: Array) -> Array:
        rows = scoring_rows(model, values)
        counts = ~(rows == 1).all(axis=1)
        scale = np.where(counts, model.log_likelihood(values).max(axis=1), 0)
        mass = np.clip((rows * proba).sum(axis=1), _FLOOR, 1)
        return np.column_stack([counts * -(np.log(mass) + scale), counts])

    return float(mean_of(*weight @ map_rows(losses, labels, proba))) + 0.0


@metric_docs
def approximated_accuracy(
    y: Any,
    y_proba: Any,
    *,
    mixing: MixingModel | None = None,
    classes: Any = None,
    sample_weight: Any = None,
) -> float:
    """Mean posterior probability of the predicted class, given each row's label.

    For candidate sets a row earns the predicted class's share of the probability
    on the candidates, or nothing if that class is not one. This estimates the
    accuracy only as far as the probabilities are right: an overconfident model
    approaches its covering rate.

    Parameters
    ----------
    {y}
    {y_proba}
    {options}

    Returns
    -------
    float

    Examples
    --------
    >>> from weaksk.metrics import approximated_accuracy
    >>> round(approximated_accuracy([[1, 1, 0]], [[0.6, 0.2, 0.2]]), 3)
    0.75
    """
    labels, proba = read_proba(y, y_proba, as_mixing(mixing), classes)
    model, weight = fit_rates(as_mixing(mixing), y, labels, sample_weight)

    def credit(values: Matrix, proba: Array) -> Array:
        rows = likelihood_rows(model, values)
        return pick(
            compute_posterior(np.log(positive(proba)), rows), proba.argmax(axis=1)
        )

    weight = informative_weight(model, labels, weight)
    return float(mean_of(weight @ map_rows(credit, labels, proba), weight.sum()))
