"""Dask arrays and DataFrames as input: cutting y like X, and working part by part."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from weaksk._dask._order import check_chunk, check_order, is_dask
from weaksk._solvers._distributed import gather, on_workers
from weaksk._utils import Array, import_extra, join_rows


@dataclass(frozen=True)
class Chunks:
    """A table as delayed chunks of whole rows, none of them empty."""

    parts: list[Any]
    lengths: list[int]

    @classmethod
    def of(cls, data: Any) -> Self:
        """Take the chunks of a Dask array, DataFrame or Series."""
        parts, lengths = _parts(data)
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
        return pieces[0] if len(pieces) == 1 else delayed(join_rows)(*pieces)


def _parts(data: Any) -> tuple[list[Any], Any]:
    """Return the chunks of whole rows, and their lengths: NaN where unknown."""
    if not hasattr(data, "chunks"):
        parts = data.to_delayed()
        return parts, [np.nan] * len(parts)
    data = data.rechunk({1: -1}) if data.ndim == 2 else data
    return list(data.to_delayed().ravel()), data.chunks[0]


def _cut(table: Any, rows: slice) -> Any:
    return getattr(table, "iloc", table)[rows]


def example_row(X: Any) -> Any:
    """Return one local row of zeros with the columns and the type of X."""
    if X.ndim != 2 or np.isnan(X.shape[1]):
        raise ValueError(
            "A Dask X must have two dimensions and a known number of columns; got "
            f"shape {X.shape}. Use reshape or compute_chunk_sizes."
        )
    is_frame = hasattr(X, "columns")
    single = all(dtype == np.float32 for dtype in (X.dtypes if is_frame else [X.dtype]))
    zeros = np.zeros((1, X.shape[1]), np.float32 if single else np.float64)
    return pd.DataFrame(zeros, columns=X.columns) if is_frame else zeros


def map_rows(function: Callable[[Any], Array], X: Any) -> Any:
    """Apply a function to each chunk of X, lazily, and return a Dask array."""
    example = function(example_row(X))
    array = import_extra("dask.array", "dask")

    def on_chunk(part: Any) -> Array:
        return function(part) if part.shape[0] else example[:0]

    parts, lengths = _parts(X)
    return array.concatenate(
        [
            array.from_delayed(part, (length, *example.shape[1:]), example.dtype)
            for part, length in zip(on_workers(on_chunk, parts), lengths, strict=True)
        ]
    )


def sum_rows(function: Callable[..., Array], X: Any, y: Any, weight: Any) -> Array:
    """Sum a function of (X, y, weights) over the chunks."""

    def on_chunk(X: Any, y: Any, weight: Any) -> Array:
        check_chunk(X, y, weight)
        return function(X, y, weight)

    check_order(X=X, y=y, sample_weight=weight)
    chunks = Chunks.of(X)
    aligned = chunks.align(y, "y"), chunks.align(weight, "sample_weight")
    return np.sum(gather(on_chunk, chunks.parts, *aligned), axis=0)
