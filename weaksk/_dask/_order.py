"""Whether the rows of Dask collections still belong together."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd

from weaksk._solvers._distributed import gather

# The tasks at which Dask's shuffles, on disk and between workers, wait for all rows.
# They hand the rows on as these arrive, so in another order each time.
_SHUFFLES = re.compile(r"\W*(zpartd|shuffle-barrier)")
_PERSIST = (
    "Persist the whole table once, and only then select its columns: "
    "table = table.persist(); fit(table[features], table[label]). If it fits in "
    "memory, use table.compute() instead."
)


def is_dask(data: Any) -> bool:
    """Whether this is a Dask collection, without importing Dask."""
    return hasattr(data, "__dask_graph__")


def check_order(**given: Any) -> None:
    """Refuse rows whose order may change, and warn where it may have changed."""
    lazy = {name: d for name, d in given.items() if is_dask(d)}
    tasks = {name: _tasks(data) for name, data in lazy.items()}
    for name, data in lazy.items():
        is_shuffled = any(_SHUFFLES.match(str(key)) for key in tasks[name])
        if is_shuffled and not (_has_sorted_index(data) and _index_names_rows(data)):
            raise ValueError(
                f"{name} comes from a merge or a shuffle, which gives its rows in "
                f"another order each time that it is computed. {_PERSIST}"
            )
    X = lazy.pop("X")
    for name, data in lazy.items():
        are_frames = hasattr(X, "divisions") and hasattr(data, "divisions")
        if are_frames and not tasks["X"] & tasks[name] and not _index_names_rows(X):
            warnings.warn(
                f"X and {name} were made or persisted apart, and their index repeats, "
                f"so nothing shows that their rows are in the same order. {_PERSIST} "
                f"If they do match by position, pass {name}.to_dask_array().",
                stacklevel=6,
            )


def in_memory(X: Any) -> Any:
    """Compute Dask features at one go, so that their index can be checked against y."""
    if not is_dask(X):
        return X
    check_order(X=X)
    return X.compute()


def _tasks(data: Any) -> set[Any]:
    """Return the keys of all the tasks that compute a collection."""
    parts = data.to_delayed(optimize_graph=False)
    return set(parts.flat[0].dask if isinstance(parts, np.ndarray) else parts[0].dask)


def _has_sorted_index(data: Any) -> bool:
    return getattr(data, "known_divisions", False)


def _index_names_rows(frame: Any) -> bool:
    """Whether no chunk repeats an index, or starts anew where another did."""
    found = gather(lambda d: (d.index.is_unique, list(d.index[:1])), frame.to_delayed())
    starts = pd.Index([start for _, first in found for start in first])
    return all(is_unique for is_unique, _ in found) and starts.is_unique


def check_chunk(X: Any, y: Any, weight: Any) -> None:
    """Insist on equal indexes: in one chunk, a reordering looks like any other."""
    for name, data in ("y", y), ("sample_weight", weight):
        are_frames = hasattr(X, "iloc") and hasattr(data, "iloc")
        if are_frames and not X.index.equals(data.index):
            raise ValueError(
                f"The indexes of X and {name} differ, or are in different orders. Give "
                f"both the same index or, if the rows do match by position, pass "
                f"{name} as an array."
            )
    is_text = isinstance(y, pd.Series) and isinstance(y.dtype, pd.StringDtype)
    if is_text and y.str.fullmatch(r"(frozenset\()?\{.*\}\)?|set\(\)").any():
        raise ValueError(
            "y holds sets that Dask has turned into text. Make the table with "
            "weaksk.candidate_matrix first, and pass that to Dask."
        )
