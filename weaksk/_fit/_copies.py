"""Weak labels as copies of rows with one class each, for other libraries' models."""

import numpy as np

from weaksk._utils import Array

# Weights count as repeated rows up to this mean. It only bounds the memory.
_MOST_REPEATS = 10


def draw_copies(expected: Array, rng: np.random.RandomState) -> tuple[Array, Array]:
    """Return the row and the class of each copy, given their expected numbers.

    The draw is systematic: a row's copies, in all and of each class, are their
    expectation rounded up or down. So whole numbers are kept as they are.
    """
    offset = rng.uniform(size=(len(expected), 1))
    counts = np.diff(np.floor(expected.cumsum(axis=1) + offset), prepend=0).astype(int)
    rows, columns = np.nonzero(counts)
    return rows.repeat(counts[rows, columns]), columns.repeat(counts[rows, columns])


def as_repeats(weight: Array) -> Array:
    """Scale weights so that they can serve as numbers of copies."""
    mean = weight[weight > 0].mean()
    return weight * (np.clip(mean, 1, _MOST_REPEATS) / mean)


def class_names(classes: Array) -> Array:
    """Return the classes, numbered if they would pass for a regression target."""
    is_fractional = classes.dtype.kind == "f" and (classes % 1).any()
    return np.arange(len(classes)) if is_fractional else classes
