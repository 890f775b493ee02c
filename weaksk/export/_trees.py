"""LightGBM's trees in ONNX, by onnxmltools, with their thresholds in float64."""

import re
from typing import Any

import numpy as np

from weaksk._models._trees import edit_trees, import_lightgbm
from weaksk._utils import import_extra
from weaksk.export._graph import Graph


def add_trees(add: Graph, X: str, model: Any) -> str:
    """Return the class scores of a ``WeakBoostingClassifier``."""
    baseline, width = model.baseline_, model.n_features_in_
    if not model.model_:
        zeros = add("Cast", add("IsNaN", X), to=add.code(float))
        return add("Add", add("MatMul", zeros, np.zeros((width, 1))), baseline)
    # The converter rounds thresholds to float32, which ruins a column of timestamps. So
    # it is given their signed positions in this list, and they are put back afterwards.
    exact = [0.0]

    def number(tree: re.Match[str]) -> str:
        values = tree[1].split()
        for k, kind in enumerate(tree[2].split()):
            if int(kind) % 2 == 0:  # The lowest bit marks a split on categories.
                exact.append(float(values[k]))
                values[k] = str(np.copysign(len(exact) - 1, exact[-1]))
        return f"threshold={' '.join(values)}\ndecision_type={tree[2]}"

    text = edit_trees(model.model_, "threshold=(.*)\ndecision_type=(.*)", number)
    booster = import_lightgbm().Booster(model_str=text)
    booster.params["objective"] = "multiclass"  # It refuses a custom one.
    types = import_extra("onnxmltools.convert.common.data_types", "onnx")
    converted = import_extra("onnxmltools", "onnx").convert_lightgbm(
        booster, initial_types=[("X", types.FloatTensorType([None, width]))]
    )
    (node,) = (n for n in converted.graph.node if n.op_type == "TreeEnsembleClassifier")
    # As a regressor, the same trees give raw scores, to which the baseline is added.
    read = add.onnx.helper.get_attribute_value
    parts = (a for a in node.attribute if a.name.startswith(("nodes_", "class_")))
    trees = {part.name.replace("class_", "target_"): read(part) for part in parts}
    splits = zip(trees.pop("nodes_values"), trees["nodes_modes"], strict=True)
    values = [exact[abs(int(v))] if mode == b"BRANCH_LEQ" else v for v, mode in splits]
    trees["nodes_values_as_tensor"] = add.onnx.numpy_helper.from_array(np.array(values))
    if len(baseline) == 2:  # The one tree of a round scores the second class.
        trees["target_ids"] = [1] * len(trees["target_ids"])
    trees |= {"domain": "ai.onnx.ml", "n_targets": len(baseline)}
    raw = add("TreeEnsembleRegressor", X, **trees)
    return add("Add", add("Cast", raw, to=add.code(float)), baseline)
