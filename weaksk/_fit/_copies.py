"""Weak labels as copies of rows with one class each, for other libraries' models."""

from inspect import Parameter, signature
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, indexable

from weaksk._utils import Array

# Weights count as repeated rows up to this mean. It only bounds the memory.
_MOST_REPEATS = 10


def fit_copies(
    model: Any, X: Any, shares: Array, classes: Array, rng: np.random.RandomState
) -> Any:
    """Fit a classifier to the weight that each row gives each class."""
    names = class_names(classes)
    if isinstance(model, Pipeline):
        if len(model) > 1:
            # Transformers see each row once, or copies would distort their statistics.
            head = model[:-1]
            (X,) = indexable(head.fit_transform(X, names[shares.argmax(axis=1)]))
            model.steps[:-1] = head.steps
        step, last = model.steps[-1]
        model.steps[-1] = step, fit_copies(last, X, shares, classes, rng)
        return model
    if _takes_weights(model):
        rows, columns = np.nonzero(shares)
        weights = {"sample_weight": shares[rows, columns]}
    else:
        # A row gets as many copies as a typical row has plausible classes.
        weight = shares.sum(axis=1)
        n_copies = round(np.mean(weight / shares.max(axis=1)))
        expected = shares * n_copies * repeats_per_weight(weight)
        (rows, columns), weights = draw_copies(expected, rng), {}
    model = model if np.ptp(columns) else DummyClassifier()
    with config_context(enable_metadata_routing=False):  # These weights are ours.
        return model.fit(_safe_indexing(X, rows), names[columns], **weights)


def _takes_weights(model: Any) -> bool:
    return any(
        parameter.name == "sample_weight" or parameter.kind is Parameter.VAR_KEYWORD
        for parameter in signature(model.fit).parameters.values()
    )


def draw_copies(expected: Array, rng: np.random.RandomState) -> tuple[Array, Array]:
    """Return the row and the class of each copy, given their expected numbers.

    The draw is systematic: a row's copies, in all and of each class, are their
    expectation rounded up or down. So whole numbers are kept as they are.
    """
    offset = rng.uniform(size=(len(expected), 1))
    counts = np.diff(np.floor(expected.cumsum(axis=1) + offset), prepend=0).astype(int)
    rows, columns = np.nonzero(counts)
    return rows.repeat(counts[rows, columns]), columns.repeat(counts[rows, columns])


def repeats_per_weight(weight: Array) -> float:
    """Return the factor that turns these weights into numbers of copies."""
    mean = weight[weight > 0].mean()
    return np.clip(mean, 1, _MOST_REPEATS) / mean


def class_names(classes: Array) -> Array:
    """Return the classes, numbered if they would pass for a regression target."""
    is_fractional = classes.dtype.kind == "f" and (classes % 1).any()
    return np.arange(len(classes)) if is_fractional else classes
