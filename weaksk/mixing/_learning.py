"""EM for a mixing model, around a classifier that has not seen the row.

Predictions on training rows would not do: a flexible model reproduces wrong labels,
which then look right.
"""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from weaksk._utils import Array, positive
from weaksk._utils._constants import STANDARD_ERRORS
from weaksk._utils._em import MAX_ROUNDS, N_TURNS, run_em
from weaksk._utils._posterior import compute_posterior
from weaksk.labels._read import Labels

# Fits a classifier under a mixing model; returns each row's out-of-fold probabilities.
Predict = Callable[[Any], Array]

# EM creeps where a class is rare, and a looser tolerance leaves its share inflated.
_TOL = 2e-4


def converge(
    m_step: Callable[[Array], Any],
    e_step: Callable[[Any], Array],
    posterior: Array,
    weight: Array,
) -> tuple[Any, Array]:
    """Run EM on a mixing model alone; return it, and the posterior under it."""
    return run_em(m_step, e_step, posterior, weight, max_iter=MAX_ROUNDS, tol=_TOL)[:2]


def bayes_rule(model: Any, labels: Labels, weight: Array, proba: Array) -> Array:
    """Combine class probabilities with the labels, under any stated shares."""
    rows = model.log_likelihood(labels.block())
    if rows.min() == -np.inf:  # A missing label says nothing.
        rows = np.where(np.isinf(rows).all(axis=1, keepdims=True), 0, rows)
    scores = np.log(positive(proba.astype(np.float64))) + rows
    return compute_posterior(scores, np.ones(1), weight, labels.shares)


def learn_in_rounds(
    model: Any,
    labels: Labels,
    weight: Array,
    predict: Predict,
    calibrate: Callable[[Any, Array], tuple[Any, Array]] | None = None,
) -> Any:
    """Refit the classifier and the model in turns; None if the features are no help.

    ``calibrate`` improves a model and the classifier's probabilities together.
    """

    def refit(model: Any, proba: Array) -> Any:
        def e_step(model: Any) -> Array:
            return bayes_rule(model, labels, weight, proba)

        def m_step(posterior: Array) -> Any:
            return model.m_step(labels, weight, posterior)

        return converge(m_step, e_step, e_step(model), weight)[0]

    for turn in range(N_TURNS):
        proba = predict(model)
        if not turn and not predicts_labels(model, labels, weight, proba):
            warn_unidentified(model)
            return None
        if calibrate is None:
            model = refit(model, proba)
            continue
        # A doubtful classifier would hide the noise, but its best guesses do not.
        guesses = np.eye(proba.shape[1])[proba.argmax(axis=1)]
        model, proba = calibrate(model.m_step(labels, weight, guesses), proba)
        model, proba = calibrate(refit(model, proba), proba)
        model = model.m_step(labels, weight, bayes_rule(model, labels, weight, proba))
    return model


def predicts_labels(model: Any, labels: Labels, weight: Array, proba: Array) -> bool:
    """Whether predictions and labels go together more than chance would have it."""
    share, credit = weight / weight.sum(), model.agreement(labels.block())
    products = ((proba - share @ proba) * (credit - share @ credit)).sum(axis=1)
    spread = np.sqrt(weight @ products**2)
    return bool(weight @ products > STANDARD_ERRORS * spread + 1e-9)


def warn_unidentified(model: Any) -> None:
    warnings.warn(
        f"The rates of {model!r} cannot be identified: the features do not predict "
        "the labels, which are taken as they are. State the rates, have some rows "
        "labelled twice, or use more rows, better features or a more flexible model.",
        stacklevel=2,
    )
