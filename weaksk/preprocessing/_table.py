"""Tables with categories, dates and gaps, read as numbers with NaN."""

import re
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from weaksk._dask._order import in_memory
from weaksk._utils import Matrix, as_pandas, dense, name_some
from weaksk.preprocessing._kinds import (
    as_codes,
    as_floats,
    find_categories,
    kind_of,
    read_as,
)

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

    ``reset`` decides what each column is: it sets that attribute, a dict from column
    positions to their categories, and ``kinds_``, one to the kinds of the others.
    A gap, or a category that ``fit`` did not see, becomes NaN, and a date its days
    since 1970. ``derive`` may first change the columns of a table, and add more.
    """
    if reset:
        estimator.categories_, estimator.kinds_ = {}, {}
    categories, kinds = estimator.categories_, estimator.kinds_
    if not isinstance(X := as_frame(X, None if reset else estimator), pd.DataFrame):
        is_plain = not categories and set(kinds.values()) <= {"number"}
        if is_plain and str(categorical) in ("None", "from_dtype"):
            return validate_data(estimator, X, reset=reset, **_AS_FLOATS)
        X = dense(X) if sparse.issparse(X) else X
        X = check_array(X, dtype=None, ensure_all_finite=False, estimator=estimator)
    validate_data(estimator, X, reset=reset, skip_check_array=True)
    columns = columns_of(X)
    header = "\n".join(str(column.name) for column in columns)
    if reset and re.fullmatch(r".*([;\t]|,\S).*|```.*|sep=.*\s.*", header):
        warnings.warn(
            f"The header of X, {header!r}, looks like a whole line of a file. Read the "
            "file with its own sep=, and skip any lines above the header.",
            stacklevel=2,
        )
    chosen = _find_categorical(columns, categorical) if reset else categories
    for j, column in enumerate(columns):
        if j not in chosen:
            kind = kinds.get(j) or kind_of(column).replace("category", "number")
            columns[j] = read_as(kind, column)
            if reset:
                kinds[j] = kind
    columns = derive(columns)
    table = np.empty((len(X), len(columns)))
    for j, column in enumerate(columns):
        if reset and (j in chosen or column.dtype == "category"):
            categories[j] = find_categories(column)
        is_coded = j in categories
        table[:, j] = as_codes(column, categories[j]) if is_coded else as_floats(column)
    return check_array(table, estimator=estimator, input_name="X", **_AS_FLOATS)


def as_frame(X: Any, fitted: Any) -> Any:
    """Return a table in pandas; a stored index stays a column if it was one in fit."""
    return as_pandas(in_memory(X), keep=list(getattr(fitted, "feature_names_in_", ())))


def columns_of(X: Any) -> list[pd.Series]:
    """Return the columns of an array or a DataFrame."""
    return [column for _, column in pd.DataFrame(X).items()]


def _find_categorical(columns: list[pd.Series], categorical: Any) -> list[int]:
    if categorical is None:
        return []
    if str(categorical) == "from_dtype":
        return [j for j, column in enumerate(columns) if kind_of(column) == "category"]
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
