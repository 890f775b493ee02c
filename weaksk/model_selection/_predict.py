"""Out-of-fold prediction."""

from typing import Any

import numpy as np
import pandas as pd

from weaksk._utils import Array
from weaksk.model_selection._folds import fit_folds, read_for
from weaksk.model_selection._wrapped import widen

_METHODS = ("predict", "predict_proba", "decision_function")


def cross_val_predict(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    checked: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    method: str = "predict",
) -> Array:
    """Predict each row with a model that was fitted without it.

    scikit-learn's function of this name re-encodes ``y`` column by column, which
    turns a column of ones into zeros and drops the class names. This one passes
    ``y`` on as it is, and keeps every class in every fold.

    Parameters
    ----------
    estimator : estimator
        A weak-label estimator, or a pipeline or search that ends in one. A
        :class:`~sklearn.frozen.FrozenEstimator` predicts as it was fitted.
    X : array-like of shape (n_rows, ...)
        The features.
    y : array-like of shape (n_rows,) or (n_rows, n_classes)
        Weak labels, as the estimator reads them.
    groups : array-like of shape (n_rows,), default=None
        Each row's group. A number of folds keeps the groups whole, and so do the
        estimator's inner folds, if there are enough groups.
    checked : array-like of shape (n_rows,), default=None
        An expert's answers, as for ``fit``. Each fold is fitted with those of its own
        training rows, so no row's prediction has seen its answer.
    cv : int, splitter or iterable of splits, default=None
        No row may be tested twice. An integer, or None for 5, is the number of
        folds of a :class:`WeakStratifiedKFold`, or of its form for groups.
    n_jobs : int, default=None
        The number of folds to fit in parallel.
    verbose : int, default=0
        How much progress to print.
    params : dict, default=None
        Passed to ``fit``; arrays with an entry per row are split.
    method : {"predict", "predict_proba", "decision_function"}, default="predict"
        What to call on the held-out rows.

    Returns
    -------
    ndarray of shape (n_rows,) or (n_rows, n_classes)
        In the order of the rows. Columns follow the sorted classes. A row that is
        never tested, as the first are by ``TimeSeriesSplit``, gets NaN.

    Examples
    --------
    >>> from weaksk import WeakLogisticRegression
    >>> from weaksk.datasets import make_weak_classification
    >>> from weaksk.model_selection import cross_val_predict
    >>> X, Z, _ = make_weak_classification(random_state=0)
    >>> cross_val_predict(WeakLogisticRegression(), X, Z, method="predict_proba").shape
    (100, 3)
    """
    if method not in _METHODS or not hasattr(estimator, method):
        raise ValueError(
            f"method must be one of {_METHODS} that the estimator has; got {method!r}."
        )
    labels = read_for(estimator, X, y)
    options = {"n_jobs": n_jobs, "verbose": verbose, "params": params or {}}
    outputs, tests = [], []
    folds = fit_folds(estimator, X, y, labels, cv, groups, checked, options)
    for fitted, X_test, test in folds:
        output = getattr(fitted, method)(X_test)
        if method == "predict_proba":
            output = widen(output, fitted.classes_, labels.classes)
        elif method != "predict" and len(fitted.classes_) != len(labels.classes):
            raise ValueError(
                "A training fold lacks a class, so its decision values do not match "
                "the others. Give the estimator classes=, or use predict_proba."
            )
        outputs.append(output)
        tests.append(test)
    found, tested = np.concatenate(outputs), np.concatenate(tests)
    positions = pd.Index(tested).get_indexer(np.arange(len(labels)))
    if len(tested) < len(labels) and found.dtype.kind not in "fiu":
        found = found.astype(object)
    return pd.api.extensions.take(found, positions, allow_fill=True)
