"""The events that the watchdog reports, and the table of their texts."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from handtracker import wording
from handtracker.cameras.sources.source import SourceInfo
from handtracker.frames import Mode
from handtracker.wording import Wording

Kind = Literal["starting", "chose", "running", "crashed", "stepped_down", "warning"]

_DOCTOR = "If it happens again, run handtracker doctor and keep its report."
_CABLE = "Use a short USB 3 cable and a powered hub, or check the PoE supply."

TEXTS: dict[str, tuple[str, str]] = {  # name: (text, advice)
    "starting": ("Starting the camera", ""),
    "running": ("The camera is running in {mode} mode", ""),
    "chose_cpu": (
        "Chose cpu mode: a frame's networks take {cpu_ms} ms on this computer, "
        "and {oak_ms} ms on the camera",
        "",
    ),
    "chose_host": (
        "Chose host mode, which spares this computer: a frame's networks take {oak_ms} ms on the "
        "camera, and {cpu_ms} ms here",
        "",
    ),
    "resource_locker": (
        "The camera's firmware locked up (ResourceLocker), as it can when cropping a near hand",
        "Make the hand's cut-out smaller, keep hands farther from the lens, or choose host mode.",
    ),
    "firmware_crash": ("The camera's firmware crashed", _DOCTOR),
    "link_lost": ("The link to the camera broke", _CABLE),
    "projector_power": (
        "The link keeps breaking, and the projector of an OAK-D Pro can draw more than USB gives",
        "Power the camera through Luxonis's Y-adapter, or lower projector_percent "
        "(--projector-percent) and teach again.",
    ),
    "projector_failed": (
        "The camera's dot projector did not switch on",
        "Check the camera's power. To do without the projector, set projector_percent to 0 "
        "and teach again.",
    ),
    "misaligned": (
        "The camera cannot align depth to its picture, so the zones would be in the wrong place",
        "Calibrate all three cameras together, and teach again.",
    ),
    "firmware_error": (
        "The camera's firmware reported an error",
        "See the events for the error's text, and run handtracker doctor.",
    ),
    "slow_network": (
        "The camera's network link is too slow, so it starts again with fewer frames a second",
        "Use a gigabit port and cable.",
    ),
    "no_camera": ("The camera is not there", "Plug it in, and check its cable and power."),
    "in_use": ("Another program is using the camera", "Close that program."),
    "no_permission": (
        "This user may not open the camera",
        "Install the udev rule that handtracker doctor prints, then plug the camera in again.",
    ),
    "boot_failed": ("The camera did not boot", _CABLE),
    "self_check": ("The camera's results differ from this computer's", _DOCTOR),
    "start_hung": ("The camera did not finish starting", _CABLE),
    "silent": ("The camera stopped sending pictures", _CABLE),
    "frozen": ("The camera keeps sending the same picture", _DOCTOR),
    "hands_stalled": ("Pictures are coming, but hand tracking has stalled", _DOCTOR),
    "segfault": ("A library crashed the camera process", _DOCTOR),
    "killed": (
        "The camera process was ended from outside",
        "Check that the computer is not running out of memory.",
    ),
    "suspended": (
        "The camera process was suspended",
        "Check for a debugger, or a tool that pauses programs.",
    ),
    "failed": ("The camera failed", _DOCTOR),
    "stepped_down": (
        "Tracking has stepped down from {before} mode to {mode} mode",
        "It may be slower. Fix the fault that was reported before this, then start again.",
    ),
    "provider": (
        "The networks run on the CPU, not on {provider}",
        "Repair that provider, or choose the CPU.",
    ),
    "source": ("{warning}", ""),
}


@dataclass(frozen=True, kw_only=True)
class CameraEvent:
    """A change in the camera's health, as `stream` passes it to `on_status`.

    Example:
        >>> def on_status(event):
        ...     if event.kind == "crashed":
        ...         print(event.text, event.advice)
        >>> frames = handtracker.stream(on_status=on_status)
    """

    kind: Kind
    """One of "starting", "chose", "running", "crashed", "stepped_down" and "warning"."""
    name: str
    """What happened: a key of `TEXTS`, such as "resource_locker"."""
    values: Mapping[str, str] = field(default_factory=dict)
    """The values for the placeholders in its text."""
    detail: str = ""
    """The error or log line that shows it."""
    mode: Mode | None = None
    info: SourceInfo | None = None
    versions: Mapping[str, str] = field(default_factory=dict)
    crops: tuple[Any, ...] = ()
    """The crops of the last hands before a crash."""

    @property
    def text(self) -> str:
        """What happened, in a sentence."""
        return Wording(TEXTS[self.name][0], **self.values)

    @property
    def advice(self) -> str:
        """What the user can do about it. It may be empty."""
        return TEXTS[self.name][1]

    def __str__(self) -> str:
        parts = f"{self.text.rstrip('.')}.", self.advice, self.detail and f"[{self.detail}]"
        return " ".join(filter(None, parts))

    def to_json(self) -> dict[str, Any]:
        """Return the event as plain values that `json.dumps` accepts."""
        return {
            "kind": self.kind,
            "name": self.name,
            "text": self.text,
            "wording": wording.to_json(self.text),
            "advice": self.advice,
            "detail": self.detail,
            "mode": self.mode,
            "versions": dict(self.versions),
            "crops": list(self.crops),
        }
