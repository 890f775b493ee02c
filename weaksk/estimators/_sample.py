"""A training set once it has been read: features, weak labels and weights."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np
from scipy import sparse
from sklearn.utils import _safe_indexing

from weaksk._solvers._rows import LocalRows, Rows
from weaksk._utils import Array, Matrix, row_blocks
from weaksk.labels._read import Labels

T = TypeVar("T")

# Beyond this many rows x classes, sparse labels are expanded a block at a time.
_MAX_KEPT_CELLS = 2**22


@dataclass(frozen=True)
class Sample:
    """Rows in this process."""

    X: Any
    labels: Labels
    weight: Array

    def map_labels(self, function: Callable[[Matrix, Array], T]) -> list[T]:
        """Apply a function of (labels, weights) to each block of rows, in order."""
        blocks = row_blocks(len(self.labels), len(self.labels.classes))
        return [function(self.labels.block(rows), self.weight[rows]) for rows in blocks]

    def sum_labels(self, function: Callable[[Matrix, Array], Array]) -> Array:
        """Sum a function of (labels, weights) over the blocks of rows."""
        return np.sum(self.map_labels(function), axis=0)

    def find_rows(self, test: Callable[[Matrix], Any]) -> Array:
        """Return the positions of the weighted rows whose labels pass a test."""
        marks = self.map_labels(lambda values, weight: test(values) & (weight > 0))
        return np.flatnonzero(np.concatenate(marks))

    def only(self, test: Callable[[Matrix], Any]) -> Self:
        """Take the weight off the rows whose labels fail a test."""
        kept = self.map_labels(lambda values, weight: weight * test(values))
        return replace(self, weight=np.concatenate(kept))

    def take(self, rows: Array) -> "Sample":
        """Return the rows at these positions."""
        X = _safe_indexing(self.X, rows)
        return Sample(X, self.labels.take(rows), self.weight[rows])

    def weighted(self) -> "Sample":
        """Return the rows that have a weight."""
        return self if self.weight.all() else self.take(np.flatnonzero(self.weight))

    def rows(self, encode: Callable[[Matrix], Array], start: int = 0) -> Rows:
        """Pair the features with the targets that ``encode`` makes of the labels."""
        n_classes = len(self.labels.classes)
        weight = None if (self.weight == 1).all() else self.weight

        def targets(rows: slice) -> Array:
            values = self.labels.block(rows)
            if weight is None or weight[rows].all():
                return encode(values)
            # A row without weight may have any label; it gets a harmless target.
            used = np.flatnonzero(weight[rows])
            filled = np.ones((values.shape[0], n_classes), order="F")
            filled[used] = encode(values[used])
            return filled

        large = len(self.labels) * n_classes > _MAX_KEPT_CELLS
        keep = not (large and sparse.issparse(self.labels.values))
        return LocalRows(self.X, targets, weight, n_classes, start, keep)

    @property
    def total_weight(self) -> float:
        return float(self.weight.sum())
