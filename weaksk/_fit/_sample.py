"""A training set once it has been read: features, weak labels and weights."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self, TypeAlias, TypeVar

import numpy as np
from scipy import sparse
from sklearn.utils import _safe_indexing

from weaksk._solvers._problem import Problem
from weaksk._solvers._rows import LARGE, LocalRows, Rows
from weaksk._utils import Array, Matrix, row_blocks
from weaksk.labels._read import Labels
from weaksk.losses._base import Loss

T = TypeVar("T")
Splits: TypeAlias = list[tuple[Array, Array]]


@dataclass(frozen=True)
class Sample:
    """Rows in this process. ``DaskSample`` does the same for rows on a cluster.

    ``vectors`` have an entry per row, and are cut as the rows are.
    """

    X: Any
    labels: Labels
    weight: Array
    _: KW_ONLY
    groups: Array | None = None
    """A number per row; rows that share one are never held out apart."""
    are_copies: bool = False
    """Whether the groups are merely equal rows, and not the user's."""
    splits: Splits | None = None
    """The user's folds, as positions."""
    basis: Array | None = None
    """For kernel features, what takes their coefficients to the landmarks'."""
    start: Array | None = None
    """Parameters from which a linear fit may start."""
    graph: Matrix = None
    """Edges between nodes, if ``X`` holds each row's node."""
    answers: Matrix = None
    """In a sparse row for each row, the classes that an expert's answer allows."""
    is_drawn: Array | None = None
    """Whether a plan of checks has drawn the row."""

    def __len__(self) -> int:
        return len(self.weight)

    @property
    def total_weight(self) -> float:
        return float(self.weight.sum())

    @property
    def weights(self) -> Array:
        """The weights of all rows, wherever those are."""
        return self.by_row(lambda values, weight: weight)

    @property
    def user_groups(self) -> Array | None:
        return None if self.are_copies else self.groups

    @property
    def answered(self) -> Array:
        """The positions of the rows that have an expert's answer and a weight."""
        if self.answers is None:
            return np.zeros(0, dtype=np.intp)
        return np.flatnonzero(np.diff(self.answers.indptr) * self.weights)

    def predict(self, function: Callable[[Matrix], Array]) -> Array:
        """Join a function of the features over the parts."""
        return np.concatenate(self.each(lambda part: function(part.X)))

    def each(self, function: Callable[..., T], *vectors: Array) -> list[T]:
        """Apply a function of (local sample, *vectors) to each part, in order."""
        return [function(self, *vectors)]

    def map_labels(self, function: Callable[[Matrix, Array], T]) -> list[T]:
        """Apply a function of (labels, weights) to each block of rows, in order."""
        blocks = row_blocks(len(self), len(self.labels.classes))
        return [function(self.labels.block(rows), self.weight[rows]) for rows in blocks]

    def sum_labels(self, function: Callable[[Matrix, Array], Array]) -> Array:
        """Sum a function of (labels, weights) over the blocks of rows."""
        return np.sum(self.map_labels(function), axis=0)

    def by_row(self, function: Callable[[Matrix, Array], Array]) -> Array:
        """Join a function of (labels, weights) over the blocks of rows."""
        return np.concatenate(self.map_labels(function))

    def check(self, check: Callable[[Matrix, Array], None], start: int = 0) -> None:
        """Pass each block's weighted labels, and their row numbers, to a check."""
        for rows in row_blocks(len(self), len(self.labels.classes)):
            used = rows.start + np.flatnonzero(self.weight[rows])
            whole = len(used) == rows.stop - rows.start
            check(self.labels.block(rows if whole else used), start + used)

    def only(self, test: Callable[[Matrix], Any]) -> Self:
        """Take the weight off the rows whose labels fail a test."""
        return replace(self, weight=self.by_row(lambda y, weight: weight * test(y)))

    def reweighted(self, factor: Array) -> Self:
        """Multiply each row's weight by its factor, and copy nothing else."""
        return replace(self, weight=self.weight * factor)

    def with_features(self, function: Callable[[Matrix], Matrix]) -> Self:
        """Replace the features by a function of them."""
        return replace(self, X=function(self.X))

    def with_labels(self, values: Array) -> Self:
        """Replace the labels by a real number for each row and class."""
        return replace(self, labels=replace(self.labels, values=values, labellers=None))

    def take(self, rows: Array) -> Self:
        """Return the rows at these ascending positions."""
        X = None if self.X is None else _safe_indexing(self.X, rows)
        labels, weight = self.labels.take(rows), self.weight[rows]
        return replace(
            self, X=X, labels=labels, weight=weight, **self._vectors_at(rows)
        )

    def _vectors_at(self, rows: Array) -> dict[str, Any]:
        """Cut the groups and the answers, and drop the folds, which no longer fit."""
        vectors = {"groups": self.groups, "splits": None}
        vectors |= {"answers": self.answers, "is_drawn": self.is_drawn}
        return {name: v if v is None else v[rows] for name, v in vectors.items()}

    def collect(self) -> "Sample":
        """Return the rows in this process."""
        return self

    def weighted(self) -> Self:
        """Return the rows that have a weight, with the folds renumbered."""
        used = self.weights > 0
        if used.all():
            return self
        kept, position = self.take(np.flatnonzero(used)), np.cumsum(used) - 1
        if self.splits is None:
            return kept
        splits = [
            (position[train][used[train]], position[test][used[test]])
            for train, test in self.splits
        ]
        return replace(kept, splits=splits)

    def problem(
        self, encode: Callable[[Matrix], Array], loss: Loss, C: float, intercept: bool
    ) -> Problem:
        """State a linear fit to the targets that ``encode`` makes of the labels."""
        rows, n_classes = self.rows(encode), len(self.labels.classes)
        return Problem(
            rows, loss, n_classes, self.total_weight, float(C), bool(intercept)
        )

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

        # Many sparse labels are expanded a block at a time.
        keep = len(self) * n_classes < LARGE or not sparse.issparse(self.labels.values)
        return LocalRows(self.X, targets, weight, n_classes, start, keep)
