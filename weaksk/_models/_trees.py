"""LightGBM's trees, grown on any loss of softmax scores, and kept as text."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import sparse

from weaksk._utils import Array, Matrix, import_extra, softmax
from weaksk._utils._threads import FEW_ROWS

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
    X: Matrix,
    weight: Array,
    baseline: Array,
    gradient_at: Callable[[Array], Array],
    parameters: dict[str, Any],
    *,
    categorical: list[int],
    max_iter: int,
    validation: tuple[Matrix, Callable[[Array], float]] | None,
    patience: int,
    tol: float,
) -> Trees:
    """Boost from the ``baseline`` scores, with LightGBM's ``parameters``.

    ``gradient_at`` takes the rows' scores to the loss's gradient in them. The best
    round is kept by ``validation``: other rows, and what gives their scores' loss.
    """
    lightgbm = import_lightgbm()
    n_scores = 1 if len(baseline) == 2 else len(baseline)
    parameters = {**_FIXED, **parameters, "num_class": n_scores, **_threads(X)}
    data = lightgbm.Dataset(
        as_native(X), categorical_feature=categorical, params=parameters
    ).construct()
    if not any(data.feature_num_bin(j) for j in range(X.shape[1])):
        return Trees("", baseline, 0, np.zeros(X.shape[1]), [])
    booster = lightgbm.Booster(parameters, data)
    losses: list[float] = []
    if validation is not None:
        held = data.create_valid(as_native(validation[0]), params=parameters)
        booster.add_valid(held, "validation")
        losses.append(validation[1](tree_scores("", baseline, validation[0])))

    def objective(raw: Array, _: Any) -> tuple[Array, Array]:
        scores = _class_scores(raw, baseline)
        p, gradient = softmax(scores), gradient_at(scores)
        hessian = np.maximum(p * (1 - p), 1e-6)
        if n_scores == 1:
            return weight * gradient[:, 1], weight * hessian[:, 1]
        return weight[:, None] * gradient, weight[:, None] * hessian

    def evaluate(raw: Array, _: Any) -> tuple[str, float, bool]:
        assert validation is not None
        return "loss", validation[1](_class_scores(raw, baseline)), False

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
    gains = booster.feature_importance("gain", n_iter)
    return Trees(text, baseline, n_iter, gains, losses)


def route_gaps(text: str, fill: Array | None) -> str:
    """Have each split send a gap where ``fill`` would go, unless that is NaN.

    LightGBM reads a gap as 0 in a column that had none in training.
    """

    def route(tree: re.Match[str]) -> str:
        features, cuts, kinds = (np.array(tree[k].split(), float) for k in (2, 3, 4))
        values = np.asarray(fill)[features.astype(int)]
        # In a split's type, 8 says that NaN is a gap, and 2 that gaps go left.
        kinds = np.where(np.isnan(values), kinds, 8 + 2 * (values <= cuts))
        return tree[1] + " ".join(map(str, kinds.astype(int)))

    splits = r"(split_feature=(.*)\n.*\nthreshold=(.*)\ndecision_type=)(.*)"
    return text if fill is None else edit_trees(text, splits, route)


def edit_trees(text: str, pattern: str, edit: Callable[[re.Match[str]], str]) -> str:
    """Change saved trees, and drop the record of their lengths, which is optional."""
    return re.sub("tree_sizes=.*\n", "", re.sub(pattern, edit, text))


def tree_scores(text: str, baseline: Array, X: Matrix) -> Array:
    """Return the class scores of saved trees."""
    if not text:
        return np.tile(baseline, (X.shape[0], 1))
    raw = _load(text).predict(as_native(X), raw_score=True, **_threads(X))
    return _class_scores(raw, baseline)


@lru_cache(maxsize=2)  # Parsing takes far longer than predicting a few rows.
def _load(text: str) -> Any:
    return import_lightgbm().Booster(model_str=text)


def _class_scores(raw: Array, baseline: Array) -> Array:
    """Add the baseline. Two classes share one tree a round, which scores the second."""
    return baseline + (np.outer(raw, [0, 1]) if len(baseline) == 2 else raw)


def _threads(X: Matrix) -> dict[str, int]:
    return {"num_threads": 1} if X.shape[0] < FEW_ROWS else {}


def as_native(X: Matrix) -> Matrix:
    """Return the rows in a form that LightGBM takes."""
    if not sparse.issparse(X):
        return X
    X = sparse.csr_matrix(X, copy=True)
    X.sum_duplicates()
    return X
