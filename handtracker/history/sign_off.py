"""The sign-off record, which says what was proven at a station, and its files."""

import base64
import json
import math
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

import cv2
import numpy as np
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from handtracker.config import load_config
from handtracker.detectors.scene import TaughtScene, scene_path
from handtracker.errors import ConfigError, InputError
from handtracker.files import write_atomically
from handtracker.frames import Mode, Picture
from handtracker.safety.distance import ResponseTime, SafetyDistance
from handtracker.station.cameras import with_camera_name
from handtracker.station.detection import Detection
from handtracker.station.loading import checksums
from handtracker.station.survey import Survey
from handtracker.station.way_drawing import draw_way_in
from handtracker.wording import Wording

VERSION = 3
MAX_BYTES = 8 * 2**20
LIMITS = (
    "Supplementary aid with no PL or SIL rating. It can miss hands. "
    "Never replace a guard or an emergency stop with it."
)


SeenAs = Literal["hand", "object"]


class WayIn(BaseModel):
    """The worst way in to the hazard that one camera guards, and that camera's two distances."""

    model_config = ConfigDict(frozen=True)

    detection_distance_mm: float | None
    """The detection distance. It is None if guards enclose the hazard."""
    safety_distance_mm: float | None = None
    reach_height_mm: float
    zone_set: str | None
    path_mm: list[tuple[float, float, float]]
    """The points of the way on the bench, from outside to the hazard."""
    drawing_png: Annotated[str, Field(pattern=r"^[A-Za-z0-9+/=]*$", repr=False)]
    """The drawing as a PNG, in base 64."""

    @classmethod
    def of(cls, detection: Detection) -> "WayIn":
        png = cv2.imencode(".png", draw_way_in(detection), [cv2.IMWRITE_PNG_COMPRESSION, 6])[1]
        distance_mm = detection.distance_mm
        return cls(
            detection_distance_mm=distance_mm if math.isfinite(distance_mm) else None,
            reach_height_mm=detection.space.assessment.config.reach_height_mm,
            zone_set=detection.zone_set,
            path_mm=detection.path_mm,
            drawing_png=base64.b64encode(png.tobytes()).decode(),
        )

    def with_safety_distance(self, distance: SafetyDistance | None) -> "WayIn":
        return self.model_copy(update={"safety_distance_mm": distance and distance.distance_mm})

    @property
    def drawing(self) -> Picture | None:
        png = np.frombuffer(base64.b64decode(self.drawing_png), np.uint8)
        return cv2.imdecode(png, cv2.IMREAD_COLOR)


class SignOffRecord(BaseModel):
    """What was proven at a station, by whom, and with which config and scene."""

    model_config = ConfigDict(frozen=True)

    version: int = VERSION
    at: AwareDatetime
    by: str
    notes: str
    computer: str
    software_version: str
    config_checksum: str
    scene_checksum: str | None
    simulated: bool
    mode: Mode
    fps: float
    response: ResponseTime
    safety_distance: SafetyDistance | None
    detection_distance_mm: float | None = None
    """The shortest detection distance of any camera. None with no hazard, or an enclosed one."""
    ways_in: dict[str, WayIn] = {}
    """The worst way in for each camera, by name. The single `[camera]` has the name ""."""
    margins_mm: dict[str, float] = {}
    """In records of version 2 only: the margin on each open "side" or "camera:side"."""
    accepted_risks: list[str] = []
    machine_stop_ms: float
    zones: dict[str, SeenAs]
    outputs_tested: dict[str, bool]
    inputs_tested: dict[str, bool] = {}
    boundaries_crossed: list[tuple[str, str]] = []
    """For each boundary, its camera and the neighbour that covers it."""
    limits: str = LIMITS

    @property
    def too_near(self) -> list[str]:
        """A sentence for each camera that sees a hand too late, which was accepted as a risk."""
        sentences = (
            too_near_words(camera, way.detection_distance_mm, way.safety_distance_mm)
            for camera, way in self.ways_in.items()
        )
        return list(filter(None, sentences))

    def holds_for(self, config_path: Path) -> bool:
        """Say whether the config and the scenes are still those that were signed off."""
        return (self.config_checksum, self.scene_checksum) == checksums(config_path)

    def lapse(self, config_path: Path) -> Wording | None:
        """Say why this record does not hold for the station as it is now, if it does not."""
        if self.holds_for(config_path):
            return None
        if self.version < 3:  # their checksums left the defaults out
            return Wording("Commissioned with an earlier version: prove it again")
        return Wording("Changed since it was commissioned")


def accepted_too_near(config_path: Path) -> list[str]:
    """Say, with both figures, where this station runs on the accepted risk `too_near`.

    The figures are those of the sign-off if that still holds, because its response was measured.
    """
    config = load_config(config_path)
    if "too_near" not in config.safety.accept:
        return []
    with suppress(InputError):  # a damaged record
        if (record := latest_record(config_path)) and record.holds_for(config_path):
            return record.too_near
    sentences = []
    for camera in config.camera_names:
        with suppress(ConfigError):  # without its scene, the station does not run at all
            scene = TaughtScene.load(scene_path(config_path, camera))
            survey = Survey(config.for_camera(camera), scene)
            if survey.detection and (distance := survey.distance()):
                detection_mm = survey.detection.distance_mm
                sentences.append(too_near_words(camera, detection_mm, distance.distance_mm))
    return list(filter(None, sentences))


def too_near_words(camera: str, detection_mm: float | None, safety_mm: float | None) -> str | None:
    """Describe the accepted risk `too_near`, or return None if the distances are sufficient."""
    if detection_mm is None or safety_mm is None or detection_mm >= safety_mm:
        return None
    words = Wording(
        "Accepted risk: a hand can get within {detection_mm:.0f} mm of the hazard unseen, but the "
        "machine needs {safety_mm:.0f} mm to stop in time.",
        detection_mm=detection_mm,
        safety_mm=safety_mm,
    )
    return with_camera_name(camera, words)


def save_record(config_path: Path, record: SignOffRecord) -> Path:
    """Save the record beside the config, and return its path. No record is ever replaced."""
    folder = _folder(config_path)
    number = max(map(_number, folder.glob("*.json")), default=0) + 1
    path = folder / f"{number:04d}_{record.at:%Y-%m-%d}.json"
    try:
        folder.mkdir(exist_ok=True)
        write_atomically(path, f"{record.model_dump_json(indent=2)}\n".encode())
    except OSError as error:
        raise InputError(f"Cannot save the record {path}: {error.strerror}.") from None
    return path


def load_record(path: Path) -> SignOffRecord:
    try:
        with path.open("rb") as file:
            values = json.loads(file.read(MAX_BYTES))
        if values["version"] <= VERSION:
            return SignOffRecord.model_validate(values)
    except OSError as error:
        raise InputError(f"Cannot read the record {path}: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError(f"The record {path} is damaged: prove the zones again.") from None
    raise InputError(
        f"The record {path} has version {values['version']}, but this handtracker reads version "
        f"{VERSION}: upgrade handtracker."
    )


def latest_record(config_path: Path) -> SignOffRecord | None:
    paths = [path for path in _folder(config_path).glob("*.json") if _number(path)]
    return load_record(max(paths, key=_number)) if paths else None


def _folder(config_path: Path) -> Path:
    return config_path.with_suffix(".commissioning")


def _number(path: Path) -> int:
    """Return the number in a record's name. Dates would mislead if the clock was set back."""
    start = path.stem.partition("_")[0]
    return int(start) if start.isdecimal() else 0
