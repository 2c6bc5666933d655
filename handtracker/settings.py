"""The settings of the tracker and of the camera, with their defaults and ranges.

They are plain values, so that they can go to a child process. A config's `[camera]` table and the
command line's flags both take their defaults from here.
"""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from handtracker.errors import InputError

log = logging.getLogger(__name__)

MAX_HANDS = 8
PALM_SIZES = ("lite", "full")
MODEL_SIZES = (*PALM_SIZES, "fast")
BODY_FOCUSES = ("right", "left", "group", "higher")

Mode = Literal["edge", "host", "cpu"]
Outline = tuple[tuple[float, float], ...]  # corners, as fractions of the picture
StereoResolution = Literal["400p", "800p"]
MainsHz = Literal[50, 60]

RANGES = {"max_hands": (1, MAX_HANDS), "projector_percent": (0, 100), "confidence": (1, 255)}
"""The least and the greatest value of each setting that a config can also give."""


class ModeChoice(NamedTuple):
    """The mode that was chosen automatically, and how long a frame's networks took in each."""

    mode: Mode
    oak_ms: int
    cpu_ms: int


class StereoSetup(NamedTuple):
    """The settings in force that change what depth reads, and so belong to a taught scene."""

    projector_percent: float | None
    """The strength of the dot projector, or None if the camera has none."""
    confidence: int
    stereo_resolution: StereoResolution
    calibration: str | None = None
    """A hash of the calibration that is stored in the camera. None in older scenes."""


class SimRod(NamedTuple):
    """The daily test's rod in a simulation, and how far above the surface it must be."""

    thickness_mm: float
    clearance_mm: float


@dataclass(frozen=True, kw_only=True)
class TrackerSettings:
    """How hands are found. `HandTracker` and `stream` also take each field as a keyword.

    Example:
        >>> HandTracker(TrackerSettings(max_hands=2, min_score=0.8))
    """

    max_hands: int = 4
    """How many hands are followed at once, from 1 to 8."""
    min_score: float = 0.0
    """A hand is left out of each frame in which its `score` is lower than this."""
    lm_model: str = "full"
    """The landmark model: "full", "fast", "lite" or, on an OAK, the path of a blob."""
    pd_model: str | None = None
    """The palm model. By default it is "full", since "lite" does not find gloves."""
    models_dir: Path | None = None
    """A folder of models and blobs to use instead of ours."""
    provider: str = "cpu"
    """Where onnxruntime runs the networks in CPU mode."""
    mirror: bool = False
    """The picture is mirrored, as a selfie is."""
    vote_handedness: bool = True
    """Decide between left and right over the whole track, not afresh in each frame."""
    check_depth_unit: bool = True
    """Warn once if a hand's measured distance is far from the one that its size suggests."""
    palms_only: bool = False
    """Find palms, but no landmarks and so no hands."""
    body_focus: str | None = None
    """Find the body first and look for hands at its wrists: one of `BODY_FOCUSES`."""
    raised_hands_only: bool = True
    """With `body_focus`, ignore a wrist that is below its elbow."""
    poses: Mapping[str, str] = field(default_factory=dict)
    """Your own gestures. Each name maps to five finger states, thumb first, such as "0110?"."""
    shortcuts: bool = True
    """Skip network runs where the picture shows that they would find nothing new."""
    search_every_frames: int = 10
    """While a hand is in view and another could be tracked, search at least this often."""
    threads: int = 2
    """How many networks may run side by side."""
    zones: tuple[Outline, ...] = ()
    """Places that deserve a closer search."""
    guarded_zones: tuple[Outline, ...] = ()
    """Places that only the hand model guards. In and near them, no shortcut is taken."""

    def __post_init__(self) -> None:
        _check_range("max_hands", self.max_hands)
        if not 0 <= self.min_score <= 1:
            raise InputError(f"min_score is {self.min_score}: choose 0 to 1.")
        if self.lm_model == "sparse":
            log.warning("There is no sparse landmark model: using the full one instead.")
            object.__setattr__(self, "lm_model", "full")
        for name, sizes in (("lm_model", MODEL_SIZES), ("pd_model", PALM_SIZES)):
            model = getattr(self, name)
            if model not in (None, *sizes) and not str(model).lower().endswith(".blob"):
                raise InputError(f"{name} is {model!r}: choose {', '.join(sizes)} or a .blob file.")
        if self.body_focus not in (None, *BODY_FOCUSES):
            choices = ", ".join(BODY_FOCUSES)
            raise InputError(f"body_focus is {self.body_focus!r}: choose one of {choices}.")
        for name, least in (("search_every_frames", 0), ("threads", 1)):
            if getattr(self, name) < least:
                raise InputError(f"{name} is {getattr(self, name)}: choose {least} or more.")
        for name, states in self.poses.items():
            if not name:
                raise InputError(f"The pose {states!r} has no name: give it one.")
            if len(states) != 5 or set(states) - set("01?"):
                raise InputError(
                    f"Pose {name!r} is {states!r}: give five characters, thumb first, "
                    "each 1 (stretched), 0 (curled) or ? (either)."
                )

    @property
    def searches_every_frame(self) -> bool:
        return bool(self.guarded_zones) or not self.shortcuts

    @property
    def palm_model(self) -> str:
        return self.pd_model or "full"


@dataclass(frozen=True, kw_only=True)
class CameraSettings:
    """Where the pictures come from. `stream` also takes each field as a keyword.

    Example:
        >>> handtracker.stream(CameraSettings(source="rgb", mode="edge", fps=20))
    """

    source: str = "rgb"
    """The source: "rgb" for the OAK, "rgb_laconic", a webcam number, a path or "sim:SCENE"."""
    mode: Mode | None = None
    """Where tracking runs. By default, a live OAK gets the quicker of "host" and "cpu"."""
    tracker: TrackerSettings = field(default_factory=TrackerSettings)
    track_hands: bool = True
    """If this is false, frames have only picture and depth, and no hands are tracked."""
    depth: bool = True
    start_s: float = 0.0
    """Start a recording at this time, counted from its first frame."""
    real_time: bool = False
    """Play a simulated scene in real time, instead of waiting for each frame to be read."""
    empty_scene: bool = False
    """Show a simulated scene's bench with nobody at it, for teaching."""
    machine_runs: bool = False
    """With `empty_scene`, a simulated machine goes through its cycle by itself."""
    sim_rod: SimRod | None = None
    """The simulated press rests, and this rod is swept across it, for the daily test."""
    sim_wires: Path | None = None
    """The file through which a simulated machine is wired to a monitor's outputs and inputs."""
    device: str | None = None
    """The id or IP address of one OAK. By default, the first on USB."""
    search_network: bool = False
    fps: float | None = None
    resolution: str = "full"
    """The colour sensor's resolution: "full" (1080p) or "ultra" (4K)."""
    frame_height_px: int | None = None
    square: bool = False
    """Keep only the middle square of the picture."""
    projector_percent: float = 60
    """The strength of the dot projector, where there is one."""
    confidence: int = 200
    """From 1 to 255. A higher value gives fewer holes in depth, but more wrong readings."""
    stereo_resolution: StereoResolution | None = None
    """The stereo resolution. By default it is "400p", or "800p" on an OAK-D SR."""
    mains_hz: MainsHz = 50
    """The mains frequency. An exposure lasts at most one period of the lights' flicker."""
    slow_network: bool = False
    """The camera is known to be on a 100 Mbit/s port."""
    max_crop_px: int | None = 448
    """The largest turned crop that the device is asked for. None turns this limit off."""
    step_down: bool = True
    """After repeated crashes or a failed self-check, go from edge to host to CPU."""
    allow_any_depthai: bool = False
    sim_faults: tuple[str, ...] = ()
    """Faults to inject into a simulated camera, each as KIND@SECONDS or KIND@always."""

    def __post_init__(self) -> None:
        if self.mode not in (None, *get_args(Mode)):
            raise InputError(f"mode is {self.mode!r}: choose edge, host or cpu.")
        _check_range("projector_percent", self.projector_percent)
        _check_range("confidence", self.confidence, whole=True)
        if self.stereo_resolution not in (None, *get_args(StereoResolution)):
            raise InputError(
                f"stereo_resolution is {self.stereo_resolution!r}: choose 400p or 800p."
            )
        if self.mains_hz not in get_args(MainsHz):
            raise InputError(f"mains_hz is {self.mains_hz!r}: choose 50 or 60.")

    @classmethod
    def from_options(cls, **options: Any) -> "CameraSettings":
        """Build the settings from a mixture of their own fields and the tracker's."""
        names = {setting.name for setting in fields(TrackerSettings)} & set(options)
        tracker_options = {name: options.pop(name) for name in names}
        settings = cls(**options)
        return replace(settings, tracker=replace(settings.tracker, **tracker_options))


def _check_range(name: str, value: float, whole: bool = False) -> None:
    least, most = RANGES[name]
    fits = value in range(least, most + 1) if whole else least <= value <= most
    if not fits:
        raise InputError(f"{name} is {value!r}: choose {least} to {most}.")
