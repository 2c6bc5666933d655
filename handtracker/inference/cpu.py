"""The networks on onnxruntime."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from handtracker.errors import HandTrackerError, ModelError
from handtracker.inference.catalogue import WIDE_ROWS, locate, read_model
from handtracker.inference.networks import LandmarkOutput, PalmOutput, anchors
from handtracker.settings import MODEL_SIZES, TrackerSettings

NO_PALM = -100.0  # a logit
PROVIDERS = {
    "cpu": "CPUExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "directml": "DmlExecutionProvider",
    "coreml": "CoreMLExecutionProvider",
    "openvino": "OpenVINOExecutionProvider",
}


class Model:
    """One network on one thread: two side by side use two cores better than one on both."""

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
        self.input_px: int = picture.shape[-1]

    def __call__(self, picture: NDArray[Any]) -> list[NDArray[Any]]:
        planes = np.ascontiguousarray(picture.transpose(2, 0, 1)[None], np.float32)
        return self._session.run(self._outputs, {self._input: planes})


class CpuNetworks:
    def __init__(self, settings: TrackerSettings) -> None:
        for model in (settings.palm_model, settings.lm_model):
            if model not in MODEL_SIZES:
                raise ModelError(f"{model} runs on an OAK only: on the CPU, choose lite or full.")
        where = settings.models_dir, settings.provider
        palm = f"palm_{settings.palm_model}"
        self._palm, self._wide_palm = Model(palm, PalmOutput._fields, *where), None
        if settings.provider == "cpu" and _has_wide_twin(palm, settings.models_dir):
            self._wide_palm = Model(f"{palm}_wide", PalmOutput._fields, *where)
        self._landmark = Model(f"landmark_{settings.lm_model}", LandmarkOutput._fields, *where)
        self.palm_input_px = self._palm.input_px
        # Not every accelerator may be called from two threads.
        threads = settings.threads if settings.provider == "cpu" else 1
        self._pool = ThreadPoolExecutor(threads, "network")

    def run(
        self, palm_pictures: Sequence[NDArray[Any]], hand_pictures: Sequence[NDArray[Any]]
    ) -> tuple[list[PalmOutput], list[LandmarkOutput]]:
        alone = len(palm_pictures) + len(hand_pictures) == 1  # then spare the hand-over
        spread = map if alone else self._pool.map
        palms = spread(self._find_palms, palm_pictures)
        hands = spread(self._landmark, hand_pictures)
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
        """The black bars around a wide picture are a third of the work: leave them out."""
        bar = (len(picture) - WIDE_ROWS) // 2
        if self._wide_palm is None or picture[:bar].any() or picture[-bar:].any():
            boxes, logits = self._palm(picture)
            return PalmOutput(boxes.reshape(-1, 18), logits.ravel())
        seen = np.abs(anchors(len(picture))[:, 1] - 0.5) * len(picture) < WIDE_ROWS / 2
        output = PalmOutput(np.zeros((len(seen), 18), "f4"), np.full(len(seen), NO_PALM, "f4"))
        boxes, logits = self._wide_palm(picture[bar:-bar])
        output.boxes[seen], output.logits[seen] = boxes[0], logits.ravel()
        return output


def _has_wide_twin(name: str, folder: Path | None) -> bool:
    """Our twin must not stand in for a user's own model."""
    return locate(f"{name}.onnx", folder).parent == locate(f"{name}_wide.onnx", folder).parent


@lru_cache(maxsize=6)  # loading takes as long as a photo, and each photo has a new tracker
def _session(model: bytes, provider: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options, [provider], enable_fallback=False)
