"""The training rows, seen by the solvers only as sums over blocks."""

import mmap
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from scipy import sparse

from weaksk._utils import Array, Matrix, dense, distinct_rows, row_blocks
from weaksk._utils._constants import SPARSE
from weaksk._utils._threads import block_mapper

# Products of fewer multiplications take less than an iteration's overhead, and OpenBLAS
# does them in place. As many numbers may be held whatever the size of the data.
LARGE = 1_000_000
# The numbers in a block that stay in the cache from one step of a pass to the next.
BLOCK_CELLS = 2**19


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

    def compacted(self, like: "Rows | None", may_be_sparse: bool) -> "Rows":
        """Return the rows in their fastest form; ``like`` has their features in it."""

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

    def compacted(self, like: Rows | None, may_be_sparse: bool) -> "LocalRows":
        if is_tiny(self.shape, self.n_classes):
            return self._merged()
        if isinstance(like, LocalRows):
            return replace(self, X=like.X)
        return replace(self, X=_sparse_if_faster(self.X)) if may_be_sparse else self

    def _merged(self) -> "LocalRows":
        """Return the rows in a fixed order, with the weights of repeats added up.

        A solver can magnify rounding; this leaves none between weights and repeats.
        """
        n_rows, n_features = self.shape
        weight = np.ones(n_rows) if self.weight is None else self.weight
        table = np.hstack([dense(self.X), self.targets(slice(None))], dtype=np.float64)
        table = table[weight > 0]
        first, group = distinct_rows(table)
        X, targets = np.hsplit(table[first], [n_features])
        weight = np.bincount(group, weight[weight > 0])
        return LocalRows(X.copy(), targets.__getitem__, weight, self.n_classes)

    @contextmanager
    def open(self, dtype: Any, offset: Array | None) -> Iterator[Summer]:
        # Many targets are not copied if they are slices of an array that is kept.
        keep_targets = self.keep_targets and (
            self.shape[0] * self.n_classes < LARGE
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
            # Of large dense features, all but the first are converted in each pass.
            keep_X = self.is_sparse or rows.stop * self.shape[1] < LARGE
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
        # A loss holds some four arrays of scores. Every block returns a whole
        # gradient, so it should be worth that much.
        width = 4 * self.n_classes + (0 if self.is_sparse else n_features)
        cells = max(BLOCK_CELLS, 4 * self.n_classes * n_features)
        return list(row_blocks(n_rows, width, cells))


def is_tiny(shape: tuple[int, int], n_classes: int) -> bool:
    """Whether a pass is mostly overhead, so that exactness costs next to nothing."""
    return shape[0] * (shape[1] + n_classes) < BLOCK_CELLS / 16


def add_up(terms: Iterable[Terms]) -> Terms:
    """Add tuples of arrays in float64, in order: threads never change a result."""
    iterator = iter(terms)
    totals = [np.array(term, dtype=np.float64) for term in next(iterator)]
    for more in iterator:
        for total, term in zip(totals, more, strict=True):
            total += term
    return tuple(totals)


def _sparse_if_faster(X: Matrix) -> Matrix:
    """Return dense features that are mostly zeros, as one-hot ones are, as sparse."""
    if sparse.issparse(X) or _is_mapped(X):
        return X
    blocks = []
    for rows in row_blocks(len(X), X.shape[1], BLOCK_CELLS):
        is_set = X[rows] != 0
        if np.count_nonzero(is_set) > SPARSE * is_set.size:
            return X
        # SciPy's own conversion takes several times as long.
        row, column = np.divmod(np.flatnonzero(is_set).astype(np.int32), X.shape[1])
        blocks.append(
            sparse.csr_array((X[rows][row, column], (row, column)), is_set.shape)
        )
    return sparse.vstack(blocks, format="csr")


def _is_mapped(array: Any) -> bool:
    while array is not None and not isinstance(array, mmap.mmap):
        array = getattr(array, "base", None)
    return array is not None
