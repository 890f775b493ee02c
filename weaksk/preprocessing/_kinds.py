"""Which kind a column is, and reading its cells as that kind."""

import re
import warnings
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from weaksk._utils import Array, name_some
from weaksk.labels._odd_names import find_repeats

# Up to this many values make a plain list of categories; skrub draws the same line.
FEW_VALUES = 40
_NUMERIC = ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty")
_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_DATE = r"\d{4}[-/]\d\d[-/]\d\d([ T]\d\d:[\d:.+Z-]+)?"
_NO_DATE = np.datetime64("NaT", "us")
GAP = r"(?i:\W*(n\W?a|nan|nat|null|none|missing|unknown)?\W*)"
# Digits with punctuation and at most one word: "1,5", "$12", "5 kg", "1 Feb 2024".
_FIGURE = r"\W*\d[\W\d]*([^\W\d]+[\W\d]*)?"


def kind_of(column: pd.Series) -> str:
    """Return "number", "date", "duration" or "category"."""
    if column.dtype.type is pd.CategoricalDtype.type:  # Arrow's dictionaries too.
        return "category"
    if column.dtype.kind not in "OSU" or _holds_numbers(column):
        return {"M": "date", "m": "duration"}.get(column.dtype.kind, "number")
    written = _as_text(column).dropna().drop_duplicates()
    cells = written[~written.str.fullmatch(GAP)].str.strip()
    if cells.empty:
        return "category"
    if (is_date := cells.str.fullmatch(_DATE)).all():
        return "date"
    # Whole numbers are text on purpose, as codes, unless a mark like "?" made them so.
    is_marked = len(cells) < (written != "").sum()
    are_codes = cells.str.isdigit().all() and not is_marked
    is_number = cells.str.fullmatch(_NUMBER)
    if is_number.all() and not (are_codes or cells.str.match(r"0\d").any()):
        return "number"
    n_figures = cells.str.fullmatch(_FIGURE).sum()
    repeat = next(find_repeats(cells), None) if len(cells) <= FEW_VALUES else None
    doubt = repeat and f"has a category {repeat[0]!r} that {repeat[1]}"
    if n_figures > max(min(FEW_VALUES, len(column) / 2), len(cells) / 2):
        odd = cells[~(is_number | is_date)]
        held = name_some(odd if len(odd) else cells, 3)
        doubt = f"looks like numbers or dates, but is taken for text: it holds {held}"
    if doubt:
        warnings.warn(
            f"Column {column.name!r} of X {doubt}. Correct or convert it; if these are "
            "codes, give it the category type.",
            stacklevel=2,
        )
    return "category"


def read_as(kind: str, column: pd.Series) -> pd.Series:
    """Return the column as numbers, dates in UTC or durations, or say what is not."""
    if column.dtype.kind in {"number": "biuf", "date": "", "duration": "m"}[kind]:
        return column
    if kind == "number" and _holds_numbers(column):
        return column.astype(object)
    if kind == "date" and isinstance(column.array, pd.arrays.DatetimeArray):
        # In microseconds, as nanoseconds end in the year 2262.
        return pd.Series(column.to_numpy("M8[us]"), name=column.name)
    cells = _as_text(column).str.strip()
    cells = cells.mask(cells.str.fullmatch(GAP, na=True))
    pattern = {"number": _NUMBER, "date": _DATE, "duration": GAP}[kind]
    read = cells.where(cells.str.fullmatch(pattern, na=False)).astype(object)
    if kind == "date":
        codes, texts = pd.factorize(read)
        dates = np.array([*map(_in_utc, texts), _NO_DATE], "M8[us]")
        read = pd.Series(dates[codes], read.index, name=column.name)
    if len(wrong := cells[read.isna()].dropna().unique()):
        problem = f"holds something that is no {kind}"
        problem = "must hold real numbers" if kind == "number" else problem
        raise ValueError(
            f"Column {column.name!r} of X {problem}: found {name_some(wrong, 3)}. "
            "Convert it with pandas, or fit with it as a categorical column."
        )
    return pd.Series(as_floats(read), name=column.name) if kind == "number" else read


def _in_utc(text: str) -> np.datetime64:
    try:
        date = datetime.fromisoformat(text.replace("/", "-"))
    except ValueError:
        return _NO_DATE
    offset = np.timedelta64(date.utcoffset() or timedelta())
    return np.datetime64(date.replace(tzinfo=None)) - offset


def as_floats(column: pd.Series) -> Array:
    """Return what ``read_as`` gave as floats: time in days, since 1970 for dates."""
    if (kind := column.dtype.kind) in "mM":
        times = column.astype(np.dtype(f"{kind}8[us]")).to_numpy()
        return times.view("m8[us]") / np.timedelta64(1, "D")
    return column.to_numpy(dtype=np.float64, na_value=np.nan)


def find_categories(column: pd.Series) -> Array:
    """Return the distinct values as first spelled, apart from spaces around them."""
    values = _factorize(column)[1]
    stripped = pd.Index(list(map(_stripped, values)), dtype=object)
    return values[~stripped.duplicated() & (stripped != "")]


def as_codes(column: pd.Series, categories: Array) -> Array:
    """Return the position of each cell in ``categories``, or NaN if it has none."""
    if not len(categories):
        return np.full(len(column), np.nan)
    rows, values = _factorize(column)
    codes = np.full(len(values), np.nan)
    for spell in (lambda value: value), _stripped, _meaning:
        if len(left := np.flatnonzero(np.isnan(codes))):
            known: dict[Any, float] = {}
            for code, key in enumerate(map(spell, categories)):
                known[key] = np.nan if key in known else code  # Two could be meant.
            codes[left] = [known.get(spell(value), np.nan) for value in values[left]]
    lost = values[np.isnan(codes)]
    if len(lost) and _holds_numbers(lost) and not _holds_numbers(categories):
        warnings.warn(
            f"Column {column.name!r} of X held text such as {name_some(categories, 3)} "
            f"in fit, so {name_some(lost, 3)} count as gaps. Spell it as in fit.",
            stacklevel=2,
        )
    return np.append(codes, np.nan)[rows]  # A gap's position is -1.


def _factorize(column: pd.Series) -> tuple[Array, Array]:
    if column.dtype.kind == "f" and (column.abs() > 2**53).any():
        raise ValueError(
            f"Column {column.name!r} of X holds long codes as floats, which round "
            'them. Read it as text, or with dtype="Int64".'
        )
    try:
        return pd.factorize(column.astype(object).to_numpy())
    except TypeError as error:
        raise ValueError(
            f"Column {column.name!r} of X holds lists or the like, which cannot be "
            "categories. Spread them over several columns."
        ) from error


def _stripped(value: Any) -> str:
    return str(value).strip()


def _meaning(value: Any) -> Decimal | str:
    """What survives a CSV file: "007" may come back as 7.0, and "TRUE" as True."""
    text = _stripped(value)
    return Decimal(text) if re.fullmatch(_NUMBER, text) else text.casefold()


def _as_text(column: pd.Series) -> pd.Series:
    # Arrow's regular expressions would take letters outside ASCII for punctuation.
    return column.astype(object).astype("string[python]")


def _holds_numbers(values: Any) -> bool:
    if values.dtype.kind in "biuf":
        return True
    return pd.api.types.infer_dtype(values[pd.notna(values)].astype(object)) in _NUMERIC
