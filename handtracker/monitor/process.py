"""Runs a monitor in its own process, so that a busy window cannot delay a stop."""

import contextlib
import gc
import math
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2

from handtracker.cameras.sources.names import is_file
from handtracker.config import load_config
from handtracker.errors import HandTrackerError
from handtracker.monitor.loop import Monitor
from handtracker.monitor.status_queue import StatusQueue
from handtracker.processes import Channel, Child, PeerGoneError
from handtracker.processes.channel import start_thread
from handtracker.processes.scheduling import raise_priority
from handtracker.station.cameras import CameraChoice, choose_cameras
from handtracker.station.status import Status, View

SILENCE_S = 1.0
CLOSE_S = 10.0
STALE_RESET_S = 0.5
VIEW_PAUSE_S = 0.02  # per extra camera, which bounds the cost of copying views


class MonitorProcess:
    """Runs a `Monitor` in a child process, which ends with its parent. Only `close` blocks."""

    def __init__(
        self,
        config_path: Path,
        camera: CameraChoice = None,
        *,
        recipe: str | None = None,
        drive_outputs: bool = False,
        withhold_permit: bool = False,
        seconds: float | None = None,
        on_status: Callable[[Status], object] | None = None,
    ) -> None:
        self.error: HandTrackerError | None = None
        """The error with which the monitor refused to arm, or ended."""
        self._status = Status()
        self._heard_at_s = math.inf
        self._views: dict[str, View] = {}
        self._closing = False
        options = {
            "recipe": recipe,
            "drive_outputs": drive_outputs,
            "withhold_permit": withhold_permit,
        }
        self._child = Child(f"{__name__}:serve", config_path, camera, options, seconds, frames=True)
        self.pid = self._child.pid
        self._listener = start_thread(self._listen, StatusQueue(on_status))

    @property
    def running(self) -> bool:
        return self._listener.is_alive()

    @property
    def status(self) -> Status:
        """The newest status, or a stopped one if the process has been silent for too long."""
        silent = time.monotonic() - self._heard_at_s > SILENCE_S
        return self._status.stopped() if silent else self._status

    def take_view(self, camera: str = "") -> View | None:
        """Return a camera's newest view, or None if it has been taken already."""
        return self._views.pop(camera, None)

    def reset(self) -> None:
        self._child.send(("reset", time.monotonic()))

    def record(self, path: Path | None) -> None:
        self._child.send(("record", path))

    def close(self) -> None:
        """End the process. The outputs are off when this returns."""
        self._closing = True
        self._child.close(CLOSE_S)
        self._listener.join(CLOSE_S)

    def __enter__(self) -> "MonitorProcess":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _listen(self, queue: StatusQueue) -> None:
        try:
            while True:
                self._accept(self._child.receive(SILENCE_S), queue)
                if queue.error:
                    self._child.hang_up()
        except PeerGoneError:
            self._child.wait(CLOSE_S)
            if self._child.exit_code and not self._closing:
                self.error = HandTrackerError(
                    f"The monitor's process ended with code {self._child.exit_code}: "
                    f"start it again. {''.join(list(self._child.output)[-1:])}".rstrip()
                )
        except HandTrackerError as error:
            self.error = error
        finally:
            self._status = self._status.stopped()
            queue.close()

    def _accept(self, message: Status | View | None, queue: StatusQueue) -> None:
        if isinstance(message, View):
            self._views[message.camera] = message
        elif message:
            self._status, self._heard_at_s = message, time.monotonic()
            queue.send(message)


def favour_response() -> bool:
    """Tune a process that only monitors, so that other threads and the collector delay it less.

    Call it from the thread that runs the monitor. Returns whether its priority could be raised.
    """
    # Windows waits in whole milliseconds: for less, a waiting thread would spin.
    sys.setswitchinterval(0.001 if sys.platform == "win32" else 0.0005)
    gc.freeze()
    cv2.setNumThreads(0)  # its workers would have to wait for a core that the tracker is using
    return raise_priority()


def serve(
    parent: Channel,
    config_path: Path,
    camera: CameraChoice,
    options: dict[str, Any],
    seconds: float | None,
) -> None:
    """Run the monitor in the child process, and send its statuses and views to the parent."""
    cameras = choose_cameras(load_config(config_path), camera)
    shown: dict[str, View] = {}
    due_s = dict.fromkeys(cameras, -math.inf)

    def tell(status: Status) -> None:
        parent.send(status)
        for name, view in monitor.views.items():
            if view is not shown.get(name) and (now_s := time.monotonic()) >= due_s[name]:
                shown[name], due_s[name] = view, now_s + VIEW_PAUSE_S * (len(cameras) - 1)
                parent.send(view, topic=f"view {name}")

    # A file is played at its own speed, and is not reported, since it is not happening now.
    options |= {"pace": True, "report": not any(is_file(s.source) for s in cameras.values())}
    with Monitor(config_path, cameras, on_status=tell, **options) as monitor:
        start_thread(_receive_commands, parent, monitor)
        favour_response()
        monitor.run(seconds)


def _receive_commands(parent: Channel, monitor: Monitor) -> None:
    with contextlib.suppress(PeerGoneError):
        while True:
            match parent.receive(SILENCE_S):
                case ("reset", asked_s) if time.monotonic() - asked_s < STALE_RESET_S:
                    monitor.reset()
                case ("record", path):
                    monitor.record(path)
    monitor.stop()
