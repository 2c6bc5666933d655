"""Screenshots of the monitor's window on the simulation: each state and page, language and size.

python scripts/screenshots.py FOLDER
"""

import argparse
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from handtracker_gui import language, theme
from handtracker_gui.session import Session
from handtracker_gui.window import MonitorWindow
from PyQt6.QtWidgets import QApplication, QDialog, QPushButton

from handtracker.commissioning.example import example_config
from handtracker.config import load_config, revise, save_config
from handtracker.config.editing import with_camera, with_renamed
from handtracker.detectors.scene import scene_path
from handtracker.errors import ConfigError
from handtracker.language import LANGUAGES
from handtracker.monitor import Status, View
from handtracker.safety.causes import Cause, Reason
from handtracker.settings import CameraSettings

SIZES_PX = (1366, 768), (1920, 1080)
PATIENCE_S = 60
RESTS_AFTER_S = 0.6  # the hand that loads the press
ROUND_S = 11  # of the bench scene


@dataclass
class Still:
    """Stands in for the monitor, so that one moment can be shown in each language and size."""

    status: Status
    view: View | None
    age_s: float = 0
    error: Exception | None = None
    running: bool = True

    def take_view(self, camera: str) -> View | None:
        if self.view is None:
            return None
        frame = replace(self.view.frame, captured_at_s=time.monotonic() - self.age_s)
        return replace(self.view, frame=frame)


class Photographer:
    def __init__(self, window: MonitorWindow, folder: Path) -> None:
        self.window, self.folder = window, folder

    def wait(self, condition: Callable[[], object]) -> None:
        deadline_s = time.monotonic() + PATIENCE_S
        while not condition():
            if time.monotonic() > deadline_s:
                raise SystemExit(f"Gave up waiting at {self.window.session.status}")
            QApplication.processEvents()
            time.sleep(0.005)

    def shoot(self, name: str, ready: Callable[[], object] = lambda: True) -> None:
        for index, code in enumerate(LANGUAGES):
            self.window.header.language.setCurrentIndex(index)
            language.set_language(code)
            self.wait(ready)
            for width, height in SIZES_PX:
                self.window.resize(width, height)
                for _ in range(3):  # layouts settle one level at a time
                    self.window.tick()
                    QApplication.processEvents()
                self.window.grab().save(str(self.folder / f"{name}_{code}_{width}.png"), quality=90)
        self.window.resize(*SIZES_PX[0])
        self.window.header.language.setCurrentIndex(0)
        language.set_language("en")

    def catch(self, condition: Callable[[Status], object]) -> Still:
        session = self.window.session
        self.wait(lambda: condition(session.status))
        return Still(session.status, session.newest_view())

    def reset(self) -> Status:
        self.window.operating.reset.click()
        return self.window.session.status

    def shoot_still(self, name: str, still: Still) -> None:
        holder: Any = self.window.session.monitor
        monitor, holder.current = holder.current, still
        self.shoot(name)
        holder.current = monitor


def shoot_states(camera: Photographer) -> None:
    window = camera.window
    stills = {"await_reset": camera.catch(lambda status: status.can_reset)}
    camera.wait(lambda: camera.reset().state == "clear")
    stills["clear"] = camera.catch(lambda status: status.state == "clear")
    # The hand rests at these times of its round, so the skeleton has caught up with it.
    stills["warning"] = camera.catch(lambda status: 4.3 < status.time_s % ROUND_S < 6.5)
    stills["stop"] = camera.catch(lambda status: 8.3 < status.time_s % ROUND_S < 9)
    # Two more rounds fill the distance's history, and end on a stop.
    camera.wait(lambda: camera.reset().time_s > 2 * ROUND_S + 8.5)
    for name, still in reversed(stills.items()):
        camera.shoot_still(name, still)
    window.operating.blend.click()
    camera.shoot_still("blended", stills["stop"])
    window.operating.blend.click()

    # The simulation has no muting inputs, so that state and the worst texts are made up here.
    muted = replace(
        stills["warning"].status, state="muted", causes=(Cause(Reason.MUTING),), muting_left_s=7
    )
    camera.shoot_still("muted", replace(stills["stop"], status=muted))
    fault = Status(
        causes=(Cause(Reason.CAMERA_FAILED, "resource_locker"),), camera="failed", restarts=1
    )
    fault = replace(fault, notices=(Cause(Reason.STEPPED_DOWN, "host"),), outputs={"fault": True})
    camera.shoot_still("fault", Still(fault, stills["clear"].view, age_s=2))
    replayed = replace(stills["clear"].status, replay=True)
    camera.shoot_still("replay", replace(stills["clear"], status=replayed))
    camera.shoot_still("starting", Still(Status(), None))
    error = ConfigError('Not armed: there is no stop zone. Add [[zones]] with level = "stop".')
    camera.shoot_still("not_armed", Still(Status().stopped(), None, error=error, running=False))

    window.header.events.click()
    events = window.events
    camera.wait(lambda: events.model.events)
    events.table.selectRow([event.state for event in events.model.events].index("stop"))
    camera.shoot("events", ready=lambda: events.snapshot.picture is not None)


def shoot_reach(camera: Photographer) -> None:
    camera.catch(lambda status: status.permit)
    stop_s = camera.catch(lambda status: status.state == "stop").status.time_s
    reach = camera.catch(lambda status: status.time_s > stop_s + RESTS_AFTER_S)
    camera.shoot_still("press", reach)


def shoot_setup(camera: Photographer) -> None:
    camera.window.header.setup.click()
    setup = camera.window.setup
    assert setup
    pins = {"permit": 17, "permit_pulse": 27}
    setup.draft.edit(outputs=[{"signal": s, "driver": "gpiozero", "pin": pins[s]} for s in pins])
    for number, step in enumerate(setup.steps, 1):
        setup.go_to(step)
        camera.wait(lambda step=step: setup.step is step)  # type: ignore[misc]
        if step is setup.safety:
            setup.draft.edit(outputs=[])  # a simulation cannot test them
        if step is setup.record:
            setup.record.by.setText("Line 1")
        elif step is setup.prove:
            camera.wait(lambda: not setup.prove.lacking())
        elif step is setup.plan:
            camera.wait(lambda: setup.plan.planned)
        else:
            camera.wait(lambda: setup.preview.view and not setup.step.lacking())
        camera.shoot(f"setup{number}")


def shoot_daily_test(camera: Photographer) -> None:
    camera.window.header.test.click()
    question = camera.window.findChildren(QDialog)[-1]
    question.findChildren(QPushButton)[0].click()  # to stop the machine
    page = camera.window.test
    assert page
    page.by.setText("Line 1")
    camera.wait(page.start.isEnabled)
    page.start.click()
    camera.wait(lambda: page.view.sweep and page.view.sweep.share > 0.4)
    camera.shoot("daily_test")
    camera.wait(page.start.isEnabled)
    camera.shoot("daily_test_done")


def shoot_cell(camera: Photographer) -> None:
    window = camera.window
    camera.catch(lambda status: status.state == "clear")
    window.header.record.click()
    recording = camera.catch(lambda status: status.recording and status.state == "stop")
    camera.shoot("cameras")
    window.session.replay(Path(recording.status.recording or ""))
    camera.wait(lambda: window.session.status.replay and window.session.status.frame)
    camera.shoot("seek")


def two_cameras(path: Path) -> None:
    """The example's camera becomes the first of two. The other sees the empty bench."""
    config = with_camera(with_renamed(load_config(path), "", "left"), "right", "sim:empty")
    die = revise(config.zones[0], name="die", camera="right")
    save_config(path, revise(config, zones=[*config.zones, die]))
    for name in config.camera_names:
        shutil.copy(scene_path(path), scene_path(path, name))


@contextmanager
def photographing(
    source: str, folder: Path, cell: bool = False, **safety: Any
) -> Iterator[Photographer]:
    with tempfile.TemporaryDirectory() as scratch:
        settings = CameraSettings(source=source)
        path = example_config(settings, Path(scratch))
        config = load_config(path)
        safety |= {"max_hands_age_ms": 5000}
        save_config(path, revise(config, safety=revise(config.safety, **safety)))
        if cell:
            two_cameras(path)
        window = MonitorWindow(Session(path, None if cell else settings))
        window.show()
        try:
            yield Photographer(window, folder)
        finally:
            window.shut_down()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    _app = theme.application()
    with photographing("sim:bench", folder, reset="manual", max_frame_age_ms=500) as camera:
        shoot_states(camera)
    with photographing("sim:press", folder) as camera:
        shoot_reach(camera)
        shoot_setup(camera)
    with photographing("sim:rod", folder, max_frame_age_ms=1000) as camera:
        shoot_daily_test(camera)
    with photographing("sim:bench", folder, cell=True, max_frame_age_ms=1000) as camera:
        shoot_cell(camera)


if __name__ == "__main__":
    main()
