"""Reading and scaling a table in ONNX: it follows ``weaksk.preprocessing``."""

from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from weaksk._utils import Array, dense
from weaksk.export._graph import Graph
from weaksk.preprocessing._kinds import as_codes, as_floats, read_as
from weaksk.preprocessing._scaling import FARTHEST
from weaksk.preprocessing._table import columns_of

# The name of a float64 matrix, or the names of a table's columns with example cells.
Features: TypeAlias = str | dict[str, Array]


def as_matrix(X: Any) -> Array:
    """Return the rows as float32 if they are, as text if they are, else as float64."""
    X = dense(X)
    return X if X.dtype == np.float32 or X.dtype.kind in "OU" else X.astype(float)


def table_inputs(model: Any, X: Any) -> Any:
    """Return the rows as ONNX takes them: a matrix or, with categories, columns."""
    state = vars(getattr(model, "encoder_", model))
    categories, kinds = state.get("categories_", {}), state.get("kinds_", {})
    if not isinstance(X, pd.DataFrame) and (X := as_matrix(X)).dtype.kind == "f":
        return X
    inputs, columns = {}, columns_of(X)
    for j, column in enumerate(columns):
        kind = "text" if j in state.get("words_", ()) else kinds.get(j, "number")
        if kind != "number":
            raise ValueError(f"{column.name!r} is a {kind} column, with no ONNX form.")
        # Ids have no categories, so their own cells show their type.
        known = categories.get(j, np.zeros(1)).tolist() or column.dropna()
        if all(isinstance(v, Real) and float(v) == v for v in known):
            cells = as_floats(read_as("number", column))
        else:  # Text, or codes that float64 would round.
            cells = column.astype(object).astype("string").to_numpy(object, na_value="")
        inputs[str(column.name)] = cells[:, None]
    dtype = np.float32 if all(each.dtype == np.float32 for each in columns) else float
    return inputs if categories else np.hstack([*inputs.values()], dtype=dtype)


def add_codes(add: Graph, X: Features, model: Any) -> str:
    """Return a matrix with each category as its position, like ``read_table``."""
    if isinstance(X, str):
        if not model.categories_:
            return X
        columns = (add("Gather", X, [j], axis=1) for j in range(model.n_features_in_))
        X = dict.fromkeys(columns, np.zeros(1))
    names, tensor = list(X), add.onnx.numpy_helper.from_array
    for j, categories in model.categories_.items():
        cells = X[names[j]].ravel()
        known = categories.astype(str if cells.dtype == object else float)
        # The example rows may show other spellings of the same categories.
        keys = pd.unique(np.r_[cells[:1], known, cells if len(known) else cells[:1]])
        codes = as_codes(pd.Series(keys, name=names[j]), known)
        names[j] = add(
            "LabelEncoder",
            names[j],
            domain="ai.onnx.ml",
            keys_tensor=tensor(keys),
            values_tensor=tensor(codes),
            default_tensor=tensor(np.array([np.nan])),
        )
    return add("Concat", *names, axis=1)


def add_encoder(add: Graph, X: Features, encoder: Any) -> str:
    """Return what a ``TableEncoder`` makes of the table."""
    table, state = add_codes(add, X, encoder), encoder.scaling_
    if encoder.scale is None:
        return table

    def take(columns: Any) -> str:
        return add("Gather", table, np.array(columns, np.int64), axis=1)

    def tamed(values: str) -> str:
        filled = add("Where", add("IsNaN", values), 0.0, values)
        return add.clip(filled, -FARTHEST, FARTHEST)

    if "mean" not in state:
        return tamed(add("Div", table, state["unit"].astype(float)))
    values = add("Div", take(state["numeric"]), state["unit"])
    values = add("Div", add("Sub", values, state["mean"]), state["spread"])
    flags = [add("IsNaN", take(state["gaps"]))]
    for j, levels in state["levels"].items():
        flags.append(add("Equal", take([j]), levels.astype(float)))
    floats = [add("Cast", flag, to=add.code(float)) for flag in flags]
    scaled = add("Concat", tamed(values), *floats, axis=1)
    if encoder.scale == "standard":
        return scaled

    def ranks(row: str) -> str:
        signs = add("Sign", add("Sub", row, state["quantiles"].T))
        mean = add("ReduceMean", signs, axes=[0], keepdims=0)
        return add("Div", add("Add", mean, 1.0), 2.0)

    return add.each_row(ranks, scaled)
