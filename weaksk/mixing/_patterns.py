"""Weak labels as 0/1 patterns: listing, finding and counting them."""

from functools import reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from weaksk._utils import Array, Matrix

MAX_TABLE_CLASSES = 16


class Counts(NamedTuple):
    """The weight of some sets, from which rates left None are estimated."""

    sizes: Array
    """By their size, from 0 to all classes; None for other labels than sets."""
    classes: Array
    """By the classes that they hold."""
    pairs: Matrix = None
    """By each two classes that they hold, over their size: sparse, or None."""
    lightest: float = 1
    """The least weight of a row."""


def unit_weight(counts: Counts) -> float:
    """Return the weight of one row: the least, unless that is lost in rounding."""
    return max(counts.lightest, np.finfo(float).eps * counts.classes.max())


def add_counts(*counts: Counts) -> Counts:
    """Return the counts of all these rows together."""
    *totals, lightest = zip(*counts, strict=True)
    sums: Any = (
        None if any(p is None for p in parts) else reduce(add, parts)
        for parts in totals
    )
    return Counts._make([*sums, min(lightest)])


def counts_to_state(counts: Counts) -> dict[str, Any]:
    """Return counts as plain arrays, which is how a fitted estimator holds them."""
    pairs = counts.pairs
    parts = None if pairs is None else (pairs.data, pairs.indices, pairs.indptr)
    return counts._asdict() | {"pairs": parts}


def counts_from_state(state: dict[str, Any]) -> Counts:
    """Undo :func:`counts_to_state`."""
    parts, shape = state["pairs"], (len(state["classes"]),) * 2
    return Counts(**state | {"pairs": parts and sparse.csr_array(parts, shape)})


def all_patterns(n_classes: int) -> Array:
    """List every pattern by size and then by class: 000, 100, 010, 001, 110, ..."""
    # Counting down in binary puts the sets of each size in dictionary order.
    bits = 1 << np.arange(n_classes)[::-1]
    patterns = np.arange(2**n_classes)[::-1, None] & bits > 0
    return patterns[np.argsort(patterns.sum(axis=1), kind="stable")]


def standard_patterns(n_classes: int, n_patterns: int) -> Array | None:
    """Return the patterns that their number implies, or None if it implies none.

    They are all, all but the empty set, all but the empty and the full set, or the
    single classes.
    """
    if n_patterns == n_classes:
        return np.eye(n_classes, dtype=bool)
    n_left_out = 2**n_classes - n_patterns
    if n_left_out not in (0, 1, 2):
        return None
    return all_patterns(n_classes)[min(n_left_out, 1) :][:n_patterns]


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


def count_pairs(values: Array, weight: Array) -> Matrix:
    """Weigh each two classes by the sets of several that hold both, over their size."""
    sizes = np.count_nonzero(values, axis=1)
    rows = (sizes > 1) & (weight > 0)
    values, sizes = values[rows], sizes[rows]
    share = (weight[rows] / sizes)[:, None]
    # A sparse product takes time in the pairs that occur, but far more for each.
    if 30 * sizes.sum() < values.size:
        values = sparse.csr_array(values)
    return sparse.csr_array(values.T @ (values * share))


def format_pattern(pattern: Array) -> str:
    """Write a weak label as ``110``."""
    return "".join(str(int(bit)) for bit in pattern)
