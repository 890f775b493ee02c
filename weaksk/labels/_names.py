"""Class names as they come out of a CSV file or a spreadsheet."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from weaksk._utils import Array, name_some

# A byte-order mark (as such, or decoded as Latin-1), NUL padding, zero-width marks
# and terminal colours.
_INVISIBLE = re.compile(
    r"\ufeff|\xef\xbb\xbf|[\x00\u200b\u200e\u200f\u2060]|\x1b\[[0-9;]*m"
)
# No leading zeros: "007" is a code, not the number 7. Eighteen digits fit in int64.
_WHOLE_NUMBER = re.compile(r"(0|-?[1-9][0-9]{0,17})(?:\.0+)?")
_WIDE_DIGITS = str.maketrans("０１２３４５６７８９", "0123456789")
_TRUTH = {"0": False, "1": True, "false": False, "true": True}


def clean_name(value: Any) -> str | None:
    """Return the text by which a name is compared, or None if it is missing.

    >>> [clean_name(value) for value in (" oak ", 3, 3.0, "3.0", "007", "", np.nan)]
    ['oak', '3', '3', '3', '007', None, None]
    """
    if type(value) in (int, str) and str(value).isascii() and str(value).isalnum():
        return str(value)  # Most ids need no cleaning, and there may be millions.
    if is_list_like(value):
        raise ValueError(
            f"Expected one name, got the collection {value!r}. Give each name as "
            "text or a number."
        )
    if pd.isna(value):
        return None
    text = value.decode() if isinstance(value, bytes) else str(value)
    text = unicodedata.normalize("NFC", " ".join(_INVISIBLE.sub("", text).split()))
    number = _WHOLE_NUMBER.fullmatch(text.translate(_WIDE_DIGITS))
    return number[1] if number else text or None


def clean_markers(markers: Any) -> set[str]:
    """Clean a parameter that holds one marker, several or none."""
    names = map(clean_name, markers if is_list_like(markers) else [markers])
    return {name for name in names if name is not None}


def match_names(names: Iterable[Any], classes: Iterable[Any]) -> Array:
    """Return the position of each name among the classes, or -1.

    >>> match_names([" 3", 4.0, "TRUE", None], [1, 3, 4]).tolist()
    [1, 2, 0, -1]
    """
    exact = {name: k for k, name in enumerate(classes)}
    cleaned = {clean_name(name): k for name, k in exact.items()}
    by_truth = {_TRUTH.get(str(key).lower()): k for key, k in cleaned.items()}
    by_truth[None] = -1

    def find(name: Any) -> int:
        key = clean_name(name)
        return cleaned.get(key, by_truth.get(_TRUTH.get(str(key).lower()), -1))

    return np.array([exact[n] if n in exact else find(n) for n in names], np.intp)


def as_classes(names: set[str]) -> Array:
    """Sort names, in the type that they had before they were saved as text."""
    if names and all(map(_WHOLE_NUMBER.fullmatch, names)):
        return np.array(sorted(map(int, names)), dtype=np.int64)
    if names and all(name.lower() in _TRUTH for name in names):
        truths = {_TRUTH[name.lower()] for name in names}
        if names <= {"False", "True"} or len(truths) < len(names):
            return np.array(sorted(truths))
    return np.array(sorted(names), dtype=object)


def distinct_cells(cells: Any) -> tuple[Array, Array]:
    """Number the distinct cells, which may be lists or records; a gap gets -1."""
    try:
        if cells.dtype != object:
            return pd.factorize(cells)
        # Given nothing but text, pandas 2 compares it only up to a NUL.
        codes, distinct = pd.factorize(np.append(cells, np.array([None])))
        return codes[:-1], distinct
    except TypeError:
        codes = pd.factorize(pd.Series(map(_hashable, cells), dtype=object))[0]
    numbers, first = np.unique(codes, return_index=True)
    return codes, np.asarray(cells)[first[numbers >= 0]]


def _hashable(cell: Any) -> Any:
    if isinstance(cell, Mapping):
        return Mapping, repr(cell)
    return tuple(map(_hashable, cell)) if is_list_like(cell) else cell


def check_names(names: list[Any], parameter: str) -> list[str]:
    """Return the cleaned names in a parameter, none of them blank or repeated."""
    counts = Counter(clean_name(name) or "" for name in names)
    if "" in counts:
        raise ValueError(f"{parameter} holds a missing or blank name. Remove it.")
    if repeated := [key for key, count in counts.items() if count > 1]:
        raise ValueError(
            f"{parameter} holds duplicate names: {name_some(repeated)}. List each once."
        )
    return list(counts)
