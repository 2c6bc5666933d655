"""Translates TFLite operators (NHWC, RGB) into ONNX nodes (NCHW, BGR)."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import tflite
from numpy.typing import NDArray

from handtracker.conversion.onnx_graph import INPUT, OnnxGraph
from handtracker.conversion.tflite_graph import Operator, TfliteGraph
from handtracker.errors import ModelError

TO_NCHW = (0, 3, 1, 2)
TO_NHWC = (0, 2, 3, 1)


class OnnxConverter:
    """Converts operator for operator, for the Myriad X. Each method handles its namesake."""

    pack_weights = False

    def __init__(self, source: TfliteGraph, *, signed_input: bool) -> None:
        """Start a graph. `signed_input` is for a network that was trained on -1..1, not 0..1."""
        self.source = source
        self.graph = OnnxGraph(source.shape(source.input)[1], pack_weights=self.pack_weights)
        self._input_scale = np.float32(1 / 127.5 if signed_input else 1 / 255)
        self._values = {
            source.input: self.graph.add("Sub", INPUT, 127.5) if signed_input else INPUT
        }
        self._deferred_pads: dict[int, list[int]] = {}
        self._pictures = {source.input}  # tensors that are still the picture

    def translate(self, tensors: Iterable[int]) -> list[str]:
        """Add all that these tensors need to `graph`, and return their values."""
        tensors = list(tensors)
        for op in self.source.operators_for(tensors):
            handler = getattr(self, f"_{op.kind.lower()}", None)
            if handler is None:
                raise ModelError(f"The TFLite operator {op.kind} has no translation to ONNX.")
            self._values[op.output] = self._activate(handler(op, self._values[op.inputs[0]]), op)
        return [self._values[tensor] for tensor in tensors]

    def _activate(self, x: str, op: Operator) -> str:
        functions = tflite.ActivationFunctionType
        function = getattr(op.options, "FusedActivationFunction", lambda: functions.NONE)()
        if function == functions.RELU6:
            return self.graph.add("Clip", x, 0.0, 6.0)
        if function == functions.RELU:
            return self.graph.add("Relu", x)
        if function != functions.NONE:
            raise ModelError(f"The activation of a {op.kind} has no translation to ONNX.")
        return x

    def _window(self, op: Operator, kernel: Iterable[int]) -> dict[str, Any]:
        """Return strides and explicit padding. TFLite puts an odd pixel of padding at the end."""
        size = np.array(self.source.shape(op.inputs[0])[1:3])
        steps = np.array(self.source.shape(op.output)[1:3]) - 1
        strides, kernel = [op.options.StrideH(), op.options.StrideW()], list(kernel)
        total = np.maximum(steps * strides + kernel - size, 0)
        pads = np.r_[total // 2, total - total // 2] + self._deferred_pads.get(op.inputs[0], 0)
        return {"kernel_shape": kernel, "strides": strides, "pads": pads.tolist()}

    def _convolve(self, op: Operator, x: str, weights: NDArray[Any], groups: int) -> str:
        window = self._window(op, weights.shape[2:])
        bias = self.source.constant(op.inputs[2])
        return self.graph.add("Conv", x, weights, bias, group=groups, **window)

    def _scale_picture(self, x: str, weights: NDArray[Any]) -> tuple[str, NDArray[Any]]:
        # Not folded into the weights: the smallest would underflow in half precision.
        return self.graph.add("Mul", x, self._input_scale), weights

    def _conv_2d(self, op: Operator, x: str) -> str:
        weights = self.source.constant(op.inputs[1]).transpose(TO_NCHW)
        if op.inputs[0] in self._pictures:
            x, weights = self._scale_picture(x, weights[:, ::-1])
        return self._convolve(op, x, weights, groups=1)

    def _depthwise_conv_2d(self, op: Operator, x: str) -> str:
        weights = self.source.constant(op.inputs[1]).transpose(3, 0, 1, 2)
        return self._convolve(op, x, weights, groups=len(weights))

    def _max_pool_2d(self, op: Operator, x: str) -> str:
        window = self._window(op, [op.options.FilterHeight(), op.options.FilterWidth()])
        return self.graph.add("MaxPool", x, **window)

    def _pad(self, op: Operator, x: str) -> str:
        _, (top, bottom), (left, right), (_, channels) = self.source.constant(op.inputs[1]).tolist()
        if channels:
            return self._append_zeros(x, self.source.shape(op.inputs[0])[3], channels)
        # A border is only ever added for the convolution that follows, which can do it for free.
        self._deferred_pads[op.output] = [top, left, bottom, right]
        if op.inputs[0] in self._pictures:
            self._pictures.add(op.output)
        return x

    def _append_zeros(self, x: str, channels: int, zeros: int) -> str:
        return self.graph.add("Pad", x, [0, 0, 0, 0, 0, zeros, 0, 0])

    def _prelu(self, op: Operator, x: str) -> str:
        return self.graph.add("PRelu", x, self.source.constant(op.inputs[1]).reshape(-1, 1, 1))

    def _add(self, op: Operator, x: str) -> str:
        return self.graph.add("Add", x, self._values[op.inputs[1]])

    def _resize_bilinear(self, op: Operator, x: str) -> str:
        if not op.options.HalfPixelCenters():
            raise ModelError("Only a resize with half-pixel centres has a translation to ONNX.")
        scales = np.divide(self.source.shape(op.output), self.source.shape(op.inputs[0]))
        return self.graph.add(
            "Resize",
            x,
            np.zeros(0),
            scales[list(TO_NCHW)],
            mode="linear",
            coordinate_transformation_mode="half_pixel",
        )

    def _depth_to_space(self, op: Operator, x: str) -> str:
        return self.graph.add("DepthToSpace", x, blocksize=op.options.BlockSize())

    def _reshape(self, op: Operator, x: str) -> str:
        if len(self.source.shape(op.inputs[0])) == 4:
            x = self.graph.add("Transpose", x, perm=TO_NHWC)
        return self.graph.add("Reshape", x, self.source.shape(op.output))

    def _concatenation(self, op: Operator, x: str) -> str:
        rest = (self._values[tensor] for tensor in op.inputs[1:])
        return self.graph.add("Concat", x, *rest, axis=op.options.Axis())

    def _mean(self, op: Operator, x: str) -> str:
        pooled = self._average(x, self.source.shape(op.inputs[0])[1:3])
        return self.graph.add("Flatten", pooled)

    def _average(self, x: str, size: list[int]) -> str:
        return self.graph.add("AveragePool", x, kernel_shape=size)

    def _fully_connected(self, op: Operator, x: str) -> str:
        weights, bias = map(self.source.constant, op.inputs[1:])
        return self.graph.add("Gemm", x, weights, bias, transB=1)

    def _logistic(self, op: Operator, x: str) -> str:
        return self.graph.add("Sigmoid", x)


class CpuOnnxConverter(OnnxConverter):
    """The same arithmetic, in the operators that onnxruntime runs in its blocked (NCHWc) layout.

    Any other operator costs two reorderings of its whole tensor.
    """

    pack_weights = True

    def _scale_picture(self, x: str, weights: NDArray[Any]) -> tuple[str, NDArray[Any]]:
        return x, weights * self._input_scale

    def _scale_channels(self, x: str, factors: NDArray[Any]) -> str:
        return self.graph.add("Conv", x, factors.reshape(-1, 1, 1, 1), group=factors.size)

    def _prelu(self, op: Operator, x: str) -> str:
        # x + (1 - slope) * relu(-x). The Relu and the Add fuse into the convolutions.
        slopes = self.source.constant(op.inputs[1])
        negative = self.graph.add("Relu", self._scale_channels(x, -np.ones_like(slopes)))
        return self.graph.add("Add", self._scale_channels(negative, 1 - slopes), x)

    def _append_zeros(self, x: str, channels: int, zeros: int) -> str:
        if zeros != channels:
            return super()._append_zeros(x, channels, zeros)
        return self.graph.add("Concat", x, self._scale_channels(x, np.zeros(zeros)), axis=1)

    def _add(self, op: Operator, x: str) -> str:
        total = super()._add(op, x)
        if op.options.FusedActivationFunction() != tflite.ActivationFunctionType.RELU6:
            return total
        # A Clip stays in the blocked layout only when it can fuse into a convolution.
        return self._scale_channels(total, np.ones(self.source.shape(op.output)[3]))

    def _average(self, x: str, size: list[int]) -> str:
        return self.graph.add("GlobalAveragePool", x)
