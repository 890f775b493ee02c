"""Find the weak-label estimator inside pipelines, searches and other wrappers."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from weaksk._utils import Array


def innermost(estimator: Any) -> Any:
    """Return the estimator that reads ``y``: the fitted one, if there is one."""
    while not hasattr(estimator, "mixing"):
        if isinstance(estimator, Pipeline):
            estimator = estimator[-1]
            continue
        names = ("best_estimator_", "estimator_", "estimator")
        inner = [getattr(estimator, name, None) for name in names]
        inner = [each for each in inner if each is not None]
        if not inner:
            break
        estimator = inner[0]
    return estimator


def widen(outputs: Array, known: Array, classes: Array, fill: float = 0.0) -> Array:
    """Spread a column per ``known`` class over a column per sorted class."""
    if np.array_equal(known, classes):
        return outputs
    wide = np.full((len(outputs), len(classes)), fill, dtype=outputs.dtype)
    wide[:, np.searchsorted(classes, known)] = outputs
    return wide
