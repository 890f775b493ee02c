"""Moments of the features: plain, and weighted by the curvature of the loss."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from weaksk._solvers._objective import Objective, class_scores, linear_scores
from weaksk._solvers._rows import Block, Terms
from weaksk._utils import Array, Matrix, dense
from weaksk.losses._base import Loss


@dataclass(frozen=True)
class Moments:
    """Weighted means of x, of its squares and of [x, 1] [x, 1]'."""

    first: Array
    second: Array
    gram: Array | None
    """None where the features are too many."""


def plain_moments(objective: Objective) -> Moments:
    """Take the moments in one pass."""
    problem = objective.problem
    n_rows, n_features = problem.rows.shape
    limit = 500 if problem.rows.is_sparse else np.clip(2 * n_rows, 500, 4096)
    if n_features > limit:
        stride = 0
    elif n_rows * n_features**2 < 1e8:
        stride = 1
    else:
        # As many rows as cost three passes, but enough for a steady estimate.
        by_cost = n_features // (16 * problem.n_scores)
        stride = max(1, min(by_cost, n_rows // (4 * n_features)))
    first, second, *gram = objective.sum(partial(_plain_terms, stride))
    first, second = first / problem.total_weight, second / problem.total_weight
    if not gram or not gram[0][-1, -1]:
        return Moments(first, second, None)
    matrix = gram[0] / gram[0][-1, -1]
    if stride > 1:
        # A rare feature may be absent from the rows that were used.
        missed = second - first**2 - 2 * (matrix.diagonal() - matrix[-1] ** 2)[:-1]
        matrix[np.diag_indices(n_features)] += np.maximum(missed, 0)
    return Moments(first, second, matrix)


def _plain_terms(stride: int, block: Block) -> Terms:
    X, _, weight = block
    share = np.ones(X.shape[0], X.dtype) if weight is None else weight
    with np.errstate(all="ignore"):
        if stride == 1:
            gram = _gram(X, weight)
            return gram[-1, :-1], gram.diagonal()[:-1], gram
        terms = X.T @ share, _squared(X).T @ share
        if not stride:
            return terms
        return *terms, _gram(X[::stride].copy(), share[::stride])


def _squared(X: Matrix) -> Matrix:
    if sparse.issparse(X):
        return sparse.csr_array((X.data**2, X.indices, X.indptr), X.shape)
    return X**2


def _gram(X: Matrix, weight: Array | None) -> Array:
    """Return the weighted sum of [x, 1] [x, 1]'."""
    root = np.ones(X.shape[0], X.dtype) if weight is None else np.sqrt(weight)
    if weight is not None:
        X = sparse.diags_array(root) @ X if sparse.issparse(X) else X * root[:, None]
    gram = np.empty((X.shape[1] + 1,) * 2, X.dtype)
    gram[:-1, :-1] = dense(X.T @ X)
    gram[-1, :-1] = gram[:-1, -1] = X.T @ root
    gram[-1, -1] = root @ root
    return gram


def curved_diagonals(objective: Objective, parameters: Array) -> Terms:
    """Return, per score, the mean of h, of h x and of h x^2; h is the curvature."""
    terms = partial(_diagonal_terms, objective.loss, parameters.astype(objective.dtype))
    return tuple(term / objective.problem.total_weight for term in objective.sum(terms))


def _diagonal_terms(loss: Loss, parameters: Array, block: Block) -> Terms:
    h = _curvature(loss, parameters, block)
    return h.sum(axis=0), block.X.T @ h, _squared(block.X).T @ h


def curved_grams(
    objective: Objective, parameters: Array, share: float | None, pooled: bool
) -> Array:
    """Return the mean of h [x, 1] [x, 1]' for each score, or pooled over them.

    Each is estimated from a ``share`` of the rows, picked in proportion to h, since
    few rows lie near a class's boundary. With None, all rows are used.
    """
    parameters = parameters.astype(objective.dtype)
    pick = partial(_pick_rows, objective.loss, parameters, share, pooled)
    return objective.sum(pick, _grams_of_picks)[0] / objective.problem.total_weight


def _pick_rows(
    loss: Loss, parameters: Array, share: float | None, pooled: bool, block: Block
) -> Terms:
    h = _curvature(loss, parameters, block).T
    if pooled:
        h = h.mean(axis=0, keepdims=True)
    if share is None:
        return np.broadcast_to(dense(block.X), (len(h), *block.X.shape)), h
    n_picks = int(np.ceil(share * h.shape[1]))
    # Evenly spaced picks along the running total of h, for all scores in one search.
    running, mass = h.cumsum(dtype=np.float64), h.sum(axis=1, dtype=np.float64)
    spots = mass.cumsum()[:, None] - np.outer(mass, np.arange(0.5, n_picks) / n_picks)
    rows = np.searchsorted(running, spots[:, ::-1].ravel()) % h.shape[1]
    weight = np.repeat(mass[:, None] / n_picks, n_picks, axis=1).astype(h.dtype)
    return dense(block.X[rows]).reshape(len(h), n_picks, -1), weight


def _grams_of_picks(picks: Iterable[Terms]) -> Terms:
    X, weight = (np.concatenate(parts, axis=1) for parts in zip(*picks, strict=True))
    return (np.stack(list(map(_gram, X, weight))),)


def _curvature(loss: Loss, parameters: Array, block: Block) -> Array:
    """Return the weighted second derivative of each row's loss in each score."""
    scores = class_scores(linear_scores(block.X, parameters), loss)
    h = loss._curvature(scores, block.targets)
    assert h is not None
    if loss._shift_invariant:
        h -= h * h / (h.sum(axis=1, keepdims=True) + np.finfo(h.dtype).tiny)
        np.maximum(h, 0, out=h)
    if parameters.shape[1] == 1:
        scale = loss._binary_scale**2 * loss._binary_weight
        h = h.sum(axis=1, keepdims=True) * (scale * (1 + loss._shift_invariant))
    return h if block.weight is None else h * block.weight[:, None]
