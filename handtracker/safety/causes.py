"""The one table of what can go wrong: each cause with its effect, its text and what to do.

A cause is written "name" or "name:subject", as in "intrusion:press". With several cameras,
a camera's own cause has its name first: "glare:left", "camera_failed:left:link_lost".
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

State = Literal["clear", "warning", "muted", "stop", "await_reset", "fault"]
Effect = Literal["fault", "stop", "await_reset", "muted", "warning", "notice"]

PERMITTING: tuple[State, ...] = ("clear", "warning", "muted")


@dataclass(frozen=True)
class Cause:
    name: str
    effect: Effect
    """The state that it leads to. A notice changes no state."""
    text: str
    """May hold {subject}."""
    cure: str
    latched: bool = False
    """It stays until a reset, also where the reset is otherwise automatic."""
    blinding: bool = False
    """Nothing that was seen before it counts as proof any more."""


# fmt: off
_TABLE = (  # the most urgent first
    Cause("contactor", "fault", "The contactor does not follow the permit",
          "Isolate the machine. Check for a welded contact or a broken wire, then reset.",
          latched=True),
    Cause("output_failed", "fault", "An output or input has failed",
          "Check its cable and power, then reset.", latched=True),
    Cause("zone_set_overdue", "fault", "Zone set {subject} has no stop zone, and lasted too long",
          "Check the machine's signals and their wiring, then reset.", latched=True),
    Cause("test_failed", "fault", "The last daily test was not passed",
          "Find out why the rod was missed, and pass the test."),
    Cause("test_overdue", "fault", "The daily test is overdue", "Do the daily test."),
    Cause("stopped", "fault", "The monitor is not running", "Start the monitor again."),
    Cause("camera_failed", "fault", "The camera has failed and is restarting",
          "Wait. If it happens again, check the cable and power, and see the events.",
          blinding=True),
    Cause("interrupted", "fault", "The computer slept or stalled",
          "Turn off sleep, and close other programs.", blinding=True),
    Cause("starting", "fault", "Waiting for the camera", "Wait for the first picture."),
    Cause("outputs_starting", "fault", "Waiting for the outputs", "Wait for them to open."),
    Cause("zone_set_invalid", "fault", "The inputs select no zone set, or several",
          "Check the machine's signals and their wiring."),
    Cause("frames_missing", "fault", "No pictures are coming",
          "Check the camera's cable and power."),
    Cause("frames_late", "fault", "Pictures arrive too late",
          "Use a USB 3 port, and close other programs."),
    Cause("frames_frozen", "fault", "The picture is frozen",
          "Wait for the camera to restart, or plug it in again."),
    Cause("depth_missing", "fault", "The camera gives no depth",
          "Use a calibrated stereo camera, and run handtracker doctor."),
    Cause("hands_late", "fault", "Hand tracking is late or has stopped",
          "Close other programs, or choose the lite model."),
    Cause("too_many_hands", "fault", "There are more hands than can be tracked",
          "Keep other hands out of the picture, or raise max_hands."),
    Cause("lens_covered", "fault", "The lens is covered", "Uncover and clean the lens."),
    Cause("too_dark", "fault", "It is too dark", "Turn the light on."),
    Cause("glare", "fault", "Glare blinds the camera", "Shade the lens, or move the light."),
    Cause("camera_moved", "fault", "The camera has moved",
          "Put it back, or teach the scene again and check the zones."),
    Cause("scene_differs", "fault", "The scene is not as this recipe was taught",
          "Clear the zones, choose the recipe for this die, or teach it again."),
    Cause("zone_unknown", "fault", "The camera cannot see into {subject}",
          "Clean the lenses, and check the light. If that does not help, teach the scene again."),
    Cause("intrusion", "stop", "Something is in {subject}", "Clear the zone."),
    Cause("hand_lost", "stop", "A hand vanished in {subject}",
          "Make sure that the zone is empty, then reset."),
    Cause("clearing", "stop", "Checking that the zones stay clear", "Keep out of the zones."),
    Cause("settling", "await_reset", "Checking that the zones stay clear",
          "Keep out of the zones."),
    Cause("start_interlock", "await_reset", "Ready to start",
          "Make sure that the zones are empty, then reset."),
    Cause("restart_interlock", "await_reset", "The zones are clear again",
          "Make sure that the zones are empty, then reset."),
    Cause("muting", "muted", "Muted: only a tracked hand stops the machine",
          "Keep out of the zones."),
    Cause("slowed", "warning", "Slowed: {subject} is not clear", "Keep away from the machine."),
    Cause("approach", "warning", "Something is in {subject}", "Keep away from the machine."),
    Cause("muting_refused", "notice", "Muting was refused or has run out",
          "Release both muting inputs, and check their sensors."),
    Cause("test_due", "notice", "The daily test is due", "Do it now, or the machine will stop."),
    Cause("reset_stuck", "notice", "The reset button is held down",
          "Release it, and check its wiring."),
    Cause("stepped_down", "notice", "Tracking has stepped down to {subject} mode",
          "See the events for the reason, and run handtracker doctor."),
    Cause("files_changed", "notice", "The config or scene has changed, but the old one is in force",
          "Start the monitor again to use the new one."),
    Cause("journal_failed", "notice", "Events are not being saved",
          "Check that the journal's disk is not full, slow or gone."),
    Cause("clips_failed", "notice", "Clips of stops are not being saved whole",
          "Close other programs, and check that the disk is not full, slow or gone."),
    Cause("recording_failed", "notice", "The recording is losing frames",
          "Close other programs, free some disk space, or record to a faster disk."),
    Cause("broker_down", "notice", "Reports do not reach the plant",
          "Check the broker and the network."),
    Cause("permit_withheld", "notice", "The permit stays off during set-up and tests",
          "Finish to run the machine."),
    Cause("outputs_idle", "notice", "A simulation or replay drives no outputs",
          "Allow it under Set-up, Outputs, or with --drive-outputs."),
)
# fmt: on

CAUSES = {cause.name: cause for cause in _TABLE}
_SAY_HOW = ("camera_failed", "stepped_down")  # a camera's causes that have a subject too


def of_camera(camera: str, cause: str) -> str:
    """The cause, with the camera's name in it if that has one."""
    name, _, subject = cause.partition(":")
    return ":".join(filter(None, (name, camera, subject)))


def camera_in(cause: str) -> str:
    """The camera that a cause names, or ""."""
    return _split(cause)[1]


def _split(cause: str) -> tuple[Cause, str, str]:
    name, _, rest = cause.partition(":")
    row = CAUSES[name]
    if name in _SAY_HOW:
        camera, _, subject = rest.rpartition(":")
        return row, camera, subject
    return (row, "", rest) if "{subject}" in row.text else (row, rest, "")


def look_up(cause: str) -> tuple[Cause, str]:
    """The table's row for "name" or "name:subject", and the subject."""
    row, _, subject = _split(cause)
    return row, subject


def describe(cause: str) -> str:
    """In English: what is wrong, and what to do."""
    row, camera, subject = _split(cause)
    return f"{camera and camera + ': '}{row.text.format(subject=subject)}. {row.cure}"


def by_urgency(causes: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(causes), key=lambda cause: (_TABLE.index(look_up(cause)[0]), cause)))
