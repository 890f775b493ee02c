"""Whether the rows of the labels are those of the features."""

import warnings
import zlib
from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from weaksk._utils import Array, name_some
from weaksk.labels._read import unwrap

_UNPLACED = "weaksk_unplaced"


def check_alignment(
    X: Any, y: Any, n_rows: int, sample_weight: Any = None, groups: Any = None
) -> None:
    """Refuse labels or weights whose rows plainly are not those of ``X``."""
    shape = y.shape if hasattr(y, "shape") else unwrap(y)[0].shape
    if shape and not isinstance(shape[0], Integral):
        raise ValueError("y is lazy, and its length is unknown. Pass y.compute().")
    if shape and shape[0] != n_rows:
        transposed = len(shape) == 2 and shape[1] == n_rows
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {n_rows} and {shape[0]} "
            "rows. "
            + ("y looks transposed: pass y.T." if transposed else "Give one per row.")
        )
    named = {"X": X, "y": y, "sample_weight": sample_weight, "groups": groups}
    indexed = (pd.DataFrame, pd.Series)
    frames = [(name, v.index) for name, v in named.items() if isinstance(v, indexed)]
    mark = y.attrs.get(_UNPLACED) if isinstance(y, pd.DataFrame) else None
    is_unplaced = mark is not None and mark == _fingerprint(y.index)
    if is_unplaced and not y.index.equals(getattr(X, "index", None)):
        warnings.warn(
            "The rows of y are in the order in which the long table first named its "
            "items, and nothing shows that those of X are too. Give vote_table the "
            "item of each row of X as index=.",
            stacklevel=4,
        )
    for (first, a), (second, b) in pairwise(frames):
        if not a.equals(b) and a.isin(b).all() and b.isin(a).all():
            raise ValueError(
                f"The indexes of {first} and {second} are in different orders. Pass "
                f"{second}.loc[{first}.index], or reset both indexes if the rows do "
                "match by position."
            )


def mark_unplaced(table: pd.DataFrame) -> None:
    """Note that the order of these rows is an accident, for as long as it lasts."""
    table.attrs[_UNPLACED] = _fingerprint(table.index)


def _fingerprint(index: pd.Index) -> int:
    return zlib.crc32(pd.util.hash_pandas_object(index).to_numpy().tobytes())


def check_weights(sample_weight: Any, n_rows: int) -> Array:
    """Return a weight per row, in a new array."""
    if sample_weight is None or np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, 1 if sample_weight is None else sample_weight)
    weight = check_array(
        sample_weight,
        ensure_2d=False,
        ensure_min_samples=0,
        dtype=np.float64,
        copy=True,
        input_name="sample_weight",
    )
    if weight.shape != (n_rows,):
        raise ValueError(
            f"sample_weight must have one number for each of the {n_rows} rows; got "
            f"shape {weight.shape}."
        )
    if (weight < 0).any():
        raise ValueError(
            "Negative values in sample_weight, at row "
            f"{name_some(np.flatnonzero(weight < 0))}. Use 0 to leave a row out."
        )
    return weight
