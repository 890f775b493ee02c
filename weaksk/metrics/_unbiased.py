"""Scores whose expectation is that of the score on the true classes."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import norm

from weaksk._utils import Array, Matrix
from weaksk.labels._read import Labels
from weaksk.metrics._docs import metric_docs
from weaksk.metrics._independence import is_plainly_dependent
from weaksk.metrics._inputs import (
    check_confidence,
    fit_rates,
    informative_weight,
    map_rows,
    mean_of,
    pick,
    read_predicted,
    read_proba,
    without_untested,
)
from weaksk.mixing._base import MixingModel, count_labels, expected, is_informative
from weaksk.mixing._hedged import as_mixing

_REMEDY = "For a figure to report, have rows checked: see inspection.plan_checks."


class AccuracyEstimate(NamedTuple):
    """An estimate of the accuracy, and the ends of its confidence interval."""

    estimate: float
    low: float
    high: float


@metric_docs
def unbiased_accuracy(
    y: Any,
    y_pred: Any,
    *,
    mixing: MixingModel | None = None,
    classes: Any = None,
    sample_weight: Any = None,
    confidence: float = 0.95,
) -> AccuracyEstimate:
    """Estimate the accuracy on true classes, with a confidence interval.

    The estimate is the mean entry, at the predicted class, of an unbiased virtual
    label. It holds if the mixing model is right, if the labels depend on the
    features only through the class, and if the rows were not used in training.
    With ``mixing=None`` the sets are taken to be quasi-independent, which real ones
    seldom are. It warns if the labels reject that, or the stated model;
    :func:`checked_accuracy` needs neither.

    Parameters
    ----------
    {y}
    {y_pred}
    {options}
    confidence : float, default=0.95
        The level of the interval.

    Returns
    -------
    estimate, low, high : float
        A named tuple. The interval is for the accuracy on new rows, and takes the
        mixing rates as known. It lies within 0 and 1; the estimate, being
        unbiased, may not.

    Examples
    --------
    >>> import numpy as np
    >>> from weaksk.metrics import unbiased_accuracy
    >>> from weaksk.mixing import Independent
    >>> mixing, truth = Independent(beta=0.3), np.arange(2000) % 4
    >>> Z = mixing.sample(truth, 4, random_state=0)
    >>> y_pred = np.where(np.arange(2000) < 1600, truth, (truth + 1) % 4)  # 80% right
    >>> estimate, low, high = unbiased_accuracy(Z, y_pred, mixing=mixing)
    >>> round(estimate, 1), low < 0.8 < high
    (0.8, True)
    """
    check_confidence(confidence)
    y_pred, sample_weight = without_untested(y_pred, sample_weight)
    labels, predicted = read_predicted(y, y_pred, as_mixing(mixing), classes)
    model, weight = fit_rates(as_mixing(mixing), y, labels, sample_weight)
    _warn_if_unfounded(model, labels, weight)
    encode, weight = unbiased_labels(model, labels, weight)

    def outcomes(values: Matrix, columns: Array) -> Array:
        virtual = encode(values)
        extremes = virtual.min(axis=1), virtual.max(axis=1)
        return np.column_stack([pick(virtual, columns), *extremes])

    scored = np.flatnonzero(weight)
    share = mean_of(weight[scored], weight.sum())
    columns = np.searchsorted(labels.classes, predicted[scored])
    rows = map_rows(outcomes, labels.take(scored), columns)
    low, high = _interval(rows[:, 0], share, share @ rows[:, 1:], confidence)
    return AccuracyEstimate(float(share @ rows[:, 0]), low, high)


def _warn_if_unfounded(model: MixingModel, labels: Labels, weight: Array) -> None:
    if model.is_learned:
        warnings.warn(
            f"The rates of {model!r} are learned, and the interval leaves out their "
            "error, which can be many times its width. Take the estimate as rough. "
            + _REMEDY,
            stacklevel=3,
        )
    elif model.traits.has_sets and (cause := _misfit(model, labels, weight)):
        warnings.warn(
            "The labels reject the model that unbiased_accuracy assumes, so the "
            f"estimate may be far outside its interval. {cause} {_REMEDY}",
            stacklevel=3,
        )


def _misfit(model: MixingModel, labels: Labels, weight: Array) -> str | None:
    """Say how candidate sets contradict a mixing model, if they do."""
    rows = np.flatnonzero(weight)
    rows = rows[:: 1 + len(rows) * len(labels.classes) // 2**24]
    sets, ones = labels.block(rows), np.ones(len(rows))
    if model.encoding("unbiased").symmetric and is_plainly_dependent(sets):
        return "Some classes go together in the sets more often than by chance."
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        counts = count_labels(model, sets, ones)
        model.resolve(replace(labels, order=np.argsort(model.classes_in_)), counts)
    return str(caught[0].message) if caught else None


def _interval(
    values: Array, share: Array, extremes: Array, confidence: float
) -> list[float]:
    """Return a normal interval for a weighted mean, after Agresti and Coull.

    A few imagined rows, half at each of the typical ``extremes``, keep it from
    closing up when hardly any prediction misses.
    """
    z = norm.ppf((1 + confidence) / 2)
    row_share = share @ share  # one over the effective number of rows
    counts = np.r_[np.ones(len(values)), z**2 / 2, z**2 / 2]
    values, share = np.r_[values, extremes], np.r_[share, row_share, row_share]
    share /= counts @ share
    centre = (counts * share) @ values
    error = np.sqrt(counts @ (share * (values - centre)) ** 2)
    return np.clip([centre - z * error, centre + z * error], 0, 1).tolist()


@metric_docs
def virtual_brier(
    y: Any,
    y_proba: Any,
    *,
    mixing: MixingModel | None = None,
    classes: Any = None,
    sample_weight: Any = None,
) -> float:
    """Mean of ``sum_k v_k |p - e_k|^2`` for unbiased labels v; lower is better.

    Its expectation is the Brier score on the true classes, from 0 to 2, under the
    conditions of :func:`unbiased_accuracy`. Unlike a log loss on virtual labels it
    is bounded, so it is safe to choose a model by.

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
    >>> from weaksk.metrics import virtual_brier
    >>> round(virtual_brier([[1, 1, 0]], [[0.5, 0.3, 0.2]]), 3)
    0.18
    """
    y_proba, sample_weight = without_untested(y_proba, sample_weight)
    labels, proba = read_proba(y, y_proba, as_mixing(mixing), classes)
    table, weight = virtual_table(as_mixing(mixing), labels, sample_weight)
    return -neg_brier(table, mean_of(weight, weight.sum()), proba)


def neg_brier(virtual: Array, share: Array, proba: Array) -> float:
    """Return minus the Brier score; the terms without the class need no label."""
    return float(share @ (proba * (2 * virtual - proba)).sum(axis=1) - 1)


def virtual_table(
    mixing: MixingModel, labels: Labels, sample_weight: Any, *, warn: bool = False
) -> tuple[Array, Array]:
    """Return every row's unbiased label, and the weights of those that count."""
    model, weight = fit_rates(mixing, labels, labels, sample_weight)
    if warn:
        _warn_if_unfounded(model, labels, weight)
    encode, weight = unbiased_labels(model, labels, weight)
    virtual = np.zeros((len(labels), len(labels.classes)))
    scored = np.flatnonzero(weight)
    virtual[scored] = encode(labels.block(scored))
    return virtual, weight


def unbiased_labels(
    model: MixingModel, labels: Labels, weight: Array
) -> tuple[Callable[[Matrix], Array], Array]:
    """Return unbiased virtual labels, and the weights of the rows that count.

    Where rows go unlabelled regardless of their class, they are left out and the
    other rows' labels corrected for it, which removes noise and adds no bias.
    """
    encoding = model.encoding("unbiased")
    encode = encoding.encode

    def on_blank_rows(function: Callable[[Array], Array], symmetric: bool) -> Any:
        def masked(values: Array) -> Array:
            return function(values) * ~is_informative(model, values)[:, None]

        return expected(model, masked, symmetric)

    rate = on_blank_rows(lambda values: np.ones(values.shape), True)
    offset = on_blank_rows(encode, encoding.symmetric)
    if offset is None or max(np.ptp(rate), np.ptp(offset, axis=1).max()) > 1e-12:
        return encode, map_rows(lambda z, w: w * model.is_observed(z), labels, weight)
    return (
        lambda values: (1 - rate[0, 0]) * encode(values) + offset[:, 0],
        informative_weight(model, labels, weight),
    )
