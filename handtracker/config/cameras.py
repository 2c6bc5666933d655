"""The `[camera]` table, and `[[cameras]]` for several cameras on one permit."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, Field

from handtracker.config.fields import (
    ANY_CASE,
    BadKeyError,
    Flag,
    Name,
    Number,
    Table,
    Text,
    Whole,
    first_repeat,
)
from handtracker.config.zones import Guard, Hazard, Zone
from handtracker.settings import (
    RANGES,
    CameraSettings,
    MainsHz,
    Mode,
    StereoResolution,
    TrackerSettings,
)
from handtracker.wording import Wording

TRACKER_KEYS = {"max_hands", "lm_model", "provider", "mirror"}

MAX_CAMERAS = 4

Row = TypeVar("Row", Zone, Hazard, Guard)


def _setting(name: str, title: Wording | None = None) -> Any:
    """Return the field for a setting of the camera or the tracker, with its default and range."""
    owner = TrackerSettings if name in TRACKER_KEYS else CameraSettings
    least, most = RANGES.get(name, (None, None))
    return Field(default=getattr(owner, name), ge=least, le=most, title=title)


class Camera(Table):
    """The keys of `[camera]`. `Config.camera_settings` turns them into `CameraSettings`.

    Each default, and each range that the two share, is declared once, in `settings`. This class
    chooses which settings a file may give, and checks them more strictly, because some values would
    not be safe in a guard. Its keys count in the config's checksum, so a new field of
    `CameraSettings` must not become a key by itself.
    """

    source: Text = _setting("source")
    """Where the pictures come from: "rgb" for the OAK, or any other [source](sources.md)."""
    mode: Annotated[Mode, ANY_CASE] | None = _setting("mode", Wording("Where hands are found"))
    """Where [tracking runs](hardware.md#modes): "edge", "host" or "cpu". By default, the quicker of
    the last two is taken.
    """
    device: Text | None = _setting("device")
    """The id or IP address of the OAK. By default, the first one on USB is taken."""
    search_network: Flag = _setting("search_network")
    """Also look for cameras on the network."""
    fps: Annotated[Number, Field(gt=0, le=120)] | None = _setting("fps")
    """Frames a second. The default is 30, or less if the link cannot carry that."""
    projector_percent: Number = _setting("projector_percent", Wording("Dot projector"))
    """The strength of the dot projector. Teach again after changing it."""
    confidence: Whole = _setting("confidence", Wording("Tolerance for doubtful readings"))
    """Up to 255. A higher value gives fewer holes in depth, but more wrong readings. Teach again
    after changing it.
    """
    stereo_resolution: Annotated[StereoResolution, ANY_CASE] | None = _setting(
        "stereo_resolution", Wording("Stereo resolution")
    )
    """Either "400p", or "800p" for finer depth at 16 FPS. The default is 400p, except on an OAK-D
    SR. Teach again after changing it.
    """
    mains_hz: MainsHz = _setting("mains_hz", Wording("Mains frequency"))
    """The mains frequency, so that lamps do not flicker. It is 60 in Taiwan and the Americas."""
    max_crop_px: Annotated[Whole, Field(ge=224, le=448)] = _setting(
        "max_crop_px", Wording("Hand's cut-out, in edge mode")
    )
    """In edge mode, the [largest turned crop](hardware.md#the-crop-limit) asked of the OAK."""
    step_down: Flag = _setting("step_down")
    """After repeated crashes, go from edge to host to CPU mode."""
    max_hands: Whole = _setting("max_hands", Wording("Most hands at once"))
    """How many hands are tracked at once, from 1 to 8."""
    lm_model: Annotated[Literal["lite", "full", "fast"], ANY_CASE] = _setting(
        "lm_model", Wording("Hand model")
    )
    """The landmark model: "full", or the quicker "fast" or "lite". "lite" is the least exact."""
    provider: Name = _setting("provider", Wording("Chip that runs the hand model"))
    """The processor on which onnxruntime runs the networks in CPU mode."""
    mirror: Flag = _setting("mirror")
    """Set this if the picture is mirrored, so that left and right hands are named rightly."""
    square: Flag = _setting("square")
    """Keep only the middle square of the picture."""


def _fit_for_files(name: str) -> str:
    if not re.fullmatch(r"\w[\w -]{0,31}", name):
        raise ValueError(
            Wording("goes into file names: give up to 32 letters, digits, spaces, - or _")
        )
    return name


class NamedCamera(Camera):
    """One of `[[cameras]]`."""

    name: Annotated[Name, AfterValidator(_fit_for_files)]
    """Unique: up to 32 letters, digits, spaces, - or _."""


def own_rows(rows: Sequence[Row], camera: str) -> tuple[Row, ...]:
    """Return one camera's rows, as they would be written if it were the only camera."""
    own = (row for row in rows if row.camera in (camera, None))
    return tuple(row.model_copy(update={"camera": None}) for row in own)


def check_cameras(cameras: Sequence[NamedCamera]) -> None:
    if len(cameras) > MAX_CAMERAS:
        problem = f"is one too many: a monitor takes up to {MAX_CAMERAS} cameras"
        raise BadKeyError("cameras", MAX_CAMERAS, problem=problem)
    names = (camera.name.casefold() for camera in cameras)
    devices = ((camera.device or "").casefold() or n for n, camera in enumerate(cameras))
    for key, values in (("name", names), ("device", devices)):
        if (repeat := first_repeat(values)) is not None:
            raise BadKeyError("cameras", repeat, key, problem="is used twice: change one of them")


def check_neighbours(guards: Sequence[Guard], names: Sequence[str]) -> None:
    """Check that each boundary is covered by one of the other cameras."""
    for index, guard in enumerate(guards):
        others = [name for name in names if guard.camera not in (name, None)]
        if guard.covered_by not in (None, *others):
            problem = "must name another of the [[cameras]]: correct it, or remove it"
            raise BadKeyError("guards", index, "covered_by", problem=problem)


def check_belonging(table: str, rows: Sequence[Row], names: Sequence[str]) -> None:
    """Check that each row names one of the cameras. With only one camera, it need not."""
    for index, row in enumerate(rows):
        if row.camera in names or (row.camera is None and len(names) < 2):
            continue
        if not names:
            problem = "needs [[cameras]], each with a name: add those, or remove it"
        else:
            wrong = "is missing" if row.camera is None else "is none of the [[cameras]]"
            problem = f"{wrong}: choose one of {', '.join(names)}"
        raise BadKeyError(table, index, "camera", problem=problem)
