"""Checks of the estimators' scalar parameters."""

from numbers import Integral, Real
from typing import Any

import numpy as np


def check_flag(value: Any, name: str) -> None:
    """Refuse a parameter that is neither True nor False."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False; got {value!r}.")


def check_number(
    value: Any,
    name: str,
    *,
    low: float = 0,
    integer: bool = False,
    strict: bool = False,
) -> None:
    """Refuse a parameter that is not a number from ``low``, or above it if strict."""
    number: Any = value
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral if integer else Real)
        or not (number > low if strict else number >= low)
    ):
        raise ValueError(
            f"{name} must be {'an integer' if integer else 'a number'} "
            f"{'above' if strict else 'of at least'} {low}; got {value!r}."
        )


def is_name(value: Any, *names: str) -> bool:
    """Whether a parameter, which may be an array or an object, is one of the names."""
    return isinstance(value, str) and value in names
