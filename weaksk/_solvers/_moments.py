"""Passes that measure moments of the features: plain, or weighted by curvature.

Where a pass uses only some rows, it picks them by their position in the whole data,
so that the result does not depend on how the rows are cut into blocks.
"""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
from scipy import constants, sparse

from weaksk._solvers._centring import N_SEEN
from weaksk._solvers._hessian import Diagonals, Grams, Hessian
from weaksk._solvers._objective import Objective, scores_of
from weaksk._solvers._rows import BLOCK_CELLS, Block, Terms, is_tiny
from weaksk._utils import Array, Matrix, dense
from weaksk.losses._base import Loss

# A Gram matrix is measured on this many rows per feature, plus one in this many of a
# class's rows.
PICKS = 8


def check_squares(squares: Array) -> None:
    """Refuse features whose squares leave no room in float64."""
    if not np.abs(squares).max() < 1e185:
        raise ValueError("The features are too large to square safely. Scale them.")


@np.errstate(all="ignore")
def plain_moments(objective: Objective, full: bool) -> Hessian:
    """Return the weighted means, as the Hessian that a curvature of 1 would give."""
    problem = objective.problem
    n_rows, n_features = problem.rows.shape
    # As many rows as cost about one pass, but enough for a steady estimate.
    share = PICKS * max(problem.n_classes / n_features, n_features / n_rows / 2)
    if full and (
        share > 1 / 2
        or problem.rows.is_sparse
        or is_tiny(problem.rows.shape, problem.n_classes)
    ):
        return Grams(objective.sum(_gram_terms)[0][None] / problem.total_weight)
    (moments,) = objective.sum(lambda block: _diagonals(block.X, block.weight))
    moments /= problem.total_weight
    gram = np.zeros((1, 1))
    if full:
        gram = objective.sum(lambda block: _gram_terms(_thinned(block, share)))[0]
    if not gram[-1, -1]:
        return Diagonals(moments)
    gram /= gram[-1, -1]
    # A rare feature may be absent from the rows that were used.
    first, second = np.split(moments[:-1, 0], 2)
    missed = second - first**2 - 2 * (gram.diagonal() - gram[-1] ** 2)[:-1]
    gram[np.diag_indices(n_features)] += np.maximum(missed, 0)
    return Grams(gram[None])


def curved_diagonals(objective: Objective, parameters: Array) -> Diagonals:
    """Return the diagonal form of the mean loss's Hessian."""
    curvature = partial(_curvature, objective.loss, parameters.astype(objective.dtype))
    (sums,) = objective.sum(lambda block: _diagonals(block.X, curvature(block)))
    return Diagonals(sums / objective.problem.total_weight)


def curved_grams(objective: Objective, parameters: Array, pooled: bool) -> Grams:
    """Return the mean loss's Hessian for each score, or pooled over them.

    Few rows lie near a class's boundary, so rows are picked in proportion to their
    curvature, and one that has more than the step between picks always is.
    """
    problem = objective.problem
    n_rows, n_features = problem.rows.shape
    loss, parameters = objective.loss, parameters.astype(objective.dtype)

    def curvature(block: Block) -> Array:
        h = _curvature(loss, parameters, block).T
        return h.mean(axis=0, keepdims=True) if pooled else h

    step = np.zeros(1 if pooled else problem.n_scores)
    if not is_tiny(problem.rows.shape, problem.n_classes):
        seen = min(1, N_SEEN * problem.n_classes / n_rows)

        def look(block: Block) -> Terms:
            return (curvature(_thinned(block, seen)).sum(axis=1, dtype=np.float64),)

        n_picks = PICKS * n_features + n_rows / problem.n_classes / PICKS
        step = objective.sum(look)[0] / seen / n_picks

    def pick(block: Block) -> Terms:
        drawn = _lots(block).astype(block.targets.dtype)
        h, steps = curvature(block), step.astype(drawn.dtype)[:, None]
        is_picked = h > steps * drawn
        rows = np.flatnonzero(is_picked.any(axis=0))
        weight = np.maximum(h[:, rows], steps) * is_picked[:, rows]
        ones = np.ones((len(rows), 1), drawn.dtype)
        return np.hstack([dense(block.X[rows]), ones]), weight

    (grams,) = objective.sum(pick, _grams_of_picks)
    grams /= problem.total_weight
    return Grams(grams)


def _lots(block: Block) -> Array:
    """Return a number from 0 to 1 for each row, by which to pick a share of them.

    It is the position times the golden ratio, modulo 1. Such numbers are spread
    evenly, and have no period that sorted or cycling classes could match.
    """
    multiples = (block.start + np.arange(block.X.shape[0])) * constants.golden
    return multiples - np.floor(multiples)


def _thinned(block: Block, share: float) -> Block:
    """Return the rows whose lot is below a share."""
    rows = np.flatnonzero(_lots(block) < share)
    weight = None if block.weight is None else block.weight[rows]
    return Block(block.X[rows], block.targets.T.take(rows, 1).T, weight, block.start)


@np.errstate(all="ignore")
def _diagonals(X: Matrix, h: Array | None) -> Terms:
    h = np.ones(X.shape[0], X.dtype) if h is None else h
    h = h[:, None] if h.ndim == 1 else h
    if sparse.issparse(X):
        squares = sparse.csr_array((X.data**2, X.indices, X.indptr), X.shape)
    else:
        squares = X**2
    return (np.vstack([X.T @ h, squares.T @ h, h.sum(axis=0)]),)


@np.errstate(all="ignore")
def _gram_terms(block: Block) -> Terms:
    """Return the weighted sum of [x, 1] [x, 1]'."""
    X, _, weight, _ = block
    root = np.ones(X.shape[0], X.dtype) if weight is None else np.sqrt(weight)
    if weight is not None:
        X = X.multiply(root[:, None]) if sparse.issparse(X) else X * root[:, None]
    gram = np.empty((X.shape[1] + 1,) * 2, X.dtype)
    gram[:-1, :-1] = dense(X.T @ X)
    gram[-1, :-1] = gram[:-1, -1] = X.T @ root
    gram[-1, -1] = root @ root
    return (gram,)


def _grams_of_picks(picks: Iterable[Terms]) -> Terms:
    """Sum a Gram matrix for each score, from the picks of many blocks at a time."""
    held: list[Terms] = []
    total, n_cells = 0, 0
    for X, weight in picks:
        # Adding to the total is worth it once the picks outweigh it.
        if n_cells > max(BLOCK_CELLS, len(weight) * X.shape[1] ** 2):
            total, held, n_cells = _add_grams(total, held), [], 0
        held.append((X, weight.T))
        n_cells += X.size + weight.size
    return (_add_grams(total, held),)


def _add_grams(total: Any, picks: list[Terms]) -> Any:
    X, weights = map(np.concatenate, zip(*picks, strict=True))
    grams = np.empty((weights.shape[1], X.shape[1], X.shape[1]), X.dtype)
    for gram, weight in zip(grams, weights.T, strict=True):
        rows = np.flatnonzero(weight > 0)
        scaled = X.take(rows, axis=0)
        scaled *= np.sqrt(weight[rows, None])
        np.matmul(scaled.T, scaled, out=gram)
    return np.add(grams, total, out=grams)


def _curvature(loss: Loss, parameters: Array, block: Block) -> Array:
    """Return the weighted second derivative of each row's loss in each score."""
    scores = scores_of(parameters, loss, block.X)
    h = loss.curvature(scores, block.targets)
    assert h is not None
    if loss.traits.shift_invariant:
        h -= h * h / (h.sum(axis=1, keepdims=True) + np.finfo(h.dtype).tiny)
        np.maximum(h, 0, out=h)
    if parameters.shape[1] == 1:
        scale = loss.traits.binary_scale**2 * loss.traits.binary_weight
        h = h.sum(axis=1, keepdims=True) * (scale * (1 + loss.traits.shift_invariant))
    return h if block.weight is None else h * block.weight[:, None]
