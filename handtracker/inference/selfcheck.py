"""Checks an accelerator: on a known picture, its results must match the CPU's."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.errors import SelfCheckError
from handtracker.inference.cpu import Model
from handtracker.inference.networks import LandmarkOutput, Networks, PalmOutput
from handtracker.settings import TrackerSettings

KNOWN_PICTURE = Path(__file__).with_name("known_hand.png")  # one of our rendered hands
NO_PALM_LOGIT, NO_PALM_SCORE = -3.0, 0.3  # clearly none, and how high it may score all the same
# Far above what rounding to 16 bits does, and far below a hand in the wrong place.
TOLERANCES = {
    "landmarks": 4.0,  # pixels of 224
    "presence": 0.1,
    "handedness": 0.15,
    "world": 0.01,  # metres
    "boxes": 4.0,  # pixels of 192
    "logits": 0.15,  # compared as scores
    "palms": 0.08,  # of the picture; a neighbouring anchor may win
}


def output_roles(name: str) -> tuple[str, ...]:
    """Return the roles of the outputs of one of the networks that we have blobs for."""
    if name.startswith("landmark"):
        return LandmarkOutput._fields
    return ("palms",) if name.endswith("_edge") else PalmOutput._fields


class Reference:
    """The result of one network on the known picture, computed on the CPU."""

    def __init__(self, name: str, folder: Path | None) -> None:
        roles = output_roles(name)
        model = Model(name, roles, folder)
        picture = cv2.imdecode(np.fromfile(KNOWN_PICTURE, np.uint8), cv2.IMREAD_COLOR)
        assert picture is not None
        self.picture = cv2.resize(picture, (model.input_px, model.input_px))
        self._name = name
        self._expected = dict(zip(roles, model(self.picture), strict=True))

    def compare(self, outputs: Mapping[str, Any], where: str) -> None:
        """Raise SelfCheckError if the accelerator called `where` gave other `outputs`."""
        for role, expected in self._expected.items():
            actual = np.asarray(outputs[role], float)
            error = np.inf
            if actual.size == expected.size and np.isfinite(actual).all():
                error = np.abs(self._telling(role, actual) - self._telling(role, expected)).max()
            if error > TOLERANCES[role]:
                raise SelfCheckError(
                    f"Self-check failed: {self._name} on {where} gives wrong {role} (off by "
                    f"{error:.3g}, where {TOLERANCES[role]} is allowed). Run it on the CPU."
                )

    def _telling(self, role: str, values: NDArray[Any]) -> NDArray[Any]:
        """Return the part of an output that the tracker would act on."""
        if role in PalmOutput._fields:
            expected = self._expected["logits"].ravel()
            likeliest = np.argsort(expected)[-5:]
            if role == "boxes":
                return values.reshape(-1, 18)[likeliest]
            # Not the anchors at the hand's fringe: there, rounding alone moves a score far.
            scores = (1 + np.tanh(values.ravel() / 2)) / 2  # the sigmoid, without overflow
            elsewhere = scores[expected < NO_PALM_LOGIT].max()
            return np.array([scores[likeliest].mean(), max(elsewhere, NO_PALM_SCORE)])
        if role == "palms":
            rows = values.reshape(-1, 19)  # the hand, and no other
            return np.append(rows[0], np.maximum(rows[1:, 0], NO_PALM_SCORE))
        return values.ravel()


def check_networks(networks: Networks, settings: TrackerSettings) -> None:
    """Raise SelfCheckError unless both networks agree with the CPU."""
    palm = Reference(f"palm_{settings.palm_model}", settings.models_dir)
    landmark = Reference(f"landmark_{settings.lm_model}", settings.models_dir)
    [palms], [hand] = networks.run([palm.picture], [landmark.picture])
    palm.compare(palms._asdict(), settings.provider)
    landmark.compare(hand._asdict(), settings.provider)
