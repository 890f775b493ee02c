"""Bring labels, predictions and weights into line for a metric."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import _safe_indexing, check_array, column_or_1d

from weaksk._utils import Array, Matrix, column_names, name_some, row_blocks
from weaksk.labels._alignment import check_alignment, check_weights
from weaksk.labels._names import match_names
from weaksk.labels._read import Labels
from weaksk.mixing._base import MixingModel, fitted_to, is_informative


def fill_untested(outputs: list[Any], stacklevel: int) -> tuple[list[Any], Array]:
    """Put a tested row's prediction in place of each NaN; mark the tested rows."""
    gaps = [np.atleast_1d(pd.isna(np.asarray(each))) for each in outputs]
    if len({len(each) for each in gaps}) > 1:
        raise ValueError("The models' predictions differ in their numbers of rows.")
    is_tested = ~np.any([each.all(axis=tuple(range(1, each.ndim))) for each in gaps], 0)
    if is_tested.all():
        return outputs, is_tested
    if not is_tested.any():
        raise ValueError("Every prediction is NaN. Pass those of some tested rows.")
    warnings.warn(
        f"{np.sum(~is_tested)} of the {len(is_tested)} rows have no prediction (NaN), "
        "and are left out.",
        stacklevel=stacklevel,
    )
    source = np.where(is_tested, np.arange(len(is_tested)), is_tested.argmax())
    filled = [_safe_indexing(each, source) for each in outputs]
    return [
        new.set_axis(old.index) if hasattr(old, "iloc") else new
        for old, new in zip(outputs, filled, strict=True)
    ], is_tested


def without_untested(y_pred: Any, sample_weight: Any) -> tuple[Any, Any]:
    """Take the weight off the rows that cross-validation never predicted."""
    (y_pred,), is_tested = fill_untested([y_pred], stacklevel=4)
    if is_tested.all():
        return y_pred, sample_weight
    return y_pred, check_weights(sample_weight, len(is_tested)) * is_tested


def read_predicted(
    y: Any, y_pred: Any, mixing: MixingModel, classes: Any
) -> tuple[Labels, Array]:
    """Read labels and predicted classes; a class that is only predicted is kept."""
    if np.ndim(y_pred) == 2 and np.shape(y_pred)[1] > 1:
        labels, proba = read_proba(y, y_pred, mixing, classes)
        return labels, labels.classes[proba.argmax(axis=1)]
    predicted = column_or_1d(y_pred)
    check_alignment(y_pred, y, len(predicted))
    classes = _classes_of(mixing, classes)
    labels = mixing.read(y, classes)
    codes, found = pd.factorize(predicted, use_na_sentinel=False)
    places = match_names(found, labels.classes)
    if (places >= 0).all():
        return labels, labels.classes[places[codes]]
    error = ValueError(
        f"y_pred holds {name_some(found[places < 0])}, outside the classes of y: "
        f"{name_some(labels.classes)}. Name all of them with classes=."
    )
    if classes is not None:
        raise error
    try:
        return mixing.read(y, [*labels.given_classes, *found[places < 0]]), predicted
    except ValueError:
        raise error from None


def read_proba(
    y: Any, y_proba: Any, mixing: MixingModel, classes: Any
) -> tuple[Labels, Array]:
    """Read labels, and probabilities whose columns follow the sorted classes."""
    if isinstance(y_proba, Mapping):
        raise ValueError("y_proba is a mapping. For several, use compare_checked.")
    labels = mixing.read(y, _classes_of(mixing, classes))
    proba = check_proba(y_proba, labels.classes, "If y lacks a class, give classes=.")
    check_alignment(y_proba, y, len(proba))
    return labels, proba


def check_proba(y_proba: Any, classes: Any, remedy: str) -> Array:
    """Return probabilities, with any named columns in the order of ``classes``."""
    proba = check_array(
        y_proba, dtype=np.float64, ensure_2d=False, input_name="y_proba"
    )
    if proba.shape[1:] != (len(classes),):
        raise ValueError(
            f"y_proba has shape {proba.shape}, but the problem has {len(classes)} "
            f"classes. Pass the whole output of predict_proba. {remedy}"
        )
    columns = column_names(y_proba) if hasattr(y_proba, "columns") else []
    names, wanted = (pd.Index(map(str, each)) for each in (columns, classes))
    if set(names) == set(wanted):
        proba = proba[:, names.get_indexer(wanted)]
    if proba.min() < 0 or not np.allclose(proba.sum(axis=1), 1, atol=1e-3):
        raise ValueError(
            "y_proba must hold probabilities: non-negative rows that sum to 1. Pass "
            "the output of predict_proba."
        )
    return proba


def _classes_of(mixing: MixingModel, classes: Any) -> Any:
    """An estimator's ``mixing_`` knows the classes, in the order given to ``fit``."""
    if classes is None and hasattr(mixing, "classes_"):
        return mixing.classes_in_
    return classes


def check_confidence(confidence: float) -> None:
    """Refuse a level that is no probability."""
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must lie between 0 and 1; got {confidence!r}.")


def fit_rates(
    mixing: MixingModel, y: Any, labels: Labels, sample_weight: Any
) -> tuple[MixingModel, Array]:
    """Return the mixing model with all its rates, and the rows' weights."""
    weight = check_weights(sample_weight, len(labels))
    if not np.array_equal(getattr(mixing, "classes_", labels.classes), labels.classes):
        raise ValueError(
            f"mixing was fitted to the classes {name_some(mixing.classes_)}, but y has "
            f"{name_some(labels.classes)}. Give the estimator all of them in classes=."
        )
    return fitted_to(mixing, y, labels.given_classes, weight)[0], weight


def map_rows(
    function: Callable[[Matrix, Array], Array], labels: Labels, predictions: Array
) -> Array:
    """Apply a function of (labels, predictions) to one block of rows at a time."""
    blocks = row_blocks(len(labels), len(labels.classes))
    return np.concatenate([function(labels.block(b), predictions[b]) for b in blocks])


def informative_weight(mixing: MixingModel, labels: Labels, weight: Array) -> Array:
    """Take the weight off the rows whose label says nothing."""
    return map_rows(lambda z, w: w * is_informative(mixing, z), labels, weight)


def pick(table: Array, columns: Array) -> Array:
    """Return one entry of each row."""
    return table[np.arange(len(table)), columns]


def mean_of(total: Any, weight: float) -> Any:
    """Divide by the weight of the scored rows, if there are any."""
    if not weight:
        raise ValueError(
            "y has no informative row to score. In cross-validation, use "
            "WeakStratifiedKFold, which spreads the labelled rows over the folds."
        )
    return total / weight
