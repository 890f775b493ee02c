"""An estimator, and the steps before it, as one ONNX model that has been tried."""

import copy
from itertools import groupby
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline, make_pipeline

from weaksk._utils import Array, count_rows, dense, import_extra, row_blocks
from weaksk.estimators._base import WeakClassifier
from weaksk.export._graph import OPSETS, Graph
from weaksk.export._models import add_classifier
from weaksk.export._table import add_encoder, as_matrix, table_inputs
from weaksk.preprocessing import TableEncoder, WeakMetaTransformer
from weaksk.preprocessing._table import as_frame

# How far a probability may be off, and on what share of the rows it may be further:
# rounding can put a row on the other side of a threshold.
_TOLERANCE = 1e-3


def to_onnx(model: Any, X: Any) -> Any:
    """Convert a fitted estimator, or a pipeline that ends in one, to ONNX.

    The result is run on ``X``, and a step that gives other values there than the model
    is refused by name. It needs the ``onnx`` extra. Read more in :doc:`/deployment`.

    Parameters
    ----------
    model : estimator, Pipeline or search
        Any of weaksk's but ``WeakMetaClassifier``; of a search, the best. A pipeline's
        other steps must be a ``TableEncoder``, or ones that skl2onnx converts, which
        may be in a ``WeakMetaTransformer``.
    X : array-like
        Rows as the model takes them, best a few hundred. There is one input, ``"X"``:
        float32 if these rows are, else float64, or text. A table with categories, or
        for a ``ColumnTransformer``, has an input of shape (n_rows, 1) for each column.

    Returns
    -------
    onnx.ModelProto
        Its outputs are ``"label"`` and, if the model has them, ``"probabilities"``,
        whose columns follow ``classes_``.

    Examples
    --------
    >>> from weaksk import WeakLogisticRegression
    >>> from weaksk.export import to_onnx
    >>> X, y = [[0.0], [1.0], [5.0]], [{"a"}, {"a", "b"}, {"b"}]
    >>> exported = to_onnx(WeakLogisticRegression().fit(X, y), X)
    >>> [output.name for output in exported.graph.output]
    ['label', 'probabilities']
    """
    steps = _steps(model)
    if not isinstance(steps[-1], WeakClassifier):
        raise ValueError(
            "to_onnx takes an estimator of weaksk, or a pipeline that ends in one; got "
            f"{type(steps[-1]).__name__}. Save others with joblib."
        )
    X = as_frame(X, steps[0])
    by_position = getattr(X, "iloc", X)
    X = by_position[next(row_blocks(count_rows(X), np.shape(by_position[:1])[-1]))]
    model.predict(X)  # It refuses rows that are not this model's.
    try:
        return _checked(steps, X)
    except ValueError as error:
        failure = error
    # Name the first step, or member of a blend, that fails without the later ones.
    members = map(_steps, getattr(steps[-1], "estimators_", []))
    for chain in [steps[:-1] + member for member in members] or [steps[:-1]]:
        for end in range(len(chain)):
            _checked(chain[: end + 1], X)
    raise failure


def _steps(model: Any) -> list[Any]:
    """List the fitted steps, without the wrappers that only served to fit them."""
    if isinstance(model, WeakMetaTransformer):
        return _steps(model.transformer_)
    if hasattr(model, "best_estimator_"):
        return _steps(model.best_estimator_)
    if isinstance(model, ColumnTransformer):
        model = copy.copy(model)
        model.transformers_ = [
            (name, _unwrapped(part), columns)
            for name, part, columns in model.transformers_
        ]
    if not isinstance(model, Pipeline):
        return [] if model is None or model == "passthrough" else [model]
    return [step for _, part in model.steps for step in _steps(part)]


def _unwrapped(part: Any) -> Any:
    steps = _steps(part) or [part]
    return make_pipeline(*steps) if len(steps) > 1 else steps[0]


def _checked(steps: list[Any], X: Any) -> Any:
    """Convert the steps, and insist that the result is what they give on these rows."""
    onnx, runtime = (import_extra(name, "onnx") for name in ("onnx", "onnxruntime"))
    model = make_pipeline(*steps)
    method = "predict_proba" if hasattr(model, "predict_proba") else "predict"
    method = method if isinstance(steps[-1], WeakClassifier) else "transform"
    try:
        exported, inputs = _convert(steps, X)
        onnx.checker.check_model(exported)
        session = runtime.InferenceSession(exported.SerializeToString())
        feed = {e.name: v for e, v in zip(session.get_inputs(), inputs, strict=True)}
        found, expected = session.run(None, feed)[-1], dense(getattr(model, method)(X))
        is_right = found == expected
        if found.dtype.kind == "f":
            is_right = np.isclose(found, expected, atol=_TOLERANCE, equal_nan=True)
        if (wrong := 1 - is_right.reshape(len(found), -1).all(1).mean()) > _TOLERANCE:
            raise ValueError(f"the result differs on {wrong:.1%} of the example rows.")
    except ImportError:
        raise
    except Exception as error:  # The converters and the runtime share no narrower type.
        raise ValueError(
            f"to_onnx cannot convert the steps up to {type(steps[-1]).__name__}: "
            f"{error}\nChange that, or save the model with joblib."
        ) from error
    return exported


def _convert(steps: list[Any], X: Any) -> tuple[Any, list[Array]]:
    """Return the steps as one ONNX model, and the rows as its inputs."""
    add = Graph()
    # Each step of ours alone, and each run of other libraries' steps as a pipeline.
    runs = groupby(steps, lambda step: isinstance(step, TableEncoder | WeakClassifier))
    parts = [p for ours, run in runs for p in (run if ours else [make_pipeline(*run)])]
    features: Any
    if isinstance(parts[0], Pipeline):
        by_column = isinstance(steps[0], ColumnTransformer) and hasattr(X, "columns")
        example = X if by_column else as_matrix(X)
        inputs = [X[[name]].to_numpy() for name in X] if by_column else [example]
        given, features = add.include(_skl2onnx(parts[0], example))
    else:
        table = table_inputs(parts[0], X)
        named = table if isinstance(table, dict) else {"X": table}
        given = [add.describe(name, v.dtype, v.shape[1]) for name, v in named.items()]
        inputs, features = list(named.values()), named if named is table else "X"
    for k in range(isinstance(parts[0], Pipeline), len(parts)):
        part = parts[k]
        if isinstance(features, str):
            features = add("Cast", features, to=add.code(float))
        if isinstance(part, WeakClassifier):
            return add.model(given, add_classifier(add, features, part)), inputs
        if isinstance(part, TableEncoder):
            features = add_encoder(add, features, part)
        else:
            example = dense(make_pipeline(*parts[:k]).transform(X)).astype(float)
            features = add.include(_skl2onnx(part, example), features)[1]
    features = add("Cast", features, to=add.code(float))
    return add.model(given, [add.describe(features, float, None)]), inputs


def _skl2onnx(steps: Pipeline, example: Any) -> Any:
    convert = import_extra("skl2onnx", "onnx").to_onnx
    return convert(steps, example.take([0], axis=0), "weaksk", target_opset=OPSETS[""])
