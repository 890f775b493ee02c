"""A training set that stays on a Dask cluster."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from weaksk._dask._chunks import Chunks, example_row
from weaksk._dask._order import check_chunk, check_order
from weaksk._fit._sample import Sample
from weaksk._solvers._distributed import DistributedRows, gather, on_workers
from weaksk._solvers._rows import Rows
from weaksk._utils import Array, Matrix, import_extra, join_rows
from weaksk.labels._alignment import check_weights
from weaksk.labels._read import Labels, sort_classes
from weaksk.mixing._base import MixingModel

T = TypeVar("T")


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
        if mixing.is_learned:
            raise ValueError(
                f"{mixing!r} cannot be estimated on Dask. Fit rows that fit in memory, "
                "and state what mixing_ has found."
            )

        def inspect(X: Any, y: Any, weight: Any, start: int) -> tuple[Array, bool]:
            check_chunk(X, y, weight)
            try:
                found = mixing.read(y, classes).given_classes
            except ValueError as error:
                raise ValueError(f"Counting rows from row {start}: {error}") from error
            return found, sparse.issparse(_features(X))

        check_order(X=X, y=y, sample_weight=sample_weight)
        chunks = Chunks.of(X)
        ys, weights = chunks.align(y, "y"), chunks.align(sample_weight, "sample_weight")
        found, is_sparse = zip(
            *gather(inspect, chunks.parts, ys, weights, chunks.bounds[:-1]), strict=True
        )
        given = found[0]
        if not all(np.array_equal(given, other) for other in found):
            given = sort_classes(pd.unique(np.concatenate(found)))[0]

        def read_part(y: Any, weight: Any) -> Sample:
            labels = mixing.read(y, given)
            return Sample(None, labels, check_weights(weight, len(labels)))

        parts = on_workers(read_part, ys, weights)
        header = Labels(np.zeros((0, len(given))), *sort_classes(given))
        features = replace(chunks, parts=on_workers(_features, chunks.parts))
        example = _features(example_row(X))
        return cls(example, header, np.zeros(0), features, _keep(parts), any(is_sparse))

    def __len__(self) -> int:
        return self.features.bounds[-1]

    @property
    def total_weight(self) -> float:
        return sum(gather(lambda part: part.total_weight, self.parts))

    def _whole_parts(self) -> list[Any]:
        return on_workers(
            lambda part, X: replace(part, X=X), self.parts, self.features.parts
        )

    def _cut(self, values: Matrix) -> list[Matrix]:
        return [values[start:stop] for start, stop in pairwise(self.features.bounds)]

    def each(self, function: Callable[..., T], *vectors: Array) -> list[T]:
        return gather(function, self._whole_parts(), *map(self._cut, vectors))

    def map_labels(self, function: Callable[[Matrix, Array], T]) -> list[T]:
        results = gather(lambda part: part.map_labels(function), self.parts)
        return [result for part in results for result in part]

    def check(self, check: Callable[[Matrix, Array], None], start: int = 0) -> None:
        starts = self.features.bounds[:-1]
        gather(lambda part, start: part.check(check, start), self.parts, starts)

    def only(self, test: Callable[[Matrix], Any]) -> Self:
        parts = on_workers(lambda part: part.only(test), self.parts)
        return replace(self, parts=_keep(parts))

    def reweighted(self, factor: Array) -> Self:
        parts = on_workers(Sample.reweighted, self.parts, self._cut(factor))
        return replace(self, parts=_keep(parts))

    def with_features(self, function: Callable[[Matrix], Matrix]) -> Self:
        """The new features are kept, since a pass would not repay computing them."""
        parts = _keep(on_workers(function, self.features.parts))
        features = replace(self.features, parts=parts)
        return replace(self, X=function(self.X), features=features, is_sparse=False)

    def with_labels(self, values: Array) -> Self:
        parts = on_workers(Sample.with_labels, self.parts, self._cut(values))
        return replace(self, parts=_keep(parts))

    def take(self, rows: Array) -> Self:
        marks = self._cut(np.bincount(rows, minlength=len(self)))
        inner = {k: np.flatnonzero(mark) for k, mark in enumerate(marks) if mark.any()}
        parts, features = (
            [a[k] for k in inner] for a in (self.parts, self.features.parts)
        )
        features = on_workers(lambda X, rows: X[rows], features, inner.values())
        return replace(
            self,
            parts=_keep(on_workers(Sample.take, parts, inner.values())),
            features=Chunks(features, list(map(len, inner.values()))),
            **self._vectors_at(rows),
        )

    def collect(self) -> Sample:
        parts = self.each(lambda part: (part.X, part.labels.values, part.weight))
        X, values, weight = (join_rows(*each) for each in zip(*parts, strict=True))
        labels = replace(self.labels, values=values)
        return Sample(
            X,
            labels,
            weight,
            groups=self.groups,
            are_copies=self.are_copies,
            answers=self.answers,
            is_drawn=self.is_drawn,
        )

    def rows(self, encode: Callable[[Matrix], Array], start: int = 0) -> Rows:
        parts = on_workers(
            lambda part, start: part.rows(encode, start),
            self._whole_parts(),
            self.features.bounds[:-1],
        )
        return DistributedRows(parts, (len(self), self.X.shape[1]), self.is_sparse)


def _features(X: Any) -> Matrix:
    return check_array(
        X, accept_sparse="csr", dtype=[np.float64, np.float32], input_name="X"
    )


def _keep(parts: list[Any]) -> list[Any]:
    return list(import_extra("dask", "dask").persist(*parts))
