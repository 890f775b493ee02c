"""LightGBM's trees, grown on the marginal likelihood and kept as text."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import sparse

from weaksk._utils import Array, Matrix, import_extra, normalise
from weaksk.estimators._em import balanced
from weaksk.losses._softmax import MarginalLikelihood

_FIXED = {
    "objective": "none",
    "metric": "none",
    "verbosity": -1,
    "deterministic": True,
    "force_col_wise": True,
    "feature_pre_filter": False,
    "min_data_in_bin": 1,
    "min_data_per_group": 5,
}
_LOSS = MarginalLikelihood()


@dataclass(frozen=True)
class Part:
    """Some rows: their features, likelihood rows and weights."""

    X: Matrix
    likelihood: Array
    weight: Array

    def take(self, rows: Array) -> "Part":
        return Part(self.X[rows], self.likelihood[rows], self.weight[rows])

    def loss(self, scores: Array) -> float:
        """Return the mean negative log-likelihood of these rows' labels."""
        values = _LOSS.value_and_gradient(scores, self.likelihood)[0]
        return float(np.average(values, weights=self.weight))


@dataclass(frozen=True)
class Trees:
    """The result of boosting. ``text`` is empty if no feature could be split."""

    text: str
    baseline: Array
    n_iter: int
    gains: Array
    validation_loss: list[float]


def import_lightgbm() -> Any:
    """Import LightGBM, or say how to install it."""
    return import_extra("lightgbm", "boost")


def grow_trees(
    train: Part,
    parameters: dict[str, Any],
    *,
    categorical: list[int],
    max_iter: int,
    validation: Part | None = None,
    balance: bool = False,
    patience: int = 10,
    tol: float = 1e-7,
    on_step: Callable[[float], None] = lambda value: None,
) -> Trees:
    """Boost with LightGBM's ``parameters``; keep the best round on ``validation``."""
    lightgbm = import_lightgbm()
    n_classes = train.likelihood.shape[1]
    n_scores = 1 if n_classes == 2 else n_classes
    counts = train.weight @ normalise(train.likelihood)
    baseline = np.log(counts / counts.sum() + 1e-7)
    parameters = {**_FIXED, **parameters, "num_class": n_scores}
    data = lightgbm.Dataset(
        _native(train.X), categorical_feature=categorical, params=parameters
    ).construct()
    if not any(data.feature_num_bin(j) for j in range(train.X.shape[1])):
        return Trees("", baseline, 0, np.zeros(train.X.shape[1]), [])
    if not balance and np.count_nonzero(train.likelihood) > len(train.weight):
        # A head start would let frequent classes take the rows of their companions.
        baseline = np.zeros(n_classes)
    booster = lightgbm.Booster(parameters, data)
    losses: list[float] = []
    if validation is not None:
        held = data.create_valid(_native(validation.X), params=parameters)
        booster.add_valid(held, "validation")
        losses.append(validation.loss(np.tile(baseline, (len(validation.weight), 1))))

    def objective(raw: Array, _: Any) -> tuple[Array, Array]:
        scores = _class_scores(raw, baseline)
        p = _LOSS.probabilities(scores)
        rows = train.likelihood
        if balance:
            rows = balanced(rows, p, train.weight)
        values, gradient = _LOSS.value_and_gradient(scores, rows)
        on_step(float(np.average(values, weights=train.weight)))
        hessian = np.maximum(p * (1 - p), 1e-6)
        if n_scores == 1:
            return train.weight * gradient[:, 1], train.weight * hessian[:, 1]
        return train.weight[:, None] * gradient, train.weight[:, None] * hessian

    def evaluate(raw: Array, _: Any) -> tuple[str, float, bool]:
        assert validation is not None
        return "loss", validation.loss(_class_scores(raw, baseline)), False

    best = n_iter = 0
    for step in range(1, max_iter + 1):
        booster.update(fobj=objective)
        if validation is not None:
            losses.append(booster.eval_valid(evaluate)[0][2])
        if validation is None or step == 1 or losses[step] < losses[best] - tol:
            # LightGBM does not count a round in which it found no split.
            best, n_iter = step, booster.current_iteration()
        elif step - best >= patience:
            break
    text = booster.model_to_string(num_iteration=n_iter)
    return Trees(
        text, baseline, n_iter, booster.feature_importance("gain", n_iter), losses
    )


def tree_scores(text: str, baseline: Array, X: Matrix) -> Array:
    """Return the class scores of saved trees."""
    if not text:
        return np.tile(baseline, (X.shape[0], 1))
    return _class_scores(_load(text).predict(_native(X), raw_score=True), baseline)


@lru_cache(maxsize=2)  # Parsing takes far longer than predicting a few rows.
def _load(text: str) -> Any:
    return import_lightgbm().Booster(model_str=text)


def _class_scores(raw: Array, baseline: Array) -> Array:
    """Add the baseline. Two classes share one tree a round, which scores the second."""
    return baseline + (np.outer(raw, [0, 1]) if len(baseline) == 2 else raw)


def _native(X: Matrix) -> Matrix:
    if not sparse.issparse(X):
        return X
    X = sparse.csr_matrix(X, copy=True)
    X.sum_duplicates()
    return X
