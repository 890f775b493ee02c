"""Read the MATLAB files in which partial-label data sets are exchanged."""

import os
from itertools import chain, product
from typing import Any

import numpy as np
from scipy import sparse
from scipy.io import loadmat
from sklearn.utils import Bunch

from weaksk._utils import Array, Matrix, dense, name_some

_KEYS = {
    "data": ("data", "x", "features"),
    "candidates": ("partial_target", "p_target", "y_p", "partial_labels", "candidates"),
    "target": ("target", "y", "true_labels"),
}


def load_mat(path: str | os.PathLike[str]) -> Bunch:
    """Load a partial-label data set from a MATLAB file.

    Features are read from ``data``, ``X`` or ``features``; candidates from
    ``partial_target``, ``p_target``, ``Y_P``, ``partial_labels`` or ``candidates``;
    true classes from ``target``, ``Y`` or ``true_labels``. Keys may be in either
    case, inside one struct, or prefixed with ``train_`` and ``test_``. Label
    matrices may be dense or sparse, with classes as rows or as columns.

    Parameters
    ----------
    path : str or path-like
        A ``.mat`` file of version 7 or earlier.

    Returns
    -------
    dataset : Bunch
        data : {ndarray, sparse matrix} of shape (n_samples, n_features)
            The features, unscaled. A ready split has its training rows first.
        candidates : ndarray of shape (n_samples, n_classes)
            The candidate matrix. Test rows stored without candidates are all
            ones, the missing label, so that no true class leaks into a fit.
        target : ndarray of shape (n_samples,) or None
            The column of each row's true class, if the file has it.
        test_mask : ndarray of shape (n_samples,) or None
            True on the test rows of a ready split.
        test_masks : ndarray of shape (n_splits, n_samples) or None
            True on the test rows of each split stored under ``te_idx``.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from scipy.io import savemat
    >>> from weaksk.datasets import load_mat
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "tiny.mat")
    ...     savemat(path, {"X": [[0.1], [0.2], [0.3]], "Y_P": [[1, 0], [1, 1], [0, 1]]})
    ...     load_mat(path).candidates
    array([[1, 0],
           [1, 1],
           [0, 1]])
    """
    variables = _read_variables(path)
    structs = [
        {name: value[name].item() for name in value.dtype.names}
        for value in variables.values()
        if value.dtype.names and value.size == 1
    ]
    for fields, prefix in product([variables, *structs], ["", "train_"]):
        if all(_key(fields, prefix, role) for role in ("data", "candidates")):
            return _read_set(fields, prefix)
    raise ValueError(
        f"{os.fspath(path)!r} holds no features and candidates under known names. "
        f"Keys found: {[*chain(variables, *structs)]}. Expected one of {_KEYS['data']} "
        f"and one of {_KEYS['candidates']}; read other layouts with scipy.io.loadmat."
    )


def _read_variables(path: str | os.PathLike[str]) -> dict[str, Any]:
    with open(path, "rb") as file:
        try:
            variables = loadmat(file, mat_dtype=True)
        except Exception as error:  # SciPy's errors on a damaged file share no type.
            raise ValueError(
                f"{os.fspath(path)!r} is damaged, or not a MATLAB file of version 7 "
                f"or earlier ({error}). Save it again with save(..., '-v7')."
            ) from error
    return {key: value for key, value in variables.items() if key[:2] != "__"}


def _key(fields: dict[str, Any], prefix: str, role: str) -> str | None:
    by_lower_case = {key.lower(): key for key in fields}
    keys = (by_lower_case.get(prefix + alias) for alias in _KEYS[role])
    return next(filter(None, keys), None)


def _read_set(fields: dict[str, Any], prefix: str) -> Bunch:
    train = _read_part(fields, prefix)
    if not (prefix and _key(fields, "test_", "data")):
        has_splits = not prefix and "te_idx" in fields
        n_samples = len(train.candidates)
        masks = _test_masks(fields["te_idx"], n_samples) if has_splits else None
        return Bunch(**train, test_mask=None, test_masks=masks)
    test = _read_part(fields, "test_", train.candidates.shape[1])
    stack = sparse.vstack if sparse.issparse(train.data) else np.vstack
    has_target = train.target is not None and test.target is not None
    return Bunch(
        data=stack([train.data, test.data]),
        candidates=np.vstack([train.candidates, test.candidates]),
        target=np.r_[train.target, test.target] if has_target else None,
        test_mask=np.repeat([False, True], [len(p.candidates) for p in (train, test)]),
        test_masks=None,
    )


def _read_part(fields: dict[str, Any], prefix: str, n_classes: int = 0) -> Bunch:
    data_key, candidates_key, target_key = (_key(fields, prefix, r) for r in _KEYS)
    data = _numbers(fields, data_key)
    convert = sparse.csr_matrix if sparse.issparse(data) else np.ascontiguousarray
    if candidates_key is None:
        candidates = np.ones((data.shape[0], n_classes), dtype=np.int64)
    else:
        candidates = _indicators(fields, candidates_key, data.shape[0])
    target = _target(fields, target_key, *candidates.shape) if target_key else None
    return Bunch(data=convert(data), candidates=candidates, target=target)


def _numbers(fields: dict[str, Any], key: Any) -> Matrix:
    value = fields[key]
    if value.dtype.kind not in "biuf" or value.ndim != 2:
        raise ValueError(
            f"{key!r} is not a matrix of numbers. Keys found: {[*fields]}."
        )
    return value


def _indicators(fields: dict[str, Any], key: str, n_samples: int) -> Array:
    """Return a label matrix as 0/1, with one row per row of the features."""
    matrix = dense(_numbers(fields, key))
    if n_samples not in matrix.shape:
        raise ValueError(
            f"{key!r} has shape {matrix.shape}, but the features have {n_samples} "
            f"rows. Keys found: {[*fields]}."
        )
    if not (np.isin(matrix, (0, 1)).all() or np.isin(matrix, (-1, 1)).all()):
        raise ValueError(
            f"{key!r} must hold 0 and 1, or -1 and 1, but holds "
            f"{name_some(np.unique(matrix))}. Keys found: {[*fields]}."
        )
    # Only the key tells how a square matrix lies: "...target" has classes as rows.
    is_square = matrix.shape[0] == matrix.shape[1]
    turned = key.lower().endswith("target") if is_square else len(matrix) != n_samples
    return np.ascontiguousarray((matrix.T if turned else matrix) == 1, np.int64)


def _target(fields: dict[str, Any], key: str, n_samples: int, n_classes: int) -> Array:
    """Return true classes as column numbers, from indicators or from numbers."""
    values = dense(_numbers(fields, key))
    if values.size == n_samples:
        first = min(values.min(), 1)  # MATLAB counts from 1, unless a 0 shows otherwise
        if first >= 0 and np.isin(values - first, np.arange(n_classes)).all():
            return (values.ravel() - first).astype(np.int64)
    else:
        one_hot = _indicators(fields, key, n_samples)
        if one_hot.shape[1] == n_classes and (one_hot.sum(axis=1) == 1).all():
            return one_hot.argmax(axis=1)
    raise ValueError(
        f"{key!r} must give each row exactly one of the {n_classes} classes. "
        f"Keys found: {[*fields]}."
    )


def _test_masks(stored: Matrix, n_samples: int) -> Array:
    """Read splits stored as a matrix or cell array of masks or of row numbers."""
    stored = dense(stored)
    if stored.dtype == object:
        splits = [dense(cell).ravel() for cell in stored.ravel()]
    else:
        splits = list(stored.T if stored.shape[0] > stored.shape[1] else stored)
    return np.array([_test_mask(split, n_samples) for split in splits])


def _test_mask(split: Array, n_samples: int) -> Array:
    if len(split) == n_samples and np.isin(split, (0, 1)).all():
        return split == 1
    numbers = np.arange(1, n_samples + 1)
    if len(strays := np.setdiff1d(split, numbers)):
        raise ValueError(
            f"'te_idx' holds {name_some(strays)}, but the rows are numbered from 1 to "
            f"{n_samples}. Correct it, or read the file with scipy.io.loadmat."
        )
    return np.isin(numbers, split)
