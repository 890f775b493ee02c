"""A training set once it has been read: features, weak labels and weights."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from weaksk._solvers._rows import LocalRows, Rows
from weaksk._utils import Array, Matrix, name_some, row_blocks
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

    def rows(self, encode: Callable[[Matrix], Array]) -> Rows:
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
        return LocalRows(self.X, targets, weight, n_classes, keep)

    @property
    def total_weight(self) -> float:
        return float(self.weight.sum())


def check_weights(sample_weight: Any, n_rows: int) -> Array:
    """Return a weight per row, in a new array."""
    if sample_weight is None or np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, 1 if sample_weight is None else sample_weight)
    weight = check_array(
        sample_weight,
        ensure_2d=False,
        ensure_min_samples=0,
        dtype=np.float64,
        copy=True,
        input_name="sample_weight",
    )
    if weight.shape != (n_rows,):
        raise ValueError(
            f"sample_weight must have one number for each of the {n_rows} rows; got "
            f"shape {weight.shape}."
        )
    if (weight < 0).any():
        raise ValueError(
            "Negative values in sample_weight, at row "
            f"{name_some(np.flatnonzero(weight < 0))}. Use 0 to leave a row out."
        )
    return weight
