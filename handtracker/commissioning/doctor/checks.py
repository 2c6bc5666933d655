"""The checks that `handtracker doctor` makes. Each finding that is not "ok" names its cure."""

import os
import platform
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from importlib.metadata import distributions, version
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import cv2
import onnxruntime

from handtracker.cameras.measurement import Measurement, Timing, measure_camera
from handtracker.cameras.oak import notices, udev, versions
from handtracker.cameras.sources.names import is_real_oak, is_simulated
from handtracker.cameras.watchdog import attached_ids
from handtracker.config import Safety
from handtracker.drawing.display import NO_DISPLAY, window_problem
from handtracker.errors import InputError, ModelError, NoCameraError
from handtracker.frames import Mode
from handtracker.inference import catalogue
from handtracker.processes.scheduling import raise_priority
from handtracker.settings import CameraSettings

if TYPE_CHECKING:
    from handtracker.cameras.oak.hardware import Hardware

MODES: tuple[Mode, ...] = ("edge", "host", "cpu")
STATE_WIDTH, SUBJECT_WIDTH = 9, 14
TEXT_COLUMN = STATE_WIDTH + SUBJECT_WIDTH
SHORT_OF_POWER = (
    "The link broke with the projector on, and held with it off, so the camera is probably short "
    "of power. On USB, power it through Luxonis's Y-adapter, or lower --projector-percent. "
    "Then run doctor again."
)


class Check(NamedTuple):
    """One thing that was checked. `str` gives its line in the terminal and in the report."""

    state: Literal["ok", "warning", "FAILED"]
    subject: str
    text: str
    details: tuple[str, ...] = ()
    """Further lines, which go only into the report."""
    figures: Mapping[str, Any] | None = None
    """What was measured, for a report's JSON."""

    def __str__(self) -> str:
        return f"{self.state:{STATE_WIDTH}}{self.subject:{SUBJECT_WIDTH}}{self.text}"


def check_computer(settings: CameraSettings) -> Iterator[Check]:
    system = f"Python {platform.python_version()}, {platform.platform()}, {os.cpu_count()} cores"
    yield Check("ok", "handtracker", f"{version('oak-handtracker')} on {system}")
    installed = versions.installed()
    libraries = f"OpenCV {cv2.__version__}, onnxruntime {onnxruntime.__version__}"
    yield Check("ok", "libraries", f"NumPy {installed['numpy']}, {libraries}", figures=_versions())
    depthai = _check_depthai(settings)
    yield depthai
    if sys.platform == "linux":
        yield _check_udev()
        yield _check_priority()
    folder = settings.tracker.models_dir
    yield _check_files("models", catalogue.MODEL_NAMES, catalogue.read_model, folder)
    if depthai.state != "FAILED":
        from handtracker.cameras.oak.blobs import load_blob

        yield _check_files("blobs", catalogue.BLOB_NAMES, load_blob, folder)
    problem = window_problem()
    if problem == NO_DISPLAY:
        yield Check("warning", "Qt", f"{problem} Run from a desktop, or use monitor --headless.")
    else:
        yield Check("FAILED" if problem else "ok", "Qt", problem or "A window can open.")


def check_camera(settings: CameraSettings, seconds: float) -> Iterator[Check]:
    """Run the camera in each mode in turn, or only in the one that the settings name."""
    source = settings.source.lower()
    if not is_real_oak(source) and not is_simulated(source):
        raise InputError(f"doctor examines an OAK, not {settings.source}: use rgb or sim:SCENE.")
    if _check_depthai(settings).state == "FAILED":
        yield Check("warning", "camera", "Not examined: cure depthai first.")
        return
    if is_real_oak(source) and (ids := attached_ids(settings.search_network)):
        yield Check("ok", "attached", ", ".join(ids))
    said: set[str] = set()
    described = False
    for number, mode in enumerate([settings.mode] if settings.mode else MODES):
        try:
            trial = measure_camera(replace(settings, mode=mode), seconds, was_attached=number > 0)
        except NoCameraError as error:
            yield Check("FAILED" if settings.device else "warning", "camera", str(error))
            return
        except ModelError as error:
            trial = Measurement(failure=str(error))
        findings: list[Check] = []
        if trial.hardware and not described:
            described = True
            findings += _describe_hardware(trial.hardware, is_simulated(source))
        findings += [Check("warning", "camera", text) for text in trial.warnings]
        for line in trial.diagnostics.errors if trial.diagnostics else ():
            text = f'It logged the error "{line}", and carried on. Report this if it works badly.'
            findings.append(Check("warning", "firmware", text))
        for finding in findings:
            if finding.text not in said:
                said.add(finding.text)
                yield finding
        yield _describe_trial(mode, trial)
        yield from _check_ages(mode, trial)
        if _projector_breaks_link(replace(settings, mode=mode), trial, seconds):
            yield Check("FAILED", "power", SHORT_OF_POWER)
            return


def _projector_breaks_link(settings: CameraSettings, trial: Measurement, seconds: float) -> bool:
    """If the link broke while a projector may have been on, try again with that off."""
    may_have_projector = trial.hardware is None or trial.hardware.has_projector
    if not (trial.link_failed and may_have_projector and settings.projector_percent):
        return False
    without = measure_camera(replace(settings, projector_percent=0), seconds, was_attached=True)
    return bool(without.hardware and without.hardware.has_projector and not without.failure)


def _versions() -> dict[str, str]:
    packages = {package.name: package.version for package in distributions()}
    return {"python": platform.python_version(), "system": platform.platform(), **packages}


def _check_depthai(settings: CameraSettings) -> Check:
    try:
        warnings = versions.enforce(settings.allow_any_depthai)
    except InputError as error:
        return Check("FAILED", "depthai", str(error))
    if warnings:
        return Check("warning", "depthai", warnings[0])
    installed = versions.installed()
    status = versions.judge(**installed).status
    return Check("ok", "depthai", f"{installed['depthai']}, the {status} version")


def _check_udev() -> Check:
    if path := udev.find_rule():
        return Check("ok", "udev rule", str(path))
    text = f"None, so only root can open an OAK on USB. Run: {udev.INSTALL_RULE}"
    return Check("warning", "udev rule", text)


def _check_priority() -> Check:
    with ThreadPoolExecutor(1) as thread:  # on a thread, so that the raised priority ends with it
        if thread.submit(raise_priority).result():
            return Check("ok", "priority", "The monitor's outputs may run ahead of the tracker.")
    text = (
        "It cannot be raised, so a busy tracker can delay the monitor's outputs. Add the line "
        "'YOUR_USER - rtprio 1' to /etc/security/limits.conf and log in again, "
        "or give its systemd unit LimitRTPRIO=1."
    )
    return Check("warning", "priority", text)


def _check_files(
    subject: str,
    names: Sequence[str],
    load: Callable[[str, Path | None], object],
    folder: Path | None,
) -> Check:
    try:
        for name in names:
            load(name, folder)
    except ModelError as error:
        return Check("FAILED", subject, str(error))
    return Check("ok", subject, f"All {len(names)} are sound.")


def _describe_hardware(hardware: "Hardware", simulated: bool) -> Iterator[Check]:
    parts = list(hardware.sensors)
    if hardware.has_projector:
        parts.append("dot projector")
    text = f"{hardware.device_id}: {', '.join(parts)}"
    if simulated:
        text += ". Its times are those that others have published, not a real camera's."
    yield Check("ok", "camera", text, (repr(hardware),), asdict(hardware))
    if hardware.lens_position:
        text = "Autofocus, held still. Vibration can shake such a lens: prefer a fixed-focus unit."
        yield Check("warning", "focus", text)
    if hardware.is_usb2:
        yield Check("warning", "USB speed", "USB 2. Use a USB 3 port and a short USB 3 cable.")
    else:
        text = "None: it is on the network." if hardware.on_network else "USB 3"
        yield Check("ok", "USB speed", text)
    lens = hardware.intrinsics
    if hardware.stereo_calibrated and not hardware.aligns_to_colour:
        yield Check("FAILED", "calibration", notices.NO_ALIGNMENT)
    elif lens and (hardware.stereo_calibrated or not hardware.has_stereo):
        yield Check("ok", "calibration", f"Focal length {lens.fx:.0f} px at {lens.height}p")
    elif hardware.has_stereo:
        yield Check("FAILED", "calibration", notices.NO_CALIBRATION)
    else:
        yield Check("warning", "calibration", "Empty, so the lens is guessed. Calibrate the OAK.")


def _describe_trial(mode: Mode, trial: Measurement) -> Check:
    details = [f"ran in mode: {trial.mode}"]
    if found := trial.diagnostics:
        details += [f"device log: {line}" for line in found.log_lines]
        if trial.failure:
            details += [f"crop: {crop}" for crop in found.crops]
        if found.crash_dump:
            details.append(f"dump of an earlier crash: {found.crash_dump}")
    subject = f"{mode} mode"
    if trial.failure or not (trial.captures and trial.hands):
        return Check("FAILED", subject, str(trial.failure), tuple(details))
    checked = "" if trial.mode == "cpu" else "Self-check passed. "
    text = (
        f"{checked}Frames {_describe_pace(trial.captures)}; hands {_describe_pace(trial.hands)}; "
        f"up to {trial.most_hands} in view."
    )
    figures = {
        "mode": trial.mode,
        "frames": trial.captures._asdict(),
        "hands": trial.hands._asdict(),
        "most_hands": trial.most_hands,
        "computer_busy_percent": trial.busy_percent,
        "computer_lagged": trial.computer_lagged,
    }
    return Check("ok", subject, text, tuple(details), figures)


def _describe_pace(pace: Timing) -> str:
    return (
        f"{pace.fps:.1f} FPS, {pace.median_latency_ms:.0f} ms old (worst {pace.worst_age_ms:.0f})"
    )


def _check_ages(mode: Mode, trial: Measurement) -> Iterator[Check]:
    """Check the ages of frames and hands, as a healthy camera can still be too slow."""
    for pace, key, cure in (
        (trial.captures, "max_frame_age_ms", "Use USB 3 or a smaller picture"),
        (trial.hands, "max_hands_age_ms", "Use the fast model or another mode"),
    ):
        if trial.computer_lagged:
            cure = (
                "This computer was too busy to tell whether the camera is slow: give it less to do"
            )
        limit_ms = getattr(Safety(), key)
        if pace and pace.worst_age_ms > limit_ms:
            text = (
                f"{pace.worst_age_ms:.0f} ms is over the default {key} of {limit_ms:.0f}, so the "
                f"monitor would fault. {cure}; or raise that limit and the safety distance."
            )
            yield Check("warning", f"{mode} speed", text)
