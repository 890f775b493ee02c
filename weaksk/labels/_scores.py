"""Reading the confidence that comes with each vote."""

from typing import Any

import numpy as np
import pandas as pd

from weaksk._utils import Array, name_some
from weaksk.labels._names import clean_name
from weaksk.labels._vote_cells import as_table


def align_scores(confidence: Any, table: pd.DataFrame) -> pd.DataFrame:
    """Return the scores on the rows and columns of a wide table of votes."""
    scores, names = as_table(confidence, "confidence"), [*map(clean_name, table)]
    is_unnamed = not hasattr(confidence, "keys") and [*scores] == [*range(len(names))]
    given = pd.Index(names if is_unnamed else map(clean_name, scores))
    is_placed = not hasattr(confidence, "iloc") or scores.index.equals(table.index)
    is_named = given.is_unique and given.isin(names).all()
    if len(scores) != len(table) or not is_placed or not is_named:
        raise ValueError(
            f"confidence must have the index of the table, and some of its columns, "
            f"{name_some(table)}; got {len(scores)} rows and the columns "
            f"{name_some(scores)}. Reorder or rename it to match."
        )
    return scores.set_axis(given, axis=1).reindex(columns=names).set_axis(table.index)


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
