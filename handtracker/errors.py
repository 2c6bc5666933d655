"""Every error that handtracker raises on purpose. A message names the cause and the cure."""

from typing import Literal

CameraFailure = Literal[
    "failed",
    "no_camera",
    "in_use",
    "no_permission",
    "boot_failed",
    "self_check",
    "link_lost",
    "firmware_crash",
    "silent",
    "slow_network",
    "projector_failed",
    "misaligned",
]


# The kinds of CameraError that a broken link gives, as when a camera is short of power.
LINK_FAILURES = ("link_lost", "silent")


class HandTrackerError(Exception):
    """The base of all our errors. The command line prints the message and exits with 1.

    Example:
        >>> try:
        ...     frame = next(handtracker.stream())
        ... except handtracker.NoCameraError:
        ...     frame = next(handtracker.stream("sim:bench"))
        ... except handtracker.HandTrackerError as error:
        ...     print(error)
    """


class InputError(HandTrackerError, ValueError):
    """An argument, a file or a setting is unusable. The command line exits with 2."""


class ConfigError(InputError):
    """The config or its taught scene is invalid, or is not safe to arm with."""


class ModelError(InputError):
    """A model or blob is missing, damaged or of the wrong shape."""


class OutputError(HandTrackerError):
    """An output or input pin could not be opened, written or read."""


class CameraError(HandTrackerError):
    """The camera failed or went silent. Whether and how to restart it follows from `kind`."""

    kind: CameraFailure = "failed"

    def __init__(self, message: str, kind: CameraFailure | None = None) -> None:
        super().__init__(message)
        self.kind = kind or self.kind


class NoCameraError(CameraError):
    """The camera asked for is not attached."""

    kind = "no_camera"


class SelfCheckError(CameraError):
    """An accelerator's results differ from the CPU's."""

    kind = "self_check"
