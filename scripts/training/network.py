"""Runs one of Google's graphs in PyTorch, with a trainable change to each weight."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

RELU, RELU6 = 1, 3
SAVED_STEP = 0.004  # of a filter's size
_FILTERS = {"CONV_2D": 0, "FULLY_CONNECTED": 0, "DEPTHWISE_CONV_2D": 3}  # the axis of outputs


class Network(nn.Module):
    """Takes RGB of 0 to 1. Batch norm is folded in, so each filter's step scales with its size."""

    def __init__(self, name: str, pack: Mapping[str, Any], device: str) -> None:
        super().__init__()
        self._graph = graph = json.loads(str(pack[name]))
        self.changes, steps = nn.ParameterDict(), graph["steps"]
        self._heads = {step["inputs"][0] for step in steps if step["kind"] == "RESHAPE"}
        self._heads |= {step["output"] for step in steps if step["kind"] == "FULLY_CONNECTED"}
        self.features: list[Tensor] = []
        """What the output layers saw in the last run."""
        self.blocks: list[Tensor] = []
        """What each residual block gave in the last run."""
        self._weights: dict[int, tuple[Tensor, Tensor]] = {}
        self._pads: dict[int, list[int]] = {}
        for step in graph["steps"]:
            for place, tensor in enumerate(step["inputs"]):
                values = pack.get(f"{name}/{tensor}")
                if values is not None and values.dtype.kind != "f":
                    self._pads[tensor] = values.ravel().tolist()
                elif values is not None:
                    weights = torch.tensor(values, dtype=torch.float32, device=device)
                    size = weights.square().mean().sqrt().clamp(min=0.05)
                    if place == 1 and step["kind"] in _FILTERS:
                        others = [a for a in range(weights.ndim) if a != _FILTERS[step["kind"]]]
                        size = weights.square().mean(others, keepdim=True).sqrt()
                    self._weights[tensor] = weights, size
                    self.changes[str(tensor)] = nn.Parameter(torch.zeros_like(weights))

    def forward(self, pictures: Tensor) -> list[Tensor]:
        values = {self._graph["input"]: pictures.contiguous(memory_format=torch.channels_last)}
        features = {}
        with torch.autocast("cuda", enabled=pictures.is_cuda):
            for step in self._graph["steps"]:
                y = self._apply_step(step, values)
                y = functional.relu6(y) if step["activation"] == RELU6 else y
                values[step["output"]] = y.relu() if step["activation"] == RELU else y
                if step["output"] in self._heads:
                    features[step["inputs"][0]] = values[step["inputs"][0]]
        self.features = list(features.values())
        self.blocks = [values[s["output"]] for s in self._graph["steps"] if s["kind"] == "ADD"]
        return [values[tensor].float() for tensor in self._graph["outputs"]]

    @torch.no_grad()
    def load(self, path: Path) -> None:
        with np.load(path) as arrays:
            for tensor, (_, size) in self._weights.items():
                change = torch.tensor(arrays[f"{tensor}"] * arrays[f"{tensor}_step"]).to(size)
                self.changes[str(tensor)].copy_(change / size.clamp(min=1e-12))

    def save(self, path: Path) -> None:
        """Write each change as whole numbers, with the step that they count in."""
        arrays: dict[str, Any] = {}
        for tensor, (_, size) in self._weights.items():
            change = self.changes[str(tensor)].detach()
            arrays[f"{tensor}"] = (change / SAVED_STEP).round().to(torch.int16).cpu().numpy()
            arrays[f"{tensor}_step"] = (SAVED_STEP * size).cpu().numpy()
        np.savez_compressed(path, **arrays)

    def _weight(self, tensor: int) -> Tensor:
        weights, size = self._weights[tensor]
        return torch.addcmul(weights, self.changes[str(tensor)], size)

    def _apply_step(self, step: dict[str, Any], values: dict[int, Tensor]) -> Tensor:
        kind, (first, *rest), shape = step["kind"], step["inputs"], step["shape"]
        x = values[first]
        match kind:
            case "CONV_2D" | "DEPTHWISE_CONV_2D":
                weights, bias = map(self._weight, rest)
                groups = 1 if kind == "CONV_2D" else x.shape[1]
                weights = weights.permute((0, 3, 1, 2) if kind == "CONV_2D" else (3, 0, 1, 2))
                total = max(weights.shape[2] - step["stride"], 0)
                if total % 2:  # the odd pixel of padding goes at the end
                    x = functional.pad(x, (0, 1, 0, 1))
                return functional.conv2d(x, weights, bias, step["stride"], total // 2, 1, groups)
            case "PRELU":
                return functional.prelu(x, self._weight(rest[0]).flatten().to(x.dtype))
            case "ADD":
                return x + values[rest[0]]
            case "MAX_POOL_2D":
                return functional.max_pool2d(x, 2)
            case "PAD":
                *_, top, bottom, left, right, _, channels = self._pads[rest[0]]
                return functional.pad(x, (left, right, top, bottom, 0, channels))
            case "RESIZE_BILINEAR":
                return functional.interpolate(x, scale_factor=2, mode="bilinear").to(x.dtype)
            case "RESHAPE":
                return x.permute(0, 2, 3, 1).reshape(len(x), -1, shape[-1])
            case "CONCATENATION":
                return torch.cat([x, *(values[tensor] for tensor in rest)], 1)
            case "MEAN":
                return x.float().mean((2, 3))
            case "FULLY_CONNECTED":
                with torch.autocast("cuda", enabled=False):
                    return functional.linear(x.float(), *map(self._weight, rest))
            case "LOGISTIC":
                return x  # the losses want logits
        raise ValueError(kind)
