"""The script's main loop: tracks the newest frame, and serves the computer in between."""

import struct
import time
from typing import Any

from depthai import Buffer

from handtracker.cameras.oak.device.follower import DeviceTracker
from handtracker.cameras.oak.device.nodes import (
    POLL_S,
    Cropper,
    Network,
    NonsenseError,
    NoReplyError,
)
from handtracker.cameras.oak.device.protocol import (
    CHECK_CROPS,
    COMMAND_FORMAT,
    COMMANDS,
    CROP_CHECKS,
    FRAMES,
    LANDMARK,
    NONSENSE,
    PALM,
    RESULTS,
    SKIPPED,
    SOMETHING_MOVED,
    FrameResult,
    answers,
    check_cap_px,
    crops_to_check,
    pack_result,
    questions,
    result_bytes,
)

RESULT_BUFFERS = 5  # more than the link can hold, so that none is overwritten while it is sent


class Loop:
    """The main loop of the camera's script."""

    def __init__(self, io: Any, options: dict[str, Any]) -> None:
        self._io, self._max_crop_px = io, options["max_crop_px"]
        self._palm_input_px = options["palm_input_px"]
        self._networks = {name: Network(io, name, options[name]) for name in (PALM, LANDMARK)}
        self._follower = DeviceTracker(self._networks[PALM], self._networks[LANDMARK], options)
        self._result_bytes = size = result_bytes(options["max_hands"])
        self._buffers = [Buffer(size) for _ in range(RESULT_BUFFERS)]  # type: ignore[call-arg]
        self._check_due = False

    def run(self) -> None:
        while True:
            if not self.step():
                time.sleep(POLL_S)

    def step(self) -> bool:
        """Handle the commands and one frame. Return whether there was a frame."""
        frame = self._io[FRAMES].tryGet()
        self._take_commands()
        self._answer_questions()
        if frame is not None:
            self._send(self._track(frame))
        return frame is not None

    def _take_commands(self) -> None:
        while (message := self._io[COMMANDS].tryGet()) is not None:
            command, sequence = struct.unpack_from(COMMAND_FORMAT, bytes(message.getData()))
            if command == CHECK_CROPS:
                self._check_due = True
            else:
                self._follower.hint(sequence, command == SOMETHING_MOVED)

    def _answer_questions(self) -> None:
        """Run the self-check's pictures from the computer through the networks."""
        for name, network in self._networks.items():
            picture = self._io[questions(name)].tryGet()
            if picture is not None:
                try:
                    answer = network.answer(network.forward(picture))
                except NoReplyError:
                    continue  # the computer has a deadline of its own
                self._io[answers(name)].send(answer)

    def _track(self, frame: Any) -> FrameResult:
        sequence = frame.getSequenceNum()
        cropper = Cropper(self._io, frame, self._max_crop_px)
        try:
            if self._check_due:
                self._send_check_crops(frame)
            return self._follower.track(sequence, cropper)
        except NoReplyError:
            return FrameResult(sequence, SKIPPED, [], [])
        except NonsenseError:
            return FrameResult(sequence, NONSENSE, [], [])

    def _send_check_crops(self, frame: Any) -> None:
        cropper = Cropper(self._io, frame, check_cap_px(self._max_crop_px))
        cuts = [cropper.cut(crop) for crop in crops_to_check(frame.getWidth(), frame.getHeight())]
        thumbnail = cropper.thumbnail(self._palm_input_px)
        for picture in [frame, thumbnail] + [cut[1] for cut in cuts if cut]:
            self._io[CROP_CHECKS].send(picture)
        self._check_due = False

    def _send(self, result: FrameResult) -> None:
        buffer = self._buffers.pop(0)
        self._buffers.append(buffer)
        buffer.getData()[:] = pack_result(result).ljust(self._result_bytes, b"\0")
        self._io[RESULTS].send(buffer)
