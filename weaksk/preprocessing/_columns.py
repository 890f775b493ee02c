"""Columns of free text, which become words, and of ids, which are left out."""

import re
import unicodedata
from typing import Any

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer

from weaksk._utils import Array, Matrix
from weaksk.preprocessing._kinds import FEW_VALUES, GAP

# It bounds the width of the result, and so the time of a fit, however long the texts.
_MOST_WORDS = 10_000
_HAN = "\u4e00-\u9fff"
# Whole numbers that are all different may well be measurements, unless named so.
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|key|index)$|^id[\W_])|[a-z]I[dD]$|^Unnamed: 0$"
)


def is_identifier(column: pd.Series) -> bool:
    """Whether nearly each row has a value of its own, which new rows will not share."""
    values = _texts(column)
    if values.empty and _ID_NAME.search(str(column.name).strip()):
        values = column.dropna()
        kind = pd.api.types.infer_dtype(values)
        # One gap is enough for pandas to store whole numbers as floats.
        were_whole = kind == "floating" and column.hasnans and all(values % 1 == 0)
        if kind != "integer" and not were_whole:
            return False
    return values.nunique() > 0.9 * len(values)


def _texts(column: pd.Series) -> pd.Series:
    """Return the filled cells of a column of many different texts, or else none."""
    values = column.dropna().astype(object) if column.dtype.kind in "OU" else column[:0]
    # A spreadsheet stores a cell that reads as a number as one, in any column.
    has_text = any(isinstance(value, str) for value in values)
    if (
        not has_text
        or (values := values.map(str).astype(object)).nunique() <= FEW_VALUES
    ):
        return pd.Series([], dtype=object)
    return values[~values.str.fullmatch(GAP)]


def fit_words(column: pd.Series) -> tuple[Array, Array] | None:
    """Return the words of free text that recur, and their inverse frequencies."""
    values = _texts(column)
    has_words = values.drop_duplicates().str.contains(rf"\S\s+\S|[{_HAN}]{{2}}")
    if values.empty or has_words.mean() < 0.5:
        return None
    pattern = _word_pattern(set("".join(values)))
    found = TfidfVectorizer(min_df=2, max_features=_MOST_WORDS, token_pattern=pattern)
    try:
        found.fit(values)
    except ValueError:  # No word occurs twice.
        return None
    return found.get_feature_names_out(), found.idf_


def count_words(column: pd.Series, words: Array, idf: Array) -> Matrix:
    """Return the TF-IDF of each cell; a gap is an empty text."""
    vectorizer: Any = TfidfVectorizer(
        token_pattern=_word_pattern(words), vocabulary=words, sublinear_tf=True
    )
    vectorizer.idf_ = idf
    return vectorizer.transform(column.astype("string").fillna(""))


def _word_pattern(known: Any) -> str:
    """Widen scikit-learn's pattern to the scripts of these characters or words.

    Python does not count marks, such as Hindi's vowel signs, as parts of a word. And
    Chinese has no spaces, so each of its characters stands for a word.
    """
    marks = "".join(c for c in set("".join(known)) if unicodedata.category(c)[0] == "M")
    if any(re.fullmatch(f"[{_HAN}]", each) for each in known):
        return rf"[{_HAN}]|(?:[^\W{_HAN}]|[_{marks}]){{2,}}"
    return rf"[\w{marks}]{{2,}}"
