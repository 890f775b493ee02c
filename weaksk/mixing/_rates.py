"""Reading a mixing model's parameters, which may come one per class."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from weaksk._utils import Array, name_some
from weaksk._utils._constants import ROUGHLY, STANDARD_ERRORS
from weaksk.labels._read import Labels
from weaksk.mixing._patterns import Counts

# Shares that were typed to two decimals may miss 1 by about this much.
TYPED_ROUNDING = 0.025


def has_names(index: Any) -> bool:
    """Tell a pandas axis that names classes from a default one, or anything else."""
    default = isinstance(index, pd.RangeIndex) and index.equals(
        pd.RangeIndex(len(index))
    )
    return isinstance(index, pd.Index) and not default


def class_positions(names: Any, name: str, labels: Labels) -> Array:
    """Return where a parameter has each sorted class: by name, if it has names."""
    if not has_names(names):
        return labels.order
    if names.has_duplicates or set(names) != set(labels.classes):
        raise ValueError(
            f"{name} is labelled {name_some(names)}, but the classes are "
            f"{name_some(labels.classes)}. Name each class once, or pass plain lists."
        )
    return names.get_indexer(labels.classes)


def by_class(value: Any, name: str, labels: Labels) -> Array:
    """Return one number, or one per class in sorted order."""
    n_classes = len(labels.classes)
    if isinstance(value, Mapping):
        value = pd.Series(list(value.values()), index=np.array(list(value), object))
    order = class_positions(getattr(value, "index", None), name, labels)
    try:
        rates = np.array(value, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{name} must be a number or a list of one per class; got {value!r}."
        ) from error
    if rates.shape not in ((), (n_classes,)):
        raise ValueError(
            f"{name} must be one number or one for each of the {n_classes} classes; "
            f"got shape {rates.shape}."
        )
    return rates[order] if rates.ndim else rates


def per_class(value: Any, name: str, labels: Labels) -> float | Array:
    """Check a probability, shared or one per class, and put it in sorted order."""
    rates = by_class(value, name, labels)
    if not ((rates >= 0) & (rates <= 1)).all():
        raise ValueError(f"{name} must lie between 0 and 1; got {value!r}.")
    return rates if rates.ndim else float(rates)


def require_labels(counts: Counts | None, name: str) -> Array:
    """Return the sizes from which a parameter left None is to be estimated."""
    if counts is None:
        raise ValueError(
            f"{name} is None and there are no labels to estimate it from. State it, "
            "or use the mixing_ of a fitted estimator."
        )
    if not counts.sizes[1:-1].any():
        raise ValueError(
            f"{name} cannot be estimated: y has no informative row, one that names "
            "some classes and not others."
        )
    return counts.sizes


def warn_if_outside(
    model: Any, what: str, observed: float, expected: Any, n_rows: float
) -> bool:
    """Warn if no mix of classes, each with its ``expected`` mean, explains a mean."""
    nearest = float(np.clip(observed, np.min(expected), np.max(expected)))
    error = np.sqrt(max(nearest, observed) / n_rows)  # The counts vary at most so.
    if abs(observed - nearest) <= STANDARD_ERRORS * error + ROUGHLY * max(nearest, 1):
        return False
    warnings.warn(
        f"The labels contradict the rates of {model!r}: {what} is {observed:.2f}, "
        f"and should be at {'least' if observed < nearest else 'most'} {nearest:.2f}. "
        "Correct the rates, or leave them None to have them estimated.",
        stacklevel=2,
    )
    return True
