"""What each parameter of an estimator may be, as one table."""

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np


class _Rule(NamedTuple):
    words: str
    holds: Callable[[Any], bool]

    def or_one_of(self, *values: str | None) -> "_Rule":
        return _Rule(
            f"{self.words}, or {' or '.join(map(repr, values))}",
            lambda v: (isinstance(v, str | None) and v in values) or self.holds(v),
        )


def _number(words: str, holds: Callable[[Any], bool], kind: type = Real) -> _Rule:
    return _Rule(
        words, lambda v: isinstance(v, kind) and not isinstance(v, bool) and holds(v)
    )


def _integer(least: int) -> _Rule:
    return _number(f"an integer of at least {least}", lambda v: v >= least, Integral)


_FLAG = _Rule("True or False", lambda v: isinstance(v, bool | np.bool_))
_POSITIVE = _number("a number above 0", lambda v: v > 0)
_SHARE = _number("a share above 0 and at most 1", lambda v: 0 < v <= 1)
_FRACTION = _number("a number from 0 to 1", lambda v: 0 <= v <= 1)
_RULES = {
    **dict.fromkeys(["C", "learning_rate"], _POSITIVE),
    **dict.fromkeys(["colsample_bytree", "max_features"], _SHARE),
    "early_stopping": _FLAG.or_one_of("auto"),
    **dict.fromkeys(["extra_trees", "fit_intercept", "shift", "warm_start"], _FLAG),
    **dict.fromkeys(["max_iter", "min_samples_leaf", "n_iter_no_change"], _integer(1)),
    "bag_weight": _FRACTION.or_one_of(None),
    "hedge": _FRACTION.or_one_of("auto"),
    "l1_ratio": _FRACTION,
    "n_neighbors": _integer(1),
    **dict.fromkeys(["max_bins", "max_leaf_nodes"], _integer(2)),
    **dict.fromkeys(
        ["l2_regularization", "tol"], _number("a number from 0", lambda v: v >= 0)
    ),
    "alpha": _POSITIVE.or_one_of("auto"),
    "coef0": _number("a finite number", np.isfinite),
    "cv": _Rule(
        "an integer of at least 2, a splitter, or a list of (train, test)",
        lambda v: (
            _integer(2).holds(v)
            or (not isinstance(v, str) and (hasattr(v, "split") or np.iterable(v)))
        ),
    ),
    "degree": _integer(0),
    "gamma": _POSITIVE.or_one_of("scale", "wide", "auto"),
    "max_depth": _integer(1).or_one_of(None),
    "n_components": _integer(1).or_one_of("auto", None),
    "validation_fraction": _number("a share between 0 and 1", lambda v: 0 < v < 1),
}


def check_parameters(parameters: dict[str, Any]) -> None:
    """Refuse the first of these values that breaks the rule for its name."""
    for name, value in parameters.items():
        if name in _RULES and not _RULES[name].holds(value):
            raise ValueError(f"{name} must be {_RULES[name].words}; got {value!r}.")


def is_name(value: Any, *names: str) -> bool:
    """Whether a parameter, which may be an array or an object, is one of the names."""
    return isinstance(value, str) and value in names
