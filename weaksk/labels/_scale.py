"""Ordered classes, and the ones that a range holds."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from weaksk._utils import name_some
from weaksk.labels._names import check_names, clean_name
from weaksk.labels._odd_names import DATE
from weaksk.labels._spans import INTERVAL, Span, as_number, find_spans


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
        readings = {
            (low, high, span.holds_low, span.holds_high)
            for span in find_spans(text)
            for low, high in [self._ends(span)]
            if not np.isnan([low, high]).any()
        }
        grades = f"order={name_some(self.classes, limit=12)}"
        if not readings:
            raise ValueError(
                f"{text!r} is neither a class nor a range within {grades}. "
                + (
                    "A spreadsheet turns '2-4' into a date: keep the column as text."
                    if DATE.fullmatch(text)
                    else "Correct it, mark it as missing, or add it to order; a class "
                    "without a place in the order goes in classes=."
                )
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
        runs_off = held[[0, -1]]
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

    def _ends(self, span: Span) -> tuple[float, float]:
        return (
            -np.inf if span.low is None else self._locate(span.low),
            np.inf if span.high is None else self._locate(span.high),
        )

    def _locate(self, end: str) -> float:
        """Return where an end lies on the scale, or NaN."""
        if self.is_numeric:
            return as_number(end)
        name = clean_name(end)
        return self.names.index(name) if name in self.names else np.nan
