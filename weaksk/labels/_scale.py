"""Ordered classes, the ways in which people write a range, and what it holds."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from weaksk._utils import name_some
from weaksk.labels._names import check_names, clean_name

INTERVAL = re.compile(r"([\[(]) ?([^,'\"]+?) ?, ?([^,'\"]+?) ?([\])])")
BETWEEN = re.compile(
    r" ?(?:[-\u2010-\u2015\u2212~\u2026]|\.\.\.?) ?| (?:to|through) ", re.IGNORECASE
)
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+|inf)")
# The pattern, whether it gives the lower end, and whether that end is included.
_BOUNDS = [
    (r"(?:>=|=>|[\u2265\u2267\u2a7e]|at least ) ?(.+)", True, True),
    (r"(?:<=|=<|[\u2264\u2266\u2a7d]|at most |up to ) ?(.+)", False, True),
    (r"(?:>|(?:more|greater|higher) than |over |above ) ?(.+)", True, False),
    (r"(?:<|(?:less|fewer|lower) than |under |below ) ?(.+)", False, False),
    (r"(.+) (?:or|and) (?:more|greater|higher|over|above|up)", True, True),
    (r"(.+) (?:or|and) (?:less|fewer|lower|under|below)", False, True),
    (r"(.+?)(?-i:(?<![A-Z ])) ?\+", True, True),  # "B+" is a grade of its own.
]


class Span(NamedTuple):
    """The two ends of a range; None where it has no end."""

    low: str | None
    high: str | None
    holds_low: bool = True
    holds_high: bool = True


def find_spans(text: str) -> Iterator[Span]:
    """Yield every reading of a text as a range; a name may itself hold hyphens.

    >>> [span[:2] for span in find_spans("-2-1")], [s[:2] for s in find_spans("3+")]
    ([('-2', '1')], [('3', None)])
    """
    if match := INTERVAL.fullmatch(text):
        yield Span(match[2], match[3], match[1] == "[", match[4] == "]")
    if match := re.fullmatch("between (.+) and (.+)", text, re.IGNORECASE):
        yield Span(match[1], match[2])
    for pattern, is_low, holds in _BOUNDS:
        if match := re.fullmatch(pattern, text, re.IGNORECASE):
            low, high = (match[1], None) if is_low else (None, match[1])
            yield Span(low, high, holds, holds)
    text = re.sub("(?i)^from ", "", text)
    for match in BETWEEN.finditer(text, 1):
        yield Span(text[: match.start()], text[match.end() :])


def as_number(text: str) -> float:
    """Return the number that a text spells, or NaN."""
    text = re.sub(r"^[\u2212\u2013]", "-", text)
    return float(text if _NUMBER.fullmatch(text) else "nan")


class Scale:
    """Grades from low to high, each at its own value or else at its position."""

    def __init__(self, order: Any):
        order = getattr(order, "categories", order)
        if not is_list_like(order, allow_sets=False) or isinstance(order, Mapping):
            raise ValueError(
                f"order must list the classes from low to high, got {order!r}."
            )
        self.classes = list(order)
        self.names = check_names(self.classes, "order")
        values = np.array([as_number(name) for name in self.names])
        self.is_numeric = bool(np.isfinite(values).all())
        self.values = values if self.is_numeric else np.arange(len(values))
        if len(values) < 2 or (np.diff(self.values) <= 0).any():
            raise ValueError(
                "order must list two or more classes from low to high, got "
                f"{name_some(self.classes)}."
            )

    def read_interval(self, cell: Any) -> list[str] | None:
        """Return the grades in a cell that is one interval, comma and all."""
        text = clean_name(cell) or ""
        match = INTERVAL.fullmatch(text)
        if match is None or text in self.names:
            return None
        if isinstance(cell, pd.Interval) or match[1] + match[4] not in ("[]", "()"):
            return self.read(text)
        low, high = self._locate(match[2]), self._locate(match[3])
        if np.isinf([low, high]).any():
            return self.read(text)
        if ((self.values > low) & (self.values < high)).any():
            raise ValueError(
                f"{text!r} may be a saved interval or a list of two classes. Write a "
                "range as in '2-4', and a list as in '{2, 4}'."
            )
        return None

    def read(self, text: str) -> list[str]:
        """Return the grades that a range holds."""
        if (value := self._locate(text)) in self.values:
            return [self.names[np.searchsorted(self.values, value)]]
        located = (
            (self._locate(low, -np.inf), self._locate(high), *holds)
            for low, high, *holds in find_spans(text)
        )
        readings = {each for each in located if not np.isnan(each[:2]).any()}
        grades = f"order={name_some(self.classes, limit=12)}"
        if not readings:
            raise ValueError(
                f"{text!r} is neither a class nor a range within {grades}. Correct it, "
                "mark it as missing, or add it to order or classes. If a spreadsheet "
                "has made a date of a range such as '2-4', keep the column as text."
            )
        if len(readings) > 1:
            raise ValueError(f"{text!r} can be cut in two ways. Join its ends by 'to'.")
        ((low, high, holds_low, holds_high),) = readings
        if low > high:
            raise ValueError(f"{text!r} is reversed. Put the lower end first.")
        # A range runs off the scale if it holds an end beyond it. The edges of bins
        # lie between grades, so an interval only does if it holds the next grade.
        values = np.pad(self.values, 1, mode="reflect", reflect_type="odd")
        held = (values >= low if holds_low else values > low) & (
            values <= high if holds_high else values < high
        )
        runs_off: Any = held[[0, -1]]
        if not INTERVAL.fullmatch(text):
            runs_off |= [
                holds_low and low < values[1],
                holds_high and high > values[-2],
            ]
        if not held[1:-1].any() or (runs_off & np.isfinite([low, high])).any():
            raise ValueError(
                f"{text!r} holds no class, or runs outside {grades}. Correct it, or "
                "add the missing classes to order."
            )
        return [self.names[at] for at in np.flatnonzero(held[1:-1])]

    def _locate(self, end: str | None, unbounded: float = np.inf) -> float:
        """Return where an end lies on the scale, or NaN."""
        if end is None:
            return unbounded
        if self.is_numeric:
            return as_number(end)
        name = clean_name(end)
        return self.names.index(name) if name in self.names else np.nan
