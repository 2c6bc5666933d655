"""Reads a TFLite file into plain operators and NumPy constants, and prunes it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import tflite
from numpy.typing import NDArray

NEGLIGIBLE_WEIGHT = 1e-6
CHANNEL_BLOCK = 16  # vector units work on this many at a time


def _names(enumeration: type) -> dict[int, str]:
    return {code: name for name, code in vars(enumeration).items() if not name.startswith("_")}


_OPERATORS = _names(tflite.BuiltinOperator)
_OPTIONS = _names(tflite.BuiltinOptions)
_TYPES = _names(tflite.TensorType)
_INDEX_VECTORS = _names(tflite.SparseIndexVector)


@dataclass(frozen=True)
class Operator:
    kind: str
    inputs: list[int]  # tensor numbers
    output: int
    options: Any


class TfliteGraph:
    def __init__(self, content: bytes, input_px: int | None = None) -> None:
        """`input_px` gives another size of picture to a network that ends by averaging over it."""
        self._model = tflite.Model.GetRootAs(content)
        self._graph = self._model.Subgraphs(0)
        self.input: int = self._graph.Inputs(0)
        self.outputs: dict[str, int] = {
            self._graph.Tensors(tensor).Name().decode(): tensor
            for tensor in self._graph.OutputsAsNumpy().tolist()
        }
        operators = map(self._operator, range(self._graph.OperatorsLength()))
        self._producers = {operator.output: operator for operator in operators}
        self._changed: dict[int, NDArray[Any]] = {}
        self._computed = {op.output for op in self.operators_for(self.outputs.values())}
        self._stored_px = self._stored_shape(self.input)[1]
        self._input_px = input_px or self._stored_px

    def shape(self, tensor: int) -> list[int]:
        shape = self._stored_shape(tensor)
        if len(shape) == 4 and (tensor == self.input or tensor in self._computed):
            shape[1:3] = [side * self._input_px // self._stored_px for side in shape[1:3]]
        return shape

    def _stored_shape(self, tensor: int) -> list[int]:
        return self._graph.Tensors(tensor).ShapeAsNumpy().tolist()

    def operators_for(self, tensors: Iterable[int]) -> list[Operator]:
        """Return the operators that these tensors need, in running order, except for constants."""
        needed, operators = set(tensors), []
        for operator in reversed(self._producers.values()):
            if operator.output in needed and operator.kind not in ("DEQUANTIZE", "DENSIFY"):
                needed.update(operator.inputs)
                operators.append(operator)
        return operators[::-1]

    def keep_channels(self, tensor: int, channels: NDArray[Any], axis: int) -> None:
        """Narrow a constant. `shape` goes on giving the sizes in the file."""
        self._changed[tensor] = self.constant(tensor).take(channels, axis)

    def tune(self, tensor: int, change: NDArray[Any]) -> None:
        """Add to a constant. The sum keeps to half precision, as the file and the Myriad X do."""
        self._changed[tensor] = (self.constant(tensor) + change).astype("f2").astype("f4")

    def constant(self, tensor: int) -> NDArray[Any]:
        if tensor in self._changed:
            return self._changed[tensor]
        while tensor in self._producers:  # half-precision and sparse weights are unpacked by ops
            tensor = self._producers[tensor].inputs[0]
        stored = self._graph.Tensors(tensor)
        data = self._model.Buffers(stored.Buffer()).DataAsNumpy()
        values = data.view(_TYPES[stored.Type()].lower())
        if stored.Sparsity():
            values = _densify(values, stored.Sparsity(), self.shape(tensor))
        values = values.reshape(self.shape(tensor))
        return values.astype(np.float32) if values.dtype.kind == "f" else values

    def _operator(self, index: int) -> Operator:
        operator = self._graph.Operators(index)
        kind = _OPERATORS[self._model.OperatorCodes(operator.OpcodeIndex()).BuiltinCode()]
        options = _union(_OPTIONS[operator.BuiltinOptionsType()], operator.BuiltinOptions())
        return Operator(kind, operator.InputsAsNumpy().tolist(), operator.Outputs(0), options)


def _union(type_name: str, table: Any) -> Any:
    if table is None:
        return None
    value = getattr(tflite, type_name)()
    value.Init(table.Bytes, table.Pos)
    return value


def _densify(values: NDArray[Any], sparsity: Any, shape: list[int]) -> NDArray[Any]:
    """Expand compressed sparse rows: only the last dimension is sparse."""
    last = sparsity.DimMetadata(len(shape) - 1)
    starts = _union(_INDEX_VECTORS[last.ArraySegmentsType()], last.ArraySegments())
    columns = _union(_INDEX_VECTORS[last.ArrayIndicesType()], last.ArrayIndices())
    counts = np.diff(starts.ValuesAsNumpy().astype(int))
    dense = np.zeros((len(counts), shape[-1]), values.dtype)
    dense[np.repeat(np.arange(len(counts)), counts), columns.ValuesAsNumpy()] = values
    return dense


def prune(graph: TfliteGraph) -> None:
    """Narrow each pair of a convolution and a depthwise one to the channels that are read.

    Training left over half of the channels of the widest landmark layers unused.
    """
    operators = graph.operators_for(graph.outputs.values())
    readers: dict[int, list[Operator]] = defaultdict(list)
    for operator in operators:
        for tensor in operator.inputs:
            readers[tensor].append(operator)
    for widening in operators:
        following = readers[widening.output]
        if widening.kind != "CONV_2D" or _kinds(following) != ["DEPTHWISE_CONV_2D"]:
            continue
        mixers = readers[following[0].output]
        if _kinds(mixers) == ["MEAN"]:
            mixers = readers[mixers[0].output]
        if mixers and set(_kinds(mixers)) <= {"CONV_2D", "FULLY_CONNECTED"}:
            _narrow(graph, widening, following[0], mixers)


def _narrow(
    graph: TfliteGraph, widening: Operator, depthwise: Operator, mixers: list[Operator]
) -> None:
    weights = [graph.constant(mixer.inputs[1]) for mixer in mixers]
    use = np.vstack([np.abs(each).reshape(-1, each.shape[-1]) for each in weights]).max(axis=0)
    blocks = -(-np.count_nonzero(use > NEGLIGIBLE_WEIGHT) // CHANNEL_BLOCK)
    kept = np.sort(np.argsort(-use, kind="stable")[: blocks * CHANNEL_BLOCK])
    for tensor in widening.inputs[1:]:
        graph.keep_channels(tensor, kept, axis=0)
    for tensor in [*depthwise.inputs[1:], *(mixer.inputs[1] for mixer in mixers)]:
        graph.keep_channels(tensor, kept, axis=-1)


def _kinds(operators: list[Operator]) -> list[str]:
    return [operator.kind for operator in operators]
