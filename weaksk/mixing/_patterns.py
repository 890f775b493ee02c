"""Weak labels as 0/1 patterns: listing, finding and counting them."""

from itertools import combinations

import numpy as np
import pandas as pd

from weaksk._utils import Array, Matrix

MAX_TABLE_CLASSES = 16


def all_patterns(n_classes: int) -> Array:
    """List every pattern by size and then by class: 000, 100, 010, 001, 110, ..."""
    patterns = np.zeros((2**n_classes, n_classes), dtype=bool)
    sizes = range(n_classes + 1)
    sets = (s for size in sizes for s in combinations(range(n_classes), size))
    for pattern, members in zip(patterns, sets, strict=True):
        pattern[list(members)] = True
    return patterns


def find_patterns(values: Array, patterns: Array) -> Array:
    """Return each label's row in ``patterns``, or -1 if it has none."""
    return pd.Index(_keys(patterns)).get_indexer(_keys(values))


def _keys(values: Array) -> Array:
    if values.shape[1] < 63:
        return values.astype(bool, copy=False) @ (1 << np.arange(values.shape[1]))
    packed = np.packbits(values.astype(bool, copy=False), axis=1)
    return np.array([row.tobytes() for row in packed], dtype=object)


def count_sizes(values: Matrix, weight: Array | None = None) -> Array:
    """Return the total weight of the sets of each size, from 0 to all classes."""
    sizes = np.asarray(values.sum(axis=1, dtype=np.int32)).ravel()
    return np.bincount(sizes, weight, values.shape[1] + 1).astype(np.float64)
