"""The table of all reasons for a stop, fault, warning or notice, with their texts and cures."""

from collections.abc import Iterable
from enum import Enum
from typing import Any, Literal, NamedTuple

State = Literal["clear", "warning", "muted", "stop", "await_reset", "fault"]
Effect = Literal["fault", "stop", "await_reset", "muted", "warning", "notice"]
Subject = Literal["zone", "set", "crash", "mode"]

PERMITTING: tuple[State, ...] = ("clear", "warning", "muted")


class _Row(NamedTuple):
    name: str
    effect: Effect
    text: str
    cure: str
    subject: Subject | None = None
    latched: bool = False
    blinding: bool = False


class Reason(str, Enum):
    """A reason for a stop, fault, warning or notice. The most urgent is listed first.

    Each one equals its name in JSON.
    """

    effect: Effect
    """The state that it leads to. A notice changes no state."""
    text: str
    """What is wrong. It may hold {subject}."""
    cure: str
    subject: Subject | None
    """What the subject of such a cause names, if it has one."""
    latched: bool
    """Whether it stays until somebody resets, even if the reset is otherwise automatic."""
    blinding: bool
    """Whether the evidence from before this fault no longer counts."""

    def __new__(cls, name: str, *row: Any) -> "Reason":
        reason = str.__new__(cls, name)
        reason._value_ = name
        for field, value in zip(_Row._fields[1:], row, strict=True):
            setattr(reason, field, value)
        return reason

    def __str__(self) -> str:
        return str(self.value)

    # fmt: off
    CONTACTOR = _Row(
        "contactor", "fault", "The contactor does not follow the permit",
        "Isolate the machine. Check for a welded contact or a broken wire, then reset.",
        latched=True)
    OUTPUT_FAILED = _Row(
        "output_failed", "fault", "An output or input has failed",
        "Check its cable and power, then reset.", latched=True)
    ZONE_SET_OVERDUE = _Row(
        "zone_set_overdue", "fault", "Zone set {subject} has no stop zone, and lasted too long",
        "Check the machine's signals and their wiring, then reset.", subject="set", latched=True)
    TEST_FAILED = _Row(
        "test_failed", "fault", "The last daily test was not passed",
        "Find out why the rod was missed, and pass the test.")
    TEST_OVERDUE = _Row("test_overdue", "fault", "The daily test is overdue", "Do the daily test.")
    STOPPED = _Row("stopped", "fault", "The monitor is not running", "Start the monitor again.")
    CAMERA_FAILED = _Row(
        "camera_failed", "fault", "The camera has failed and is restarting",
        "Wait. If it happens again, check the cable and power, and see the events.",
        subject="crash", blinding=True)
    INTERRUPTED = _Row(
        "interrupted", "fault", "The computer slept or stalled",
        "Turn off sleep, and close other programs.", blinding=True)
    STARTING = _Row("starting", "fault", "Waiting for the camera", "Wait for the first picture.")
    OUTPUTS_STARTING = _Row(
        "outputs_starting", "fault", "Waiting for the outputs",
        "Wait for them to open.")
    INPUTS_LATE = _Row(
        "inputs_late", "fault", "The inputs are read too slowly",
        "Use a quicker device or fewer inputs on it, and close other programs.")
    ZONE_SET_INVALID = _Row(
        "zone_set_invalid", "fault", "The inputs select no zone set, or several",
        "Check the machine's signals and their wiring.")
    FRAMES_MISSING = _Row(
        "frames_missing", "fault", "No pictures are coming",
        "Check the camera's cable and power.")
    FRAMES_LATE = _Row(
        "frames_late", "fault", "Pictures arrive too late",
        "Use a USB 3 port, and close other programs.")
    FRAMES_FROZEN = _Row(
        "frames_frozen", "fault", "The picture is frozen",
        "Wait for the camera to restart, or plug it in again.")
    DEPTH_MISSING = _Row(
        "depth_missing", "fault", "The camera gives no depth",
        "Use a calibrated stereo camera, and run handtracker doctor.")
    HANDS_LATE = _Row(
        "hands_late", "fault", "Hand tracking is late or has stopped",
        "Close other programs, or choose the fast model.")
    TOO_MANY_HANDS = _Row(
        "too_many_hands", "fault", "There are more hands than can be tracked",
        "Keep other hands out of the picture, or raise max_hands.")
    LENS_COVERED = _Row(
        "lens_covered", "fault", "The lens is covered",
        "Uncover and clean the lens.")
    TOO_DARK = _Row("too_dark", "fault", "It is too dark", "Turn the light on.")
    GLARE = _Row("glare", "fault", "Glare blinds the camera", "Shade the lens, or move the light.")
    CAMERA_MOVED = _Row(
        "camera_moved", "fault", "The camera has moved",
        "Put it back, or teach the scene again and check the zones.")
    SCENE_DIFFERS = _Row(
        "scene_differs", "fault", "The scene is not as this recipe was taught",
        "Clear the zones, choose the recipe for this die, or teach it again.")
    ZONE_UNKNOWN = _Row(
        "zone_unknown", "fault", "The camera cannot see into {subject}",
        "Clean the lenses, and check the light. If that does not help, teach the scene again.",
        subject="zone")
    INTRUSION = _Row(
        "intrusion", "stop", "Something is in {subject}",
        "Clear the zone.", subject="zone")
    HAND_LOST = _Row(
        "hand_lost", "stop", "A hand vanished in {subject}",
        "Make sure that the zone is empty, then reset.", subject="zone")
    CLEARING = _Row(
        "clearing", "stop", "Checking that the zones stay clear",
        "Keep out of the zones.")
    SETTLING = _Row(
        "settling", "await_reset", "Checking that the zones stay clear",
        "Keep out of the zones.")
    START_INTERLOCK = _Row(
        "start_interlock", "await_reset", "Ready to start",
        "Make sure that the zones are empty, then reset.")
    RESTART_INTERLOCK = _Row(
        "restart_interlock", "await_reset", "The zones are clear again",
        "Make sure that the zones are empty, then reset.")
    REST_UNPROVEN = _Row(
        "rest_unproven", "await_reset", "The machine is not proven to have been at rest",
        "Make sure that the zones are empty, then reset. If it had made a stroke, check at_rest.")
    MUTING = _Row(
        "muting", "muted", "Muting is on, so a load may pass through the stop zones",
        "Keep out of the zones: the machine may not stop for you.")
    SLOWED = _Row(
        "slowed", "warning", "Slowed: {subject} is not clear",
        "Keep away from the machine.", subject="zone")
    APPROACH = _Row(
        "approach", "warning", "Something is in {subject}",
        "Keep away from the machine.", subject="zone")
    MUTING_REFUSED = _Row(
        "muting_refused", "notice", "Muting was refused or has run out",
        "Release both muting inputs, and check their sensors.")
    TEST_DUE = _Row(
        "test_due", "notice", "The daily test is due",
        "Do it now, or the machine will stop.")
    RESET_STUCK = _Row(
        "reset_stuck", "notice", "The reset button is held down",
        "Release it, and check its wiring.")
    STEPPED_DOWN = _Row(
        "stepped_down", "notice", "Tracking has stepped down to {subject} mode",
        "See the events for the reason, and run handtracker doctor.", subject="mode")
    FIRMWARE_ERROR = _Row(
        "firmware_error", "notice", "The camera's firmware reported an error",
        "See the events for the error's text, and run handtracker doctor.")
    FILES_CHANGED = _Row(
        "files_changed", "notice", "The config or scene has changed, but the old one is in force",
        "Start the monitor again to use the new one.")
    JOURNAL_FAILED = _Row(
        "journal_failed", "notice", "Events are not being saved",
        "Check that the journal's disk is not full, slow or gone.")
    CLIPS_FAILED = _Row(
        "clips_failed", "notice", "Clips of stops are not being saved whole",
        "Close other programs, and check that the disk is not full, slow or gone.")
    RECORDING_FAILED = _Row(
        "recording_failed", "notice", "The recording is losing frames",
        "Close other programs, free some disk space, or record to a faster disk.")
    BROKER_DOWN = _Row(
        "broker_down", "notice", "Reports do not reach the plant",
        "Check the broker and the network.")
    PERMIT_WITHHELD = _Row(
        "permit_withheld", "notice", "The permit stays off during set-up and tests",
        "Finish to run the machine.")
    OUTPUTS_IDLE = _Row(
        "outputs_idle", "notice", "A simulation or replay drives no outputs",
        "Allow it under Set-up, Outputs, or with --drive-outputs.")
    # fmt: on


_BY_NAME = {str(reason): reason for reason in Reason}
_RANKS = {reason: rank for rank, reason in enumerate(Reason)}


class Cause(str):
    """A reason, with the camera that it concerns and its subject, such as a zone.

    It is also the string that JSON and the journal hold, "name[:camera][:subject]":

    >>> Cause(Reason.INTRUSION, "press") == "intrusion:press"
    True
    """

    reason: Reason
    subject: str
    camera: str
    """It is "" for a station's only camera, and for a cause that concerns no camera."""

    def __new__(cls, reason: Reason, subject: str = "", camera: str = "") -> "Cause":
        parts = (part for part in (str(reason), camera, subject) if part)
        cause = super().__new__(cls, ":".join(parts))
        cause.reason, cause.subject, cause.camera = reason, subject, camera
        return cause

    def __reduce__(self) -> tuple[Any, ...]:
        return Cause, (self.reason, self.subject, self.camera)

    @classmethod
    def parse(cls, stored: str) -> "Cause | None":
        """Read a stored cause. Return None for one that only a later version knows."""
        name, _, rest = stored.partition(":")
        reason = _BY_NAME.get(name)
        if reason is None:
            return None
        if reason.subject is None:
            return cls(reason, camera=rest)
        if reason.subject in ("zone", "set"):  # the user's own names, which may hold a colon
            return cls(reason, rest)
        camera, _, subject = rest.rpartition(":")
        return cls(reason, subject, camera)

    @property
    def zone(self) -> str | None:
        """The name of the zone that it is about, if there is one."""
        return self.subject if self.reason.subject == "zone" else None

    @property
    def text(self) -> str:
        """What is wrong, in English."""
        text = self.reason.text.format(subject=self.subject)
        return f"{self.camera}: {text}" if self.camera else text

    def describe(self) -> str:
        """Say in English what is wrong, and what to do."""
        return f"{self.text}. {self.reason.cure}"


def by_urgency(causes: Iterable[Cause]) -> tuple[Cause, ...]:
    """Sort the causes, the most urgent first, and drop any repeats."""
    return tuple(sorted(set(causes), key=lambda cause: (_RANKS[cause.reason], cause)))
