"""The OAK as a source: pairs each picture with the depth of the same instant."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import cv2

from handtracker.cameras.oak.hardware import Hardware
from handtracker.cameras.oak.library import dai, library_now
from handtracker.cameras.oak.link import Link
from handtracker.cameras.oak.pipeline import DEPTH, PICTURE
from handtracker.cameras.oak.plan import CapturePlan
from handtracker.cameras.sources.source import SourceInfo, middle_square
from handtracker.errors import CameraError
from handtracker.frames import Capture, Picture

# The sensors run freely at one rate, so the nearest partner is at most half a period away.
SAME_INSTANT_PERIODS = 0.6
UNPAIRED_KEPT = 16  # depth may come several frames after its picture
CAPTURES_KEPT_S = 1.0  # for hands that the camera finishes later
FAST_ETHERNET_BYTES_PER_S = 100e6 / 8
NETWORK_CHECK_S, LOSSY_SHARE = 0.6, 0.85


class Exposure(NamedTuple):
    """One frame from the OAK, not yet converted."""

    sequence: int
    capture: Callable[[], Capture]
    """Builds the capture when first called, so that a skipped frame is never converted."""


class OakSource:
    """Reads the OAK's pictures, each with the depth of the same instant."""

    def __init__(
        self, link: Link, name: str, plan: CapturePlan, hardware: Hardware, keep_captures: bool
    ) -> None:
        self.info = SourceInfo(
            name=name,
            live=link.live,
            fps=plan.fps,
            has_depth=plan.depth,
            simulated=link.simulated,
            device_id=hardware.device_id,
            stereo=plan.stereo.setup if plan.stereo else None,
            projector_on_usb=plan.projector_percent > 0 and not hardware.on_network,
            warnings=plan.warnings,
        )
        self.newest_sequence = -1
        self._link, self._plan = link, plan
        self._lens = hardware.intrinsics.resized(*plan.view_px) if hardware.intrinsics else None
        distortion = hardware.distortion
        self._maps = self._lens and distortion and distortion.maps(self._lens, plan.size_px)
        self._streams = [PICTURE, DEPTH] if plan.depth else [PICTURE]
        self._pictures: deque[Any] = deque(maxlen=UNPAIRED_KEPT)
        self._depths: deque[Any] = deque(maxlen=UNPAIRED_KEPT)
        self._unread: Exposure | None = None
        kept = 1 + math.ceil(CAPTURES_KEPT_S * plan.fps) if keep_captures else 0
        self._kept: deque[Exposure] = deque(maxlen=kept)
        self._kept_lock = threading.Lock()
        self._first: tuple[int, float] | None = None

    def wait(self) -> Exposure:
        """Wait until there is a frame to read."""
        return self._link.wait_for(self._pair_arrivals, self._streams)

    def read(self) -> Capture:
        exposure, self._unread = self.wait(), None
        return exposure.capture()

    def sequence_of(self, frame: Capture) -> int:
        assert self._first, "the frame was not read here"
        return self._first[0] + frame.index

    def claim(self, sequence: int) -> Capture | None:
        """Return the frame with this sequence number if it is still kept, and drop older ones."""
        with self._kept_lock:
            while self._kept and self._kept[0].sequence <= sequence:
                exposure = self._kept.popleft()
                if exposure.sequence == sequence and self._first and sequence >= self._first[0]:
                    return exposure.capture()
        return None

    def check_network(self) -> None:
        """Check the network's speed by what arrives, since depthai cannot report it."""
        link, plan = self._link, self._plan
        sizes = {PICTURE: plan.picture_bytes, DEPTH: plan.depth_bytes}
        needed = plan.fps * sum(sizes.values())
        if needed <= FAST_ETHERNET_BYTES_PER_S:
            return
        link.wait_for(lambda: link.take(PICTURE) or None, [PICTURE])
        time.sleep(NETWORK_CHECK_S)
        carried = sum(sizes[stream] * _rate_hz(link.take(stream)) for stream in self._streams)
        if carried < min(LOSSY_SHARE * needed, 1.5 * FAST_ETHERNET_BYTES_PER_S):
            raise CameraError(
                f"The OAK's network link carries about {8e-6 * carried:.0f} Mbit/s, and its "
                f"pictures need {8e-6 * needed:.0f}: use a gigabit port and cable.",
                "slow_network",
            )

    def close(self) -> None:
        """Do nothing: the link is closed by whoever opened it."""

    def _pair_arrivals(self) -> Exposure | None:
        self._pictures += self._link.take(PICTURE)
        if self._plan.depth:
            self._depths += self._link.take(DEPTH)
        tolerance_s = SAME_INSTANT_PERIODS / self._plan.fps
        while self._pictures and (self._depths or not self._plan.depth):
            lead_s = _stamp_s(self._depths[0]) - _stamp_s(self._pictures[0]) if self._depths else 0
            if abs(lead_s) > tolerance_s:  # the older one's partner was dropped
                (self._pictures if lead_s > 0 else self._depths).popleft()
                continue
            picture = self._pictures.popleft()
            depth = self._depths.popleft() if self._depths else None
            frame = cache(partial(self._frame, picture, depth))
            self._unread = Exposure(picture.getSequenceNum(), frame)
            with self._kept_lock:
                self._kept.append(self._unread)
            self.newest_sequence = self._unread.sequence
        return self._unread

    def _frame(self, picture: dai.ImgFrame, depth: dai.ImgFrame | None) -> Capture:
        messages = picture, depth or picture
        stamp_s = min(map(_stamp_s, messages))
        opened_s = min(map(self._exposure_start_s, messages))
        self._first = self._first or (picture.getSequenceNum(), stamp_s)
        first_sequence, first_stamp_s = self._first
        index = picture.getSequenceNum() - first_sequence
        # Read in this order, a pause between the two clocks can only make the frame look older.
        opened_at_s = time.monotonic() - (library_now().total_seconds() - opened_s)
        frame = Capture(
            index=index,
            time_s=stamp_s - first_stamp_s if self.info.live else index / self._plan.fps,
            captured_at_s=opened_at_s,
            size_px=self._plan.view_px,
            image=self._straight(picture.getCvFrame()) if self._plan.send_picture else None,
            depth_mm=depth.getFrame() if depth else None,
            intrinsics=self._lens,
            simulated=self.info.simulated,
            depth_unit_known=True,
        )
        return middle_square(frame) if self._plan.square else frame

    def _exposure_start_s(self, message: dai.ImgFrame) -> float:
        """Return when the shutter opened. The frame's own timestamp says when it closed."""
        exposure_s = 0.0
        if hasattr(message, "getExposureTime"):  # 2.15 has none
            exposure_s = message.getExposureTime().total_seconds()
        return _stamp_s(message) - (exposure_s or self._plan.exposure_s)

    def _straight(self, image: Picture) -> Picture:
        return cv2.remap(image, *self._maps, cv2.INTER_LINEAR) if self._maps else image


def _rate_hz(messages: list[dai.ImgFrame]) -> float:
    """Return the frame rate by the camera's timestamps, which a late reader does not affect."""
    if len(messages) < 2:
        return 0.0
    return (len(messages) - 1) / (_stamp_s(messages[-1]) - _stamp_s(messages[0]))


def _stamp_s(message: dai.ImgFrame) -> float:
    return message.getTimestamp().total_seconds()
