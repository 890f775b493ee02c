"""Class names as they come out of a CSV file or a spreadsheet."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from weaksk._utils import Array, name_some
from weaksk._utils._limits import check_classes
from weaksk.labels._odd_names import fold, range_hint

# A byte-order mark (as such, or decoded as Latin-1), NUL padding, zero-width marks
# and terminal colours.
_INVISIBLE = re.compile(
    r"\ufeff|\xef\xbb\xbf|[\x00\u200b\u200e\u200f\u2060]|\x1b\[[0-9;]*m"
)
# No leading zeros: "007" is a code, not the number 7. Eighteen digits fit in int64.
_WHOLE_NUMBER = re.compile(r"(0|-?[1-9][0-9]{0,17})(?:\.0+)?")
_WIDE_DIGITS = {0xFF10 + digit: str(digit) for digit in range(10)}

RowFinder = Callable[[Array], Iterable[Any]]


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


def encode_names(
    values: Any,
    *,
    missing: Any = None,
    classes: Any = None,
    find_rows: RowFinder = np.flatnonzero,
    remedy: str = "unlabeled",
) -> tuple[Array, Array]:
    """Clean a column of single names and number them.

    Parameters
    ----------
    values : array-like of shape (n_values,)
        The names as they were read. Each distinct one is cleaned once.
    missing : scalar or list, default=None
        What marks a missing name, besides None, NaN and blank text.
    classes : array-like, default=None
        The names allowed, in the spelling, type and order to return.
    find_rows : callable
        Turns a mask over ``values`` into the rows that a message should name.
    remedy : str
        What the caller's own ``missing`` parameter is called, for messages.

    Returns
    -------
    codes : ndarray of shape (n_values,)
        Positions in ``names``, and -1 where the name is missing.
    names : ndarray of shape (n_names,)
        ``classes``, or else the names found, sorted: integers if all are whole
        numbers, booleans if all are truth values, and otherwise text.
    """
    raw_codes, distinct = pd.factorize(np.asarray(values, dtype=object))
    check_classes(len(distinct) * (classes is None))
    markers = clean_markers(missing)
    keys = [None if key in markers else key for key in map(clean_name, distinct)]
    keys.append(None)  # where factorize's -1 points
    found = list(dict.fromkeys(key for key in keys if key is not None))

    def rows_with(names: Iterable[str]) -> str:
        wanted = set(names)
        return name_some(find_rows(np.array([k in wanted for k in keys])[raw_codes]))

    if classes is None:
        names = _typed(found)
    else:
        names = _check_classes(classes, found, rows_with, remedy)
    position = {clean_name(name): code for code, name in enumerate(names)}
    return np.array([position.get(key, -1) for key in keys])[raw_codes], names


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


def _typed(keys: list[str]) -> Array:
    """Sort names, in the type that they had before they were saved as text."""
    if keys and all(_WHOLE_NUMBER.fullmatch(key) for key in keys):
        return np.array(sorted(map(int, keys)), dtype=np.int64)
    if keys and set(keys) <= {"False", "True"}:
        return np.array([key == "True" for key in sorted(keys)])
    return np.array(sorted(keys), dtype=object)


def _check_classes(
    classes: Any, found: list[str], rows_with: Callable[[list[str]], str], remedy: str
) -> Array:
    """Return ``classes`` as an array, if it is a list of names that covers the data."""
    if not is_list_like(classes):
        raise ValueError(f"classes must be a list of names, got {classes!r}.")
    names = sorted(classes) if isinstance(classes, set | frozenset) else list(classes)
    listed = set(check_names(names, "classes"))
    if unknown := [key for key in found if key not in listed]:
        near = {fold(key) for key in unknown}
        alike = sorted(key for key in listed if fold(key) in near)
        hint = f" They differ only in case from {name_some(alike)}." if alike else ""
        raise ValueError(
            f"Rows {rows_with(unknown)} hold names that are not in classes: "
            f"{name_some(unknown)}.{hint} Correct them, add them to classes, or pass "
            f"them as {remedy}= if they mark a missing label."
            + range_hint(unknown, listed)
        )
    return pd.Index(names).to_numpy()
