"""A palm model for any part of its square. It is all convolutions, so the same weights serve."""

import onnx
from onnx import numpy_helper


def with_any_input_size(model: onnx.ModelProto) -> onnx.ModelProto:
    loose = onnx.ModelProto()
    loose.CopyFrom(model)
    *_, rows, columns = loose.graph.input[0].type.tensor_type.shape.dim
    rows.dim_param, columns.dim_param = "rows", "columns"
    shapes = {node.input[1] for node in loose.graph.node if node.op_type == "Reshape"}
    for constant in loose.graph.initializer:
        if constant.name in shapes:  # [1, anchors, values]
            shape = numpy_helper.to_array(constant).copy()
            shape[1] = -1
            constant.CopyFrom(numpy_helper.from_array(shape, constant.name))
    for output in loose.graph.output:
        output.type.tensor_type.shape.dim[1].dim_param = "anchors"
    onnx.checker.check_model(loose, full_check=True)
    return loose
