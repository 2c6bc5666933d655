"""The tables of the config. Every `Config` is valid, but `safety.arming` says if it may arm."""

import hashlib
import hmac
import json
import secrets
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from handtracker.config.cameras import (
    TRACKER_KEYS,
    Camera,
    NamedCamera,
    check_belonging,
    check_cameras,
    check_neighbours,
    own_rows,
)
from handtracker.config.fields import (
    ANY_CASE,
    BadKeyError,
    Flag,
    Millimetres,
    Milliseconds,
    Name,
    Number,
    Table,
    Text,
    Whole,
    first_repeat,
)
from handtracker.config.plant import Metrics, ModbusServer, Mqtt
from handtracker.config.wires import Input, Output
from handtracker.config.zones import REACH_HEIGHT_MM, Guard, Hazard, Segment, Zone
from handtracker.settings import CameraSettings, TrackerSettings
from handtracker.tracking.gestures import ALIASES, GESTURES
from handtracker.tracking.triggers import GestureRule, Side, When
from handtracker.wording import Wording

VERSION = 1
MAX_ZONES = 32
MAX_GUARDS = 32
_PIN_ROUNDS = 200_000

Risk = Literal[
    "no_heartbeat",
    "hands_only",
    "gap_under_zone",
    "too_near",
    "unmarked_scene",
    "hand_during_muting",
    "slow_frames",
    "boot_high_pin",
    "active_low_permit",
    "relay_heartbeat",
]


Positive = Annotated[Number, Field(gt=0)]


class Journal(Table):
    """The `[journal]` table says what is kept on disk, and for how long."""

    path: Text | None = None
    """The journal's file. By default it is NAME.journal.sqlite, beside the config."""
    max_mb: Annotated[Number, Field(ge=1)] = 100
    """Beyond this size, the oldest snapshots are deleted, and then the oldest events."""
    snapshots: Flag = Field(default=True, title=Wording("Keep pictures"))
    """If false, no picture is kept: no snapshot, no clip and no recording from the window."""
    clips: Flag = Field(default=True, title=Wording("Keep a clip of each stop"))
    """Keep a clip of each stop and fault."""
    clip_days: Positive = Field(default=30, title=Wording("Days for clips"))
    """Older clips are deleted, unless they are marked to be kept."""
    clips_mb: Positive = Field(default=5000, title=Wording("Room for clips"))
    """Beyond this size, the oldest unmarked clips are deleted: those of faults first."""
    recording_days: Positive = Field(default=30, title=Wording("Days for recordings"))
    """Older recordings of the window are deleted, unless they are marked to be kept."""
    recordings_mb: Positive = Field(default=20_000, title=Wording("Room for recordings"))
    """Beyond this size, the oldest unmarked recordings are deleted. One recording stops at it."""


class Safety(Table):
    reset: Annotated[Literal["manual", "auto", "cycle"], ANY_CASE] = Field(
        default="manual", title=Wording("The machine restarts")
    )
    """How the permit returns after a stop. "manual" needs a person, and "auto" does not. "cycle"
    needs no person after loading at rest. See [reset](monitor.md#reset).
    """
    loadings_per_stroke: Annotated[Whole, Field(ge=1, le=10)] = Field(
        default=1, title=Wording("Loadings for each stroke")
    )
    """With `reset = "cycle"`: how often the permit may return by itself between two strokes."""
    clear_ms: Milliseconds = Field(default=500, title=Wording("Wait after the zones clear"))
    """How long the stop zones must be clear before the permit returns."""
    max_frame_age_ms: Annotated[Number, Field(ge=10, le=60_000)] = Field(
        default=250, title=Wording("Longest picture delay")
    )
    """It is a fault if the newest judged frame, or reading of an input, is older than this."""
    max_hands_age_ms: Annotated[Number, Field(ge=10, le=60_000)] = Field(
        default=500, title=Wording("Longest hand tracking delay")
    )
    """It is a fault if the newest tracked frame is older than this. With a hands-only stop zone,
    `max_frame_age_ms` holds instead. With muting, it may be 1000 at most.
    """
    min_object_mm: Millimetres = Field(default=20, title=Wording("Smallest object"))
    """The width of the smallest object that must trip a zone."""
    accept: tuple[Annotated[Risk, ANY_CASE], ...] = ()
    """The names of the risks that you accept."""
    machine_stop_ms: Milliseconds = Field(default=0, title=Wording("Machine's stopping time"))
    """The measured time from the permit going off until the machine stands still. Without it, there
    is no safety distance.
    """
    muting_max_s: Annotated[Number, Field(gt=0, le=3600)] = 10
    """Muting ends after this long."""
    muting_window_s: Annotated[Number, Field(gt=0, le=60)] = 4
    """The second muting input must come on within this time of the first."""
    feedback_ms: Annotated[Milliseconds, Field(gt=0)] = Field(
        default=300, title=Wording("Time for the contactor to follow")
    )
    """How long the contactor may take to follow the permit."""
    heartbeat_ms: Annotated[Number, Field(ge=10, le=5000)] = Field(
        default=100, title=Wording("Length of a heartbeat pulse")
    )
    """The length of a heartbeat pulse, and the least pause after it."""
    pulse_timer_ms: Annotated[Milliseconds, Field(gt=0)] = Field(
        default=400, title=Wording("Delay of the pulse's timer")
    )
    """How long the external timer, or the PLC, waits for the next pulse before it stops."""
    set_switch_ms: Annotated[Milliseconds, Field(le=1000)] = Field(
        default=150, title=Wording("Time to switch zone sets")
    )
    """How long the inputs may select no zone set, or several, while they change."""
    unguarded_max_s: Annotated[Number, Field(gt=0, le=60)] = 5
    """How long a zone set with no stop zone may last."""
    test_every_h: Annotated[Number, Field(ge=0.1, le=8784)] | None = Field(
        default=None, title=Wording("Demand the daily test every")
    )
    """If it is set, the permit needs a passed [daily test](daily-test.md) at most this old."""


class Robot(Table):
    """The robot's figures, for the allowed speed.

    Its reach is the hazard, or else the stop zones.
    """

    speed_mm_s: Annotated[Number, Field(gt=0, le=20_000)] = Field(
        title=Wording("Robot's full speed")
    )
    """The speed of the robot's fastest point, at 100%."""
    braking_mm: Annotated[Number, Field(ge=0, le=65_535)] = Field(
        title=Wording("Robot's braking distance")
    )
    """How far that point moves while the robot stops from full speed."""
    uncertainty_mm: Annotated[Number, Field(ge=0, le=65_535)] = 0
    """How far the robot may be from where it should be."""
    slow_mm_s: Annotated[Number, Field(ge=0, le=20_000)] = Field(
        default=250, title=Wording("Robot's slow speed")
    )
    """The speed that the robot may keep while a slow zone is not clear."""


class Trigger(Table):
    name: Name
    """The name by which outputs and reports refer to the trigger."""
    gesture: Name
    """A built-in gesture, or a name from `[poses]`."""
    when: Annotated[When, ANY_CASE] = GestureRule.when
    """It fires when the gesture begins ("enter"), when it ends ("leave"), repeatedly while it is
    held ("periodic"), or on every frame ("continuous").
    """
    hand: Annotated[Side, ANY_CASE] = GestureRule.hand
    """Which hand counts: "any", "left" or "right"."""
    hold_ms: Milliseconds = GestureRule.hold_ms
    """How long the gesture must be shown before it counts."""
    period_ms: Annotated[Milliseconds, Field(gt=0)] = GestureRule.period_ms
    """With "periodic": the time between two firings."""
    max_missed_frames: Annotated[Whole, Field(ge=0, le=1000)] = GestureRule.max_missed_frames
    """This many frames in a row without the gesture do not end it."""
    pulse_ms: Annotated[Milliseconds, Field(ge=20)] = GestureRule.pulse_ms
    """How long the output stays on. With "continuous", it stays on until the gesture ends."""

    def rule(self) -> GestureRule:
        return GestureRule(**self.model_dump())


class Window(Table):
    language: Literal["en", "zh_TW"] | None = None
    """The language, "en" or "zh_TW". By default it is that of the system."""
    recipe: Name | None = None
    """The recipe that was last chosen in the window. The monitor starts with it."""
    pin_hash: str | None = Field(default=None, repr=False, pattern=r"^[0-9a-f]{32}:[0-9a-f]{64}$")
    """The salted PBKDF2 hash of the PIN that locks set-up. If the PIN is lost, delete this key."""

    def with_pin(self, pin: str | None) -> "Window":
        """Lock set-up with `pin`, or unlock it with None."""
        pin_hash = None if pin is None else _hash_pin(pin, secrets.token_hex(16))
        return self.model_copy(update={"pin_hash": pin_hash})

    def accepts(self, pin: str) -> bool:
        if self.pin_hash is None:
            return True
        return hmac.compare_digest(self.pin_hash, _hash_pin(pin, self.pin_hash.split(":")[0]))


def _hash_pin(pin: str, salt: str) -> str:
    return f"{salt}:{hashlib.pbkdf2_hmac('sha256', pin.encode(), salt.encode(), _PIN_ROUNDS).hex()}"


class Config(Table):
    """A whole config: one station's cameras, zones, wires and settings."""

    version: Whole = VERSION
    safety: Safety = Safety()
    camera: Camera = Camera()
    cameras: tuple[NamedCamera, ...] = ()
    zones: Annotated[tuple[Zone, ...], Field(max_length=MAX_ZONES)] = ()
    hazard: Hazard | None = None
    hazards: tuple[Hazard, ...] = ()
    guards: Annotated[tuple[Guard, ...], Field(max_length=MAX_GUARDS)] = ()
    robot: Robot | None = None
    outputs: tuple[Output, ...] = ()
    inputs: tuple[Input, ...] = ()
    triggers: tuple[Trigger, ...] = ()
    poses: dict[Name, str] = Field(default_factory=dict)
    journal: Journal = Journal()
    mqtt: Mqtt | None = None
    metrics: Metrics | None = None
    modbus_server: ModbusServer | None = None
    window: Window = Window()

    @property
    def checksum(self) -> str:
        """A hash of every value in force, except the window's and the broker's password.

        Defaults count too, so it changes with a release that changes one. Layout does not count.
        """
        values = self.model_dump(exclude={"window": True, "mqtt": {"password"}}, exclude_none=True)
        for table in ("outputs", "inputs"):
            for row, wire in zip(values[table], getattr(self, table), strict=True):
                row.update(wire.place)  # with the driver's own defaults
        as_floats = json.loads(json.dumps(values), parse_int=float)  # 500 is 500.0
        return hashlib.sha256(json.dumps(as_floats, sort_keys=True).encode()).hexdigest()[:12]

    @property
    def camera_names(self) -> tuple[str, ...]:
        """The names of the cameras. The single `[camera]` has the name ""."""
        return tuple(camera.name for camera in self.cameras) or ("",)

    @property
    def set_names(self) -> tuple[str, ...]:
        """The zone sets that the inputs can select."""
        return tuple(wire.set for wire in self.inputs if wire.set)

    @property
    def reach_height_mm(self) -> float:
        """How high above the bench a hand can come."""
        return self.hazard.reach_height_mm if self.hazard else REACH_HEIGHT_MM

    @property
    def barriers_mm(self) -> list[Segment]:
        """The straight pieces of all guards and boundaries, and the hazard's closed edges."""
        closed = self.hazard.closed_edges_mm if self.hazard else []
        return closed + [segment for guard in self.guards for segment in guard.segments_mm]

    def ignored_in(self, zone_set: str | None) -> list[Zone]:
        """Return the `ignore` zones of this zone set or, for None, those that every set has."""
        sets = [zone_set] if zone_set else self.set_names
        return [z for z in self.zones if z.level == "ignore" and all(map(z.belongs_to, sets))]

    @property
    def warns_only(self) -> bool:
        """Whether the config has only warning zones or triggers, and so guards no machine.

        Such a station has no permit, so it needs no teaching, no reset and no accepted risk.
        """
        levels = {zone.level for zone in self.zones}
        runs_machine = any(output.lets_run for output in self.outputs) or self.inputs
        guards = (
            levels & {"stop", "slow"} or self.hazard or self.hazards or self.guards or self.robot
        )
        return bool("warning" in levels or self.triggers) and not (runs_machine or guards)

    def acts_on(self, zone: Zone) -> bool:
        """Say whether this zone stops or slows the machine, or has an output of its own."""
        wired = any(output.zone == zone.name for output in self.outputs)
        return zone.level in ("stop", "slow") or wired

    def for_camera(self, name: str) -> "Config":
        """Return the config as if this camera were the only one, with its own zones and hazard."""
        if not self.cameras:
            return self
        row = self.cameras[self.camera_names.index(name)]
        zones, hazards = own_rows(self.zones, name), own_rows(self.hazards, name)
        names = None, *(zone.name for zone in zones)
        own = {
            "camera": Camera(**row.model_dump(exclude={"name"})),
            "zones": zones,
            "hazard": next(iter(hazards), None),
            "guards": own_rows(self.guards, name),
            "outputs": tuple(output for output in self.outputs if output.zone in names),
        }
        return self.model_copy(update={**own, "cameras": (), "hazards": ()})

    def camera_settings(self) -> CameraSettings:
        """Return the settings with which to open the camera, from `[camera]` and `[poses]`."""
        tracker = TrackerSettings(poses=self.poses, **self.camera.model_dump(include=TRACKER_KEYS))
        return CameraSettings(tracker=tracker, **self.camera.model_dump(exclude=TRACKER_KEYS))

    @model_validator(mode="before")
    @classmethod
    def _check_version_first(cls, values: Any) -> Any:
        """Check the version before all else, since a newer file also has unknown keys."""
        version = values.get("version", VERSION) if isinstance(values, dict) else VERSION
        if type(version) is int and version != VERSION:
            cure = "upgrade handtracker" if version > VERSION else f"write version = {VERSION}"
            problem = f"is {version}, but this handtracker reads version {VERSION}: {cure}"
            raise BadKeyError("version", problem=problem)
        return values

    @model_validator(mode="after")
    def _check_names(self) -> "Config":
        for table, key in (("zones", "name"), ("triggers", "name"), ("inputs", "signal")):
            repeat = first_repeat(row.name.casefold() for row in getattr(self, table))
            if repeat is not None:
                raise BadKeyError(table, repeat, key, problem="is used twice: change one of them")
        return self

    @model_validator(mode="after")
    def _check_cameras(self) -> "Config":
        check_cameras(self.cameras)
        if self.cameras and self.camera != Camera():
            problem = "cannot go with [[cameras]]: make it one of those, with a name"
            raise BadKeyError("camera", problem=problem)
        if self.hazard and (self.cameras or self.hazard.camera):
            problem = "is for [camera]: with [[cameras]], write [[hazards]] and name the camera"
            raise BadKeyError("hazard", problem=problem)
        if self.hazards and not self.cameras:
            raise BadKeyError("hazards", 0, problem="is for [[cameras]]: write [hazard]")
        names = [camera.name for camera in self.cameras]
        check_belonging("zones", self.zones, names)
        check_belonging("hazards", self.hazards, names)
        check_belonging("guards", self.guards, names)
        check_neighbours(self.guards, names)
        if (repeat := first_repeat(row.camera or names[0] for row in self.hazards)) is not None:
            problem = "is used twice: give each camera one outline around all that can hurt"
            raise BadKeyError("hazards", repeat, "camera", problem=problem)
        return self

    @model_validator(mode="after")
    def _check_round_zones(self) -> "Config":
        for index, zone in enumerate(self.zones):
            core = zone.core(self.zones)
            elsewhere = len(self.cameras) > 1 and core.camera != zone.camera
            if zone.around and (core.around or elsewhere):
                problem = "must name a zone of the same camera that is not itself around another"
                raise BadKeyError("zones", index, "around", problem=problem)
        round_names = [zone.name for zone in self.zones if zone.radius_mm is not None]
        for index, output in enumerate(self.outputs):
            if output.zone in round_names:
                problem = 'is round, so it cannot let a machine run: use signal = "warning"'
                raise BadKeyError("outputs", index, "zone", problem=problem)
        return self

    @model_validator(mode="after")
    def _check_wires(self) -> "Config":
        wires = [("outputs", i, wire) for i, wire in enumerate(self.outputs)]
        wires += [("inputs", i, wire) for i, wire in enumerate(self.inputs)]  # type: ignore[misc]
        # A callback is told its signal, and Modbus numbers its coils and its inputs apart.
        repeat = first_repeat(
            (
                wire.label.casefold(),
                {"callback": getattr(wire, "name", wire.signal), "modbus": table}.get(wire.driver),
            )
            for table, _, wire in wires
        )
        if repeat is not None:
            table, index, wire = wires[repeat]
            problem: str = Wording(
                "is used twice ({wire}): give each signal its own", wire=wire.label
            )
            raise BadKeyError(table, index, [*wire.place][-1], problem=problem)
        muting = [i for i, wire in enumerate(self.inputs) if wire.signal.startswith("muting")]
        if len(muting) == 1:
            problem = "is alone: muting needs two inputs, muting_a and muting_b"
            raise BadKeyError("inputs", muting[0], "signal", problem=problem)
        return self

    @model_validator(mode="after")
    def _check_signals(self) -> "Config":
        watched = [zone.name for zone in self.zones if zone.level != "ignore"]
        for index, output in enumerate(self.outputs):
            if output.zone not in (None, *watched):
                problem = "is not the name of a stop, slow or warning zone"
                raise BadKeyError("outputs", index, "zone", problem=problem)
        selectors = [index for index, wire in enumerate(self.inputs) if wire.set]
        if len(selectors) == 1:
            problem = "is alone: a broken wire must show, so give each of two or more sets an input"
            raise BadKeyError("inputs", selectors[0], "set", problem=problem)
        for index, zone in enumerate(self.zones):
            if set(zone.sets or ()) - {wire.set for wire in self.inputs}:
                problem = 'names a set that no input selects: add [[inputs]] with signal = "set"'
                raise BadKeyError("zones", index, "sets", problem=problem)
        return self

    @model_validator(mode="after")
    def _check_gestures(self) -> "Config":
        for name, states in self.poses.items():
            if len(states) != 5 or set(states) - set("01?"):
                problem = "must be five of 1 (stretched), 0 (curled) or ? (either), thumb first"
                raise BadKeyError("poses", name, problem=problem)
        known = [*GESTURES, *self.poses, *ALIASES]
        for index, trigger in enumerate(self.triggers):
            if trigger.gesture.casefold() not in map(str.casefold, known):
                problem = f"is not a gesture: choose one of {', '.join(known)}"
                raise BadKeyError("triggers", index, "gesture", problem=problem)
        for index, output in enumerate(self.outputs):
            if output.trigger not in (None, *(trigger.name for trigger in self.triggers)):
                problem = "is not the name of any of the [[triggers]]"
                raise BadKeyError("outputs", index, "trigger", problem=problem)
        return self
