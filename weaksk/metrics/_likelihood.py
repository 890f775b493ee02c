"""Scores of predicted probabilities that use each label's likelihood row."""

from typing import Any

import numpy as np

from weaksk._utils import Array, positive
from weaksk._utils._posterior import compute_posterior
from weaksk.labels._read import Labels
from weaksk.metrics._docs import metric_docs
from weaksk.metrics._inputs import (
    fit_rates,
    informative_weight,
    mean_of,
    pick,
    read_proba,
    without_untested,
)
from weaksk.mixing._base import MixingModel, likelihood_rows, scoring_rows
from weaksk.mixing._hedged import as_mixing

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
    y_proba, sample_weight = without_untested(y_proba, sample_weight)
    labels, proba = read_proba(y, y_proba, as_mixing(mixing), classes)
    table, weight = evidence_table(as_mixing(mixing), labels, sample_weight)
    return 0.0 - mean_log_likelihood(table, mean_of(weight, weight.sum()), proba)


def evidence_table(
    mixing: MixingModel, labels: Labels, sample_weight: Any
) -> tuple[Array, Array]:
    """Return scaled likelihood rows, each with the log of its scale, and weights."""
    model, weight = fit_rates(mixing, labels, labels, sample_weight)
    values = labels.block()
    rows = scoring_rows(model, values)
    counts = ~(rows == 1).all(axis=1)
    scale = np.where(counts, model.log_likelihood(values).max(axis=1), 0)
    return np.column_stack([rows, scale]), weight * counts


def mean_log_likelihood(table: Array, share: Array, proba: Array) -> float:
    """Return minus the weak log loss, given an ``evidence_table``."""
    mass = np.einsum("ij,ij->i", table[:, :-1], proba)
    return float(share @ (np.log(mass.clip(_FLOOR, 1)) + table[:, -1]))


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
    y_proba, sample_weight = without_untested(y_proba, sample_weight)
    labels, proba = read_proba(y, y_proba, as_mixing(mixing), classes)
    table, weight = likelihood_table(as_mixing(mixing), labels, sample_weight)
    return mean_posterior(table, mean_of(weight, weight.sum()), proba)


def likelihood_table(
    mixing: MixingModel, labels: Labels, sample_weight: Any
) -> tuple[Array, Array]:
    """Return the likelihood rows, and the weights of those that count."""
    model, weight = fit_rates(mixing, labels, labels, sample_weight)
    rows = likelihood_rows(model, labels.block()).astype(np.float64)
    return rows, informative_weight(model, labels, weight)


def mean_posterior(rows: Array, share: Array, proba: Array) -> float:
    """Return the approximated accuracy, given a ``likelihood_table``."""
    posterior = compute_posterior(np.log(positive(proba)), rows)
    return float(share @ pick(posterior, proba.argmax(axis=1)))
