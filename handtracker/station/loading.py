"""Loads and checks everything that the monitor needs before it arms."""

import hashlib
import logging
import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from handtracker.cameras.sources.names import is_file, is_laconic, is_real
from handtracker.cameras.sources.source import SourceInfo
from handtracker.config import Config, Zone, load_config
from handtracker.config.recipes import find_recipe, recipe_name, station_path
from handtracker.detectors.scene import TaughtScene, scene_path
from handtracker.errors import ConfigError
from handtracker.frames import Capture
from handtracker.geometry.round_zone import place_any_zone
from handtracker.inference.catalogue import BLOB_NAMES
from handtracker.intrinsics import Intrinsics
from handtracker.processes.channel import start_thread
from handtracker.safety.arming import check_config, depth_zones, tracker_guarded_zones
from handtracker.safety.causes import Cause
from handtracker.settings import MAX_HANDS, MODEL_SIZES, CameraSettings, Outline
from handtracker.station.cameras import CameraChoice, check_together, choose_cameras, naming_camera
from handtracker.station.survey import Survey
from handtracker.wording import Wording

log = logging.getLogger(__name__)

LOOK_AT_FILES_S = 1.0


@dataclass(frozen=True)
class StationCamera:
    """One camera of a station, with its own zones and taught scene."""

    name: str
    """The camera's name. It is "" for the single `[camera]`."""
    config: Config
    """The config as it would be if this camera were the only one."""
    scene: TaughtScene | None
    settings: CameraSettings
    outlines: dict[str, Outline]
    """The outline of each zone in the picture."""
    survey: Survey
    warns_only: bool = False
    """Whether its whole station only warns, which one camera's config cannot tell."""

    def check_camera(self, frame: Capture, info: SourceInfo) -> None:
        need_depth = depth_zones(self.config)
        if need_depth and not info.has_depth:
            raise ConfigError(
                f'Not armed: zone "{need_depth[0].name}" needs depth, and {info.name} gives none. '
                'Use a stereo camera, or give the zone a polygon and detect = "hands".'
            )
        # It would get a file's clock, on which no frame is late.
        if info.live and is_file(self.settings.source):
            raise ConfigError(
                f"Not armed: {info.name} is live, but of no kind that the monitor knows. "
                "Use an OAK or a webcam."
            )
        if self.scene and info.has_depth:
            self.scene.check_camera(frame, info.device_id, info.stereo)


@dataclass(frozen=True)
class Station:
    """A loaded config with its cameras, ready for the monitor."""

    config_path: Path
    config: Config
    cameras: Mapping[str, StationCamera]
    checksums: tuple[str, str | None]
    """The checksums of the config and of the scenes, as they were loaded."""
    has_all_cameras: bool = True
    """False if some cameras are left out, and their zones with them."""

    @property
    def sources(self) -> list[str]:
        return [camera.settings.source for camera in self.cameras.values()]

    @property
    def real(self) -> bool:
        """Whether all sources are real cameras, and none is a simulation or a file."""
        return all(map(is_real, self.sources))

    def camera_of(self, cause: Cause) -> str:
        """Return the name of the camera that a cause or its zone belongs to, or else ""."""
        owners = (name for name, view in self.cameras.items() if cause.zone in view.outlines)
        return next(owners, cause.camera)


class FileWatch:
    """Watches on a thread whether the config or a scene has changed since it was loaded."""

    def __init__(self, station: Station) -> None:
        self.changed = False
        self._closing = threading.Event()
        start_thread(self._watch, station)

    def close(self) -> None:
        self._closing.set()

    def _watch(self, station: Station) -> None:
        path, seen = station.config_path, None
        paths = path, station_path(path), *(scene_path(path, name) for name in station.cameras)
        while not self._closing.wait(LOOK_AT_FILES_S):
            try:
                times = [path.exists() and path.stat().st_mtime_ns for path in paths]
                if times != seen:  # parse only after a change, as parsing delays the loop
                    seen, self.changed = times, _differs_from_files(station)
            except (ConfigError, OSError):
                self.changed = True


def _differs_from_files(station: Station) -> bool:
    path = station.config_path
    chosen = load_config(path).window.recipe
    newly_chosen = chosen not in (station.config.window.recipe, recipe_name(path))
    return newly_chosen or checksums(path) != station.checksums


def checksums(config_path: Path) -> tuple[str, str | None]:
    """Return the checksums of the config and of its scenes, as they are on disk now."""
    config = load_config(config_path)
    paths = (scene_path(config_path, name) for name in config.camera_names)
    scenes = b"".join(path.read_bytes() for path in paths if path.exists())
    return config.checksum, hashlib.sha256(scenes).hexdigest()[:12] if scenes else None


def recipe_in_force(config_path: Path, name: str | None = None) -> Path:
    """Return the path of the recipe to guard with, or of the config if there is none.

    A `name` comes first, with "" for the station's own zones. Next comes the recipe that the path
    names, and last the one that was chosen in the window. Raises ConfigError if it is gone.
    """
    if name is None and recipe_name(config_path) is None:
        name = load_config(config_path).window.recipe
    return find_recipe(config_path, name)


def load_station(config_path: Path, choice: CameraChoice) -> Station:
    """Load and check a station. Raises ConfigError if the monitor must not arm with it."""
    config = load_config(config_path)
    check_config(config)
    if config.warns_only:
        config = _use_hands_where_untaught(config, config_path)
    chosen = choose_cameras(config, choice)
    check_together(config, chosen)
    # If any source is a file, a simulation keeps step with it instead of the clock.
    real_time = not any(is_file(settings.source) for settings in chosen.values())
    cameras = {}
    for name, settings in chosen.items():
        with naming_camera(name):
            own, settings = config.for_camera(name), replace(settings, real_time=real_time)
            camera = _load_camera(config_path, name, own, settings)
            cameras[name] = replace(camera, warns_only=config.warns_only)
    has_all_cameras = len(cameras) == len(config.camera_names)
    if not has_all_cameras:
        kept = {
            "cameras": tuple(row for row in config.cameras if row.name in cameras),
            "zones": tuple(zone for zone in config.zones if zone.camera in cameras),
        }
        config = config.model_copy(update={**kept, "outputs": ()})
    return Station(config_path, config, cameras, checksums(config_path), has_all_cameras)


def _use_hands_where_untaught(config: Config, config_path: Path) -> Config:
    """Let the hand model alone watch the zones of each camera that has no taught scene."""
    zones = []
    for zone in config.zones:
        taught = scene_path(config_path, zone.camera or config.camera_names[0]).exists()
        if zone.detect == "anything" and not taught:
            log.warning('Zone "%s" sees only hands, until you run handtracker teach.', zone.name)
            zone = zone.model_copy(update={"detect": "hands"})
        zones.append(zone)
    return config.model_copy(update={"zones": tuple(zones)})


def _load_camera(
    config_path: Path, name: str, own: Config, camera: CameraSettings
) -> StationCamera:
    _check_camera_settings(camera, own)
    _check_blobs(camera)
    scene = load_scene(config_path, name, own, camera.source)
    survey = Survey(own, scene)
    survey.check()
    outlines = {zone.name: _outline(zone, own, scene) for zone in own.zones}
    return StationCamera(
        name, own, scene, _settings_for_guarding(camera, own, outlines), outlines, survey
    )


def _check_camera_settings(settings: CameraSettings, config: Config) -> None:
    refusals = {
        "--no_lm finds palms, but no fingers": settings.tracker.palms_only,
        "-bpf passes over the hands of other people": settings.tracker.body_focus,
        "min_score hides hands from the zones": settings.tracker.min_score > 0,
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
        from handtracker.cameras.oak.blobs import load_blob  # only here, as it loads depthai

        if not load_blob(path).verified:
            raise ConfigError(
                f"Not armed: {path} is unverified, as only its shapes can be checked. "
                "Use one of our models, or a blob from handtracker models build."
            )


def load_scene(config_path: Path, name: str, config: Config, source: str) -> TaughtScene | None:
    """Return this camera's taught scene, or None if it has none and its zones need none."""
    path = scene_path(config_path, name)
    if path.exists():
        return TaughtScene.load(path)
    if need_depth := depth_zones(config):
        option = f' --camera "{name}"' if name else ""
        option += "" if source == config.camera.source else f" -i {source}"
        raise ConfigError(
            Wording(
                'Not armed: zone "{zone}" needs a taught scene. '
                "Empty the zones, then run: {command}",
                zone=need_depth[0].name,
                command=f"handtracker teach {config_path}{option}",
            )
        )
    return None


def _outline(zone: Zone, config: Config, scene: TaughtScene | None) -> Outline:
    if zone.polygon and zone.height_mm is None:
        return zone.polygon
    # Before the camera is open, its lens is a guess. Nothing is judged by these outlines.
    lens, bench = Intrinsics.guess(1080 if config.camera.square else 1920, 1080), None
    if scene:
        lens, bench = scene.intrinsics, scene.bench
    corners = place_any_zone(zone, config.zones, lens, bench).outline
    return tuple((float(x), float(y)) for x, y in corners)


def _settings_for_guarding(
    settings: CameraSettings, config: Config, outlines: dict[str, Outline]
) -> CameraSettings:
    guarded = tracker_guarded_zones(config)
    max_hands = settings.tracker.max_hands
    if guarded:  # a full tracker cannot see one more hand, so keep a spare place for it
        max_hands = min(max_hands + 1, MAX_HANDS)
    tracker = replace(
        settings.tracker,
        poses={**config.poses, **settings.tracker.poses},
        zones=tuple(outlines[zone.name] for zone in config.zones if zone.level != "ignore"),
        guarded_zones=tuple(outlines[zone.name] for zone in guarded),
        max_hands=max_hands,
    )
    return replace(settings, tracker=tracker, track_hands=True)
