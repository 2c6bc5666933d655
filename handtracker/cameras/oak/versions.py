"""Decides which versions of depthai we run on, and says why. It does not import depthai."""

import re
from importlib import metadata
from typing import Literal, NamedTuple

from handtracker.cameras.oak import notices
from handtracker.errors import InputError
from handtracker.wording import Wording

PINNED = "2.33.0.0"
MISSING = "missing"
INSTALL_PINNED = f"python -m pip install depthai=={PINNED}"
INSTALL_NUMPY_1 = 'python -m pip install "numpy<2" "opencv-python<4.12"'

Status = Literal["pinned", "fallback", "untested", "refused"]


class VersionRange(NamedTuple):
    """A range of depthai's versions, and whether we run on them."""

    since: tuple[int, ...]
    """The first version of this row. It applies up to the next row's version."""
    status: Status
    reason: str


VERSIONS = (
    VersionRange((0, 0), "refused", "It lacks calls that the pipelines need."),
    VersionRange(
        (2, 15, 4),
        "fallback",
        "Users report it free of the ResourceLocker crash. It needs Python 3.10 and NumPy 1.x, "
        "and is too old for an OAK-D S2, Pro, SR or LR, or an OV9782.",
    ),
    VersionRange((2, 16), "untested", "Our pipelines have not been built with it."),
    VersionRange(
        (2, 18),
        "refused",
        "A near hand is reported to crash the firmware from 2.18 on (ResourceLocker 358), "
        "and a related fix came only in 2.30.",
    ),
    VersionRange(
        (2, 30),
        "refused",
        "A link that breaks while the camera starts can hang it, or leave the camera dead until "
        "it is plugged in again.",
    ),
    VersionRange((2, 31), "untested", "It has those fixes, but we have not built with it."),
    VersionRange(
        (2, 33),
        "pinned",
        "Our tests run on it. Its firmware still has the ResourceLocker assert, "
        "so the crop limit and the watchdog stay necessary.",
    ),
    VersionRange((2, 34), "untested", "It is newer than this handtracker."),
    VersionRange((3, 0), "refused", "It has another pipeline API, without the XLink nodes."),
)


class VersionVerdict(NamedTuple):
    """Whether we run on the installed depthai, why, and what to install instead."""

    status: Status
    reason: str
    cure: str


def installed() -> dict[str, str]:
    """Return the installed versions of depthai and NumPy."""
    return {name: _version(name) for name in ("depthai", "numpy")}


def judge(depthai: str, numpy: str) -> VersionVerdict:
    row = next(row for row in reversed(VERSIONS) if row.since <= _release(depthai))
    if row.status != "refused" and row.since < (2, 18) and _release(numpy) >= (2, 0):
        reason = f"With NumPy {numpy} it silently returns empty frames."
        return VersionVerdict("refused", reason, INSTALL_NUMPY_1)
    return VersionVerdict(row.status, row.reason, INSTALL_PINNED)


def enforce(allow_any: bool) -> list[str]:
    """Raise if the installed depthai is refused. Otherwise return the warnings about it."""
    versions = installed()
    version, verdict = versions["depthai"], judge(**versions)
    if version == MISSING:
        raise InputError(f"depthai is not installed: {INSTALL_PINNED}")
    if verdict.status == "refused" and not allow_any:
        raise InputError(
            f"depthai {version} is refused. {verdict.reason} "
            f"Override this with --allow-any-depthai, or run: {verdict.cure}"
        )
    templates = {"refused": notices.OVERRIDDEN_DEPTHAI, "untested": notices.UNTESTED_DEPTHAI}
    template = templates.get(verdict.status)
    return [Wording(template, version=version, cure=verdict.cure)] if template else []


def _version(name: str) -> str:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return MISSING


def _release(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", f"{version}.0.0.0")[:3]))
