"""Runs the networks on onnxruntime."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import Any, get_args

import cv2
import numpy as np
import onnxruntime
from numpy.typing import NDArray

from handtracker.errors import HandTrackerError, ModelError
from handtracker.inference.catalogue import MODEL_NAMES, locate, read_model
from handtracker.inference.networks import InputSides, LandmarkOutput, PalmOutput, StandIn, anchors
from handtracker.settings import MODEL_SIZES, TrackerSettings

onnxruntime.disable_telemetry_events()  # older Windows builds ignore ORT_DISABLE_TELEMETRY

NO_PALM = -100.0  # a logit
BLOCK_PX = 32  # the palm model's coarsest step: it takes only whole blocks of this side
CELL_PX = 16  # a block may start at any cell of its anchors
LANDMARK_SIDES_PX = {"landmark_lite": 224, "landmark_full": 224, "landmark_fast": 160}
PROVIDERS = {
    "cpu": "CPUExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "directml": "DmlExecutionProvider",
    "coreml": "CoreMLExecutionProvider",
    "openvino": "OpenVINOExecutionProvider",
}


class Model:
    """One network on one thread. Two side by side are quicker than one on two threads."""

    def __init__(
        self, name: str, outputs: Sequence[str], folder: Path | None, provider: str = "cpu"
    ) -> None:
        if PROVIDERS.get(provider) not in onnxruntime.get_available_providers():
            raise HandTrackerError(
                f"This onnxruntime has no {provider} provider: install a build that has it."
            )
        model = read_model(name, folder)
        try:
            self._session = _session(model, PROVIDERS[provider])
        except Exception as error:  # onnxruntime's errors share no narrower base
            reason = str(error).strip().splitlines()[0]
            if provider != "cpu":
                raise HandTrackerError(f"{provider} refuses {name}: {reason}") from error
            raise ModelError(f"{name}.onnx does not load ({reason}): replace it.") from error
        if self._session.get_providers()[0] != PROVIDERS[provider]:
            raise HandTrackerError(f"The {provider} provider did not start: check its driver.")
        [picture, *_] = self._session.get_inputs()
        if missing := set(outputs) - {output.name for output in self._session.get_outputs()}:
            raise ModelError(f"{name}.onnx has no output {min(missing)!r}: use a model like ours.")
        self._input, self._outputs = picture.name, list(outputs)
        self.input_px: int = picture.shape[-1] if isinstance(picture.shape[-1], int) else 0
        """The side of its input, or 0 if it takes any size."""
        if not (self.input_px or name.endswith("_part")):
            raise ModelError(f"{name}.onnx has no fixed input size: use a model like ours.")
        if (side_px := LANDMARK_SIDES_PX.get(name, self.input_px)) != self.input_px:
            raise ModelError(f"{name}.onnx does not take {side_px} px: use a model like ours.")

    def __call__(self, picture: NDArray[Any]) -> list[NDArray[Any]]:
        planes = np.ascontiguousarray(picture.transpose(2, 0, 1)[None], np.float32)
        return self._session.run(self._outputs, {self._input: planes})


class CpuNetworks:
    """Runs the palm and landmark models on this computer."""

    def __init__(self, settings: TrackerSettings) -> None:
        for model in (settings.palm_model, settings.lm_model):
            if model not in MODEL_SIZES:
                raise ModelError(f"{model} runs on an OAK only: on the CPU, choose full.")
        folder = settings.models_dir
        where = folder, settings.provider
        palm = f"palm_{settings.palm_model}"
        self._palm, self._part_palm = Model(palm, PalmOutput._fields, *where), None
        if settings.provider == "cpu" and _belong_together(palm, f"{palm}_part", folder):
            self._part_palm = Model(f"{palm}_part", PalmOutput._fields, *where)
        landmark = f"landmark_{settings.lm_model}"
        self._landmark = Model(landmark, LandmarkOutput._fields, *where)
        full_on_cpu = settings.provider == "cpu" and settings.lm_model == "full"
        self._stand_ins: dict[StandIn | None, Model] = {
            size: Model(f"landmark_{size}", LandmarkOutput._fields, *where)
            for size in get_args(StandIn)
            if full_on_cpu and _belong_together(landmark, f"landmark_{size}", folder)
        }
        models = self._palm, self._landmark, self._stand_ins.get("fast", self._landmark)
        self.input_px = InputSides(*(model.input_px for model in models))
        # Not every accelerator may be called from two threads.
        self._threads = settings.threads if settings.provider == "cpu" else 1
        self._start_pool()

    def _start_pool(self) -> None:
        self._pool, self._pid = ThreadPoolExecutor(self._threads, "network"), os.getpid()

    def run(
        self,
        palm_pictures: Sequence[NDArray[Any]],
        hand_pictures: Sequence[NDArray[Any]],
        stand_in: StandIn | None = None,
    ) -> tuple[list[PalmOutput], list[LandmarkOutput]]:
        if self._pid != os.getpid():  # a fork leaves the pool's threads behind
            self._start_pool()
        alone = len(palm_pictures) + len(hand_pictures) == 1  # then spare the hand-over
        spread = map if alone else self._pool.map
        palms = spread(self._find_palms, palm_pictures)
        hands = spread(self._stand_ins.get(stand_in, self._landmark), hand_pictures)
        return (
            list(palms),
            [
                LandmarkOutput(landmarks.ravel(), presence.item(), handedness.item(), world.ravel())
                for landmarks, presence, handedness, world in hands
            ],
        )

    def close(self) -> None:
        self._pool.shutdown()

    def _find_palms(self, picture: NDArray[Any]) -> PalmOutput:
        """Run the palm model, leaving out any black border, as around a wide picture."""
        side_px, (start, end) = len(picture), _lit_blocks(picture)
        if self._part_palm is None or (end - start == side_px).all():
            boxes, logits = self._palm(picture)
            return PalmOutput(boxes.reshape(-1, 18), logits.ravel())
        places_px = anchors(side_px) * side_px
        seen = ((places_px > start) & (places_px < end)).all(axis=1)
        output = PalmOutput(np.zeros((len(seen), 18), "f4"), np.full(len(seen), NO_PALM, "f4"))
        if seen.any():
            boxes, logits = self._part_palm(picture[start[1] : end[1], start[0] : end[0]])
            output.boxes[seen], output.logits[seen] = boxes[0], logits.ravel()
        return output


def _lit_blocks(picture: NDArray[Any]) -> NDArray[Any]:
    """Return the top left and bottom right of the blocks around all that is not black."""
    left, top, width, height = cv2.boundingRect(picture.reshape(len(picture), -1))
    start = np.array([left // 3, top]) // CELL_PX * CELL_PX
    extent = np.ceil(([(left + width) / 3, top + height] - start) / BLOCK_PX).astype(int) * BLOCK_PX
    start = np.minimum(start, len(picture) - extent)
    return np.array([start, start + extent])


def _belong_together(name: str, twin: str, folder: Path | None) -> bool:
    """Say whether both models come from one folder, so ours never replaces a user's."""
    folders = {locate(f"{each}.onnx", folder).parent for each in (name, twin)}
    return twin in MODEL_NAMES and len(folders) == 1


@lru_cache(maxsize=8)  # loading takes as long as a photo, and each photo has a new tracker
def _session(model: bytes, provider: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options, [provider], enable_fallback=False)
