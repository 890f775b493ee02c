"""Virtual labels: the maps from weak labels to the targets of a convex loss."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np
from sklearn.base import clone

from weaksk._utils import Array, Matrix, name_some, normalise
from weaksk.mixing._patterns import (
    MAX_TABLE_CLASSES,
    find_patterns,
    format_pattern,
    standard_patterns,
)
from weaksk.mixing._validation import as_finite_matrix, check_patterns

# E[function(z) | class] or None, given the function and whether it is symmetric.
Expectation = Callable[[Callable[[Array], Array], bool], Array | None]


@dataclass(frozen=True)
class Encoding:
    """A map from blocks of weak labels to virtual labels, and what it yields."""

    encode: Callable[[Matrix], Array]
    G: Array
    """The mean virtual label of each true class, as a column; known or assumed."""
    symmetric: bool = False
    """Whether permuting a weak label permutes its virtual label alike."""
    exact: bool = False
    """Whether the model's whole matrix is claimed, so that G can follow any change."""


class Model(Protocol):
    """What virtual labels ask of a fitted mixing model."""

    classes_: Array
    classes_in_: Array

    def log_likelihood(self, values: Matrix) -> Array: ...
    def encoding(self, method: Any) -> Encoding: ...


class Law(NamedTuple):
    """A fitted model, and what it knows of its mixing matrix."""

    model: Model
    is_shared: bool
    is_exact: bool
    likelihood_rows: Callable[[Matrix], Array]
    expect: Expectation
    gram: Callable[[], Array | None]
    table: Callable[[], tuple[Array, Array]]


def quasi_independent(values: Array) -> Array:
    """1 on candidates, -(size - 1) / (c - size) elsewhere; 0 for all or no ones."""
    n_classes = values.shape[1]
    sizes = values.sum(axis=1, keepdims=True)
    elsewhere = (1 - sizes) / np.maximum(n_classes - sizes, 1)
    return np.where(values, 1.0, elsewhere) * ((sizes > 0) & (sizes < n_classes))


def _pseudo_inverse(law: Law) -> Encoding:
    model = law.model

    def likelihood(values: Array) -> Array:
        return np.exp(model.log_likelihood(values))

    encoding = _unbiased(law, likelihood, law.gram(), "pseudo_inverse")
    n_classes = len(model.classes_)
    if n_classes >= 8 and _is_noisier(law, encoding, model.encoding("auto")):
        warnings.warn(
            f"With {n_classes} classes the pseudo-inverse puts its weight on a few "
            'patterns, and its labels are very noisy. Use virtual_labels="auto".',
            stacklevel=2,
        )
    return encoding


def _is_noisier(law: Law, encoding: Encoding, other: Encoding) -> bool:
    def power(labels: Encoding) -> Array | None:
        return law.expect(lambda z: labels.encode(z) ** 2, labels.symmetric)

    ours, theirs = power(encoding), power(other)
    return ours is None or theirs is None or ours.sum() > 1.2 * theirs.sum()


def _min_variance(law: Law) -> Encoding:
    def posterior(values: Array) -> Array:  # under a uniform prior
        return normalise(law.likelihood_rows(values))

    expected = law.expect(posterior, law.is_shared)
    return _unbiased(law, posterior, expected, "min_variance")


_METHODS: dict[str, Callable[[Law], Encoding]] = {
    "candidates": lambda law: _with_expectation(law, lambda z: z.astype(float), True),
    "quasi_independent": lambda law: _with_expectation(law, quasi_independent, True),
    "pseudo_inverse": _pseudo_inverse,
    "min_variance": _min_variance,
}


def make_encoding(law: Law, method: Any) -> Encoding:
    """Build the virtual labels of a fitted model from a name or a table."""
    if not isinstance(method, str):
        return replace(_from_table(law, method), exact=law.is_exact)
    if method not in _METHODS:
        raise ValueError(
            f"Unknown virtual labels {method!r}. Use one of {['auto', *_METHODS]}, a "
            'table from weaksk.theory or, in an estimator, "posterior".'
        )
    return replace(_METHODS[method](law), exact=law.is_exact)


def _with_expectation(
    law: Law, encode: Callable[[Array], Array], symmetric: bool
) -> Encoding:
    """Attach G; where the model cannot give it, trust the labels to be unbiased."""
    G = law.expect(encode, symmetric)
    G = np.eye(len(law.model.classes_)) if G is None else G
    return Encoding(encode, G, symmetric)


def _unbiased(
    law: Law,
    statistic: Callable[[Array], Array],
    expected: Array | None,
    method: str,
) -> Encoding:
    """Undo the expectation of a statistic, so that G is the identity."""
    if expected is None:
        raise ValueError(
            f"{method!r} needs the whole mixing matrix: a mixing model with shared "
            f"rates, or with at most {MAX_TABLE_CLASSES} classes. State one with "
            'mixing=, or use virtual_labels="auto".'
        )
    if np.diag(expected).min() < np.finfo(np.float64).tiny ** 0.9:
        raise ValueError(
            f"{method!r} underflows with {len(expected)} classes: each label is too "
            'improbable. Use virtual_labels="auto".'
        )
    inverse = np.linalg.inv(expected).T
    identity = np.eye(len(inverse))
    return Encoding(lambda z: statistic(z) @ inverse, identity, law.is_shared)


def _from_table(law: Law, table: Any) -> Encoding:
    """Look labels up in a table whose classes are in the user's order."""
    model, order = law.model, np.argsort(law.model.classes_in_)
    layout = "a row per class and a column per weak label"
    Y = as_finite_matrix(table, "virtual_labels", layout)
    if len(Y) != len(model.classes_):
        raise ValueError(
            f"virtual_labels must have {layout}: {len(model.classes_)} rows, not "
            f"{len(Y)}." + " Pass its transpose." * (Y.shape[1] == len(model.classes_))
        )
    patterns = _table_patterns(law, table, *Y.shape)[:, order]
    Y = Y[order]

    def encode(values: Array) -> Array:
        found = find_patterns(values, patterns)
        return np.where(found[:, None] >= 0, Y.T[found], np.nan)

    encoding = _with_expectation(law, encode, symmetric=False)
    if np.isnan(encoding.G).any():
        possible = law.table()[1]
        lacking = possible[find_patterns(possible, patterns) < 0]
        names = map(format_pattern, lacking[:, np.argsort(order)])
        raise ValueError(
            f"virtual_labels has no column for the label {name_some(names)}, which "
            f"can occur under {model!r}. Extend the table."
        )
    return encoding


def _table_patterns(law: Law, table: Any, n_classes: int, n_patterns: int) -> Array:
    """Find out which weak label each column of a table stands for."""
    if getattr(table, "patterns", None) is not None:
        return check_patterns(table.patterns, (n_patterns, n_classes))
    with suppress(ValueError):
        patterns = clone(law.model).to_matrix(n_classes)[1]
        if len(patterns) == n_patterns and law.is_exact:
            return patterns
    standard = standard_patterns(n_classes, n_patterns)
    if standard is None:
        raise ValueError(
            f"It is unclear which weak labels the {n_patterns} columns of "
            "virtual_labels stand for. Pass weaksk.theory.VirtualLabelTable(table, "
            "patterns)."
        )
    return standard


def refuse_unlisted(rows: Array) -> None:
    """Refuse the rows, if any, whose labels a table encodes as NaN."""
    if len(rows):
        raise ValueError(
            f"virtual_labels has no column for the label in row {name_some(rows)}. "
            "Extend the table, or correct the label."
        )


def shift_each(
    expect: Expectation, encoding: Encoding, part: float = 1
) -> Encoding | None:
    """Raise each label by a part of its most negative entry, if G can follow.

    All are then divided by one number, their mean sum. Otherwise the shift would
    multiply C: 81-fold with complementary labels for ten classes.
    """

    def encode(values: Matrix) -> Array:
        labels = encoding.encode(values)
        return labels - part * np.minimum(labels.min(axis=1, keepdims=True), 0)

    G = expect(encode, encoding.symmetric) if encoding.exact else None
    if G is None:
        return None
    return scale_to_one(Encoding(encode, G, encoding.symmetric), G.sum(axis=0).mean())


def sum_to_one(labels: Array, axis: int = 1) -> Array:
    """Add the same amount to every entry of a label, so that they sum to 1."""
    return labels + (1 - labels.sum(axis=axis, keepdims=True)) / labels.shape[axis]


def scale_to_one(encoding: Encoding, mean_sum: float) -> Encoding:
    """Divide all labels by their mean sum, which makes proper ones unbiased.

    An assumed G is right only up to that factor, so it is normalised by its own.
    """
    return Encoding(
        lambda values: encoding.encode(values) / mean_sum,
        encoding.G / encoding.G.sum(axis=0).mean(),
        encoding.symmetric,
    )


def shift_all(encoding: Encoding, shift: float) -> Encoding:
    """Make labels sum to 1, raise them all by ``shift`` and divide by their sum."""
    total = 1 + len(encoding.G) * shift
    return Encoding(
        lambda values: (sum_to_one(encoding.encode(values)) + shift) / total,
        (sum_to_one(encoding.G, axis=0) + shift) / total,
        encoding.symmetric,
    )
