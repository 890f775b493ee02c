"""Kernel ridge regression on weak labels, by EM on leave-one-out predictions.

Ridge regression gives each row's prediction without that row in closed form:
(fitted - h * target) / (1 - h), with h the row's leverage. So an E step that no row
can bias in its own favour costs two matrix products, and no refit.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from weaksk._utils import Array, Matrix, normalise, row_blocks, softmax
from weaksk.estimators._em import posterior
from weaksk.estimators._kernel_map import factorise, kernel_matrix
from weaksk.estimators._trees import Part
from weaksk.losses._base import row_dot
from weaksk.losses._softmax import MarginalLikelihood
from weaksk.model_selection._auto_features import State

_MAX_ROUNDS = 15
# The rounds end when one moves less of the mean posterior than this.
_SETTLED = 1e-3
# Scores near 0 and 1 are multiplied by a sharpness before the softmax.
_FIRST_SHARPNESS, _MOST_SHARPNESS = 8.0, 50.0


@dataclass(frozen=True)
class Design:
    """Centred kernel features and a column of ones, with their Gram matrix."""

    kernel: State
    basis: Array
    mean: Array
    features: Array
    gram: Array

    def restrict(self, rows: Array, weight: Array) -> "Design":
        """Keep some rows; the others' part is taken off the Gram matrix."""
        rest = np.setdiff1d(np.arange(len(weight)), rows)
        gram = self.gram - _gram(self.features[rest], weight[rest])
        return replace(self, features=self.features[rows], gram=gram)

    def state(self, coef: Array) -> State:
        """Return the model with these coefficients, as ``kernel_scores`` takes it."""
        intercept = coef[-1] - self.mean @ coef[:-1]
        return {**self.kernel, "coef": self.basis @ coef[:-1], "intercept": intercept}


@dataclass(frozen=True)
class Ridge:
    """A fit: its coefficients, and what it makes of each row when that is left out."""

    coef: Array
    posterior: Array
    loss: float


def make_design(
    X: Matrix, weight: Array, landmarks: Array, name: str, gamma: float
) -> Design:
    """Map the rows; ``gamma`` is in units of one over the mean distance."""
    points = X[landmarks]
    kernel = {"kernel": name, "gamma": gamma / _mean_distance(points, name)}
    kernel_map = factorise(_evaluate({**kernel, "landmarks": points}, points))
    kernel["landmarks"] = points[kernel_map.kept]
    features = kernel_map.features(
        lambda rows: _evaluate(kernel, X[rows]), X.shape[0], np.float32
    )
    # Without the mean the Gram matrix is small enough in norm for float32.
    mean = features.mean(axis=0)
    features -= mean
    features = np.hstack([features, np.ones_like(features[:, :1])])
    return Design(kernel, kernel_map.basis, mean, features, _gram(features, weight))


def kernel_scores(state: State, X: Matrix) -> Array:
    """Return the class scores of a saved model."""
    blocks = row_blocks(X.shape[0], len(state["coef"]), 2**22)
    scores = [_evaluate(state, X[rows]) @ state["coef"] for rows in blocks]
    return np.concatenate(scores) + state["intercept"]


def fit_ridge(design: Design, rows: Part, alpha: float, balance: bool) -> Ridge:
    """Alternate ridge regression on the posteriors and the leave-one-out E step."""
    weight, likelihood = (a.astype(np.float32) for a in (rows.weight, rows.likelihood))
    inverse = _inverse_factor(design.gram, alpha)
    whitened = linalg.blas.strmm(1, inverse, design.features.T, lower=True).T
    leverage = np.minimum(weight * row_dot(whitened, whitened), 0.999)[:, None]
    targets, sharpness = normalise(likelihood), _FIRST_SHARPNESS
    for _ in range(_MAX_ROUNDS):
        coef = (weight * targets.T) @ whitened
        # Laid out class by class, where sums over the classes are fastest.
        scores = ((coef @ whitened.T).T - leverage * targets) / (1 - leverage)
        scores = np.asfortranarray(scores)
        for _ in range(3):
            sharpness = _sharpen(sharpness, scores, likelihood, weight)
        before = targets
        targets = posterior(softmax(sharpness * scores), likelihood, weight, balance)
        if np.average(np.abs(targets - before).sum(axis=1), weights=weight) < _SETTLED:
            break
    coef = sharpness * (coef @ inverse).T.astype(np.float64)
    return Ridge(coef, targets, rows.loss(sharpness * scores.astype(np.float64)))


def _sharpen(
    sharpness: float, scores: Array, likelihood: Array, weight: Array
) -> float:
    """Take a damped Newton step towards the factor that makes the labels likeliest."""
    sharpened = sharpness * scores
    _, gradient = MarginalLikelihood().value_and_gradient(sharpened, likelihood)
    p = softmax(sharpened)
    variance = row_dot(p, (scores - row_dot(p, scores)[:, None]) ** 2)
    step = float(weight @ row_dot(gradient, scores)) / (float(weight @ variance) + 1e-9)
    step = min(max(step, -sharpness), sharpness / 2)
    return min(max(sharpness - step, 1.0), _MOST_SHARPNESS)


def _inverse_factor(gram: Array, alpha: float) -> Array:
    """Invert the Cholesky factor of the penalised Gram matrix."""
    penalty = np.full(len(gram), alpha)
    penalty[-1] = 1e-6  # the intercept
    rounding = 1e-6 * gram.diagonal()[:-1].sum()
    factor = linalg.cholesky(gram + np.diag(penalty + rounding), lower=True)
    return linalg.lapack.strtri(factor.astype(np.float32), lower=True)[0]


def _gram(features: Array, weight: Array) -> Array:
    gram = np.zeros((features.shape[1],) * 2)
    for rows in row_blocks(len(features), len(gram), 2**23):
        block = features[rows] * np.sqrt(weight[rows, None], dtype=np.float32)
        gram += block.T @ block
    return gram


def _evaluate(kernel: State, X: Matrix) -> Array:
    return kernel_matrix(
        kernel["kernel"], X, kernel["landmarks"], gamma=kernel["gamma"]
    )


def _mean_distance(points: Matrix, name: str) -> float:
    """Return the mean of what the kernel exponentiates, or 1 if the rows are alike."""
    small = 1e-9
    K = kernel_matrix(name, points[:200], points, gamma=small)
    return float(-np.log(K).mean() / small) or 1.0
