"""From a column of weak labels to a candidate matrix."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from weaksk._utils import as_pandas, to_list
from weaksk._utils._limits import check_cells
from weaksk.labels._sets import read_sets


def candidate_matrix(
    labels: Any,
    *,
    classes: Any = None,
    sep: str | list[str] | None = None,
    unlabeled: Any = None,
    negation: str | None = None,
    parents: Mapping[Any, Any] | None = None,
    order: Any = None,
    path: str | None = None,
) -> pd.DataFrame:
    """Turn a column of weak labels into a 0/1 table with a column per class.

    Spaces around names, stray separators, byte-order marks, the two Unicode forms
    of an accent, and ``3`` against ``3.0`` or ``"3"`` make no difference. Text is
    never evaluated. Without ``classes``, a name that is made of others, differs from
    one only in case or punctuation, or usually marks a gap, gets a warning.

    Parameters
    ----------
    labels : array-like of shape (n_samples,)
        A list, an array, or a pandas, polars or Arrow column. Each entry is a
        name, a set or list of names, such a list saved as text, delimited text, a
        labelling tool's record such as ``{"label": "ash", "answer": "reject"}``, or
        missing (None, NaN, blank or empty).
    classes : array-like of shape (n_classes,), default=None
        The columns to return. Any other name is an error, and a name listed here
        is never split. By default ``order``, or else the sorted names found in
        ``labels`` and ``parents``: integers if all are whole numbers, otherwise text.
    sep : str or list of str, default=None
        What separates the names in delimited text.
    unlabeled : scalar or list, default=None
        Further marks of a missing label, such as ``-1`` or ``"unknown"``. Beside
        other names in one entry they are skipped, like padding.
    negation : str, default=None
        The prefix of an exclusion, such as ``"not "``, in either case. Excluded
        classes are taken from the entry's other names, or from all classes if it
        has none.
    parents : dict, default=None
        Maps a parent category to its members, which may be parents themselves.
    order : array-like of shape (n_classes,), default=None
        The classes from low to high, numbers or names. These are then ranges:

        - ``"2-4"`` with any dash, ``"2 to 4"``, ``"2..4"``, ``"between 2 and 4"``;
        - ``">=3"``, ``"≥3"``, ``"3+"``, ``"3 or more"``, ``"at least 3"``;
        - ``"<=3"``, ``"≤3"``, ``"3 or less"``, ``"at most 3"``, ``"up to 3"``;
        - ``">3"``, ``"over 3"``, ``"more than 3"``, and likewise ``"<3"``;
        - a :class:`pandas.Interval`, and its text ``"(2, 4]"`` or ``"[2, 4)"``.
    path : str, default=None
        What separates the levels of a taxonomy. With ``"/"``, ``"animal/bird"``
        stands for every class below it. The classes are the paths that no other
        continues, so give ``classes`` if the labels may not reach all of them.

    Returns
    -------
    Z : DataFrame of shape (n_samples, n_classes)
        1 where the class is a candidate, on the index of ``labels``. A missing
        label is a row of ones.

    Raises
    ------
    ValueError
        If a label can be read in two ways, names a class outside ``classes`` or
        leaves no candidate. The message names the rows and the remedy.

    Examples
    --------
    >>> from weaksk import candidate_matrix
    >>> labels = ["ash", "ash|elm", "not ash", None]
    >>> classes = ["ash", "elm", "oak"]
    >>> candidate_matrix(labels, classes=classes, sep="|", negation="not ")
       ash  elm  oak
    0    1    0    0
    1    1    1    0
    2    0    1    1
    3    1    1    1
    """
    column = _as_column(as_pandas(labels))
    notation = {"sep": sep, "negation": negation, "order": order, "path": path}
    cell_of_row, table, names = read_sets(
        column.to_numpy(), column.index, classes, unlabeled, parents=parents, **notation
    )
    if len(names) == 0:
        raise ValueError(
            "labels names no class: every label is missing. Pass classes=."
        )
    check_cells(len(column), len(names), "classes")
    table[~table.any(axis=1)] = True
    return pd.DataFrame(
        table[cell_of_row].astype(np.int64), column.index, names, copy=False
    )


def _as_column(labels: Any) -> pd.Series:
    """Return the entries as Python objects, on the index to give the result."""
    if not is_list_like(labels, allow_sets=False) or isinstance(labels, Mapping):
        raise ValueError(
            "labels must be a column with one entry per row, such as a list or a "
            f"Series, got {type(labels).__name__}."
        )
    shape = getattr(labels, "shape", ())
    if shape[1:] not in [(), (1,)]:
        raise ValueError(
            f"labels must be one column, got shape {shape}. A 0/1 candidate "
            "matrix can go to fit as it is. If each column holds one candidate's "
            "name, pass the rows as lists: np.asarray(table).tolist()."
        )
    labels = pd.DataFrame(labels).iloc[:, 0] if shape[1:] else labels
    index = labels.index if isinstance(labels, pd.Series) else None
    return pd.Series(to_list(labels), index, dtype=object)
