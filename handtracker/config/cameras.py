"""The `[[cameras]]` table: several cameras on one permit, each with zones of its own."""

import re
from collections.abc import Sequence
from typing import Annotated, TypeVar

from pydantic import AfterValidator

from handtracker.config.camera import Camera
from handtracker.config.fields import BadKeyError, Name, first_repeat
from handtracker.config.zones import Guard, Hazard, Zone
from handtracker.wording import Wording

MAX_CAMERAS = 4

Row = TypeVar("Row", Zone, Hazard, Guard)


def _fit_for_files(name: str) -> str:
    if not re.fullmatch(r"\w[\w -]{0,31}", name):
        raise ValueError(
            Wording("goes into file names: give up to 32 letters, digits, spaces, - or _")
        )
    return name


class NamedCamera(Camera):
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
