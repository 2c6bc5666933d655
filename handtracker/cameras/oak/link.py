"""The streams to and from a running OAK, with a deadline on every wait."""

import json
import re
import struct
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from handtracker.cameras.oak.device.protocol import COMMAND_FORMAT, COMMANDS
from handtracker.cameras.oak.library import dai
from handtracker.errors import CameraError
from handtracker.frames import Picture

T = TypeVar("T")

LIVE_TIMEOUT_S = 5.0
LOCK_STEP_TIMEOUT_S = 60.0  # only a simulator that is starved of CPU is ever this late
FIRST_MESSAGE_TIMEOUTS = 3  # sensors start, and the camera's slow processor compiles the script
WAKE_INTERVAL = timedelta(milliseconds=50)  # depthai does not wake a waiter when the link fails
HOST_QUEUE_SIZE = 8
LOG_LINES_KEPT = 20
PROJECTOR_MAX_MA = 1200
MISALIGNED = "aligning to RGB won't work"  # the firmware says so, and sends depth all the same
SKIPPED_CROP = "skipping frame"  # the tracker on the camera expects that, and carries on


class Link:
    """Sends to and receives from a running OAK, and turns its errors into ours."""

    def __init__(self, device: Any, *, live: bool, simulated: bool) -> None:
        """Wrap a booted `dai.Device`, or the simulated OAK."""
        self.device, self.live, self.simulated = device, live, simulated
        self.timeout_s = LIVE_TIMEOUT_S if live else LOCK_STEP_TIMEOUT_S
        self.log_lines: deque[str] = deque(maxlen=LOG_LINES_KEPT)
        self.crash_dump: str | None = None
        """What the device remembers of its last crash, as JSON."""
        self.errors: tuple[str, ...] = ()
        """The first few errors in the device's log that it carried on after, each kind once."""
        self._failure: CameraError | None = None
        self._queues: dict[str, Any] = {}
        self._heard: set[str] = set()

    def start(self, pipeline: dai.Pipeline, projector: float = 0.0) -> None:
        """Start the pipeline, with the dot projector at this share of its full strength."""
        device = self.device
        with self.translating_errors():
            device.setLogLevel(dai.LogLevel.WARN)
            device.addLogCallback(self._note)
            if hasattr(device, "hasCrashDump") and device.hasCrashDump():
                self.crash_dump = json.dumps(device.getCrashDump().serializeToJson())
            device.startPipeline(pipeline)
            for name in device.getOutputQueueNames():
                self._queues[name] = device.getOutputQueue(name, HOST_QUEUE_SIZE, False)
            for name in device.getInputQueueNames():
                self._queues[name] = device.getInputQueue(name, HOST_QUEUE_SIZE, False)
            if projector:
                self._switch_projector_on(projector)

    def send(self, stream: str, message: Any) -> None:
        with self.translating_errors():
            self._queues[stream].send(message)

    def command(self, command: int, sequence: int = 0) -> None:
        """Send a command to the camera's script."""
        message = dai.Buffer()
        message.setData(list(struct.pack(COMMAND_FORMAT, command, sequence)))
        self.send(COMMANDS, message)

    def take(self, stream: str) -> list[Any]:
        """Return all messages that have arrived on a stream, the oldest first."""
        with self.translating_errors():
            messages = self._queues[stream].tryGetAll()
        if messages:
            self._heard.add(stream)
        return messages

    def wait_for(self, attempt: Callable[[], T | None], streams: Sequence[str]) -> T:
        """Call `attempt` whenever a message arrives on `streams`, until it returns a result."""
        started = self._heard.issuperset(streams)
        timeout_s = self.timeout_s * (1 if started else FIRST_MESSAGE_TIMEOUTS)
        deadline_s = time.monotonic() + timeout_s
        while (found := attempt()) is None:
            if time.monotonic() > deadline_s:
                raise CameraError(
                    f"The OAK sent no {' with '.join(streams)} for {timeout_s:.0f} s"
                    f"{self._last_words()}: check its cable and power.",
                    "silent",
                )
            with self.translating_errors():
                self.device.getQueueEvents(list(streams), timeout=WAKE_INTERVAL)
        return found

    @contextmanager
    def translating_errors(self) -> Iterator[None]:
        """Turn depthai's errors, and any fatal line in the device's log, into a CameraError."""
        if self._failure:
            raise self._failure
        try:
            yield
        except RuntimeError as error:
            message = f"The link to the OAK failed ({error}){self._last_words()}"
            self.log_lines.append(str(error))  # it may quote the firmware's last log line
            raise CameraError(f"{message}: check its cable and power.", "link_lost") from error

    def close(self) -> None:
        self.device.close()

    def _switch_projector_on(self, strength: float) -> None:
        if hasattr(self.device, "setIrLaserDotProjectorIntensity"):
            is_on = self.device.setIrLaserDotProjectorIntensity(strength)
        else:  # depthai 2.15
            is_on = self.device.setIrLaserDotProjectorBrightness(strength * PROJECTOR_MAX_MA)
        if not is_on:
            raise CameraError(
                f"The OAK's dot projector did not switch on{self._last_words()}: check its power, "
                "or do without it by --projector-percent 0.",
                "projector_failed",
            )

    def _note(self, message: dai.LogMessage) -> None:
        line = " ".join(message.payload.split())
        self.log_lines.append(line)
        if message.level == dai.LogLevel.CRITICAL:
            text = f"The OAK's firmware crashed ({line}): restart it."
            self._failure = CameraError(text, "firmware_crash")
        elif MISALIGNED in line:
            text = f"The OAK cannot align depth to its picture ({line}): calibrate it."
            self._failure = CameraError(text, "misaligned")
        elif message.level == dai.LogLevel.ERR and SKIPPED_CROP not in line:
            is_new = _without_numbers(line) not in map(_without_numbers, self.errors)
            if is_new and len(self.errors) < LOG_LINES_KEPT:
                self.errors += (line,)

    def _last_words(self) -> str:
        return f' after logging "{self.log_lines[-1]}"' if self.log_lines else ""


def _without_numbers(line: str) -> str:
    return re.sub(r"\d+", "", line)


def picture_message(picture: Picture, sequence: int) -> dai.ImgFrame:
    message = dai.ImgFrame()
    message.setType(dai.ImgFrame.Type.BGR888p)
    message.setWidth(picture.shape[1])
    message.setHeight(picture.shape[0])
    message.setSequenceNum(sequence)
    message.setData(as_bytes(picture.transpose(2, 0, 1)))
    return message


def as_bytes(array: NDArray[Any]) -> NDArray[Any]:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)
