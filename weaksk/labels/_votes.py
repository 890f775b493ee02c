"""A vote table, as the sparse matrix that the mixing model works on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from scipy import sparse

from weaksk._utils import Array, Matrix, column_names, name_some, to_list
from weaksk.labels._names import clean_name, encode_names
from weaksk.labels._read import Labels, sort_classes

# What stands for "no vote" among numbers. scikit-learn's splitters refuse NaN there.
NO_VOTE = -1

_USE_VOTE_TABLE = "weaksk.vote_table makes one from a long or a wide table."


@dataclass(frozen=True)
class Votes:
    """Rows of votes: labeller j's vote for class k is a 1 in column j * c + k."""

    matrix: Matrix
    n_classes: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape

    def __getitem__(self, rows: Any) -> "Votes":
        return Votes(self.matrix[rows], self.n_classes)

    def triples(self) -> tuple[Array, Array, Array]:
        """Return the row, the labeller and the class of each vote."""
        rows = np.repeat(np.arange(self.shape[0]), np.diff(self.matrix.indptr))
        labellers, classes = np.divmod(self.matrix.indices, self.n_classes)
        return rows, labellers, classes

    def counts(self) -> Array:
        """Return each row's number of votes for each class."""
        rows, _, voted = self.triples()
        shape = self.shape[0], self.n_classes
        cells = np.bincount(rows * shape[1] + voted, minlength=shape[0] * shape[1])
        return cells.reshape(shape)

    def tally(self, values: Array) -> Array:
        """Sum one value or one vector a row over each labeller's votes for a class."""
        return (self.matrix.T @ values).reshape(-1, self.n_classes, *values.shape[1:])


def read_votes(
    y: Any, classes: Any = None, *, strict: bool = True, labellers: Any = None
) -> Labels:
    """Read a table with a column per labeller.

    The result lists ``labellers`` first, whether or not the table has them.
    """
    table = as_table(y, "y")
    is_class = classes is not None and str(NO_VOTE) in map(clean_name, _sorted(classes))
    rows, columns, values = filled_cells(table, None if is_class else NO_VOTE)
    if classes is not None and not strict:
        classes = _with_new_names(classes, values)
    voted, names = encode_names(
        values,
        classes=None if classes is None else _sorted(classes),
        find_rows=lambda mask: np.unique(rows[mask]),
        remedy="vote_table's missing",
    )
    known, order = sort_classes(names if classes is None else classes)
    positional = _is_positional(y, table, labellers, strict)
    positions, labellers = _align(table.columns, labellers, positional)
    cast = voted >= 0
    cells = rows[cast], positions[columns[cast]] * len(known) + voted[cast]
    shape = len(table), len(labellers) * len(known)
    matrix = sparse.csr_array((np.ones(cast.sum()), cells), shape)
    return Labels(Votes(matrix, len(known)), known, order, labellers)


def as_table(table: Any, name: str) -> pd.DataFrame:
    """Return a pandas or polars table, an array or a list of rows as a DataFrame."""
    if sparse.issparse(table):
        raise ValueError(
            f"{name} is sparse, so a vote for class 0 cannot be told from no vote. "
            "Give weaksk.vote_table the votes as a long table."
        )
    if table is None:
        raise ValueError(f"This requires {name} to be passed, but it is None.")
    if hasattr(table, "columns") and not isinstance(table, pd.DataFrame):
        # As lists, so that nulls do not turn whole numbers into floats.
        table = {
            name: pd.Series(to_list(table[name]), dtype=object)
            for name in column_names(table)
        }
    elif hasattr(table, "__array__") and not hasattr(table, "iloc"):
        table = np.asanyarray(table)
    try:
        return pd.DataFrame(table)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a table of votes: {error}") from error


def filled_cells(table: pd.DataFrame, marker: Any = None) -> tuple[Array, Array, Array]:
    """Return the row, column and value of the cells that may hold a vote.

    ``marker`` is one more sign of an empty cell, where it is a number and not text.
    """
    rows, values = [np.zeros(0, dtype=np.intp)], [np.zeros(0, dtype=object)]
    for _, column in table.items():
        try:
            codes, distinct = pd.factorize(column)
        except TypeError as error:
            raise ValueError(
                f"Column {column.name!r} holds lists or sets, and a vote is one class. "
                "For sets of candidates use weaksk.candidate_matrix."
            ) from error
        if is_numeric_dtype(distinct) and (distinct.to_numpy(float) % 1 != 0).any():
            raise ValueError(
                f"Unknown label type: continuous, in column {column.name!r}. A vote is "
                f"text or a whole number. {_USE_VOTE_TABLE}"
            )
        distinct = distinct.to_numpy(dtype=object)
        filled = np.r_[(distinct != "") & (distinct != marker), False]
        rows.append(np.flatnonzero(filled[codes]))
        values.append(distinct[codes[rows[-1]]])
    columns = np.repeat(np.arange(table.shape[1]), [len(part) for part in rows[1:]])
    return np.concatenate(rows), columns, np.concatenate(values)


def _sorted(classes: Any) -> Array:
    return sort_classes(classes)[0]


def _with_new_names(classes: Any, values: Array) -> list[Any]:
    known = {None, *map(clean_name, classes)}
    new = [value for value in pd.unique(values) if clean_name(value) not in known]
    return [*classes, *encode_names(new)[1]]


def _is_positional(y: Any, table: pd.DataFrame, known: Any, strict: bool) -> bool:
    """Whether the columns' numbers stand for the known labellers in their order."""
    numbers = list(range(table.shape[1]))
    if known is None or table.columns.tolist() != numbers:
        return False
    if len(numbers) == 1 and not strict:  # Ordinary labels, to score against.
        return False
    if hasattr(y, "columns"):
        return set(numbers).isdisjoint(known)
    return list(known) != list(range(len(known)))


def _align(columns: pd.Index, known: Any, positional: bool) -> tuple[Array, Array]:
    """Return where each column goes among the known labellers, and all labellers."""
    if columns.has_duplicates:
        raise ValueError(
            f"Labeller {name_some(columns[columns.duplicated()].unique())} has more "
            "than one column. Merge the columns, or rename them."
        )
    names = pd.Index([] if known is None else known, dtype=object, tupleize_cols=False)
    if positional:
        if len(columns) != len(names):
            raise ValueError(
                f"y has {len(columns)} unnamed columns for {len(names)} labellers. "
                "Give it a column per labeller, or name its columns."
            )
        return np.arange(len(names)), known
    everyone = np.r_[names.to_numpy(), columns[~columns.isin(names)].to_numpy(object)]
    return pd.Index(everyone, tupleize_cols=False).get_indexer(columns), everyone
