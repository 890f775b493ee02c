"""The tables and columns of polars, Arrow and others, read through narwhals."""

import re
from collections.abc import Container
from typing import Any

import narwhals.stable.v2 as nw
import pandas as pd
from sklearn.utils import indexable


def as_pandas(data: Any, keep: Container[str] = ()) -> Any:
    """Return another library's table or column in pandas, and all else as it is.

    Columns in which pandas stored its index are the index again, but those in ``keep``.
    """
    if isinstance(data, pd.DataFrame | pd.Series):
        return data
    frame = nw.from_native(_whole(data), allow_series=True, pass_through=True)
    frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
    if isinstance(frame, nw.Series):
        return _column(frame)
    if not isinstance(frame, nw.DataFrame):
        return data
    if frame.implementation.is_pandas_like():
        return frame.to_pandas()
    table = pd.DataFrame({each.name: _column(each) for each in frame.iter_columns()})
    # An index without a name is known by its column, even where polars has read it.
    stored = [name for name in table if re.fullmatch(r"__index_level_\d+__", name)]
    if frame.implementation.is_pyarrow():
        stored += (data.schema.pandas_metadata or {}).get("index_columns", [])
    index = [name for name in table if name in stored and name not in keep]
    return table.set_index(index) if index else table


def sliceable(data: Any, keep: Container[str] = ()) -> Any:
    """Return data whose rows scikit-learn can take; before 1.7, Arrow's are not."""
    whole, known = _whole(data), nw.dependencies
    is_arrow = known.is_pyarrow_table(whole) or known.is_pyarrow_chunked_array(whole)
    return as_pandas(data, keep) if is_arrow else indexable(data)[0]


def _whole(data: Any) -> Any:
    """narwhals takes Arrow's tables and columns, but not the chunks that make them."""
    arrow = nw.dependencies.get_pyarrow()
    if arrow and isinstance(data, arrow.RecordBatch):
        return arrow.table(data)
    if arrow and isinstance(data, arrow.Array):
        return arrow.chunked_array([data])
    return data


def _column(column: Any) -> pd.Series:
    kind, name = column.dtype, column.name or None
    is_whole = kind.is_integer() or kind == nw.Boolean
    has_gaps = kind.is_float() or kind in (nw.String, nw.Date, nw.Datetime, nw.Duration)
    if has_gaps or (is_whole and not column.null_count()):
        return pd.Series(column.to_numpy(), name=name)
    # NumPy would round whole numbers beside a null, and fill a dictionary's nulls.
    cells = pd.Series(column.to_list(), dtype=object, name=name)
    return cells.astype("category") if kind in (nw.Categorical, nw.Enum) else cells
