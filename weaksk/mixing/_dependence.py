"""Labellers who err together: how much, and what a vote of each is then worth.

Entry (j, k) of a dependence is the share of j's votes that k merely repeats. The
mean of m votes whose errors correlate by r is worth m / (1 + (m - 1) r) independent
ones, so j's likelihood is raised to one over 1 plus the sum of its row.
"""

from typing import Any

import numpy as np
from scipy import sparse

from weaksk._utils import Array, Matrix
from weaksk._utils._constants import MOST_WORK, STANDARD_ERRORS
from weaksk.labels._votes import Votes


def _some_rows(votes: Votes, weight: Array) -> Array:
    """Return evenly spaced rows that have a vote and a weight."""
    rows = np.flatnonzero((votes.per_row > 0) & (weight > 0))
    work = votes.n_classes * np.square(votes.per_row[rows], dtype=float).sum()
    return rows[:: 1 + int(work / MOST_WORK)]


def by_agreement(votes: Votes, weight: Array) -> Matrix:
    """Guess the dependence from the votes' own correlation, to the fourth power.

    It takes good labellers for dependent too, but as a start it keeps copies from
    passing for the truth, after which their errors could not be seen.
    """
    some = _some_rows(votes, weight)
    votes, weight = votes[some], weight[some]
    (rows, column), cast = votes.pairs(), votes.cast(weight)
    usual = cast / cast.sum(axis=1, keepdims=True).clip(1e-300)
    residual = (votes.shares - usual[votes.who])[column]
    return _repeats(votes, weight, residual * np.sqrt(weight[rows, None]), power=4)


def by_errors(votes: Votes, weight: Array, posterior: Array) -> Matrix:
    """Correlate being right, given the class."""
    some = _some_rows(votes, weight)
    votes, weight, posterior = votes[some], weight[some], posterior[some]
    rows, column = votes.pairs()
    mass = votes.matrix.T @ (weight[:, None] * posterior)
    right = votes.by_labeller(mass * votes.says) + 0.5
    usual = right / (votes.by_labeller(mass) + 1)
    residual = (votes.says - usual[votes.who])[column]
    return _repeats(
        votes, weight, residual * np.sqrt(weight[:, None] * posterior)[rows]
    )


def by_firing(votes: Votes, weight: Array, target: Array, rate: Array) -> Matrix:
    """Return how much more often than ``rate`` rules of one class fire together.

    ``target`` is each rule's class, and -1 for other labellers.
    """
    some = _some_rows(votes, weight)
    votes, weight = votes[some], weight[some]
    fired = _spread(votes, np.sqrt(weight[votes.pairs()[0], None]))
    both = (fired.T @ fired).tocoo()
    j, k, n_fired = both.row, both.col, both.diagonal()
    expected = n_fired[j] * rate[k]
    excess = both.data - expected - 3 * STANDARD_ERRORS * np.sqrt(expected)
    share = excess / (n_fired[j] - expected).clip(1e-300)
    return _off_diagonal(both, share * ((target[j] == target[k]) & (target[j] >= 0)))


def _repeats(votes: Votes, weight: Array, residual: Array, power: int = 1) -> Matrix:
    """Return the correlation of residuals, times how often k votes when j does."""
    root = np.sqrt(weight[votes.pairs()[0], None])
    voted, R = _spread(votes, root), _spread(votes, residual)
    both = (voted.T @ voted).tocoo()
    if not both.nnz:
        return sparse.csr_array(both)
    j, k = both.row, both.col
    squares = _spread(votes, (residual**2).sum(axis=1, keepdims=True) / root).T @ voted
    scale = np.sqrt(_at(squares, j, k) * _at(squares, k, j)).clip(1e-300)
    correlation = _at(R.T @ R, j, k) / scale
    doubt = 3 * STANDARD_ERRORS / np.sqrt(both.data)
    clear = np.maximum(correlation - doubt, 0) / (1 - doubt).clip(1e-3)
    return _off_diagonal(both, clear**power * both.data / both.diagonal()[j])


def _spread(votes: Votes, values: Array) -> Matrix:
    """Lay a vector for each vote out in its labeller's column."""
    (rows, column), width = votes.pairs(), values.shape[1]
    cells = (
        (width * rows[:, None] + np.arange(width)).ravel(),
        votes.who[column].repeat(width),
    )
    shape = votes.shape[0] * width, votes.n_labellers
    return sparse.csr_array((values.ravel(), cells), shape)


def _at(matrix: Matrix, j: Array, k: Array) -> Any:
    return np.ravel(sparse.csr_matrix(matrix)[j, k])


def _off_diagonal(pairs: Matrix, values: Array) -> Matrix:
    kept = (values > 0) & (pairs.row != pairs.col)
    cells = pairs.row[kept], pairs.col[kept]
    return sparse.csr_array((np.minimum(values[kept], 1), cells), pairs.shape)
