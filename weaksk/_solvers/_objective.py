"""The penalised mean loss of a linear model, and its gradient."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from weaksk._solvers._problem import Problem
from weaksk._solvers._rows import LARGE, Block, Summer, Terms
from weaksk._utils import Array, Matrix, row_blocks
from weaksk.losses._base import Loss


@dataclass(frozen=True)
class Objective:
    """mean(weight * loss(X W + b, targets)) + penalty / 2 * |W|^2 + lasso * |W|_1.

    The parameters are one array: W, with b as its last row. The gradient leaves out
    the last term, which each solver treats in its own way.
    """

    problem: Problem
    loss: Loss
    """The problem's loss, or a smoothed one in its place."""
    sum: Summer
    dtype: type

    def __call__(self, parameters: Array) -> tuple[float, Array]:
        value, gradient = self.mean_loss(parameters)
        gradient[:-1] += self.problem.penalty * parameters[:-1]
        return value + self.penalties(parameters), gradient

    def penalties(self, parameters: Array) -> float:
        coef, lasso = parameters[:-1], self.problem.lasso
        ridge = self.problem.penalty / 2 * float(np.vdot(coef, coef))
        return ridge + lasso * float(np.abs(coef).sum()) if lasso else ridge

    def mean_loss(self, parameters: Array) -> tuple[float, Array]:
        """Return the value and the gradient without the penalty: one pass."""
        terms = partial(block_terms, self.loss, parameters.astype(self.dtype))
        value, gradient = self.sum(terms)
        gradient[-1] *= self.problem.fit_intercept
        gradient /= self.problem.total_weight
        return float(value) / self.problem.total_weight, gradient

    @property
    def centred(self) -> bool:
        """Whether the optimum lies where the classes' parameters sum to zero."""
        is_ridge = not self.problem.l1_ratio
        return (
            self.loss.traits.shift_invariant and self.problem.n_scores > 1 and is_ridge
        )


def block_terms(loss: Loss, parameters: Array, block: Block) -> Terms:
    """Return a block's weighted sum of losses, and its gradient in the parameters."""
    X, targets, weight, _ = block
    # A trial step may overflow; the line search then sees a value that is not finite.
    with np.errstate(all="ignore"):
        if parameters.any():
            scores = scores_of(parameters, loss, X)
        else:  # The first pass of a fit can skip half its work.
            scores = np.zeros_like(targets)
        value, gradient = loss.value_and_gradient(scores, targets)
        if parameters.shape[1] == 1:
            value = value * loss.traits.binary_weight
            scale = loss.traits.binary_scale * loss.traits.binary_weight
            gradient = (gradient[:, 1:] - gradient[:, :1]) * scale
        if weight is not None:
            value, gradient = value * weight, gradient * weight[:, None]
        sums = np.empty_like(parameters)
        if sparse.issparse(X):
            sums[:-1] = X.T @ gradient
        else:
            strips = _strips(X, parameters)
            sums[:-1].T[:] = sum(gradient[s].T @ X[s] for s in strips)
        sums[-1] = np.ones(len(value), gradient.dtype) @ gradient
        return value.sum(dtype=np.float64), sums


def linear_scores(X: Matrix, parameters: Array) -> Array:
    """Return X W + b laid out class by class, where sums over classes are fastest."""
    coef = parameters[:-1]
    if sparse.issparse(X):
        return np.add(X @ coef, parameters[-1], order="F")
    scores = np.empty((len(X), coef.shape[1]), np.result_type(X, coef), order="F")
    for strip in _strips(X, parameters):
        np.matmul(coef.T, X[strip].T, out=scores[strip].T)
    scores += parameters[-1]
    return scores


def _strips(X: Array, parameters: Array) -> Iterable[slice]:
    """Cut rows so that BLAS need not copy them, which with few classes is most work."""
    if 4 * parameters.size * parameters.shape[1] > LARGE:
        return [slice(None)]
    return row_blocks(len(X), parameters.size, LARGE)


def scores_of(parameters: Array, loss: Loss, X: Matrix) -> Array:
    """Return a linear model's score for each class."""
    return class_scores(linear_scores(X, parameters), loss)


def class_scores(scores: Array, loss: Loss) -> Array:
    """Spread the one score of a two-class model over both classes."""
    if scores.shape[1] > 1:
        return scores
    signs = np.array([[-1], [1]], dtype=scores.dtype)
    return (signs * loss.traits.binary_scale * scores.T).T
