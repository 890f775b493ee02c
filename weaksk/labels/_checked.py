"""An expert's answers: the true class of a few rows, as one column."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from weaksk._utils import Array, name_some, to_list
from weaksk.labels._names import clean_name

_FROM_SHEET = (
    "From a sheet of checks, make that column with "
    'sheet.set_index("row")["true_class"].reindex(range(len(X))).to_numpy().'
)


def read_checked(checked: Any, n_rows: int, classes: Array, like: Any) -> Array:
    """Return each row's answer as a position in ``classes``, or -1 if it has none.

    If the answers and the table ``like`` both have an index, it must be the same.
    """
    checked = checked.compute() if hasattr(checked, "compute") else checked
    shape = np.shape(checked if hasattr(checked, "shape") else np.array(checked, "O"))
    if tuple(shape) not in [(n_rows,), (n_rows, 1)]:
        raise ValueError(
            f"checked must be one column with an entry for each of the {n_rows} rows: "
            f"the true class, or None where there is no answer; got shape {shape}. "
            + _FROM_SHEET
        )
    are_frames = all(isinstance(t, pd.Series | pd.DataFrame) for t in (checked, like))
    if are_frames and not checked.index.equals(like.index):
        raise ValueError(
            "checked has another index than the rows. Pass checked.reindex(X.index) "
            "or, if its entries do match the rows by position, checked.to_numpy()."
        )
    entries = to_list(checked if len(shape) == 1 else np.ravel(checked))
    if several := [i for i, each in enumerate(entries) if is_list_like(each)]:
        raise ValueError(
            f"checked has a collection in row {name_some(several)} (counting from 0). "
            "An answer is one class; sets of candidates belong in y."
        )
    codes, distinct = pd.factorize(np.array(entries, dtype=object))
    position = {clean_name(name): k for k, name in enumerate(classes.tolist())}
    if classes.dtype == bool:  # A column of truth values with gaps often holds 0 and 1.
        position |= {str(int(name)): k for k, name in enumerate(classes)}
    names = [*map(clean_name, distinct), None]  # The code of a gap is -1.
    found = np.array([-1 if n is None else position.get(n, -2) for n in names])[codes]
    if (unknown := np.flatnonzero(found == -2)).size:
        raise ValueError(
            f"checked names {name_some(distinct[np.unique(codes[unknown])])} in row "
            f"{name_some(unknown)} (counting from 0), but the classes are "
            f"{name_some(classes)}. Correct it, write None where there is no answer, "
            "or list all the classes in classes=."
        )
    return found
