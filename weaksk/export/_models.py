"""Each estimator's way from features to classes, in ONNX and in float64."""

from typing import Any

import numpy as np
from sklearn.preprocessing import normalize

from weaksk._fit._targets import keeps_order, loss_object
from weaksk._models._neighbours import _FALL
from weaksk._utils import dense
from weaksk.estimators._spreading import _FAINT, _FLOOR
from weaksk.export._graph import Graph
from weaksk.export._links import add_probabilities
from weaksk.export._table import Features, add_codes, add_encoder
from weaksk.export._trees import add_trees

_TINY = np.finfo(float).tiny


def add_classifier(add: Graph, X: Features, model: Any) -> list[Any]:
    """Add the nodes of the classifier, and describe its outputs."""
    ranked, p = _predict(add, X, model)
    classes = model.classes_
    add("Gather", classes, add("ArgMax", ranked, axis=1, keepdims=0), name="label")
    label = add.describe(
        "label", object if classes.dtype.kind in "OU" else classes.dtype
    )
    if not p:
        return [label]
    p = add("Identity", p, name="probabilities")
    return [label, add.describe(p, float, len(classes))]


def _predict(add: Graph, X: Any, model: Any) -> tuple[str, str]:
    """Return what ranks the classes, and their probabilities if there are any."""
    if hasattr(model, "coef_") or hasattr(model, "dual_coef_"):
        return _from_scores(add, X, model)
    if hasattr(model, "encoder_"):
        logs = [
            add("Log", add("Max", _predict(add, add_encoder(add, X, e), m)[1], _TINY))
            for e, m in model.estimators_
        ]
        weighted = zip(logs, model.weights_, strict=True)
        scores = add("Sum", *(add("Mul", log, float(w)) for log, w in weighted))
    elif hasattr(model, "baseline_"):
        scores = add_trees(add, add_codes(add, X, model), model)
    elif hasattr(model, "nodes_"):
        scores = _spreading_scores(add, X, model)
    else:
        raise ValueError("the classifier in it has no ONNX form.")
    return scores, add("Softmax", scores)


def _from_scores(add: Graph, X: str, model: Any) -> tuple[str, str]:
    loss = loss_object(model.loss_)
    is_linear = hasattr(model, "coef_")
    coef = model.coef_ if is_linear else model.dual_coef_
    parameters = np.vstack([coef.T, model.intercept_]).astype(np.float64)
    if len(model.classes_) == 2:
        parameters = parameters * [-1, 1] * loss.traits.binary_scale

    def score(row: str) -> str:
        return add(
            "MatMul", row if is_linear else _kernel(add, row, model), parameters[:-1]
        )

    scores = add(
        "Add", score(X) if is_linear else add.each_row(score, X), parameters[-1]
    )
    if not hasattr(model, "predict_proba"):
        return scores, ""
    p = add_probabilities(add, scores, loss, model)
    return scores if model.recovery_ is None or keeps_order(model.recovery_) else p, p


def _kernel(add: Graph, row: str, model: Any) -> str:
    """Return the kernel between one row and the landmarks."""
    name, gamma = model.kernel, float(model.gamma_)
    if callable(name) or name == "precomputed":
        raise ValueError('only a named kernel, such as "rbf", has an ONNX form.')
    landmarks = dense(model.landmarks_).astype(float)
    if name == "cosine":
        row = add("Div", row, add("Max", add("ReduceL2", row), _TINY))
        return add("MatMul", normalize(landmarks), row)
    if name in ("linear", "poly", "polynomial"):
        products = add("MatMul", landmarks, row)
        base = add("Add", add("Mul", products, gamma), float(model.coef0))
        return products if name == "linear" else add("Pow", base, float(model.degree))
    steps = add("Sub", landmarks, row)
    if name == "chi2":
        sums = add("Max", add("Add", landmarks, row), _TINY)
        steps = add("Div", add("Mul", steps, steps), sums)
    reduce = "ReduceSumSquare" if name == "rbf" else "ReduceL1"
    return add("Exp", add("Mul", add(reduce, steps, axes=[1], keepdims=0), -gamma))


def _spreading_scores(add: Graph, X: str, model: Any) -> str:
    """It follows ``edges_to`` and ``WeakLabelSpreading._proba``."""
    nodes, state = dense(model.nodes_).astype(float), vars(model)
    shares, powers = state["_shares"], state["_powers"]

    def mass(row: str) -> str:
        squares = add("ReduceSumSquare", add("Sub", nodes, row), axes=[1], keepdims=0)
        near = add("TopK", squares, [min(model.n_neighbors, len(nodes))], largest=0)
        relative = add("Div", near, add("Max", add("ReduceMax", near), _TINY))
        weight = add("Softmax", add("Mul", relative, -float(_FALL)))
        return add("MatMul", weight, add("Gather", model.mass_, f"{near}_positions"))

    total = add("Add", add.each_row(mass, X), _FAINT * shares)
    excess = add("Div", add("Div", total, add.total(total)), shares)
    scores = add("Mul", add("Log", add("Add", excess, _FLOOR)), powers[0])
    return add("Add", scores, powers[1] * np.log(shares))
