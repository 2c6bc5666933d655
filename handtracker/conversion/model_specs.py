"""Says which of Google's networks each of our models is made from, and converts it."""

from dataclasses import dataclass

import numpy as np
import onnx

from handtracker.conversion.palm_variants import PALMS_SHAPE, decode_palms
from handtracker.conversion.tflite_graph import TfliteGraph, prune
from handtracker.conversion.to_onnx import OnnxConverter
from handtracker.inference.catalogue import MODELS_DIR


@dataclass(frozen=True)
class ModelSpec:
    """How one of our models is made from its original."""

    original: str
    outputs: tuple[str, ...]
    """Our names for the original's first outputs. The rest are dropped."""
    signed_input: bool = False
    decoded: bool = False
    input_px: int | None = None
    """The side of its picture, if that is not the original's."""


DETECTIONS = ("boxes", "logits")
HAND = ("landmarks", "presence", "handedness", "world")

MODEL_SPECS = {
    "palm_lite": ModelSpec("palm_detection_lite", DETECTIONS),
    "palm_full": ModelSpec("palm_detection_full", DETECTIONS),
    "palm_lite_edge": ModelSpec("palm_detection_lite", DETECTIONS, decoded=True),
    "palm_full_edge": ModelSpec("palm_detection_full", DETECTIONS, decoded=True),
    "landmark_lite": ModelSpec("hand_landmark_lite", HAND),
    "landmark_full": ModelSpec("hand_landmark_full", HAND),
    "landmark_fast": ModelSpec("hand_landmark_full", HAND, input_px=160),
    "pose_detection": ModelSpec("pose_detection", DETECTIONS, signed_input=True),
    "pose_landmark": ModelSpec("pose_landmark_full", ("landmarks", "presence")),
}


def convert(
    name: str, original: bytes, form: type[OnnxConverter], tuned: bool = True
) -> onnx.ModelProto:
    """Make one of our models from its original TFLite file, and its tuning if it has one."""
    recipe = MODEL_SPECS[name]
    source = TfliteGraph(original, recipe.input_px)
    prune(source)
    tuning = MODELS_DIR / f"{name.removesuffix('_edge')}.tuning.npz"
    if tuned and tuning.exists():
        with np.load(tuning) as changes:
            for tensor in filter(str.isdecimal, changes):
                source.tune(int(tensor), changes[tensor] * changes[f"{tensor}_step"])
    tensors = [tensor for _, tensor in sorted(source.outputs.items())][: len(recipe.outputs)]
    translation = form(source, signed_input=recipe.signed_input)
    values, graph = translation.translate(tensors), translation.graph
    if recipe.decoded:
        graph.output(decode_palms(graph, *values), "palms", PALMS_SHAPE)
    else:
        for value, output, tensor in zip(values, recipe.outputs, tensors, strict=True):
            graph.output(value, output, source.shape(tensor))
    return graph.model(name)
