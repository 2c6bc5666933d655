"""Takes screenshots of each state, page and dialog of the monitor's window, on the simulation.

python -m scripts.screenshots FOLDER          in each language and size, to look through
python -m scripts.screenshots --manual        the pictures in docs/images

`--only tutorial` and the like take one series. It uses none of your own configs.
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
from unittest.mock import patch

from handtracker_gui import language, theme
from handtracker_gui.session import Session
from handtracker_gui.setup.editor import EditorStep
from handtracker_gui.setup.flow import SetupFlow
from handtracker_gui.views.camera_view import CameraView
from handtracker_gui.window import MonitorWindow
from PIL import Image, ImageQt
from PyQt6.QtWidgets import QApplication, QDialog

from handtracker.commissioning.example import example_config
from handtracker.config import load_config, revise, save_config
from handtracker.config.editing import with_camera, with_renamed
from handtracker.detectors.scene import scene_path
from handtracker.errors import ConfigError
from handtracker.language import LANGUAGES
from handtracker.monitor import Status, View
from handtracker.safety.causes import Cause, Reason
from handtracker.settings import CameraSettings
from tests.support import tutorial
from tests.support.window import dialog_of, press

SIZES_PX = (1366, 768), (1920, 1080)
MANUAL_FOLDER = Path(__file__).parents[1] / "docs" / "images"
MANUAL_WIDTH_PX = 1024
IN_MANUAL = {  # besides the tutorial's pages
    ("press", "en"): "monitor",
    ("warning", "zh_TW"): "monitor-zh",
    ("too-near", "en"): "too-near",
}
PATIENCE_S = 120
DIE_ENDS_AT = 0.25  # of the picture's width
MOST_LAG_S = 0.15  # of a skeleton, for it to lie on its hand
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
    def __init__(self, window: MonitorWindow, folder: Path | None) -> None:
        """Save the screenshots in `folder` or, if that is None, take only the manual's pictures."""
        self.window, self.folder = window, folder

    def wait(self, condition: Callable[[], object]) -> None:
        deadline_s = time.monotonic() + PATIENCE_S
        while not condition():
            if time.monotonic() > deadline_s:
                raise SystemExit(f"Gave up waiting at {self.window.session.status}")
            QApplication.processEvents()
            time.sleep(0.005)

    def shoot(self, name: str, ready: Callable[[], object] = lambda: True) -> None:
        for code in LANGUAGES:
            if self.folder:
                for size_px in SIZES_PX:
                    picture = self._grab(code, size_px, ready)
                    picture.save(self.folder / f"{name}_{code}_{size_px[0]}.png", compress_level=1)
            elif stem := _name_in_manual(name, code):
                picture = self._grab(code, SIZES_PX[0], ready)
                picture.thumbnail((MANUAL_WIDTH_PX, MANUAL_WIDTH_PX), Image.Resampling.LANCZOS)
                picture = picture.quantize(256, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)
                picture.save(MANUAL_FOLDER / f"{stem}.png", optimize=True)
        self._settle("en", SIZES_PX[0])

    def shoot_dialog(self, name: str, open_it: Callable[[], object]) -> None:
        open_it()
        dialog = dialog_of(self.window)
        self.shoot(f"dialog-{name}")
        dialog.close()

    def _settle(self, code: str, size_px: tuple[int, int]) -> None:
        self.window.header.language.value = code
        language.set_language(code)
        self.window.resize(*size_px)
        for _ in range(3):  # layouts settle one level at a time
            self.window.tick()
            QApplication.processEvents()

    def _grab(
        self, code: str, size_px: tuple[int, int], ready: Callable[[], object]
    ) -> Image.Image:
        """Return the open dialog or, with none, the window."""
        self._settle(code, size_px)
        self.wait(ready)
        dialogs = [each for each in self.window.findChildren(QDialog) if each.isVisible()]
        image: Image.Image = ImageQt.fromqpixmap((dialogs[-1] if dialogs else self.window).grab())
        return image.convert("RGB")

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
    for name, tab in zip(
        ("history", "side", "depth"), reversed(window.operating.charts.buttons), strict=True
    ):
        tab.click()
        camera.shoot_still(name, stills["stop"])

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
    session = camera.window.session

    def hand_is_at_the_die(status: Status) -> bool:
        view = session.newest_view()
        if view is None or view.intrusion_mask is None or status.state != "stop":
            return False
        over_die = view.intrusion_mask[:, : round(view.intrusion_mask.shape[1] * DIE_ENDS_AT)]
        return bool(over_die.any()) and view.hands_age_s < MOST_LAG_S

    camera.shoot_still("press", camera.catch(hand_is_at_the_die))


def shows_the_bare_station(window: MonitorWindow) -> bool:
    """Say whether the picture is live and, in the editors, shows no arm."""
    step = getattr(window.setup, "step", None)
    if isinstance(step, EditorStep):
        view = step.preview.view
        if view is None or view.frame.hands or step.survey.occupied:
            return False
    return not any(view.notice for view in window.findChildren(CameraView) if view.isVisible())


def shoot_tutorial(camera: Photographer) -> None:
    for page in tutorial.follow(camera.window):
        camera.shoot(f"start-{page}", ready=lambda: shows_the_bare_station(camera.window))


def shoot_simple_jobs(camera: Photographer) -> None:
    window = camera.window
    for name, label in (("watch", "Watch hands"), ("warn", "Warn of a near hand")):
        press(window, label)
        preview = (window.intro or window.setup).preview  # type: ignore[union-attr]
        camera.wait(lambda: preview.view and preview.view.frame.hands)  # noqa: B023
        camera.shoot(f"job-{name}")
        press(window, "Choose another job")


def shoot_refusals_and_dialogs(camera: Photographer) -> None:
    header = camera.window.header
    camera.shoot_dialog("recipe", header.recipe.click)
    camera.shoot_dialog("daily-test", header.test.click)
    header.setup.click()
    setup = camera.window.setup
    assert isinstance(setup, SetupFlow)
    draft, hazard, zones = setup.draft, setup.hazard, setup.zones
    camera.shoot_dialog("expert", setup.expert.click)
    setup.go_to(hazard)
    camera.wait(lambda: hazard.canvas.way_in and hazard.canvas.site)
    camera.shoot_dialog("way-in", hazard.distances.enlarge.click)
    draft.edit_safety(machine_stop_ms=300)
    hazard.list.setCurrentRow(1)
    camera.wait(lambda: hazard.refusal() and hazard.canvas.way_in)
    camera.shoot("too-near", ready=lambda: shows_the_bare_station(camera.window))
    hazard.draw.click()
    camera.wait(lambda: hazard.refused)
    camera.shoot("no-zone-passes")
    draft.edit_safety(machine_stop_ms=60, min_object_mm=15)
    setup.go_to(zones)
    camera.wait(lambda: zones.refusal() and zones.survey.cures is not None)
    camera.shoot("cures")
    pins = {"permit": 17, "permit_pulse": 27}
    draft.edit(outputs=[{"signal": s, "driver": "gpiozero", "pin": pins[s]} for s in pins])
    setup.go_to(setup.outputs)
    camera.shoot("outputs")
    draft.edit_safety(max_frame_age_ms=2000)
    setup.go_to(setup.safety)
    camera.wait(setup.safety.refusal)
    camera.shoot("risks")
    camera.shoot_dialog("pin", setup.safety.set_pin.click)
    camera.shoot_dialog("save", header.monitor.click)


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
    """Add a second camera, which sees the empty bench, to the example's config."""
    config = with_camera(with_renamed(load_config(path), "", "left"), "right", "sim:empty")
    die = revise(config.zones[0], name="die", camera="right")
    save_config(path, revise(config, zones=[*config.zones, die]))
    for name in config.camera_names:
        shutil.copy(scene_path(path), scene_path(path, name))


@contextmanager
def photographing(
    source: str, folder: Path | None, example: bool = True, cell: bool = False, **safety: Any
) -> Iterator[Photographer]:
    """Open the window on this simulation's example or, without one, as on a first run."""
    with (
        tempfile.TemporaryDirectory() as scratch,
        patch("platformdirs.user_config_path", lambda *_, **__: Path(scratch)),
    ):
        settings, path = CameraSettings(source=source, mode="cpu"), None
        if example:
            path = example_config(settings, Path(scratch))
            config = load_config(path)
            save_config(path, revise(config, safety=revise(config.safety, **safety)))
        if path and cell:
            two_cameras(path)
        window = MonitorWindow(Session(path, None if cell else settings))
        language.set_language("en")
        window.resize(*SIZES_PX[0])
        window.show()
        try:
            yield Photographer(window, folder)
        finally:
            window.hide()
            window.shut_down()


def _name_in_manual(name: str, code: str) -> str | None:
    return name if name.startswith("start-") and code == "en" else IN_MANUAL.get((name, code))


_PATIENT = {"max_frame_age_ms": 1000, "max_hands_age_ms": 5000}
SERIES: dict[str, tuple[Callable[[Photographer], None], str, dict[str, Any]]] = {
    "states": (shoot_states, "sim:bench", {"reset": "manual", **_PATIENT}),
    "press": (shoot_reach, "sim:press", {"max_hands_age_ms": 5000}),
    "tutorial": (shoot_tutorial, "sim:empty", {"example": False}),
    "jobs": (shoot_simple_jobs, "sim:bench", {"example": False}),
    "refusals": (shoot_refusals_and_dialogs, "sim:press", {}),
    "cameras": (shoot_cell, "sim:bench", {"cell": True, **_PATIENT}),
}
MANUAL_SERIES = ("states", "press", "tutorial", "refusals")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    target = parser.add_mutually_exclusive_group(required=True)
    target.add_argument("folder", type=Path, nargs="?")
    target.add_argument("--manual", action="store_true")
    parser.add_argument("--only", nargs="+", choices=SERIES)
    options = parser.parse_args()
    if options.folder:
        options.folder.mkdir(parents=True, exist_ok=True)
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    _app = theme.application()
    for name in options.only or (MANUAL_SERIES if options.manual else SERIES):
        shoot, source, settings = SERIES[name]
        with photographing(source, options.folder, **settings) as camera:
            shoot(camera)


if __name__ == "__main__":
    main()
