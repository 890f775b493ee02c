"""The training rows, seen by the solvers only as sums over blocks."""

import mmap
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from scipy import sparse

from weaksk._utils import Array, Matrix, dense, row_blocks
from weaksk._utils._threads import block_mapper

# The numbers in a block's scores, and in its features, that stay in the cache from one
# step of a pass to the next.
BLOCK_CELLS, _FEATURE_CELLS = 2**17, 2**19
# Each block returns a whole gradient, which fewer rows would not repay.
_LEAST_ROWS = 256
# An array with fewer numbers than this (32 MB) may be copied freely.
SMALL = 2**22


class Block(NamedTuple):
    """Some rows; ``targets`` is laid out class by class, as the scores will be."""

    X: Matrix
    targets: Array
    weight: Array | None
    start: int
    """The position of the first of them in the whole data."""


Terms: TypeAlias = tuple[Any, ...]


class Summer(Protocol):
    """Applies a function to each block and sums the results.

    ``combine`` makes the results from one process's blocks into terms of that sum.
    """

    def __call__(
        self,
        function: Callable[[Block], Terms],
        combine: Callable[[Iterable[Terms]], Terms] = ...,
    ) -> Terms: ...


class Rows(Protocol):
    """Rows in this process or on a cluster."""

    @property
    def shape(self) -> tuple[int, int]:
        """The number of rows and of features."""

    @property
    def is_sparse(self) -> bool:
        """Whether the features are sparse."""

    def probe(self, function: Callable[[Matrix, Array | None], Terms]) -> Terms:
        """Sum a function of the features as given, and the weights, over parts."""

    def merged(self) -> "Rows":
        """Return few rows in a fixed order, with the weights of repeats added up.

        A solver can magnify rounding; this leaves none between weights and repeats.
        """

    def open(self, dtype: Any, offset: Array | None) -> AbstractContextManager[Summer]:
        """Yield what sums a function over blocks of this type, less the offset."""


@dataclass(frozen=True)
class LocalRows:
    """Rows in this process, in memory or memory-mapped."""

    X: Matrix
    targets: Callable[[slice], Array]
    weight: Array | None
    n_classes: int
    start: int = 0
    keep_targets: bool = True
    """Whether to compute the targets once; if not, memory is one block's."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.X.shape

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.X)

    def probe(self, function: Callable[[Matrix, Array | None], Terms]) -> Terms:
        return function(self.X, self.weight)

    def merged(self) -> "LocalRows":
        n_rows, n_features = self.shape
        if n_rows * (n_features + self.n_classes) > BLOCK_CELLS / 2:
            return self  # Sorting these would take longer than a pass.
        weight = np.ones(n_rows) if self.weight is None else self.weight
        table = np.hstack([dense(self.X), self.targets(slice(None))], dtype=np.float64)
        table = np.ascontiguousarray(table[weight > 0])
        keys = table.view(f"V{table[0].nbytes}").ravel()
        _, first, group = np.unique(keys, return_index=True, return_inverse=True)
        X, targets = np.hsplit(table[first], [n_features])
        weight = np.bincount(group, weight[weight > 0])
        return LocalRows(X.copy(), targets.__getitem__, weight, self.n_classes)

    @contextmanager
    def open(self, dtype: Any, offset: Array | None) -> Iterator[Summer]:
        # A copy is kept only where it is smaller than X and X is in memory already.
        keep_X = self.is_sparse or (
            not _is_mapped(self.X)
            and (np.dtype(dtype).itemsize < self.X.itemsize or self.X.size < SMALL)
        )

        # Nor are many targets copied if they are slices of an array that is kept.
        keep_targets = self.keep_targets and (
            self.shape[0] * self.n_classes < SMALL
            or not np.may_share_memory(self.targets(slice(1)), self.targets(slice(1)))
        )

        def features(rows: slice) -> Matrix:
            if offset is None:
                return self.X[rows].astype(dtype, copy=False)
            X = dense(self.X[rows])
            return np.subtract(X, offset, out=np.empty(X.shape, dtype))

        def targets(rows: slice) -> Array:
            return np.asfortranarray(self.targets(rows), dtype=dtype)

        def prepare(rows: slice) -> Callable[[], Block]:
            X = features(rows) if keep_X else None
            T = targets(rows) if keep_targets else None
            weight = None if self.weight is None else self.weight[rows].astype(dtype)
            return lambda: Block(
                features(rows) if X is None else X,
                targets(rows) if T is None else T,
                weight,
                self.start + rows.start,
            )

        slices = self._slices()
        with block_mapper(parallel=len(slices) > 1) as each:
            blocks = list(each(prepare, slices))
            yield lambda function, combine=add_up: combine(
                each(lambda block: function(block()), blocks)
            )

    def _slices(self) -> list[slice]:
        n_rows, n_features = self.shape
        if self.is_sparse:
            # Every block returns a whole gradient, so it should be worth that much.
            cells = np.clip(n_features * self.n_classes, BLOCK_CELLS, 2**20)
            return list(row_blocks(n_rows, self.n_classes, cells))
        size = min(BLOCK_CELLS // self.n_classes, _FEATURE_CELLS // n_features)
        return list(row_blocks(n_rows, 1, max(size, _LEAST_ROWS)))


def add_up(terms: Iterable[Terms]) -> Terms:
    """Add tuples of arrays in float64, in order: threads never change a result."""
    iterator = iter(terms)
    totals = [np.array(term, dtype=np.float64) for term in next(iterator)]
    for more in iterator:
        for total, term in zip(totals, more, strict=True):
            total += term
    return tuple(totals)


def _is_mapped(array: Any) -> bool:
    while array is not None and not isinstance(array, mmap.mmap):
        array = getattr(array, "base", None)
    return array is not None
