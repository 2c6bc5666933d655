"""Everything that is loaded and checked before the monitor arms."""

import hashlib
import threading
from dataclasses import dataclass, replace
from pathlib import Path

from handtracker.config import Config, Zone, load_config
from handtracker.config.recipes import station_path
from handtracker.detectors.scene import TaughtScene, scene_path
from handtracker.errors import ConfigError
from handtracker.frames import Capture
from handtracker.geometry.volume import place_zone
from handtracker.inference.catalogue import BLOB_NAMES
from handtracker.monitor.survey import Survey
from handtracker.processes.channel import start_thread
from handtracker.safety.arming import check_config, depth_zones, hands_only_zones
from handtracker.settings import MAX_HANDS, MODEL_SIZES, CameraSettings, Outline
from handtracker.sources.names import is_laconic
from handtracker.sources.source import SourceInfo
from handtracker.wording import Wording

LOOK_AT_FILES_S = 1.0


@dataclass(frozen=True)
class Station:
    """A config with its taught scene and its camera."""

    config_path: Path
    config: Config
    scene: TaughtScene | None
    settings: CameraSettings
    outlines: dict[str, Outline]
    """Of each zone, in the picture."""
    survey: Survey
    checksums: tuple[str, str | None]
    """Of the config and the scene, as they were loaded."""

    def check_camera(self, frame: Capture, info: SourceInfo) -> None:
        needy = depth_zones(self.config)
        if needy and not info.has_depth:
            raise ConfigError(
                f'Not armed: zone "{needy[0].name}" needs depth, and {info.name} gives none. '
                'Use a stereo camera, or give the zone a polygon and detect = "hands".'
            )
        if self.scene and info.has_depth:
            self.scene.check_camera(frame, info.device_id)


class FileWatch:
    """Notices, from a thread, that the files no longer say what is in force."""

    def __init__(self, station: Station) -> None:
        self.changed = False
        self._closing = threading.Event()
        start_thread(self._watch, station)

    def close(self) -> None:
        self._closing.set()

    def _watch(self, station: Station) -> None:
        paths, seen = (path := station.config_path, station_path(path), scene_path(path)), None
        while not self._closing.wait(LOOK_AT_FILES_S):
            try:
                times = [path.exists() and path.stat().st_mtime_ns for path in paths]
                if times != seen:  # parsing would hold up the loop, so it is done seldom
                    seen, self.changed = times, checksums(station.config_path) != station.checksums
            except (ConfigError, OSError):
                self.changed = True


def checksums(config_path: Path) -> tuple[str, str | None]:
    """Of the config and of its scene, as they are on disk now."""
    scene = scene_path(config_path)
    of_scene = hashlib.sha256(scene.read_bytes()).hexdigest()[:12] if scene.exists() else None
    return load_config(config_path).checksum, of_scene


def prepare(config_path: Path, camera: CameraSettings | str | None) -> Station:
    """Raises ConfigError with the reason if the monitor must not arm."""
    config = load_config(config_path)
    check_config(config)
    if not isinstance(camera, CameraSettings):
        camera = replace(config.camera_settings(), source=camera or config.camera.source)
    _check_camera_settings(camera, config)
    _check_blobs(camera)
    scene = _load_scene(config_path, config, camera.source)
    survey = Survey(config, scene)
    survey.check()
    outlines = {zone.name: _outline(zone, scene) for zone in config.zones}
    settings = _for_guarding(camera, config, outlines)
    return Station(config_path, config, scene, settings, outlines, survey, checksums(config_path))


def _check_camera_settings(settings: CameraSettings, config: Config) -> None:
    refusals = {
        "--no_lm finds palms, but no fingers": settings.tracker.palms_only,
        "-bpf passes over the hands of other people": settings.tracker.body_focus,
        "rgb_laconic sends no picture to check for darkness": is_laconic(settings.source),
    }
    for reason, applies in refusals.items():
        if applies:
            raise ConfigError(f"Not armed: {reason}. Leave it out.")
    if settings.square != config.camera.square:
        raise ConfigError(
            "Not armed: zones are fractions of the picture, so cropping it moves them. "
            "Leave out -c, or set square = true under [camera] and check the zones."
        )


def _check_blobs(settings: CameraSettings) -> None:
    tracker = settings.tracker
    paths = [
        Path(name) for name in (tracker.lm_model, tracker.palm_model) if name not in MODEL_SIZES
    ]
    if tracker.models_dir and settings.mode != "cpu":
        ours = (tracker.models_dir / f"{name}.blob" for name in BLOB_NAMES)
        paths += filter(Path.exists, ours)
    for path in paths:
        from handtracker.oak.blobs import load_blob  # only here, as it loads depthai

        if not load_blob(path).verified:
            raise ConfigError(
                f"Not armed: {path} is unverified, as only its shapes can be checked. "
                "Use the lite or full model, or a blob from handtracker models build."
            )


def _load_scene(config_path: Path, config: Config, source: str) -> TaughtScene | None:
    path = scene_path(config_path)
    if path.exists():
        return TaughtScene.load(path)
    if needy := depth_zones(config):
        option = "" if source == config.camera.source else f" -i {source}"
        raise ConfigError(
            Wording(
                'Not armed: zone "{zone}" needs a taught scene. '
                "Empty the zones, then run: {command}",
                zone=needy[0].name,
                command=f"handtracker teach {config_path}{option}",
            )
        )
    return None


def _outline(zone: Zone, scene: TaughtScene | None) -> Outline:
    if scene is None or zone.height_mm is None:
        return zone.polygon or ()
    corners = place_zone(zone, scene.intrinsics, scene.bench).outline
    return tuple((float(x), float(y)) for x, y in corners)


def _for_guarding(
    settings: CameraSettings, config: Config, outlines: dict[str, Outline]
) -> CameraSettings:
    guarded = hands_only_zones(config)
    tracker = replace(
        settings.tracker,
        poses={**config.poses, **settings.tracker.poses},
        zones=tuple(outlines[zone.name] for zone in config.zones if zone.level != "ignore"),
        guarded_zones=tuple(outlines[zone.name] for zone in guarded),
        # A full tracker is blind to a further hand. One spare place shows that there is one.
        max_hands=min(settings.tracker.max_hands + bool(guarded), MAX_HANDS),
    )
    return replace(settings, tracker=tracker, track_hands=True, real_time=True)
