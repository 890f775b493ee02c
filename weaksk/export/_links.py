"""The way from scores to probabilities in ONNX: it follows ``_fit._targets``."""

from typing import Any

import numpy as np

from weaksk._fit._targets import FLOOR
from weaksk._utils._constants import ROUNDING
from weaksk.export._graph import Graph
from weaksk.losses import OneVsAll, Pairwise
from weaksk.losses._base import Loss


def add_probabilities(add: Graph, scores: str, loss: Loss, model: Any) -> str:
    """Return the probabilities, given a score for each class."""
    if model.temperature_:
        return add("Softmax", add("Div", scores, float(model.temperature_)))
    recovery, n_classes = model.recovery_, len(model.classes_)
    soft = add("Softmax", scores)
    if recovery is None and loss.traits.link == "softmax":
        return soft
    if loss.traits.link != "identity":
        p = _link(add, scores, loss, soft)
    elif recovery is None:
        p = _project(add, scores, n_classes)
    else:
        missing = add("Div", add("Sub", 1.0, add.total(scores)), float(n_classes))
        p = add("Add", scores, missing)
    if recovery is not None:
        p = add("MatMul", p, recovery.T.astype(np.float64))
        p = _project(add, add("Div", p, add("Max", add.total(p), ROUNDING)), n_classes)
    return add("Add", add("Mul", p, 1 - FLOOR), add("Mul", soft, FLOOR))


def _link(add: Graph, scores: str, loss: Any, soft: str) -> str:
    kind = (
        OneVsAll if isinstance(loss, OneVsAll) else type(loss),
        getattr(loss, "phi", None),
    )
    if loss.traits.link == "softmax" or kind == (Pairwise, "logistic"):
        return soft
    if kind == (OneVsAll, "logistic"):
        return add("Softmax", _log_sigmoid(add, scores))
    if kind != (OneVsAll, "squared_hinge"):
        raise ValueError(
            f"The probabilities of {loss!r} cannot be written in ONNX. Fit with a "
            'one-vs-all or softmax loss, such as "ova_squared_hinge" or "log".'
        )
    p = add.clip(add("Add", scores, 1.0), 0.0, 2.0)
    # Where every score is below -1, only their order is left.
    p = add("Add", p, add("Mul", soft, add("Sub", 1.0, add("Sign", add.total(p)))))
    return add("Div", p, add.total(p))


def _log_sigmoid(add: Graph, scores: str) -> str:
    small = add("Exp", add("Neg", add("Abs", scores)))
    return add("Sub", add("Min", scores, 0.0), add("Log", add("Add", small, 1.0)))


def _project(add: Graph, points: str, n_classes: int) -> str:
    """Return the probability vector nearest to each row."""
    sums = add("CumSum", add("TopK", points, [n_classes]), 1)
    levels = add("Div", add("Sub", sums, 1.0), np.arange(1.0, n_classes + 1))
    return add("Max", add("Sub", points, add("ReduceMax", levels, axes=[1])), 0.0)
