"""Cut labels, groups and answers into folds, for any estimator that ends in ours."""

import copy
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
from sklearn.utils import _safe_indexing, get_tags

from weaksk._fit._folds import read_groups
from weaksk._utils import Array, count_rows
from weaksk._utils._frames import sliceable
from weaksk._utils._parameters import check_parameters
from weaksk.labels._alignment import check_alignment
from weaksk.labels._checked import read_answers
from weaksk.labels._read import Labels
from weaksk.mixing._hedged import as_mixing
from weaksk.model_selection._splitters import (
    WeakStratifiedGroupKFold,
    WeakStratifiedKFold,
)
from weaksk.model_selection._wrapped import (
    fit_keys,
    innermost,
    is_frozen,
    layers,
    mixing_of,
)

Splits = list[tuple[Array, Array]]

# These hand their estimators other classes than those of y.
_RENUMBERING = (
    BaggingClassifier,
    OneVsOneClassifier,
    OneVsRestClassifier,
    OutputCodeClassifier,
)


def read_for(estimator: Any, X: Any, y: Any) -> Labels:
    """Read ``y`` as the estimator's ``fit`` will."""
    check_alignment(X, y, count_rows(X))
    inner = innermost(estimator)
    if is_frozen(estimator) and hasattr(inner, "mixing_"):
        return as_mixing(inner.mixing_).read(y, inner.classes_in_)
    return as_mixing(mixing_of(inner)).read(y, getattr(inner, "classes", None))


def answer_column(estimator: Any, X: Any, y: Any, labels: Labels, checked: Any) -> Any:
    """Return the answers with an entry for each row, so that folds can cut them."""
    if checked is None:
        return None
    if not fit_keys(estimator, "checked"):
        raise ValueError(
            "No step of this estimator is known to take checked. Leave it out, or "
            "pass it among the other parameters, under the name that its fit expects."
        )
    like = X if hasattr(X, "iloc") else y
    answers = read_answers(checked, len(labels), labels.classes, like)
    return answers.column(len(labels), labels.classes)


def keep_classes(estimator: Any, labels: Labels) -> None:
    """Tell the estimator all the classes, since a training fold may lack some."""
    *wrappers, inner = layers(estimator)
    is_fixed = any(isinstance(w, (*_RENUMBERING, FrozenEstimator)) for w in wrappers)
    if hasattr(inner, "mixing") and inner.classes is None and not is_fixed:
        inner.classes = labels.given_classes


def cut(
    estimator: Any, X: Any, y: Any, cv: Any, groups: Any, **options: Any
) -> tuple[Splits, Array | None]:
    """Return the folds, and the groups if every fold has enough for inner folds."""
    if groups is not None:
        check_alignment(X, y, count_rows(X), groups=groups)
    check_parameters({} if cv is None else {"cv": cv})
    if cv is None or isinstance(cv, Integral):
        splitter = WeakStratifiedKFold if groups is None else WeakStratifiedGroupKFold
        cv = splitter(5 if cv is None else int(cv), **options)
    if isinstance(cv, WeakStratifiedKFold) and cv.mixing is None:
        cv = copy.copy(cv)
        cv.mixing = mixing_of(estimator)
    splits = list(check_cv(cv).split(X, y, groups))
    if not splits:
        raise ValueError("cv gives no fold. A generator is used up once: pass a list.")
    if groups is None:
        return splits, None
    codes = read_groups(groups, count_rows(X), 1)
    least = min(len(np.unique(codes[train])) for train, _ in splits)
    inner_cv = getattr(innermost(estimator), "cv", None)
    is_enough = least >= (inner_cv if isinstance(inner_cv, Integral) else 2)
    return splits, codes if is_enough else None


def features_of(estimator: Any, X: Any, rows: Array, train: Array) -> Any:
    """Return some rows; of a precomputed kernel, only the training rows' columns."""
    X = _safe_indexing(X, rows)
    is_kernel = get_tags(estimator).input_tags.pairwise
    return _safe_indexing(X, train, axis=1) if is_kernel else X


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
    answers = answer_column(estimator, X, y, labels, checked)
    if isinstance(estimator, FrozenEstimator):
        yield estimator, X, np.arange(len(labels))
        return
    keep_classes(estimator, labels)
    if groups is None and get_config()["enable_metadata_routing"]:
        groups = params.get("groups")
    # cross_validate takes no sparse y, and the results are dense in any case.
    X, y = sliceable(X), sliceable(y.toarray() if sparse.issparse(y) else y)
    splits, codes = cut(estimator, X, y, cv, groups)
    if np.bincount(np.concatenate([test for _, test in splits])).max() > 1:
        raise ValueError(
            "cv must put each row in at most one test fold. Use a K-fold splitter."
        )
    for name, values in ("groups", codes), ("checked", answers):
        if values is not None:
            params = dict.fromkeys(fit_keys(estimator, name), values) | params
    results = cross_validate(
        estimator,
        X,
        y,
        cv=splits,
        scoring=lambda estimator, X, y: 0.0,
        return_estimator=True,
        error_score="raise",
        **options | {"params": params},
    )
    for fitted, (train, test) in zip(results["estimator"], splits, strict=True):
        yield fitted, features_of(estimator, X, test, train), test
