"""Approximate inverse Hessians, in whose coordinates the problem is round."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np
from scipy import linalg, sparse

from weaksk._solvers._objective import Objective
from weaksk._solvers._rows import Block, Terms
from weaksk._utils import Array, dense

Preconditioner: TypeAlias = Callable[[Array], Array]


@dataclass(frozen=True)
class Moments:
    """The features' weighted mean, and their second moments about it."""

    mean: Array
    """Zero in a model without intercept."""
    variance: Array
    covariance: Array | None
    """None where the features are too many."""


def measure(
    objective: Objective, shape: tuple[int, int], is_sparse: bool, n_scores: int
) -> Moments:
    """Take the moments in one pass."""
    n_rows, n_features = shape
    limit = 500 if is_sparse else np.clip(2 * n_rows, 500, 4096)
    stride = 0
    if n_features <= limit:
        # As many rows as cost three passes, but enough for a steady estimate.
        stride = max(1, min(n_features // (16 * n_scores), n_rows // (8 * n_features)))
        if n_rows * n_features**2 < 1e8:
            stride = 1
    first, second, *sampled = objective.sum(partial(_moment_terms, stride))
    mean = first / objective.total_weight * objective.fit_intercept
    variance = np.maximum(second / objective.total_weight - mean**2, 0)
    if not sampled or not sampled[2]:
        return Moments(mean, variance, None)
    gram, sample_first, sample_weight = sampled
    sample_mean = sample_first / sample_weight * objective.fit_intercept
    covariance = gram / sample_weight - np.outer(sample_mean, sample_mean)
    if stride > 1:
        # A rare feature may be absent from the sample.
        missed = np.maximum(variance / 2 - np.diag(covariance), 0)
        covariance[np.diag_indices(n_features)] += 2 * missed
    return Moments(mean, variance, covariance)


def _moment_terms(stride: int, block: Block) -> Terms:
    X, _, weight = block
    root = np.ones(X.shape[0], X.dtype) if weight is None else np.sqrt(weight)
    with np.errstate(all="ignore"):
        if weight is not None:
            X = (
                sparse.diags_array(root) @ X
                if sparse.issparse(X)
                else X * root[:, None]
            )
        first = X.T @ root
        if stride == 1:
            gram = dense(X.T @ X)
            return first, np.diag(gram), gram, first, root @ root
        if sparse.issparse(X):
            second = np.bincount(X.indices, X.data**2, X.shape[1])
        else:
            second = np.einsum("ij,ij->j", X, X)
        if not stride:
            return first, second
        X, root = X[::stride].copy(), root[::stride]
        return first, second, dense(X.T @ X), X.T @ root, root @ root


def whitening(objective: Objective, moments: Moments, n_scores: int) -> Preconditioner:
    """Invert the Hessian that a constant curvature in the scores would give."""
    curvature = 0.3 / max(n_scores, 2) if objective.loss._softmax_link else 0.3
    rounding = (
        100 * np.finfo(objective.dtype).eps * (moments.variance + moments.mean**2)
    )
    ridge = objective.penalty + curvature * rounding + 1e-300
    if moments.covariance is None:
        scale = (1 / (curvature * moments.variance + ridge))[:, None]
        solve = partial(np.multiply, scale)
    else:
        solve = partial(np.matmul, _inverse(curvature * moments.covariance, ridge))

    def precondition(gradient: Array) -> Array:
        step = np.empty_like(gradient)
        step[:-1] = solve(gradient[:-1] - np.outer(moments.mean, gradient[-1]))
        step[-1] = gradient[-1] / curvature - moments.mean @ step[:-1]
        return step

    return precondition


def _inverse(matrix: Array, ridge: Array) -> Array:
    """Invert a nearly positive matrix plus a ridge, which grows until it is one."""
    while True:
        factor, failed = linalg.lapack.dpotrf(matrix + np.diag(ridge), lower=True)
        if not failed:
            lower = linalg.lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
            return lower + np.tril(lower, -1).T
        ridge = ridge * 10
