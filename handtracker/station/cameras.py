"""Chooses which of a config's cameras to open, and with what settings."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from handtracker.cameras.sources.names import is_file, is_real, is_real_oak
from handtracker.cameras.sources.recording import camera_of
from handtracker.config import Config
from handtracker.errors import ConfigError, HandTrackerError, InputError
from handtracker.settings import CameraSettings
from handtracker.wording import Wording, as_wording, words_of

Cameras = Mapping[str, CameraSettings]
CameraChoice = CameraSettings | str | Mapping[str, CameraSettings | str] | None


def choose_cameras(config: Config, choice: CameraChoice) -> dict[str, CameraSettings]:
    """Return the settings of each chosen camera, by name.

    A plain source, such as "sim:bench", takes its other settings from the config.
    """
    names = config.camera_names
    if choice is None:
        choice = {name: config.for_camera(name).camera.source for name in names}
    elif not isinstance(choice, Mapping):
        if len(names) > 1:
            raise InputError(f"Say which camera that is for: {', '.join(names)}.")
        choice = {names[0]: choice}
    for name in choice:
        check_name(config, name)
    chosen = {}
    for name in names:
        given = choice.get(name)
        if isinstance(given, str):
            chosen[name] = replace(config.for_camera(name).camera_settings(), source=given)
        elif given is not None:
            chosen[name] = given
    return chosen


def camera_that_made(config: Config, file: str) -> str:
    """Return the name of the camera that made a recording or a clip."""
    names = config.camera_names
    if len(names) == 1:
        return names[0]
    if file.lower().endswith(".mcap") and (name := camera_of(file)) in names:
        return name
    raise InputError(
        Wording(
            "{file} was not recorded by any of the cameras {names}. To judge it as one of them: "
            "handtracker monitor CONFIG --camera NAME -i FILE",
            file=file,
            names=", ".join(names),
        )
    )


def for_file(settings: CameraSettings, file: str) -> CameraSettings:
    """Return the settings for playing a file on this computer, which may have no OAK."""
    return replace(settings, source=file, mode=None, sim_faults=())


def check_name(config: Config, name: str) -> None:
    if name not in config.camera_names:
        known = f"choose one of {', '.join(config.camera_names)}"
        cure = known if config.cameras else "this config has no [[cameras]], so leave the name out"
        raise InputError(f"There is no camera {name!r}: {cure}.")


def swap_risk(config: Config, cameras: Cameras) -> Wording | None:
    """Describe how swapped cables could give one camera the zones of another, if they could."""
    if len(config.cameras) < 2:
        return None
    for name, settings in cameras.items():
        if is_real_oak(settings.source) and not settings.device:
            return Wording(
                'Camera "{camera}" needs its id as `device`, or swapped cables would swap the '
                "zones. Set-up fills it in, and handtracker doctor prints it.",
                camera=name,
            )
    if sum(is_real(s.source) and not is_real_oak(s.source) for s in cameras.values()) > 1:
        return Wording(
            "Webcams have no id, so swapped cables would swap their zones. Use one at most."
        )
    return None


def check_together(config: Config, cameras: Cameras) -> None:
    sources = [settings.source for settings in cameras.values()]
    if any(map(is_file, sources)) and any(map(is_real, sources)):
        raise ConfigError(
            Wording("Not armed: a file cannot guard beside a live camera. Replay it alone.")
        )
    if why := swap_risk(config, cameras):
        raise ConfigError(Wording("Not armed: {why}", why=why))


def camera_file(path: Path, camera: str) -> Path:
    """Return a camera's own version of a path: run.mcap becomes run.left.mcap."""
    return path.with_stem(f"{path.stem}.{camera}") if camera else path


def with_camera_name(camera: str, words: str) -> str:
    """Return the message with the camera's name in front, if it has a name."""
    return Wording("{name}: {value}", name=camera, value=as_wording(words)) if camera else words


@contextmanager
def naming_camera(camera: str) -> Iterator[None]:
    """Put the camera's name in front of any of our errors that is raised in the block."""
    try:
        yield
    except HandTrackerError as error:
        error.args = (with_camera_name(camera, words_of(error)),)
        raise
