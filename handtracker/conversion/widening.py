"""A palm model for wide pictures. It is all convolutions, so the same weights take fewer rows."""

import onnx
from onnx import numpy_helper

from handtracker.inference.catalogue import WIDE_ROWS


def widen(model: onnx.ModelProto) -> onnx.ModelProto:
    wide = onnx.ModelProto()
    wide.CopyFrom(model)
    rows = wide.graph.input[0].type.tensor_type.shape.dim[2]
    all_rows, rows.dim_value = rows.dim_value, WIDE_ROWS
    shapes = {node.input[1] for node in wide.graph.node if node.op_type == "Reshape"}
    for constant in wide.graph.initializer:
        if constant.name in shapes:  # [1, anchors, values]
            shape = numpy_helper.to_array(constant).copy()
            shape[1] = shape[1] * WIDE_ROWS // all_rows
            constant.CopyFrom(numpy_helper.from_array(shape, constant.name))
    for output in wide.graph.output:
        anchors = output.type.tensor_type.shape.dim[1]
        anchors.dim_value = anchors.dim_value * WIDE_ROWS // all_rows
    onnx.checker.check_model(wide, full_check=True)
    return wide
