"""Tables with categories, dates and gaps, read as numbers with NaN."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from weaksk._utils import Array, Matrix, column_names, dense, name_some

_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty")
_ISO_DATE = r"\d{4}-\d\d-\d\d([ T]\d\d:[\d:.+Z-]+)?"
_DAY, _EPOCH = pd.Timedelta(days=1), pd.Timestamp(0, unit="s", tz="UTC")
_AS_FLOATS: dict[str, Any] = {
    "accept_sparse": "csr",
    "dtype": [np.float64, np.float32],
    "ensure_all_finite": "allow-nan",
}


def read_table(
    estimator: Any,
    X: Any,
    *,
    reset: bool,
    categorical: Any = "from_dtype",
    derive: Callable[[list[pd.Series]], list[pd.Series]] = list,
) -> Matrix:
    """Return X as floats, each category as its position in ``categories_``.

    ``reset`` sets that attribute, a dict from column positions to their categories.
    A gap, or a category that ``fit`` did not see, becomes NaN, and a date its days
    since 1970. ``derive`` may first change the columns of a table, and add more.
    """
    if reset:
        estimator.categories_ = {}
    if not hasattr(X, "columns"):
        if not estimator.categories_ and str(categorical) in ("None", "from_dtype"):
            return validate_data(estimator, X, reset=reset, **_AS_FLOATS)
        X = dense(X) if sparse.issparse(X) else X
        X = check_array(X, dtype=None, ensure_all_finite=False, estimator=estimator)
    validate_data(estimator, X, reset=reset, skip_check_array=True)
    columns = derive(columns_of(X))
    if reset:
        estimator.categories_ = {
            j: _categories(columns[j]) for j in _find_categorical(columns, categorical)
        }
    table = np.empty((len(X), len(columns)))
    for j, column in enumerate(columns):
        known = estimator.categories_.get(j)
        table[:, j] = _numbers(column) if known is None else _codes(column, known)
    return check_array(table, estimator=estimator, input_name="X", **_AS_FLOATS)


def columns_of(X: Any) -> list[pd.Series]:
    """Return the columns of an array, or of a pandas, polars or Arrow table."""
    if hasattr(X, "to_batches"):
        X = X.to_pandas(ignore_metadata=True)
    if isinstance(X, pd.DataFrame) or not hasattr(X, "columns"):
        return [column for _, column in pd.DataFrame(X).items()]
    return [pd.Series(np.asarray(X[name]), name=name) for name in column_names(X)]


def holds_dates(column: pd.Series) -> bool:
    """Whether these are dates, or text that writes them as 2024-12-31 does."""
    if column.dtype.kind != "O" and column.dtype.kind != "U":
        return column.dtype.kind == "M"
    written = column.dropna().astype(str)
    return len(written) > 0 and written.str.fullmatch(_ISO_DATE).all()


def as_dates(column: pd.Series) -> pd.Series:
    """Return the dates in UTC."""
    try:
        return pd.to_datetime(column.astype(object), utc=True, format="ISO8601")
    except (ValueError, TypeError) as error:
        raise ValueError(
            f"Column {column.name!r} of X holds something that is no date. Convert it "
            "with pandas.to_datetime."
        ) from error


def _find_categorical(columns: list[pd.Series], categorical: Any) -> list[int]:
    if categorical is None:
        return []
    if isinstance(categorical, str) and categorical == "from_dtype":
        return [j for j, column in enumerate(columns) if _is_categorical(column)]
    if isinstance(categorical, str) or not np.iterable(categorical):
        raise ValueError(
            'categorical_features must be "from_dtype", None, a mask, or a list of '
            f"column names or positions; got {categorical!r}."
        )
    chosen = list(categorical)
    is_mask = np.asarray(chosen).dtype == bool
    if is_mask and len(chosen) == len(columns):
        return np.flatnonzero(chosen).tolist()
    lookup: dict[Any, int] = {column.name: j for j, column in enumerate(columns)}
    lookup |= {j: j for j in range(len(columns))}
    if unknown := [key for key in chosen if is_mask or key not in lookup]:
        raise ValueError(
            f"categorical_features holds {name_some(unknown)}. Give names or positions "
            f"of the {len(columns)} columns of X, or a mask of that length."
        )
    return sorted({lookup[key] for key in chosen})


def _is_categorical(column: pd.Series) -> bool:
    if column.dtype.type is pd.CategoricalDtype.type:  # Arrow's dictionaries too.
        return True
    return column.dtype.kind in "OSU" and not (
        _holds_numbers(column) or holds_dates(column)
    )


def _holds_numbers(column: pd.Series) -> bool:
    if column.dtype.kind in "biuf":
        return True
    return pd.api.types.infer_dtype(column.dropna().astype(object)) in _NUMBERS


def _categories(column: pd.Series) -> Array:
    try:
        return pd.unique(column.dropna().to_numpy(dtype=object))
    except TypeError as error:
        raise ValueError(
            f"Column {column.name!r} of X holds lists or the like, which cannot be "
            "categories. Spread them over several columns."
        ) from error


def _codes(column: pd.Series, categories: Array) -> Array:
    values = pd.Index(column.to_numpy(dtype=object), dtype=object)
    codes = pd.Index(categories, dtype=object).get_indexer(values)
    return np.where(codes < 0, np.nan, codes)


def _numbers(column: pd.Series) -> Array:
    if column.dtype.kind == "m":
        column = column.astype("timedelta64[us]") / _DAY
    elif holds_dates(column):
        column = (as_dates(column) - _EPOCH) / _DAY
    if not _holds_numbers(column):
        raise ValueError(
            f"Column {column.name!r} of X must hold real numbers, and has dtype "
            f"{column.dtype}. Convert it, or fit with it as a categorical column."
        )
    values = np.full(len(column), np.nan)
    values[column.notna().to_numpy()] = column.dropna().to_numpy(dtype=np.float64)
    return values
