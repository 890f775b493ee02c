"""Rows on a Dask cluster: the workers sum over their own blocks."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from weaksk._solvers._rows import Block, LocalRows, Rows, Summer, Terms, add_up
from weaksk._utils import Array, Matrix, import_extra


def on_workers(function: Callable[..., Any], *columns: Iterable[Any]) -> list[Any]:
    """Return the delayed calls of a function on each part of some columns."""
    task = import_extra("dask", "dask").delayed(function, name="weaksk", pure=False)
    return [task(*arguments) for arguments in zip(*columns, strict=True)]


def gather(function: Callable[..., Any], *columns: Iterable[Any]) -> list[Any]:
    """Run those calls, and fetch their results in order."""
    return list(import_extra("dask", "dask").compute(*on_workers(function, *columns)))


@dataclass(frozen=True)
class DistributedRows:
    """Delayed ``LocalRows``. Nothing is kept between passes, so X need not fit."""

    parts: list[Any]
    shape: tuple[int, int]
    is_sparse: bool

    def probe(self, function: Callable[[Matrix, Array | None], Terms]) -> Terms:
        return add_up(gather(lambda rows: rows.probe(function), self.parts))

    def compacted(self, like: Rows | None, may_be_sparse: bool) -> "DistributedRows":
        return self

    @contextmanager
    def open(self, dtype: Any, offset: Array | None) -> Iterator[Summer]:
        def add(
            function: Callable[[Block], Terms],
            combine: Callable[[Iterable[Terms]], Terms] = add_up,
        ) -> Terms:
            def on_part(rows: LocalRows) -> Terms:
                with rows.open(dtype, offset) as add_blocks:
                    return add_blocks(function, combine)

            return add_up(gather(on_part, self.parts))

        yield add
