"""The accuracy of one model or several, from rows whose true class was checked."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from weaksk.metrics._docs import metric_docs
from weaksk.metrics._inputs import check_confidence
from weaksk.metrics._posteriors import list_models, read_posteriors
from weaksk.metrics._sheet import read_checks
from weaksk.metrics._survey import estimate_accuracies
from weaksk.metrics._unbiased import AccuracyEstimate
from weaksk.mixing._base import MixingModel


@metric_docs
def checked_accuracy(
    y: Any,
    y_proba: Any,
    checks: Any,
    *,
    mixing: MixingModel | None = None,
    classes: Any = None,
    confidence: float = 0.95,
    out_of_fold: bool = False,
) -> AccuracyEstimate:
    """Estimate the accuracy from a few rows that an expert has checked.

    The estimate is the mean posterior of the predicted class, corrected by its
    weighted error on the checked rows. It is unbiased however poor the model and the
    labels are; good ones only narrow the interval. Several sheets are pooled. A blank,
    or an answer such as "ash or elm", widens the interval by what its row could be.
    Read more in :doc:`/checking`.

    Neither ``y`` nor a row's probabilities may have seen that row's answer. A sheet
    shows if they have changed since it was planned; a column shows only gross cases.

    Parameters
    ----------
    {y}
    {y_proba}
    {checks}
    {label_options}
    confidence : float, default=0.95
        The level of the interval.
    {out_of_fold}

    Returns
    -------
    estimate, low, high : float
        A named tuple, for the accuracy over all the rows of ``y``.

    See Also
    --------
    weaksk.inspection.plan_checks : Chooses the rows.
    compare_checked : Several models, and their differences.
    weak_classification_report : Figures for each class.

    References
    ----------
    Angelopoulos et al. (2023): see :doc:`/references`.

    Examples
    --------
    >>> from weaksk.inspection import plan_checks
    >>> from weaksk.metrics import checked_accuracy
    >>> y = [{"a"}, {"a", "b"}, {"a", "b"}, {"c"}]
    >>> y_proba = [[0.6, 0.3, 0.1]] * 4
    >>> checks = plan_checks(y, y_proba, 4)
    >>> checks["true_class"] = ["a", "a", "a or b", "c"]
    >>> checked_accuracy(y, y_proba, checks)
    AccuracyEstimate(estimate=0.66..., low=0.5, high=0.75)
    """
    check_confidence(confidence)
    posteriors = read_posteriors(y, [y_proba], mixing, classes)
    checks = read_checks(checks, y, posteriors, out_of_fold)
    accuracy, _ = estimate_accuracies(posteriors, checks, confidence)
    return AccuracyEstimate(*accuracy[0].tolist())


@metric_docs
def compare_checked(
    y: Any,
    probas: Mapping[Any, Any],
    checks: Any,
    *,
    mixing: MixingModel | None = None,
    classes: Any = None,
    confidence: float = 0.95,
    out_of_fold: bool = False,
) -> pd.DataFrame:
    """Estimate several models' accuracies, and their differences, from one sample.

    This is :func:`checked_accuracy` with the posteriors of the models' mean. Rows on
    which two models agree add nothing to their difference or to its error, so its
    interval can be far narrower than theirs. Read more in :doc:`/checking`.

    Parameters
    ----------
    {y}
    probas : dict
        Maps each model's name to its predicted probabilities, of shape (n_rows,
        n_classes). The first model is the one that the others are compared with.
    {checks}
    {label_options}
    confidence : float, default=0.95
        The level of each interval.
    {out_of_fold}

    Returns
    -------
    DataFrame of shape (n_models, 6)
        Indexed by name: ``accuracy``, ``low`` and ``high``; and that accuracy less the
        first model's, as ``difference``, ``difference_low`` and ``difference_high``.

    Examples
    --------
    >>> from weaksk.metrics import compare_checked
    >>> y = [{"a"}, {"a", "b"}, {"a", "b"}, {"c"}]
    >>> probas = {"old": [[0.3, 0.6, 0.1]] * 4, "new": [[0.6, 0.3, 0.1]] * 4}
    >>> compare_checked(y, probas, [None, "a", "a", None])[["accuracy", "difference"]]
         accuracy  difference
    old      0.00        0.00
    new      0.75        0.75
    """
    check_confidence(confidence)
    posteriors = read_posteriors(y, list_models(probas), mixing, classes)
    checks = read_checks(checks, y, posteriors, out_of_fold)
    names = "accuracy", "low", "high", "difference", "difference_low", "difference_high"
    found = np.hstack(estimate_accuracies(posteriors, checks, confidence))
    return pd.DataFrame(found, list(probas), names)
