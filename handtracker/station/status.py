"""The status that the monitor gives to the window, the plant and its callers."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from numpy.typing import NDArray

from handtracker.frames import Capture, Frame, Mode, Tracking
from handtracker.safety.causes import Cause, Reason, State
from handtracker.safety.distance import ResponseTime
from handtracker.safety.speed import NO_PERMIT, SpeedLimit

ZoneState = Literal["clear", "hand", "object", "unknown"]
CameraHealth = Literal["starting", "running", "failed"]


@dataclass(frozen=True, kw_only=True)
class CameraStatus:
    """The status of one of several cameras. The fields mean the same as in `Status`."""

    health: CameraHealth = "starting"
    frame: int | None = None
    """The index of its newest frame."""
    mode: Mode = "cpu"
    fps: float = 0.0
    hands_fps: float = 0.0
    hands: int = 0
    restarts: int = 0
    nearest_mm: float | None = None
    detection_distance_mm: float | None = None
    safety_distance_mm: float | None = None
    detail: str = ""


@dataclass(frozen=True, kw_only=True)
class Status:
    """One decision of a `Monitor`, with all that a person or a program may want to know about it.

    Example:
        >>> status = monitor.status
        >>> if not status.permit:
        ...     print(status.state, [cause.describe() for cause in status.causes])
    """

    frame: int | None = None
    """The frame just judged, or None if none has come since the last status."""
    time_s: float = 0.0
    """The time of the decision, counted from the source's first frame."""
    state: State = "fault"
    """One of "clear", "warning", "muted", "stop", "await_reset" or "fault"."""
    permit: bool = False
    """Whether the machine may run."""
    causes: tuple[Cause, ...] = (Cause(Reason.STARTING),)
    """Why the state is not clear, the most urgent first: see `safety.causes`."""
    nearest_mm: float | None = None
    """The distance from the nearest hand or object to a stop zone.

    With `warns_only`, it is from the nearest hand to a ball's centre, or else to a warning zone.
    """
    mode: Mode = "cpu"
    simulated: bool = False
    """The pictures come from a simulation."""
    pids: Mapping[str, int | None] = field(default_factory=dict)
    """The process ids of "camera" (or each "camera:NAME"), "outputs" and "monitor"."""
    warns_only: bool = False
    """The config has only warning zones or triggers, so there is never a permit."""
    unix_time_s: float = 0.0
    """The time of the decision, by the computer's clock. Do not act on an old status."""
    replay: bool = False
    """The pictures come from a file."""
    notices: tuple[Cause, ...] = ()
    """Problems that do not affect the permit: see `safety.causes`."""
    zones: Mapping[str, ZoneState] = field(default_factory=dict)
    """The state of each zone: "clear", "hand", "object" or "unknown"."""
    seen_by: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For each occupied zone, the detectors that say so: "depth", "hands" or both."""
    zone_set: str | None = None
    """The zone set that the machine has chosen."""
    can_reset: bool = False
    """Whether a reset would be accepted now."""
    loading: bool = False
    """The stop is a routine one of `reset = "cycle"`, after which the permit returns by itself."""
    at_rest: bool | None = None
    """The level of the `at_rest` input, or None if there is no such input."""
    muting_left_s: float | None = None
    """How much longer muting may last, or None while nothing is muted."""
    outputs: Mapping[str, bool] = field(default_factory=dict)
    """Whether "permit", "full_speed", "warning", "fault" and "heartbeat" are asserted."""
    hands: int = 0
    fps: float = 0.0
    """How many frames are judged each second."""
    hands_fps: float = 0.0
    response: ResponseTime | None = None
    """The response time. It is measured on live sources only."""
    detection_distance_mm: float | None = None
    """The nearest that a hand can get to the hazard unseen. None with no hazard, or no way in."""
    safety_distance_mm: float | None = None
    """The indicative safety distance, after ISO 13855: see `safety.distance`."""
    speed_percent: int = 0
    """The speed at which the machine may move. Without `[robot]`, it is 0 or 100."""
    speed_limit: SpeedLimit | None = NO_PERMIT
    """Why the speed is under 100, or None."""
    recipe: str | None = None
    """The name of the recipe in force, or None for the station's own zones."""
    camera: CameraHealth = "starting"
    """One of "starting", "running" or "failed". Of several cameras, it is the worst."""
    restarts: int = 0
    detail: str = ""
    """In English, what the camera or an output last said about its failure."""
    recording: str | None = None
    """The file that is being recorded."""
    config_checksum: str = ""
    """A hash of the config that is in force."""
    cameras: Mapping[str, CameraStatus] = field(default_factory=dict)
    """The status of each of `[[cameras]]`, by name. It is empty with a single `[camera]`."""

    def stopped(self) -> "Status":
        """Return this status as it is once the monitor has ended: a fault, with no permit."""
        return replace(
            self,
            frame=None,
            state="fault",
            permit=False,
            causes=(Cause(Reason.STOPPED),),
            nearest_mm=None,
            zones=dict.fromkeys(self.zones, "unknown"),
            seen_by={},
            speed_percent=0,
            speed_limit=NO_PERMIT,
            can_reset=False,
            loading=False,
            muting_left_s=None,
            outputs=dict.fromkeys(self.outputs, False),
            recording=None,
        )

    def to_json(self) -> dict[str, Any]:
        """Return the status as plain values that `json.dumps` accepts."""
        return {key: _plain(value) for key, value in asdict(self).items()}


@dataclass(frozen=True, eq=False)
class View:
    """What a display shows of one camera: its picture, hands and intrusions."""

    frame: Frame
    """The newest picture and depth, with the newest hands."""
    intrusion_mask: NDArray[Any] | None = None
    """A mask of the taught depth map's size: 255 where a pixel intrudes, and 0 elsewhere."""
    camera: str = ""
    """The camera's name, if it is one of `[[cameras]]`."""
    hands_age_s: float = 0.0
    """How much older the hands are than this picture."""

    @classmethod
    def of(
        cls,
        capture: Capture,
        tracking: Tracking | None,
        intrusion_mask: NDArray[Any] | None = None,
        camera: str = "",
    ) -> "View":
        """Put the newest hands on the newest picture, unless they are too old for it."""
        hands = tracking.hands_at(capture.time_s) if tracking else ()
        age_s = capture.time_s - tracking.time_s if tracking and hands else 0.0
        return cls(Frame.of(capture, hands=hands), intrusion_mask, camera, age_s)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return [str(item) for item in value]
    return round(value, 4) if isinstance(value, float) else value
