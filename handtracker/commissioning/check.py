"""Checks a station without a camera: what are its distances, and would it arm?"""

import math
from pathlib import Path
from typing import Any

from handtracker.config import load_config
from handtracker.errors import ConfigError
from handtracker.safety.arming import check_config
from handtracker.station.cameras import (
    check_together,
    choose_cameras,
    naming_camera,
    with_camera_name,
)
from handtracker.station.loading import load_scene
from handtracker.station.survey import Survey
from handtracker.wording import words_of


class StationCheck:
    """The result of the same checks that the monitor makes when it arms."""

    def __init__(self, config_path: Path) -> None:
        """Run the checks. Raises ConfigError if the config or a needed scene cannot be read."""
        config = load_config(config_path)
        self.surveys: dict[str, Survey] = {}
        for name in config.camera_names:
            with naming_camera(name):
                own = config.for_camera(name)
                self.surveys[name] = Survey(
                    own, load_scene(config_path, name, own, own.camera.source)
                )
        self.refusal: str | None = None
        """Why the monitor would not arm."""
        try:
            check_config(config)
            check_together(config, choose_cameras(config, None))
            for name, survey in self.surveys.items():
                with naming_camera(name):
                    survey.check()
        except ConfigError as error:
            self.refusal = words_of(error)

    @property
    def findings(self) -> list[str]:
        """Each camera's distances, its blind places, and what an accepted risk lets pass."""
        said = []
        for name, survey in self.surveys.items():
            lines: list[str] = [*survey.figures]
            if survey.assessment:
                lines += [trouble.words for trouble in survey.assessment.warnings]
            if "too_near" in survey.config.safety.accept and "too_near" in survey.risks:
                lines.append(survey.risks["too_near"])
            said += [with_camera_name(name, line) for line in lines]
        return said

    def to_json(self) -> dict[str, Any]:
        """Return the figures of the camera with the least to spare, and those of each camera."""
        cameras = {name: _figures(survey) for name, survey in self.surveys.items()}
        worst = min(self.surveys, key=lambda name: _to_spare_mm(self.surveys[name]))
        result = cameras[worst] | {"arms": self.refusal is None, "refusal": self.refusal}
        if worst:
            result |= {"camera": worst, "cameras": cameras}
        return result


def _figures(survey: Survey) -> dict[str, Any]:
    detection, distance = survey.detection, survey.distance()
    enclosed = detection is not None and math.isinf(detection.distance_mm)
    return {
        "detection_distance_mm": detection.distance_mm if detection and not enclosed else None,
        "safety_distance_mm": math.ceil(distance.distance_mm) if distance else None,
        "path_mm": detection.path_mm if detection else [],
        "zone_set": detection.zone_set if detection else None,
        "enclosed": enclosed,
    }


def _to_spare_mm(survey: Survey) -> float:
    if survey.detection is None:
        return math.inf
    distance = survey.distance()
    return survey.detection.distance_mm - (distance.distance_mm if distance else 0)
