"""Stratified folds for weak labels, on arrays."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_random_state

from weaksk._utils import Array, Matrix, row_blocks


def assign_folds(rows: Matrix, n_splits: int, random_state: Any = None) -> Array:
    """Give each row a test fold, so that every fold holds the same mix of labels.

    Fold sizes differ by at most one, and so do the counts of each label pattern and
    of the rarest class. On one-hot rows this is ordinary stratification.

    Parameters
    ----------
    rows : {ndarray, sparse matrix} of shape (n_samples, n_classes)
        Candidates, likelihood rows or vote counts. A row's pattern is the set of
        its largest entries.
    n_splits : int
        Number of folds.
    random_state : int, RandomState or None, default=None
        None does not shuffle: rows of one pattern go to the folds in runs.

    Returns
    -------
    folds : ndarray of shape (n_samples,)
        Integers from 0 to ``n_splits - 1``.
    """
    n_samples = rows.shape[0]
    if n_splits > n_samples:
        raise ValueError(
            f"Cannot have number of splits n_splits={n_splits} greater than the "
            f"number of samples: n_samples={n_samples}. Use fewer splits."
        )
    order, keys = _order_by_pattern(largest_entries(rows), random_state)
    pattern = np.cumsum(np.r_[False, keys[1:] != keys[:-1]])
    dealt = np.arange(n_samples) % n_splits
    folds = np.empty(n_samples, dtype=np.intp)
    folds[order] = np.sort(pattern * n_splits + dealt) % n_splits
    return folds


def assign_groups(
    marks: Matrix, weight: Array, groups: Array, n_splits: int, random_state: Any = None
) -> Array:
    """Give each row a test fold, the same for all rows of a group, numbered from 0.

    Small groups are dealt out as rows are. If one could unbalance a fold, each goes,
    the largest first, to the fold that has least of its classes and of all rows.
    """
    members = sparse.csr_array((weight, (groups, np.arange(len(groups)))))
    loads, sizes = members @ marks, members.sum(axis=1)
    if sizes.max() < sizes.sum() / (10 * n_splits * marks.shape[1]):
        return assign_folds(loads, n_splits, random_state)[groups]
    shares = np.column_stack([loads.toarray(), sizes])
    shares /= np.maximum(shares.sum(axis=0), 1e-300)
    shares[:, -1] *= np.sqrt(marks.shape[1])  # Size counts as all the classes do.
    order = np.arange(len(sizes))
    if random_state is not None:
        check_random_state(random_state).shuffle(order)
    order = order[np.argsort(-sizes[order], kind="stable")]
    held, folds = np.zeros((n_splits, shares.shape[1])), np.empty(len(sizes), np.intp)
    for group in order:
        folds[group] = np.argmin(held @ shares[group])
        held[folds[group]] += shares[group]
    return folds[groups]


def hold_out(
    rows: Matrix, n_train: int, n_test: int, rng: np.random.RandomState
) -> tuple[Array, Array]:
    """Draw stratified training and test rows, each in random order.

    If there is room, the training rows include one of every class.
    """
    patterns = largest_entries(rows)
    order, _ = _order_by_pattern(patterns, rng)
    by_class = patterns[order].tocsc()
    kept = np.unique(
        by_class.indices[by_class.indptr[:-1][np.diff(by_class.indptr) > 0]]
    )
    kept = kept[:n_train]

    def spaced(pool: Array, n: int) -> tuple[Array, Array]:
        chosen = ((np.arange(n) + rng.uniform()) * len(pool) / max(n, 1)).astype(int)
        return pool[chosen], np.delete(pool, chosen)

    test, rest = spaced(np.delete(order, kept), n_test)
    train, _ = spaced(rest, n_train - len(kept))
    return rng.permutation(np.r_[order[kept], train]), rng.permutation(test)


def _order_by_pattern(patterns: Matrix, random_state: Any) -> tuple[Array, Array]:
    """Order the rows so that any evenly spaced selection is a stratified sample.

    A pattern is read as a binary number whose highest digit is the rarest class,
    so rare classes and equal patterns form unbroken runs, and unlabelled rows come
    last. Returns the order, and those numbers in that order.
    """
    n_samples, n_classes = patterns.shape
    counts = np.bincount(patterns.indices, minlength=n_classes)
    rank = np.argsort(np.argsort(counts, kind="stable"))
    step = min(1, np.finfo(float).maxexp / n_classes)  # The sums must not overflow.
    digits = 2.0 ** ((n_classes // 2 - rank) * step)
    order = np.arange(n_samples)
    if random_state is not None:
        rng = check_random_state(random_state)
        rng.shuffle(order)
        # Signs move whole runs about: the only shuffle when no two rows are alike.
        digits *= rng.choice([-1, 1], n_classes)
    keys = patterns @ digits
    keys[np.diff(patterns.indptr) == 0] = np.inf
    order = order[np.argsort(keys[order], kind="stable")]
    return order, keys[order]


def largest_entries(rows: Matrix) -> Matrix:
    """Mark the largest entries of each row in a sparse matrix; none if all tie."""
    if not sparse.issparse(rows):
        marks = []
        for block in (rows[part] for part in row_blocks(*rows.shape)):
            mark = block == block.max(axis=1, keepdims=True)
            marks.append(sparse.csr_array(mark & ~mark.all(axis=1, keepdims=True)))
        return sparse.vstack(marks, format="csr")
    marked = sparse.csr_array(rows, copy=True)
    marked.sum_duplicates()
    largest, least = (m.toarray().ravel() for m in (marked.max(1), marked.min(1)))
    row = np.repeat(np.arange(rows.shape[0]), np.diff(marked.indptr))
    marked.data = (marked.data == largest[row]) & (largest != least)[row]
    marked.eliminate_zeros()
    return marked
