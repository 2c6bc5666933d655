"""Runs the monitor's window until it is closed."""

import threading
from collections.abc import Callable
from pathlib import Path

from PyQt6.QtCore import QTimer

from handtracker.cameras.watchdog.unattended import on_stop_signal
from handtracker.station.cameras import CameraChoice
from handtracker.station.status import Status
from handtracker_gui import theme
from handtracker_gui.qt import repeat
from handtracker_gui.session import Session
from handtracker_gui.window import MonitorWindow

START_SIZE_PX = 1366, 768


def run_monitor(
    config_path: Path | None,
    camera: CameraChoice,
    *,
    drive_outputs: bool = False,
    seconds: float | None = None,
    on_status: Callable[[Status], None] | None = None,
) -> int:
    """Run the monitor's window, and return the exit code. With no config, it asks for the job.

    A refusal to arm is shown, so that the user can cure it in set-up. If it still applies when the
    window closes, it is raised.
    """
    app = theme.application()
    session = Session(config_path, camera, drive_outputs, seconds, on_status)
    window = MonitorWindow(session)
    stop = threading.Event()

    def end_if_due() -> None:
        if stop.is_set() or (seconds is not None and session.ended):
            app.exit()

    timer = repeat(end_if_due, 100, window)
    try:
        if screen := window.screen():
            room = screen.availableSize()
            window.resize(min(START_SIZE_PX[0], room.width()), min(START_SIZE_PX[1], room.height()))
        window.show()
        if seconds is not None and config_path is None:
            QTimer.singleShot(round(min(seconds * 1000, 2**31 - 1)), stop.set)
        with on_stop_signal(stop.set):
            app.exec()
        error = session.error
    finally:
        timer.stop()  # or a later event loop could call `end_if_due` after it has been collected
        window.hide()
        window.shut_down()
    if error:
        raise error
    return 0
