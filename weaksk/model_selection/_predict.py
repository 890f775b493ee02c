"""Out-of-fold prediction."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.base import clone
from sklearn.ensemble import BaggingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import check_cv, cross_validate
from sklearn.multiclass import (
    OneVsOneClassifier,
    OneVsRestClassifier,
    OutputCodeClassifier,
)
from sklearn.utils import _safe_indexing, get_tags, indexable

from weaksk._fit._folds import read_groups
from weaksk._utils import Array, count_rows
from weaksk.labels._alignment import check_alignment
from weaksk.labels._checked import read_checked
from weaksk.labels._read import Labels
from weaksk.mixing._unstated import as_mixing
from weaksk.model_selection._splitters import (
    WeakStratifiedGroupKFold,
    WeakStratifiedKFold,
)
from weaksk.model_selection._wrapped import (
    fit_keys,
    innermost,
    is_frozen,
    layers,
    widen,
)

_METHODS = ("predict", "predict_proba", "decision_function")
# These hand their estimators other classes than those of y.
_RENUMBERING = (
    BaggingClassifier,
    OneVsOneClassifier,
    OneVsRestClassifier,
    OutputCodeClassifier,
)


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
        Each row must be tested once. An integer, or None for 5, is the number of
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
        In the order of the rows. Columns follow the sorted classes.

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
    return np.concatenate(outputs)[np.argsort(np.concatenate(tests))]


def read_for(estimator: Any, X: Any, y: Any) -> Labels:
    """Read ``y`` as the estimator's ``fit`` will."""
    check_alignment(X, y, count_rows(X))
    inner = innermost(estimator)
    if is_frozen(estimator) and hasattr(inner, "mixing_"):
        return as_mixing(inner.mixing_).read(y, inner.classes_in_)
    mixing = as_mixing(getattr(inner, "mixing", None))
    return mixing.read(y, getattr(inner, "classes", None))


def fit_folds(
    estimator: Any,
    X: Any,
    y: Any,
    labels: Labels,
    cv: Any,
    groups: Any,
    checked: Any,
    options: dict[str, Any],
) -> Iterator[tuple[Any, Any, Array]]:
    """Yield each fold's fitted estimator, held-out features and their positions."""
    estimator, params = clone(estimator), options["params"]
    inner = innermost(estimator)
    if checked is not None:
        if not (keys := fit_keys(estimator, "checked")):
            raise ValueError(
                "No step of this estimator is known to take checked. Leave it out, or "
                "pass it in params= under the name that its fit expects."
            )
        answers = read_checked(checked, len(labels), labels.classes, y)
        column = np.array([*labels.classes.tolist(), None], dtype=object)[answers]
        params = dict.fromkeys(keys, column) | params
    if isinstance(estimator, FrozenEstimator):
        yield estimator, X, np.arange(len(labels))
        return
    renumbers = any(isinstance(each, _RENUMBERING) for each in layers(estimator))
    if hasattr(inner, "mixing") and not renumbers and not is_frozen(estimator):
        inner.set_params(classes=labels.given_classes)
    if groups is None and get_config()["enable_metadata_routing"]:
        groups = params.get("groups")
    if cv is None or isinstance(cv, Integral):
        splitter = WeakStratifiedKFold if groups is None else WeakStratifiedGroupKFold
        cv = splitter(
            5 if cv is None else int(cv), mixing=getattr(inner, "mixing", None)
        )
    # cross_validate takes no sparse y, and the results are dense in any case.
    X, y = indexable(X, y.toarray() if sparse.issparse(y) else y)
    splits = list(check_cv(cv).split(X, y, groups))
    tested = np.sort(np.concatenate([test for _, test in splits]))
    if not np.array_equal(tested, np.arange(len(labels))):
        raise ValueError(
            "cv must put each row in exactly one test fold. Use a K-fold splitter."
        )
    if groups is not None:
        check_alignment(X, y, len(labels), groups=groups)
        codes, inner_cv = read_groups(groups, len(labels), 1), getattr(inner, "cv", 2)
        least = min(len(np.unique(codes[train])) for train, _ in splits)
        if least >= (inner_cv if isinstance(inner_cv, Integral) else 2):
            params = dict.fromkeys(fit_keys(estimator, "groups"), codes) | params
    results = cross_validate(
        estimator,
        X,
        y,
        cv=splits,
        scoring=_no_score,
        return_estimator=True,
        error_score="raise",
        **options | {"params": params},
    )
    for fitted, (train, test) in zip(results["estimator"], splits, strict=True):
        X_test = _safe_indexing(X, test)
        if get_tags(estimator).input_tags.pairwise:
            X_test = _safe_indexing(X_test, train, axis=1)
        yield fitted, X_test, test


def _no_score(estimator: Any, X: Any, y: Any) -> float:
    return 0.0
