"""Two variants of a palm model: one with decoding built in, and one for any input size.

The first is for edge mode, as the camera's own CPU is too slow to decode and suppress palms.
"""

import numpy as np
import onnx
from onnx import numpy_helper

from handtracker.conversion.onnx_graph import OnnxGraph
from handtracker.inference.networks import anchors
from handtracker.settings import MAX_HANDS
from handtracker.tracking.palms import SAME_PALM_OVERLAP

INPUT_PX = 192
MAX_LOGIT = 8.0  # in half precision, a score from much beyond this rounds to 0 and is dropped
PALMS_SHAPE = [MAX_HANDS, 19]


def decode_palms(graph: OnnxGraph, boxes: str, logits: str) -> str:
    """Add nodes that give the best palms, as rows of score, centre, size and 7 keypoints.

    Positions are fractions of the input. No threshold is applied here, so every row is filled.
    """
    offsets = np.tile(anchors(INPUT_PX), 9)
    count = len(offsets)
    offsets[:, 2:4] = 0  # a size is not relative to its anchor
    scaled = graph.add("Mul", graph.add("Reshape", boxes, [count, 18]), 1 / INPUT_PX)
    palms = graph.add("Add", scaled, offsets)
    scores = graph.add("Sigmoid", graph.add("Clip", logits, -MAX_LOGIT, MAX_LOGIT))

    centres = graph.add("Slice", palms, [0], [2], [1])
    half_sizes = graph.add("Mul", graph.add("Slice", palms, [2], [4], [1]), 0.5)
    low, high = graph.add("Sub", centres, half_sizes), graph.add("Add", centres, half_sizes)
    corners = graph.add("Reshape", graph.add("Concat", low, high, axis=1), [1, count, 4])
    kept = graph.add(
        "NonMaxSuppression",
        corners,
        graph.add("Reshape", scores, [1, 1, count]),
        [MAX_HANDS],
        [SAME_PALM_OVERLAP],
        [0.0],
    )
    rows = graph.add("Concat", graph.add("Reshape", scores, [count, 1]), palms, axis=1)
    return graph.add("Gather", rows, graph.add("Gather", kept, 2, axis=1), axis=0)


def with_any_input_size(model: onnx.ModelProto) -> onnx.ModelProto:
    """Return a palm model for inputs of any size. It is all convolutions, so no weight changes."""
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
