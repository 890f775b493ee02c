"""What a column adds besides its own value: words, parts of a date, or nothing."""

import re
from typing import Any

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer

from weaksk._utils import Array, Matrix
from weaksk.preprocessing._table import as_dates, holds_dates

# With no more values than this, a column is a list of categories whatever they are.
_FEW_VALUES = 40
_MOST_WORDS = 10_000
# Whole numbers that are all different may well be measurements, unless named so.
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|key|index)$|^id[\W_])|[a-z]I[dD]$|^Unnamed: 0$"
)


def is_identifier(column: pd.Series) -> bool:
    """Whether nearly each row has a value of its own, which new rows will not share."""
    values = column.dropna()
    is_named = column.dtype.kind in "iu" and _ID_NAME.search(str(column.name))
    return bool(is_named or _holds_text(values)) and values.nunique() > 0.9 * len(
        values
    )


def _holds_text(values: pd.Series) -> bool:
    if values.dtype.kind not in "OU" or holds_dates(values):
        return False
    is_text = pd.api.types.infer_dtype(values.astype(object)) == "string"
    return is_text and values.nunique() > _FEW_VALUES


def fit_words(column: pd.Series) -> tuple[Array, Array] | None:
    """Return the words of free text that recur, and their inverse frequencies."""
    values = column.dropna()
    if (
        not _holds_text(values)
        or values.astype(str).str.contains(r"\S\s+\S").mean() < 0.5
    ):
        return None
    try:
        found = TfidfVectorizer(min_df=2, max_features=_MOST_WORDS).fit(values)
    except ValueError:  # No word occurs twice.
        return None
    return found.get_feature_names_out(), found.idf_


def count_words(column: pd.Series, words: Array, idf: Array) -> Matrix:
    """Return the TF-IDF of each cell; a gap is an empty text."""
    vectorizer: Any = TfidfVectorizer(vocabulary=words, sublinear_tf=True)
    vectorizer.idf_ = idf
    return vectorizer.transform(column.astype("string").fillna(""))


def date_parts(column: pd.Series) -> list[pd.Series]:
    """Return the month, the day of the week and the hour, as categories."""
    dates = as_dates(column).dt
    return [
        part.astype("category") for part in (dates.month, dates.day_of_week, dates.hour)
    ]
