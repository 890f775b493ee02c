"""Writing an ONNX graph as nested calls."""

from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np

from weaksk._utils import import_extra

# The oldest operator sets that will do, so that older runtimes open the model.
OPSETS = {"": 17, "ai.onnx.ml": 4}


class Graph:
    """Collects nodes. An input that is not the name of a value becomes a constant."""

    def __init__(self) -> None:
        self.onnx = import_extra("onnx", "onnx")
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.versions: dict[str, int] = {}
        self.names = (f"weaksk_{number}" for number in count())

    def __call__(self, operator: str, *inputs: Any, name: str = "", **more: Any) -> str:
        """Add a node, and return the name of its first output."""
        names = [each if isinstance(each, str) else self._keep(each) for each in inputs]
        name = name or next(self.names)
        outputs = [name, f"{name}_positions"] if operator == "TopK" else [name]
        node = self.onnx.helper.make_node(operator, names, outputs, name, **more)
        self.nodes.append(node)
        self.versions[node.domain] = OPSETS[node.domain]
        return name

    def include(self, model: Any, source: str = "") -> tuple[list[Any], str]:
        """Add a whole model, fed by ``source``; return its inputs and last output."""
        graph = self.onnx.compose.add_prefix_graph(model.graph, f"{next(self.names)}_")
        for outer, inner in zip(model.graph.input, graph.input, strict=True):
            self("Identity", source or outer.name, name=inner.name)
        self.nodes += graph.node
        self.constants += graph.initializer
        self.versions = {
            e.domain: e.version for e in model.opset_import
        } | self.versions
        return list(model.graph.input), graph.output[-1].name

    def model(self, inputs: list[Any], outputs: list[Any]) -> Any:
        """Return the nodes as a model, in the oldest format that can hold it."""
        helper = self.onnx.helper
        graph = helper.make_graph(self.nodes, "weaksk", inputs, outputs, self.constants)
        opsets = [helper.make_opsetid(*each) for each in self.versions.items()]
        oldest = helper.find_min_ir_version_for(opsets, True)
        return helper.make_model(graph, opset_imports=opsets, ir_version=oldest)

    def each_row(self, function: Callable[[str], str], X: str) -> str:
        """Loop over the rows, where all at once would take too much memory."""
        outer, self.nodes, row = self.nodes, [], next(self.names)
        describe = self.onnx.helper.make_tensor_value_info
        ends = [[describe(n, self.code(float), None)] for n in (row, function(row))]
        body, self.nodes = self.onnx.helper.make_graph(self.nodes, row, *ends), outer
        return self("Scan", X, body=body, num_scan_inputs=1)

    def total(self, values: str) -> str:
        """Sum each row, to a column."""
        return self("ReduceSum", values, [1])

    def clip(self, values: str, low: float, high: float) -> str:
        return self("Min", self("Max", values, low), high)

    def _keep(self, value: Any) -> str:
        name = next(self.names)
        array = np.asarray(value, np.int64 if isinstance(value, int | list) else None)
        self.constants.append(self.onnx.numpy_helper.from_array(array, name))
        return name

    def code(self, dtype: Any) -> int:
        """Return ONNX's number for a NumPy type."""
        return self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))

    def describe(self, name: str, dtype: Any, *shape: int | None) -> Any:
        """Describe an input or output that has any number of rows."""
        describe = self.onnx.helper.make_tensor_value_info
        return describe(name, self.code(dtype), [None, *shape])
