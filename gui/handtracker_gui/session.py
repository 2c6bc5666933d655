"""The window's session: the config that it shows, and the monitor process that runs it."""

import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from handtracker.config import Config, load_config, revise, save_config
from handtracker.config.recipes import recipe_name, recipe_path
from handtracker.config.writing import new_config_path
from handtracker.detectors.scene import TaughtScene, scene_path
from handtracker.errors import ConfigError
from handtracker.monitor import MonitorProcess
from handtracker.station.cameras import (
    CameraChoice,
    Cameras,
    camera_that_made,
    choose_cameras,
    for_file,
)
from handtracker.station.status import Status, View
from handtracker.wording import words_of
from handtracker_gui.background import ExclusiveResource, JobQueue
from handtracker_gui.banner import Message
from handtracker_gui.language import tr
from handtracker_gui.wording import without_coordinates

log = logging.getLogger(__name__)

Scenes = Mapping[str, TaughtScene | None]


class Session:
    """Starts and stops the monitor for the window, and holds its config and scenes."""

    def __init__(
        self,
        path: Path | None,
        camera: CameraChoice = None,
        drive_outputs: bool = False,
        seconds: float | None = None,
        on_status: Callable[[Status], None] | None = None,
    ) -> None:
        self.configured = path is not None
        self.path = path or new_config_path()
        self.drive_outputs = drive_outputs
        self.seconds, self._on_status = seconds, on_status
        self.config = load_config(path) if path else Config()
        self.cameras = choose_cameras(self.config, camera)
        self.running_cameras = tuple(self.cameras)
        """The cameras of the monitor that was started last. A replay has only one."""
        self.scenes = _usable_scenes(path, self.config) if path else {}
        self.replaying: Path | None = None
        self._views: dict[str, View | None] = {}
        self.devices = JobQueue()
        self.files = JobQueue()
        self.monitor: ExclusiveResource[MonitorProcess] = ExclusiveResource(self.devices)

    @property
    def status(self) -> Status:
        monitor = self.monitor.current
        status = monitor.status if monitor else Status()
        return replace(status, warns_only=True) if self.config.warns_only else status

    @property
    def error(self) -> Exception | None:
        """Why the monitor did not arm, or gave up."""
        monitor = self.monitor.current
        return monitor.error if monitor else self.monitor.error

    @property
    def ended(self) -> bool:
        monitor = self.monitor.current
        return not monitor.running if monitor else bool(self.monitor.error)

    @property
    def replay_ended(self) -> bool:
        return self.ended and self.status.replay and not self.error

    def message(self) -> Message:
        """Return what the banner is to say."""
        return replace(self._message(), has_permit=not self.config.warns_only)

    def _message(self) -> Message:
        if error := self.error:
            why = without_coordinates(words_of(error))
            return Message("fault", tr("NOT ARMED"), tr("The monitor is not running"), refusal=why)
        if self.replay_ended:
            return Message("idle", tr("REPLAY"), tr("End of the replay"))
        message = Message.of(self.status)
        return replace(message, permit=None) if self.monitor.changing else message

    def newest_view(self, camera: str = "") -> View | None:
        monitor, before = self.monitor.current, self._views.get(camera)
        self._views[camera] = (monitor.take_view(camera) or before) if monitor else None
        return self._views[camera]

    def reset(self) -> None:
        if self.monitor.current:
            self.monitor.current.reset()

    def record(self, path: Path | None) -> None:
        if self.monitor.current:
            self.monitor.current.record(path)

    def start_monitor(
        self,
        withhold_permit: bool = False,
        on_status: Callable[[Status], object] | None = None,
        adapt: Callable[[Config, Cameras], Cameras] | None = None,
    ) -> None:
        """Start the monitor. `on_status` gets each status on another thread.

        `adapt` may change the cameras' settings first.
        """

        def cameras() -> Cameras:
            return adapt(self.config, self.cameras) if adapt else self.cameras

        self.replaying = None
        self._start(cameras, self.drive_outputs, withhold_permit, on_status)

    def replay(self, recording: Path, start_s: float = 0.0) -> None:
        """Replay a recording with the zones and scene of the camera that made it."""

        def cameras() -> Cameras:
            name = camera_that_made(self.config, str(recording))
            own = self.cameras.get(name) or self.config.for_camera(name).camera_settings()
            return {name: replace(for_file(own, str(recording)), start_s=start_s)}

        self.replaying = recording
        self._start(cameras, drive_outputs=False, withhold_permit=False)

    def stop(self) -> None:
        """Drop the permit, and let go of the camera and the outputs."""
        self.replaying = None
        self.monitor.close()

    def use_recipe(self, name: str | None, then: Callable[[], object]) -> None:
        """Switch to a recipe, creating it from the present zones if it is new.

        None stands for the station's own zones.
        """

        def switch(old: Path) -> Path:
            path = recipe_path(old, name)
            if not path.exists():
                save_config(path, load_config(old))
            return path

        def adopt(path: Path) -> None:
            self.path = path
            self.remember(recipe=name)
            then()

        self.files.run(partial(switch, self.path), adopt)

    def remember(self, **choices: str | None) -> None:
        """Save these keys of `[window]` in the config."""

        def store(path: Path) -> None:
            config = load_config(path)  # read again, so as not to undo an edit made by hand
            save_config(path, revise(config, window=revise(config.window, **choices)))

        self.config = revise(self.config, window=revise(self.config.window, **choices))
        if self.configured:
            path = self.path
            self.files.run(lambda: store(path), failed=log.warning)

    def close(self) -> None:
        """End the session, and wait until the outputs are off and the files are written."""
        self.stop()
        self.devices.close()
        self.files.close()

    def _start(
        self,
        choose: Callable[[], Cameras],
        drive_outputs: bool,
        withhold_permit: bool,
        on_status: Callable[[Status], object] | None = None,
    ) -> None:
        def tell(status: Status) -> None:
            for listener in filter(None, (self._on_status, on_status)):
                listener(status)

        def start() -> MonitorProcess:
            self._read_again()
            self.running_cameras = tuple(cameras := choose())
            return MonitorProcess(
                self.path,
                cameras,
                recipe=recipe_name(self.path) or "",
                drive_outputs=drive_outputs,
                withhold_permit=withhold_permit,
                seconds=self.seconds,
                on_status=tell,
            )

        self._views = {}
        self.monitor.open(start)

    def _read_again(self) -> None:
        """Load the config and scenes again, so that the window draws what the monitor guards."""
        before, config = self.config, load_config(self.path)
        if (config.camera, config.cameras) != (before.camera, before.cameras):
            # An edit overrides the command line's flags.
            self.cameras = choose_cameras(config, None)
        self.config, self.scenes = config, _usable_scenes(self.path, config)


def _usable_scenes(config_path: Path, config: Config) -> Scenes:
    scenes: dict[str, TaughtScene | None] = dict.fromkeys(config.camera_names)
    for name in scenes:
        with suppress(ConfigError):  # if a zone needs it, the monitor refuses to arm and says why
            scenes[name] = TaughtScene.load(scene_path(config_path, name))
    return scenes
