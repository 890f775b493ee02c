"""Dask arrays and DataFrames as input: cutting y like X, and working part by part."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from weaksk._solvers._distributed import DistributedRows, gather, on_workers
from weaksk._solvers._rows import Rows
from weaksk._utils import Array, Matrix, import_extra
from weaksk.estimators._sample import Sample
from weaksk.labels._read import Labels, sort_classes
from weaksk.metrics._inputs import check_weights
from weaksk.mixing._base import MixingModel

T = TypeVar("T")


def is_dask(data: Any) -> bool:
    """Whether this is a Dask collection, without importing Dask."""
    return hasattr(data, "__dask_graph__")


@dataclass(frozen=True)
class Chunks:
    """A table as delayed chunks of whole rows, none of them empty."""

    parts: list[Any]
    lengths: list[int]

    @classmethod
    def of(cls, data: Any) -> Self:
        """Take the chunks of a Dask array, DataFrame or Series."""
        if hasattr(data, "chunks"):
            data = data.rechunk({1: -1}) if data.ndim == 2 else data
            parts, lengths = list(data.to_delayed().ravel()), data.chunks[0]
        else:
            parts, lengths = data.to_delayed(), (np.nan,)
        if np.isnan(lengths).any():
            lengths = gather(lambda part: part.shape[0], parts)
        kept = np.flatnonzero(lengths)
        if not len(kept):
            raise ValueError("The Dask collection has no rows.")
        return cls([parts[i] for i in kept], [int(lengths[i]) for i in kept])

    @property
    def bounds(self) -> list[int]:
        return [0, *np.cumsum(self.lengths).tolist()]

    def align(self, data: Any, name: str) -> list[Any]:
        """Cut local or Dask data at the same rows as these chunks."""
        if data is None or np.isscalar(data):
            return [data] * len(self.parts)
        if is_dask(data):
            other = Chunks.of(data)
        else:
            if not hasattr(data, "shape"):
                data = np.asarray(data, dtype=object if name == "y" else None)
            data = data.tocsr() if sparse.issparse(data) else data
            other = Chunks([data], [data.shape[0]])
        if other.bounds[-1] != self.bounds[-1]:
            raise ValueError(
                f"X and {name} have inconsistent numbers of samples: {self.bounds[-1]} "
                f"and {other.bounds[-1]} rows. Give one per row."
            )
        return [other._between(start, stop) for start, stop in pairwise(self.bounds)]

    def _between(self, start: int, stop: int) -> Any:
        delayed = import_extra("dask", "dask").delayed
        pieces = []
        for part, (first, last) in zip(self.parts, pairwise(self.bounds), strict=True):
            if first < stop and start < last:
                rows = slice(max(start - first, 0), stop - first)
                pieces.append(
                    delayed(_cut)(part, rows)
                    if is_dask(part)
                    else delayed(_cut(part, rows), traverse=False)
                )
        return pieces[0] if len(pieces) == 1 else delayed(_join)(*pieces)


def _cut(table: Any, rows: slice) -> Any:
    return getattr(table, "iloc", table)[rows]


def _join(*tables: Any) -> Any:
    if sparse.issparse(tables[0]):
        return sparse.vstack(tables, format="csr")
    return (pd.concat if hasattr(tables[0], "iloc") else np.concatenate)(tables)


def example_row(X: Any) -> Any:
    """Return one local row of zeros with the columns and the type of X."""
    if X.ndim != 2 or np.isnan(X.shape[1]):
        raise ValueError(
            "A Dask X must have two dimensions and a known number of columns; got "
            f"shape {X.shape}. Use reshape or compute_chunk_sizes."
        )
    if hasattr(X, "columns"):
        single = all(dtype == np.float32 for dtype in X.dtypes)
        zeros = np.zeros((1, X.shape[1]), np.float32 if single else np.float64)
        return pd.DataFrame(zeros, columns=X.columns)
    return np.zeros(
        (1, X.shape[1]), np.float32 if X.dtype == np.float32 else np.float64
    )


def map_rows(function: Callable[[Any], Array], X: Any) -> Any:
    """Apply a function to each chunk of X, lazily, and return a Dask array."""
    example = function(example_row(X))
    array = import_extra("dask.array", "dask")
    chunks = Chunks.of(X)
    return array.concatenate(
        [
            array.from_delayed(part, (length, *example.shape[1:]), example.dtype)
            for part, length in zip(
                on_workers(function, chunks.parts), chunks.lengths, strict=True
            )
        ]
    )


def sum_rows(function: Callable[..., Array], X: Any, y: Any, weight: Any) -> Array:
    """Sum a function of (X, y, weights) over the chunks."""

    def on_chunk(X: Any, y: Any, weight: Any) -> Array:
        _check_indexes(X, y)
        return function(X, y, weight)

    chunks = Chunks.of(X)
    aligned = chunks.align(y, "y"), chunks.align(weight, "sample_weight")
    return np.sum(gather(on_chunk, chunks.parts, *aligned), axis=0)


def _check_indexes(X: Any, y: Any) -> None:
    """Insist on equal indexes: in one chunk, a reordering looks like any other."""
    if hasattr(X, "iloc") and hasattr(y, "iloc") and not X.index.equals(y.index):
        raise ValueError(
            "The indexes of X and y differ, or are in different orders. Give both the "
            "same index or, if the rows do match by position, pass y as an array."
        )


@dataclass(frozen=True)
class DaskSample(Sample):
    """Rows on the workers. The fields of ``Sample`` hold only an example row."""

    features: Chunks
    """Computed anew in each pass, unless the user has persisted them."""
    parts: list[Any]
    """A ``Sample`` without features for each chunk, kept on the workers."""
    is_sparse: bool

    @classmethod
    def read(
        cls,
        X: Any,
        y: Any,
        sample_weight: Any,
        mixing: MixingModel,
        classes: Any,
    ) -> Self:
        """Check every chunk, and read the labels where they are."""
        if mixing._is_learned:
            raise ValueError(
                f"{mixing!r} cannot be estimated on Dask. Fit rows that fit in memory, "
                "and state what mixing_ has found."
            )

        def inspect(X: Any, y: Any, start: int) -> tuple[Array, bool]:
            _check_indexes(X, y)
            try:
                found = mixing._read(y, classes).given_classes
            except ValueError as error:
                raise ValueError(f"Counting rows from row {start}: {error}") from error
            return found, sparse.issparse(_features(X))

        chunks = Chunks.of(X)
        ys = chunks.align(y, "y")
        found, is_sparse = zip(
            *gather(inspect, chunks.parts, ys, chunks.bounds[:-1]), strict=True
        )
        given = found[0]
        if not all(np.array_equal(given, other) for other in found):
            given = sort_classes(pd.unique(np.concatenate(found)))[0]

        def read_part(y: Any, weight: Any) -> Sample:
            labels = mixing._read(y, given)
            return Sample(None, labels, check_weights(weight, len(labels)))

        parts = on_workers(read_part, ys, chunks.align(sample_weight, "sample_weight"))
        header = Labels(np.zeros((0, len(given))), *sort_classes(given))
        features = replace(chunks, parts=on_workers(_features, chunks.parts))
        example = _features(example_row(X))
        return cls(example, header, np.zeros(0), features, _keep(parts), any(is_sparse))

    def map_labels(self, function: Callable[[Matrix, Array], T]) -> list[T]:
        results = gather(lambda part: part.map_labels(function), self.parts)
        return [result for part in results for result in part]

    def find_rows(self, test: Callable[[Matrix], Any]) -> Array:
        found = gather(
            lambda part, start: part.find_rows(test) + start,
            self.parts,
            self.features.bounds[:-1],
        )
        return np.concatenate(found)

    def only(self, test: Callable[[Matrix], Any]) -> Self:
        parts = on_workers(lambda part: part.only(test), self.parts)
        return replace(self, parts=_keep(parts))

    def rows(self, encode: Callable[[Matrix], Array], start: int = 0) -> Rows:
        chunks = self.features
        parts = on_workers(
            lambda part, X, start: replace(part, X=X).rows(encode, start),
            self.parts,
            chunks.parts,
            chunks.bounds[:-1],
        )
        shape = chunks.bounds[-1], self.X.shape[1]
        return DistributedRows(parts, shape, self.is_sparse)

    @property
    def total_weight(self) -> float:
        return sum(gather(lambda part: part.total_weight, self.parts))


def _features(X: Any) -> Matrix:
    return check_array(
        X, accept_sparse="csr", dtype=[np.float64, np.float32], input_name="X"
    )


def _keep(parts: list[Any]) -> list[Any]:
    return list(import_extra("dask", "dask").persist(*parts))
