"""Reading the confidence that comes with each vote."""

from typing import Any

import numpy as np
import pandas as pd

from weaksk._utils import Array, name_some
from weaksk.labels._names import clean_name
from weaksk.labels._votes import as_table


def align_scores(confidence: Any, table: pd.DataFrame, kept: list[int]) -> pd.DataFrame:
    """Return the scores on the rows of a wide table, and on its ``kept`` columns."""
    scores, names = as_table(confidence, "confidence"), table.columns[kept]
    if not hasattr(confidence, "keys") and scores.columns.equals(
        pd.RangeIndex(len(kept))
    ):
        scores = scores.set_axis(names, axis=1)
    given = pd.Index(map(clean_name, scores.columns))
    is_placed = not hasattr(confidence, "iloc") or scores.index.equals(table.index)
    is_named = given.is_unique and given.isin(map(clean_name, table.columns)).all()
    if len(scores) != len(table) or not is_placed or not is_named:
        raise ValueError(
            f"confidence must have the index of the table, and some of its columns, "
            f"{name_some(names)}; got {len(scores)} rows and the columns "
            f"{name_some(scores.columns)}. Reorder or rename it to match."
        )
    scores = scores.set_axis(given, axis=1).reindex(
        columns=list(map(clean_name, names))
    )
    return scores.set_axis(names, axis=1).set_axis(table.index)


def read_scores(table: pd.DataFrame, rows: Array, columns: Array) -> Array:
    """Return the score, from 0 to 1 or NaN, in each of the cells that hold a vote."""
    cells = pd.Series(table.to_numpy().ravel())
    is_given = cells.notna().to_numpy()
    if cells.dtype == object or isinstance(cells.dtype, pd.StringDtype):
        cells = cells.astype(str).str.strip().str.removesuffix("%")
        is_given = is_given & (cells != "").to_numpy()
    scores = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
    at = rows * table.shape[1] + columns
    has_vote = np.bincount(at, minlength=len(cells)) > 0
    for is_bad, fault in [
        (~has_vote, "belongs to no vote. Leave it empty, or give the vote"),
        (~np.isfinite(scores), "is not a number. Map words to numbers first"),
        (scores < 0, "is negative. For a log probability, pass its exponential"),
        (scores > 100, "is above 100. Give scores from 0 to 1, or from 0 to 100"),
    ]:
        for cell in np.flatnonzero(is_given & is_bad)[:1]:
            row, column = divmod(cell, table.shape[1])
            raise ValueError(
                f"The confidence {name_some([table.iloc[row, column]])} in row "
                f"{name_some([table.index[row]])}, column "
                f"{name_some([table.columns[column]])}, {fault}."
            )
    return np.abs(scores[at]) / (100 if (scores > 1).any() else 1)
