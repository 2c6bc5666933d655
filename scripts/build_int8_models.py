"""Quantise the landmark models in models/ to 8 bits, calibrated on rendered hands."""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnx
from numpy.typing import NDArray

from handtracker.inference import catalogue
from handtracker.settings import MODEL_SIZES
from handtracker.simulation.scenes import GESTURES, HandPose, Scene
from handtracker.tracking.crops import cut
from handtracker.tracking.portable.geometry import crop_from_landmarks

# isort: split
# These come after handtracker, which turns their telemetry off.
import onnxruntime
from onnxruntime import quantization

INPUT_PX = 224
CALIBRATION_CROPS = 96
LIGHT_SKIN = (150, 180, 235)
PER_CHANNEL_OPSET = 13


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=catalogue.MODELS_DIR, metavar="FOLDER")
    args = parser.parse_args()
    crops = list(rendered_crops(CALIBRATION_CROPS))
    for size in MODEL_SIZES:
        model = quantise(catalogue.read_model(f"landmark_{size}"), crops)
        path = catalogue.store(args.output, f"landmark_{size}_int8.onnx", model)
        print(f"{path.stem:20}{len(model) / 1e6:5.1f} MB")


def rendered_crops(count: int) -> Iterator[NDArray[Any]]:
    """Hands in many poses, tones and lights. Every eighth crop misses its hand."""
    random, scene = np.random.default_rng(0), Scene()
    for index in range(count):
        pose = HandPose(
            (*random.uniform(-120, 120, 2), random.uniform(350, 900)),
            heading_deg=random.uniform(0, 360),
            roll_deg=random.uniform(0, 360),
            pitch_deg=random.uniform(-35, 35),
            curls=tuple(random.choice(list(GESTURES.values()))),
            side="left" if index % 2 else "right",
            skin=tuple((np.array(LIGHT_SKIN) * random.uniform(0.3, 1)).astype(int).tolist()),
        )
        body = pose.body()
        image = scene.render(index, [body] if index % 8 else []).image
        crop = crop_from_landmarks(scene.intrinsics.to_picture(np.asarray(body.joints_mm)).tolist())
        yield relight(cut(image, crop, INPUT_PX), random).transpose(2, 0, 1)[None]


def relight(picture: NDArray[Any], random: np.random.Generator) -> NDArray[Any]:
    """Add the contrast, colour casts and clutter that a rendering lacks."""
    cells = random.integers(4, 100)
    clutter = cv2.resize(
        random.normal(0, random.uniform(0, 20), (cells, cells, 3)), (INPUT_PX,) * 2
    )
    gain = random.uniform(0.6, 1.6) * random.uniform(0.85, 1.15, 3)
    lit = (picture - picture.mean()) * gain + random.uniform(70, 180) + clutter
    return lit.clip(0, 255).astype(np.float32)


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, crops: list[NDArray[Any]]) -> None:
        self._crops = iter(crops)

    def get_next(self) -> dict[str, NDArray[Any]] | None:
        return next(({"image": crop} for crop in self._crops), None)


def quantise(model: bytes, crops: list[NDArray[Any]]) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        plain, quantised = Path(folder, "plain.onnx"), Path(folder, "quantised.onnx")
        # Have onnxruntime unpack the half-precision weights, which the quantiser does not see.
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(plain)
        onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        onnx.save(
            onnx.version_converter.convert_version(onnx.load(plain), PER_CHANNEL_OPSET), plain
        )
        quantization.quantize_static(
            plain,
            quantised,
            Calibration(crops),
            op_types_to_quantize=["Conv", "Add", "Clip", "MaxPool"],  # the last layers stay float
            per_channel=True,
            reduce_range=True,  # 8-bit weights overflow on a CPU with AVX2 but no VNNI
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
        )
        result = onnx.load(quantised)
    # onnxruntime lists every operator set that it knows, and an older one refuses that.
    del result.opset_import[:]
    result.opset_import.add(version=PER_CHANNEL_OPSET)
    return result.SerializeToString()


if __name__ == "__main__":
    main()
