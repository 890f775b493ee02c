"""Checks for a table that is read as a column per labeller, but is none."""

import warnings

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from scipy.special import comb

from weaksk._utils import Array

# In a smaller table, the patterns that give away a misread one may be chance.
_ENOUGH_ROWS = 20
# Workers who err on a quarter of the rows join in half the time, even if only a tenth
# of the rows are positive. Rules join in as often as they cover their class.
_NARROW = 1 / 3


def dispersion(row_sums: Array, column_variances: Array) -> float:
    """Return 1 for independent columns, more if they rise together, else less."""
    return row_sums.var() / column_variances.sum() if column_variances.any() else 1.0


def check_not_counts(table: pd.DataFrame) -> None:
    """Labellers' columns rise and fall together; counts of votes do the opposite."""
    if table.shape[1] < 2 or not all(map(is_numeric_dtype, table.dtypes)):
        return
    numbers = table.to_numpy(float)
    are_counts = len(table) >= _ENOUGH_ROWS and numbers.min() == 0 and numbers.max() > 1
    if are_counts and dispersion(numbers.sum(axis=1), numbers.var(axis=0)) < 0.5:
        raise ValueError(
            "y looks like counts of votes with a column per class, but Annotators() "
            "reads a column per labeller. Divide each row by its sum, and pass "
            "mixing=SoftLabels(). If these are labellers' votes, write them as text."
        )


def warn_if_long(columns: Array, codes: Array, n_rows: int) -> None:
    """Labellers often repeat a pair of answers; an item and a labeller never do."""
    is_full = (np.bincount(columns) == n_rows)[columns]
    if n_rows < _ENOUGH_ROWS or not is_full.any() or columns.max() < 2:
        return
    full = codes[is_full].reshape(-1, n_rows)
    items = max(full, key=lambda column: len(pd.unique(column)))
    pairs = (pd.Index(items * len(codes) + who) for who in full)
    if 2 * len(pd.unique(items)) <= n_rows and any(each.is_unique for each in pairs):
        warnings.warn(
            "This is read as a column per labeller, but looks like a long table "
            "with one vote a line. If so, name its columns for vote_table or "
            "aggregate_votes, with item=, annotator= and label=.",
            stacklevel=4,
        )


def warn_if_zero_abstains(fired: Array) -> None:
    """Where two workers vote 1, many others do too; narrow rules seldom join in."""
    fired = fired[fired.any(axis=1)]
    ones, given = fired.sum(axis=0), min(2, len(fired) - 1)
    cases = comb(ones, given)
    joined, asked = cases @ (ones - given), cases.sum() * (len(fired) - given)
    if given > 0 and ones.sum() >= _ENOUGH_ROWS and joined <= _NARROW * asked:
        warnings.warn(
            "Every 0 is read as a vote for class 0, and outvotes most of the 1s. If 0 "
            "means that a rule did not fire, write -1 there to abstain, and pass "
            "classes=[0, 1].",
            stacklevel=4,
        )
