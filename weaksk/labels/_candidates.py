"""From a column of weak labels to a candidate matrix."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from weaksk._utils import Array, name_some, to_list
from weaksk.labels._cells import CellReader, Term
from weaksk.labels._groups import expand_groups
from weaksk.labels._names import clean_markers, clean_name, encode_names

_RowsOf = Callable[[Any], pd.Index]  # distinct cells -> the rows that hold them


def candidate_matrix(
    labels: Any,
    *,
    classes: Any = None,
    sep: str | list[str] | None = None,
    unlabeled: Any = None,
    groups: Mapping[Any, Any] | None = None,
    negation: str | None = None,
) -> pd.DataFrame:
    """Turn a column of weak labels into a 0/1 table with a column per class.

    Spaces around names, stray separators, byte-order marks, the two Unicode forms
    of an accent, and ``3`` against ``3.0`` or ``"3"`` make no difference. Text is
    never evaluated.

    Parameters
    ----------
    labels : array-like of shape (n_samples,)
        A list, an array, or a pandas, polars or Arrow column. Each entry is a
        name, a set or list of names, such a list saved as text, delimited text, or
        missing (None, NaN, blank or empty).
    classes : array-like of shape (n_classes,), default=None
        The columns to return. Any other name is an error, and a name listed here
        is never split. By default, the sorted names found in ``labels`` and
        ``groups``: integers if all are whole numbers, otherwise text.
    sep : str or list of str, default=None
        What separates the names in delimited text.
    unlabeled : scalar or list, default=None
        Further marks of a missing label, such as ``-1`` or ``"unknown"``. Beside
        other names in one entry they are skipped, like padding.
    groups : dict, default=None
        Maps a parent category to its members, which may be groups themselves.
    negation : str, default=None
        The prefix of an exclusion, such as ``"not "``, in either case. Excluded
        classes are taken from the entry's other names, or from all classes if it
        has none.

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
    values, index = _as_column(labels)
    cell_of_row, cells = _distinct_cells(values)

    def rows_of(which: Any) -> pd.Index:
        return index[np.isin(cell_of_row, which)]

    if is_list_like(classes) and not isinstance(classes, set | frozenset):
        classes = list(classes)
    markers, leaves, listed = (
        clean_markers(unlabeled),
        expand_groups(groups),
        clean_markers(classes),
    )
    _check_roles(listed, leaves, markers, closed=classes is not None)
    reader = CellReader(
        sep, negation, listed | set(leaves).union(*leaves.values()), markers
    )
    terms = _read_cells(cells, reader, rows_of)
    _check_not_delimited(terms, reader, rows_of)

    # Group members belong to no cell, but are classes even if no row names them.
    named = [(cell, term.name) for cell, each in enumerate(terms) for term in each]
    named += [(-1, leaf) for leaf in sorted(set().union(*leaves.values()))]
    _, names = encode_names(
        [name for _, name in named],
        missing=[*markers, *leaves],
        classes=classes,
        find_rows=lambda mask: rows_of([named[i][0] for i in np.flatnonzero(mask)]),
    )
    if len(names) == 0:
        raise ValueError(
            "labels names no class: every label is missing. Pass classes=."
        )
    table = _fill_table(terms, names, leaves, rows_of)
    return pd.DataFrame(
        table[cell_of_row].astype(np.int64), index=index, columns=names, copy=False
    )


def _as_column(labels: Any) -> tuple[list[Any], pd.Index]:
    """Return the entries as Python objects, and the index to give the result."""
    if not is_list_like(labels, allow_sets=False) or isinstance(labels, Mapping):
        raise ValueError(
            "labels must be a column with one entry per row, such as a list or a "
            f"Series, got {type(labels).__name__}."
        )
    shape = getattr(labels, "shape", ())
    if len(shape) > 1:
        if shape[1:] != (1,):
            raise ValueError(
                f"labels must be one column, got shape {shape}. A 0/1 candidate "
                "matrix can go to fit as it is. If each column holds one candidate's "
                "name, pass the rows as lists: np.asarray(table).tolist()."
            )
        if isinstance(labels, pd.DataFrame):
            labels = labels.iloc[:, 0]
        else:
            labels = (
                labels[:, 0]
                if isinstance(labels, np.ndarray)
                else labels[labels.columns[0]]
            )
    values = to_list(labels)
    index = (
        labels.index if isinstance(labels, pd.Series) else pd.RangeIndex(len(values))
    )
    return values, index


def _distinct_cells(values: list[Any]) -> tuple[Array, list[Any]]:
    """Number the distinct entries, so that each is read once."""
    numbers: dict[Any, int] = {}
    cells: list[Any] = []
    cell_of_row = []
    for value in values:
        key = value
        if isinstance(value, list | set | np.ndarray):
            key = tuple(value)
        elif isinstance(value, float) and value != value:
            key = None
        try:
            number = numbers.setdefault(key, len(cells))
        except TypeError:  # unhashable: the reader will say what is wrong with it
            number = len(cells)
        if number == len(cells):
            cells.append(value)
        cell_of_row.append(number)
    return np.array(cell_of_row, dtype=np.intp), cells


def _check_roles(
    classes: set[str], leaves: dict[str, set[str]], markers: set[str], closed: bool
) -> None:
    """Refuse parameters that give one name two meanings, or none."""
    members = set().union(*leaves.values())
    if both := classes & set(leaves):
        raise ValueError(
            f"{name_some(sorted(both))} is both a class and a group. Remove it from "
            "classes, or rename the group."
        )
    if both := markers & (classes | members | set(leaves)):
        raise ValueError(
            f"{name_some(sorted(both))} is both unlabeled and a class or group. "
            "Remove it from one of them."
        )
    if closed and (outside := members - classes):
        raise ValueError(
            f"groups has members that are not in classes: {name_some(sorted(outside))}"
            ". Add them to classes, or remove them from groups."
        )


def _read_cells(
    cells: list[Any], reader: CellReader, rows_of: _RowsOf
) -> list[list[Term]]:
    terms = []
    for number, cell in enumerate(cells):
        try:
            terms.append(reader.read(cell))
        except ValueError as error:
            raise ValueError(f"Rows {name_some(rows_of(number))}: {error}") from None
    return terms


def _check_not_delimited(
    terms: list[list[Term]], reader: CellReader, rows_of: _RowsOf
) -> None:
    distinct = set().union(*terms)
    names = {term.name for term in distinct} | reader.known
    stray = {
        term: separator
        for term in distinct
        if term.maybe_several
        and (separator := reader.stray_separator(term.name, names))
    }
    if stray:
        cells = [cell for cell, each in enumerate(terms) if stray.keys() & each]
        example = next(term for term in terms[cells[0]] if term in stray)
        sep = (
            [*reader.separators, stray[example]]
            if reader.separators
            else stray[example]
        )
        raise ValueError(
            f"Rows {name_some(rows_of(cells))} look like several names in one, such "
            f"as {example.name!r}. Pass sep={sep!r} to split them, or list the full "
            "names in classes= to keep them whole."
        )


def _fill_table(
    terms: list[list[Term]], names: Array, leaves: dict[str, set[str]], rows_of: _RowsOf
) -> Array:
    """Return the candidates of each distinct cell."""
    columns = {clean_name(name): [column] for column, name in enumerate(names)}
    for group, members in leaves.items():
        columns[group] = [columns[member][0] for member in members]
    named, excluded = np.zeros((2, len(terms), len(names)), dtype=bool)
    unclear = []
    for cell, each in enumerate(terms):
        for term in each:
            for column in columns[term.name]:
                (excluded if term.excluded else named)[cell, column] = True
        opens_with_exclusion = each and each[0].excluded and each[0].maybe_several
        if (
            opens_with_exclusion
            and named[cell].any()
            and not any(named[cell] & excluded[cell])
        ):
            unclear.append(cell)
    if unclear:
        raise ValueError(
            f"Rows {name_some(rows_of(unclear))} open with an exclusion that may or "
            "may not cover the names after it. Repeat the negation before each "
            "excluded name, or put the candidates first."
        )
    table = (named | ~named.any(axis=1, keepdims=True)) & ~excluded
    if (empty := np.flatnonzero(~table.any(axis=1))).size:
        raise ValueError(
            f"Rows {name_some(rows_of(empty))} exclude every class that they allow, "
            "so no candidate is left. Correct them, or pass classes= if there are "
            f"more classes than {name_some(names)}."
        )
    return table
