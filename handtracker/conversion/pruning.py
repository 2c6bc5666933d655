"""Drops the channels that training left unused: over half of the widest landmark layers."""

from collections import defaultdict

import numpy as np

from handtracker.conversion.tflite_graph import Operator, TfliteGraph

NEGLIGIBLE_WEIGHT = 1e-6
CHANNEL_BLOCK = 16  # vector units work on this many at a time


def prune(graph: TfliteGraph) -> None:
    """Narrow each pair of a convolution and a depthwise one to the channels that are read."""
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
