"""The one reader of ``y``: what users pass becomes arrays and class names."""

import warnings
from collections.abc import Sized
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import column_or_1d

from weaksk._utils import Array, Matrix, as_pandas, dense, name_some
from weaksk._utils._limits import check_classes, warn_if_ids
from weaksk.labels._names import match_names
from weaksk.labels._odd_names import warn_of_odd_names

# Up to this many classes a dense boolean row is no larger than a sparse one.
_MAX_DENSE_CLASSES = 32

_OTHER_FORMS = (
    "Use weaksk.candidate_matrix for lists, text, ranges (order=) or missing labels, "
    "mixing=Annotators() for votes, and mixing=Likelihoods() or "
    "mixing=SoftLabels() for real numbers."
)
_NOT_A_CLASS = (
    "Correct it, or pass y through candidate_matrix with sep=, negation= or "
    "unlabeled=. If it is a class, list all the classes in classes=."
)
_EVERY_CLASS = (
    "Give a matrix a column for every class, as "
    "candidate_matrix(labels, classes=model.classes_) does."
)


@dataclass(frozen=True)
class Labels:
    """Weak labels as a matrix whose columns follow the sorted classes."""

    values: Matrix
    """An array or a CSR array, a row per label; boolean for candidates."""
    classes: Array
    """The sorted class names."""
    order: Array
    """Where the user had each of ``classes``; it reorders per-class parameters."""
    labellers: Array | None = None
    """For votes, who voted; ``values`` then has a column per labeller and class."""
    by_position: bool = False
    """Whether the columns had no names, and were matched to the classes in order."""
    shares: Array | None = None
    """The class shares among these rows, if the user has stated them."""
    is_grouped: bool = False
    """Whether the user has given the rows' groups."""

    def __len__(self) -> int:
        return self.values.shape[0]

    def block(self, rows: Any = slice(None)) -> Matrix:
        """Return some rows as mixing models take them: dense, except for votes."""
        values = self.values[rows]
        return dense(values) if self.labellers is None else values

    def take(self, rows: Any) -> "Labels":
        """Return the labels of some rows, with every class kept."""
        return replace(self, values=self.values[rows])

    @property
    def given_classes(self) -> Array:
        """The classes in the order in which the user gave them."""
        return self.classes[np.argsort(self.order)]


def read_candidates(y: Any, classes: Any = None, *, strict: bool = True) -> Labels:
    """Read ordinary labels, sets or a 0/1 matrix as candidates.

    A name outside ``classes`` is an error if ``strict``, else one more class.
    """
    y, names = unwrap(y)
    if y.ndim == 2 and y.shape[1] != 1:
        return _name_columns(_as_indicator(y), names, classes, strict)
    is_named = names is not None and classes is not None and names[0] in list(classes)
    if is_named and y.dtype.kind in "biuf" and (y == 1).all():
        raise ValueError(
            "y is one column of ones, named as a class. Pass ordinary labels as 1-D. "
            + _EVERY_CLASS
        )
    y = column_or_1d(dense(y), warn=True)
    if y.dtype == object and len(y) and all(isinstance(s, set | frozenset) for s in y):
        rows = np.repeat(np.arange(len(y)), [len(members) for members in y])
        members = pd.Series([member for members in y for member in members])
        return _from_members(rows, members.to_numpy(), len(y), classes, strict)
    return _from_members(np.arange(len(y)), y, len(y), classes, strict)


def read_reals(y: Any, classes: Any = None, *, strict: bool = True) -> Labels:
    """Read a matrix of real numbers that has a column per class."""
    y, names = unwrap(y)
    if y.ndim != 2 or y.shape[1] < 2:
        raise ValueError(
            f"This mixing model needs y with a column per class; got shape {y.shape}. "
            "For ordinary labels use mixing=None."
        )
    values = _as_numbers(y).astype(np.float64, copy=False)
    _refuse_entries(values, lambda v: ~np.isfinite(v), "NaN or infinity", "Fill them.")
    return _name_columns(values, names, classes, strict)


def sort_classes(names: Any) -> tuple[Array, Array]:
    """Check class names; return them sorted, and where each one was."""
    if isinstance(names, str | set | frozenset) or not np.iterable(names):
        raise ValueError(f"classes must be a list of class names; got {names!r}.")
    check_classes(len(names) if isinstance(names, Sized) else 0)
    index = pd.Index(list(names), tupleize_cols=False)
    if index.hasnans:
        raise ValueError("A class name is missing (None or NaN). Name every class.")
    if index.has_duplicates:
        raise ValueError(
            f"Duplicate class names: {name_some(index[index.duplicated()].unique())}. "
            "Merge or rename them."
        )
    if index.dtype == object and index.inferred_type not in ("string", "empty"):
        raise ValueError(
            "Unknown label type: class names must be all text or all numbers; got "
            f"{name_some(index)}. {_OTHER_FORMS}"
        )
    if not isinstance(names, np.ndarray) or names.dtype == object:
        names = index.to_numpy()
    order = np.argsort(names)
    return names[order], order


def _resolve_classes(found: Array, classes: Any, strict: bool) -> tuple[Array, ...]:
    """Return the sorted classes, their order, and each found name's place in them."""
    known, order = sort_classes(found if classes is None else classes)
    places = pd.Index(known).get_indexer(pd.Index(found))
    if (places < 0).any() and found.dtype != known.dtype:
        places = match_names(found, known)  # 1 may have been saved as "1" or True.
    if not len(unknown := found[places < 0]):
        return known, order, places
    if strict:
        raise ValueError(
            f"y names {name_some(unknown)}, outside the classes {name_some(known)}. "
            "Correct the labels, or list every class in classes=. Bagging, voting and "
            "stacking number the classes from 0: leave classes= out there."
        )
    return _resolve_classes(found, [*classes, *unknown], strict)


def unwrap(y: Any) -> tuple[Matrix, Array | None]:
    """Split ``y`` into an array or a CSR array, and its column names if any."""
    if y is None:
        raise ValueError("This requires y to be passed, but the target y is None.")
    if sparse.issparse(y):
        return (sparse.csr_array(y) if y.ndim == 2 else y.toarray()), None
    y = as_pandas(y)
    names = pd.Series(list(y.columns)).to_numpy() if hasattr(y, "columns") else None
    if isinstance(y, list | tuple) and not any(map(np.ndim, y[:1])):
        # NumPy would turn a list that mixes text and numbers into text.
        return pd.Series(y).to_numpy(), None
    try:
        values = np.asarray(y)
    except ValueError as error:
        raise ValueError(f"The rows of y differ in length. {_OTHER_FORMS}") from error
    if values.ndim not in (1, 2):
        raise ValueError(
            f"y must be a column or a matrix; got shape {values.shape}. {_OTHER_FORMS}"
        )
    return values, names


def _are_placeholders(names: Array, classes: Any) -> bool:
    """Whether these are pandas' or polars' default names, and not those of classes."""
    given, numbers = names.tolist(), list(range(len(names)))
    is_default = given in (numbers, [f"column_{i}" for i in numbers])
    return is_default and (classes is None or not set(given) <= set(classes))


def _as_numbers(y: Matrix) -> Matrix:
    if y.dtype.kind in "biuf":
        return y
    if y.dtype == object and not any(isinstance(v, str) for v in y.flat):
        with suppress(TypeError, ValueError):
            return np.where(pd.isna(y), np.nan, y).astype(np.float64)
    raise ValueError(f"y is a table, but not one of numbers. {_OTHER_FORMS}")


def _as_indicator(y: Matrix) -> Matrix:
    y = _as_numbers(y)
    if sparse.issparse(y) and not y.has_canonical_format:
        y = y.copy()
        y.sum_duplicates()
    if y.dtype != bool:
        remedy = f"Write a missing label as a row of ones. {_OTHER_FORMS}"
        _refuse_entries(y, np.isnan, "NaN", remedy)
        _refuse_entries(y, lambda v: v != (v == 1), "values other than 0 and 1", remedy)
    if sparse.issparse(y) and y.shape[1] > _MAX_DENSE_CLASSES:
        return y.astype(bool)
    return np.asfortranarray(dense(y.astype(bool, copy=False)))


def _refuse_entries(y: Matrix, is_bad: Any, what: str, remedy: str) -> None:
    bad = is_bad(y.data if sparse.issparse(y) else y)
    if bad.any():
        rows = y.tocoo().row[bad] if sparse.issparse(y) else np.nonzero(bad)[0]
        raise ValueError(f"y has {what} in row {name_some(np.unique(rows))}. {remedy}")


def _name_columns(
    values: Matrix, names: Array | None, classes: Any, strict: bool
) -> Labels:
    """Attach class names to a matrix and put its columns in their order."""
    width = values.shape[1]
    by_position = names is None or _are_placeholders(names, classes)
    if names is None or by_position:
        known, order = sort_classes(np.arange(width) if classes is None else classes)
        if len(known) != width:
            raise ValueError(
                f"y has {width} unnamed columns for {len(known)} classes. Give it a "
                "column per class, or name its columns."
            )
        source = order
    else:
        sort_classes(names)
        known, order, places = _resolve_classes(names, classes, strict)
        if len(set(places)) < width:
            raise ValueError(f"y has two columns for one class: {name_some(names)}.")
        source = pd.Index(places).get_indexer(np.arange(len(known)))
    if (source < 0).any():
        # A class without a column is no candidate, unless the label is missing.
        values = dense(values)
        missing = (values == values[:, :1]).all(axis=1) & (values[:, 0] != 0)
        if missing.any():
            warnings.warn(
                f"y has no column for {name_some(known[source < 0])}, and row "
                f"{name_some(np.flatnonzero(missing))} fills every column that it has, "
                f"so it is read as a missing label. {_EVERY_CLASS}",
                stacklevel=3,
            )
        values = np.column_stack([values, values[:, 0] * missing])
    if not np.array_equal(source, np.arange(width)):
        values = values[:, source]
    return Labels(values, known, order, by_position=by_position)


def _from_members(
    rows: Array, members: Array, n_rows: int, classes: Any, strict: bool
) -> Labels:
    """Build candidates from (row, class name) pairs."""
    try:
        codes, found = pd.factorize(members)
    except TypeError as error:
        raise ValueError(f"y holds lists, or sets and names. {_OTHER_FORMS}") from error
    if (codes < 0).any():
        raise ValueError(
            f"y is missing (NaN or None) in row {name_some(rows[codes < 0])}. "
            "weaksk.candidate_matrix(y) reads those as rows without a label."
        )
    found, ranks = sort_classes(found)
    codes = np.argsort(ranks)[codes]
    if found.dtype.kind == "f" and not all(map(float.is_integer, found.tolist())):
        raise ValueError(
            "Unknown label type: continuous. Classes are text or whole numbers; for "
            "probabilities give a column per class and mixing=SoftLabels()."
        )
    if classes is None:
        warn_if_ids(len(found), n_rows)
        uses = dict(zip(found.tolist(), np.bincount(codes), strict=True))
        warn_of_odd_names(uses, _NOT_A_CLASS)
    known, order, places = _resolve_classes(found, classes, strict)
    columns, shape = places[codes], (n_rows, len(known))
    if len(known) > _MAX_DENSE_CLASSES:
        ones = np.ones(len(rows), dtype=bool)
        return Labels(sparse.csr_array((ones, (rows, columns)), shape), known, order)
    values = np.zeros(shape, dtype=bool, order="F")
    values[rows, columns] = True
    return Labels(values, known, order)
