"""A small ONNX writer."""

from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper

# The newest that the Myriad X compiler reads.
OPSET = 11
IR_VERSION = 7
INPUT = "image"


class OnnxGraph:
    """Collects nodes. A value is its name; any other operand becomes a constant."""

    def __init__(self, input_px: int, *, pack_weights: bool) -> None:
        self._input = helper.make_tensor_value_info(
            INPUT, TensorProto.FLOAT, [1, 3, input_px, input_px]
        )
        self._pack_weights = pack_weights
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []

    def add(self, kind: str, *operands: str | ArrayLike, **attributes: Any) -> str:
        inputs = [value if isinstance(value, str) else self._constant(value) for value in operands]
        name = f"{kind.lower()}{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, inputs, [name], name=name, **attributes))
        return name

    def output(self, value: str, name: str, shape: list[int]) -> None:
        """Name a value that no node reads as an output of the model."""
        (node,) = (node for node in self._nodes if node.name == value)
        node.name = node.output[0] = name  # the compiler names outputs after their nodes
        self._outputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))

    def model(self, name: str) -> onnx.ModelProto:
        graph = helper.make_graph(self._nodes, name, [self._input], self._outputs, self._constants)
        model = helper.make_model(
            graph, ir_version=IR_VERSION, opset_imports=[helper.make_opsetid("", OPSET)]
        )
        onnx.checker.check_model(model, full_check=True)
        return model

    def _constant(self, value: ArrayLike) -> str:
        array = np.asarray(value)
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        packed = self._pack_weights and array.ndim > 1 and (array.astype("f2") == array).all()
        name = f"constant{len(self._constants)}"
        self._constants.append(
            numpy_helper.from_array(array.astype("f2") if packed else array, name)
        )
        # onnxruntime folds the cast away when it loads the model.
        return self.add("Cast", name, to=TensorProto.FLOAT) if packed else name
