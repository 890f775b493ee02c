"""Which cells of a table hold a vote."""

import re
import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_float_dtype
from scipy import sparse
from scipy.stats import chi2

from weaksk._utils import Array, as_pandas, name_some
from weaksk._utils._constants import UNLIKELY
from weaksk._utils._limits import check_labellers
from weaksk.labels._names import distinct_cells, match_names
from weaksk.labels._odd_tables import (
    check_not_counts,
    dispersion,
    warn_if_long,
    warn_if_zero_abstains,
)

# What stands for "no vote" among numbers. scikit-learn's splitters refuse NaN there.
NO_VOTE = -1
# The key in ``attrs`` by which vote_table says that it wrote NO_VOTE for that reason.
MARKED = "weaksk_no_vote"
_SCORED = re.compile(r'(\[".*"), (\d+\.?\d*(?:e[-+]\d+)?)\]')


class Cells(NamedTuple):
    """The filled cells of a vote table that is too empty to be worth building."""

    rows: Array
    columns: Array
    values: Array
    items: pd.Index
    labellers: pd.Index
    scores: Array


def as_table(table: Any, name: str) -> pd.DataFrame:
    """Return any library's table, an array or a list of rows as a DataFrame."""
    if sparse.issparse(table):
        raise ValueError(
            f"{name} is sparse, so a vote for class 0 cannot be told from no vote. "
            "Give weaksk.vote_table the votes as a long table."
        )
    if table is None:
        raise ValueError(f"This requires {name} to be passed, but it is None.")
    table = as_pandas(table)
    if hasattr(table, "__array__") and not hasattr(table, "iloc"):
        table = np.asanyarray(table)
    try:
        return table if isinstance(table, pd.DataFrame) else pd.DataFrame(table)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a table of votes: {error}") from error


def filled_cells(table: pd.DataFrame, *, marked: bool = False) -> tuple[Cells, int]:
    """Return the filled cells of a table, and how many are blank.

    If the table is ``marked``, a cell that holds -1 is neither.
    """
    if (is_repeated := table.columns.duplicated()).any():
        raise ValueError(
            f"Labeller {name_some(table.columns[is_repeated].unique())} has more than "
            "one column. Merge the columns, or rename them."
        )
    rows, values, n_blank = [np.zeros(0, np.intp)], [np.zeros(0, object)], 0
    for name, column in table.items():
        kept = np.arange(len(column))
        if marked and isinstance(column.dtype, np.dtype) and column.dtype.kind == "i":
            kept = np.flatnonzero(column.to_numpy() != NO_VOTE)  # Most cells are empty.
            column = column.iloc[kept]
        codes, cells = distinct_cells(column)
        if is_float_dtype(cells) and (np.asarray(cells, float) % 1 != 0).any():
            raise ValueError(
                f"Unknown label type: continuous, in column {name!r}. A vote is text "
                "or a whole number; pass a score to vote_table as confidence=."
            )
        cells = np.asarray(cells, dtype=object)
        texts = np.array([*(str(cell).strip() for cell in cells), ""], dtype=object)
        is_filled = ~np.isin(texts, ["", "-1", "-1.0"] if marked else [""])[codes]
        n_blank += int(np.sum((texts == "")[codes]))
        rows.append(kept[is_filled])
        values.append(cells[codes[is_filled]])
    columns = np.repeat(np.arange(table.shape[1]), [len(part) for part in rows[1:]])
    codes, cells = distinct_cells(np.concatenate(values))
    # vote_table writes a vote with its confidence as ["ash", 0.9].
    scores = np.full(len(cells), np.nan)
    for at, cell in enumerate(cells):
        if isinstance(cell, str) and (found := _SCORED.fullmatch(cell)):
            cells[at], scores[at] = found[1] + "]", float(found[2])
    votes = np.concatenate(rows), columns, cells[codes]
    return Cells(*votes, table.index, table.columns, scores[codes]), n_blank


def read_wide(y: Any, classes: Array | None, is_new: bool) -> Cells:
    """Return the votes in a table that is given as ``y``, where -1 may be no vote."""
    table = as_table(y, "y")
    check_labellers(table.shape[1], 1)
    marked = classes is None or match_names([NO_VOTE], classes)[0] < 0
    votes, n_blank = filled_cells(table, marked=marked)
    has_marks = len(votes.rows) + n_blank < table.size
    is_open = classes is None and has_marks and not table.attrs.get(MARKED)
    if is_open and _is_minus_one_a_class(votes, n_blank):
        votes, _ = filled_cells(table)
    codes, cells = distinct_cells(votes.values)
    if len(codes) == table.size and is_new:
        check_not_counts(table)
        if set(truths := match_names(map(str, cells), [0, 1])) == {0, 1}:
            warn_if_zero_abstains(truths[codes].reshape(table.shape[1], -1) == 1)
    warn_if_long(votes.columns, codes, len(table))
    return votes


def _is_minus_one_a_class(votes: Cells, n_blank: int) -> bool:
    """It is one beside other negative numbers or 1 alone; any doubt gets a warning."""
    codes, cells = distinct_cells(votes.values)
    if any(re.match(r'\s*(\[")?-\d+(\.0+)?("|\s*$)', str(cell)) for cell in cells):
        return True
    truths = match_names(map(str, cells), [0, 1])
    is_class = set(truths) == {1} and not any(str(c).isalpha() for c in cells)
    doubt = ""
    if is_class != bool(n_blank):
        doubt = "1 is the only other value" if is_class else "other cells are blank"
    elif set(truths) == {0, 1}:
        # Gaps fall independently, but on a scale of -1, 0 and 1 labellers agree on -1.
        rows, columns, n_rows = votes.rows, votes.columns, len(votes.items)
        share = np.bincount(columns) / n_rows
        spread = dispersion(np.bincount(rows, minlength=n_rows), share * (1 - share))
        use_both = len(pd.unique(2 * columns + truths[codes])) == 2 * len(share)
        if use_both and chi2.sf(n_rows * spread, n_rows) < UNLIKELY:
            doubt = "the labellers agree on it"
    if doubt:
        warnings.warn(
            f"-1 is read as {'a class' if is_class else 'no vote'}, but could be "
            f"either, as {doubt}. Say which with classes=: it is a class if listed.",
            stacklevel=5,
        )
    return is_class
