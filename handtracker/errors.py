"""Every error that handtracker raises on purpose. A message names the cause and the cure."""


class HandTrackerError(Exception):
    """The root of our errors. The command line prints the message and exits with 1."""


class InputError(HandTrackerError, ValueError):
    """An argument, a file or a setting is unusable. The command line exits with 2."""


class ConfigError(InputError):
    """The config or its taught scene is invalid, or is not safe to arm with."""


class ModelError(InputError):
    """A model or blob is missing, damaged or of the wrong shape."""


class OutputError(HandTrackerError):
    """An output or input pin could not be opened, written or read."""


class CameraError(HandTrackerError):
    """The camera failed or went silent."""


class NoCameraError(CameraError):
    """The camera asked for is not attached."""


class SelfCheckError(CameraError):
    """An accelerator's results differ from the CPU's."""
