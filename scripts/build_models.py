"""Convert Google's networks to the ONNX files in models/, and check each against LiteRT.

pip install -e ".[models]" ai-edge-litert
python scripts/build_models.py
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.conversion.model_specs import MODEL_SPECS, ModelSpec, convert
from handtracker.conversion.originals import read_originals
from handtracker.conversion.palm_variants import with_any_input_size
from handtracker.conversion.to_onnx import CpuOnnxConverter, OnnxConverter
from handtracker.errors import HandTrackerError, ModelError
from handtracker.inference import catalogue

# isort: split
# These come after handtracker, which turns their telemetry off.
import onnxruntime
from ai_edge_litert.interpreter import Interpreter

TOLERANCE = 0.01  # input pixels, or logits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--wheel", type=Path, help="a mediapipe 0.10.21 wheel (default: download)")
    parser.add_argument("--output", type=Path, default=catalogue.MODELS_DIR, metavar="FOLDER")
    args = parser.parse_args()
    originals = read_originals(args.wheel)
    for name, recipe in MODEL_SPECS.items():
        original = originals[recipe.original]
        converted = convert(name, original, CpuOnnxConverter)
        model = converted.SerializeToString()
        note = "the same network, with decoding"
        if not recipe.decoded:
            forms = (
                convert(name, original, f, tuned=False) for f in (CpuOnnxConverter, OnnxConverter)
            )
            error = max(largest_error(f.SerializeToString(), original, recipe) for f in forms)
            if not error <= TOLERANCE:
                raise ModelError(f"{name} differs from LiteRT by {error:.3g}, so it is not saved.")
            note = f"within {error:.1e} of LiteRT"
        catalogue.store(args.output, f"{name}.onnx", model)
        print(f"{name:16}{len(model) / 1e6:5.1f} MB  {note}", flush=True)
        if f"{name}_part" in catalogue.MODEL_NAMES:
            catalogue.store(
                args.output, f"{name}_part.onnx", with_any_input_size(converted).SerializeToString()
            )


def largest_error(model: bytes, original: bytes, recipe: ModelSpec) -> float:
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    litert = Interpreter(model_content=original)
    (entry,) = litert.get_input_details()
    side_px = recipe.input_px or entry["shape"][1]
    litert.resize_tensor_input(entry["index"], [1, side_px, side_px, 3])
    litert.allocate_tensors()
    exits = sorted(litert.get_output_details(), key=lambda details: details["name"])
    errors = []
    for bgr in pictures(side_px):
        rgb = bgr[None, :, :, ::-1] / 255
        litert.set_tensor(entry["index"], rgb * 2 - 1 if recipe.signed_input else rgb)
        litert.invoke()
        ours = session.run(recipe.outputs, {"image": bgr.transpose(2, 0, 1)[None]})
        for output, details in zip(ours, exits, strict=False):
            errors.append(np.abs(output - litert.get_tensor(details["index"])).max())
    return float(np.max(errors))


def pictures(side_px: int) -> Iterator[NDArray[Any]]:
    """Yield pictures of coloured noise, from coarse blotches to fine grain."""
    random = np.random.default_rng(0)
    for cells in (3, 8, 32, side_px):
        noise = random.uniform(0, 255, (cells, cells, 3)).astype(np.float32)
        yield cv2.resize(noise, (side_px, side_px))


if __name__ == "__main__":
    try:
        main()
    except HandTrackerError as error:
        sys.exit(str(error))
