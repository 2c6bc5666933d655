"""The self-checks that the OAK must pass at the start, and again while it runs."""

import time
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.cameras.oak.device.bounds import bound_crop
from handtracker.cameras.oak.device.protocol import (
    CHECK_CROPS,
    CHECK_PICTURES,
    CROP_CHECKS,
    LANDMARK,
    PALM,
    check_cap_px,
    crops_to_check,
)
from handtracker.cameras.oak.link import Link
from handtracker.cameras.oak.networks import DeviceNetworks
from handtracker.cameras.oak.plan import NetworkPlan
from handtracker.errors import SelfCheckError
from handtracker.frames import Picture
from handtracker.inference.selfcheck import Reference
from handtracker.tracking.crops import cut
from handtracker.tracking.portable.geometry import LANDMARK_INPUT_PX, Crop, whole_picture

CHECK_EVERY_S = 2.0  # the two networks take turns, so that the hands are delayed less
CHECK_CROPS_EVERY_S = 5.0
SLIP_OF_SIDE = 0.03  # how far the device's crop may be from ours
NOISE_LEVELS = 2.0  # out of 255: the difference between two ways of scaling


class NetworkCheck:
    """Runs a known picture through each of our blobs, and compares the result with the CPU's."""

    def __init__(self, link: Link, networks: DeviceNetworks, plan: NetworkPlan) -> None:
        self._link, self._networks = link, networks
        twins = {PALM: plan.palm.twin, LANDMARK: plan.landmark.twin}
        self._turns = [(name, Reference(twin, None)) for name, twin in twins.items() if twin]
        self._checked_at_s = 0.0
        self._pending: tuple[int, float] | None = None  # its ticket, and its deadline

    def run(self) -> None:
        for name, reference in self._turns:
            ticket = self._networks.ask(name, reference.picture)
            reference.compare(self._networks.await_answer(name, ticket), "the OAK")

    def poll(self, time_s: float) -> None:
        """Advance the periodic check, without waiting. Call it with each frame's time."""
        if not self._turns:
            return
        name, reference = self._turns[0]
        if self._pending is None:
            if time_s - self._checked_at_s >= CHECK_EVERY_S:
                deadline_s = time.monotonic() + self._link.timeout_s
                self._pending = self._networks.ask(name, reference.picture), deadline_s
        elif answer := self._networks.answer(name, self._pending[0]):
            reference.compare(answer, "the OAK")
            self._turns.append(self._turns.pop(0))
            self._pending, self._checked_at_s = None, time_s
        elif time.monotonic() > self._pending[1]:
            raise SelfCheckError(
                f"Self-check failed: the OAK's {name} network does not answer. Restart the camera."
            )


class CropCheck:
    """Compares the device's crops of a live frame with ours, until a frame has enough detail."""

    def __init__(self, link: Link, max_crop_px: int | None) -> None:
        self._link, self._max_crop_px = link, check_cap_px(max_crop_px)
        self._arrived: list[Any] = []
        self._asked_at_s = 0.0
        self.conclusive = False

    def ask(self) -> None:
        """Ask the script for the test crops of its next frame."""
        self._link.command(CHECK_CROPS)

    def await_result(self) -> None:
        self._link.wait_for(self._judge, [CROP_CHECKS])

    def poll(self, time_s: float) -> None:
        if not self.conclusive:
            self._judge()
        if not self.conclusive and time_s - self._asked_at_s >= CHECK_CROPS_EVERY_S:
            self._asked_at_s = time_s
            self.ask()

    def _judge(self) -> bool | None:
        """Compare the test crops. Return None if they have not all arrived yet."""
        self._arrived += self._link.take(CROP_CHECKS)
        if len(self._arrived) < CHECK_PICTURES:
            return None
        image, thumbnail, *theirs = (m.getCvFrame() for m in self._arrived[:CHECK_PICTURES])
        del self._arrived[:CHECK_PICTURES]
        height, width = image.shape[:2]
        _compare_thumbnail(image, thumbnail)
        verdicts = []
        for wanted, picture in zip(crops_to_check(width, height), theirs, strict=True):
            bounded = bound_crop(wanted, width, height, self._max_crop_px)
            assert bounded
            verdicts.append(_compare_crop(image, bounded[0], picture))
        self.conclusive = all(verdicts)
        return self.conclusive


def _compare_thumbnail(image: Picture, theirs: Picture) -> None:
    """Compare the device's thumbnail with ours, black bars included, as they place the palms."""
    size_px = len(theirs)
    _compare(
        lambda crop: cut(image, crop, size_px, black_border=True),
        whole_picture(image.shape[1], image.shape[0]),
        theirs,
        np.ones((size_px, size_px), bool),
    )


def _compare_crop(image: Picture, crop: Crop, theirs: Picture) -> bool:
    inside = cut(
        np.full(image.shape[:2], 255, np.uint8), crop, LANDMARK_INPUT_PX, black_border=True
    )
    inside = cv2.erode(inside, np.ones((15, 15), np.uint8)) > 0
    return _compare(lambda crop: cut(image, crop, LANDMARK_INPUT_PX), crop, theirs, inside)


def _compare(
    our_cut: Callable[[Crop], Picture], crop: Crop, theirs: Picture, counted: NDArray[np.bool_]
) -> bool:
    """Raise SelfCheckError if the OAK's crop differs from ours.

    Otherwise return whether the picture had enough detail to show a crop that is turned the wrong
    way.
    """
    ours = our_cut(crop)

    def difference(other: Picture) -> float:
        if other.shape != ours.shape:
            return np.inf
        blurred = cv2.GaussianBlur(other.astype(np.float32) - ours, (0, 0), 2)
        return float(np.abs(blurred[counted]).mean())

    slip_px = SLIP_OF_SIDE * crop.side
    slipped = Crop(crop.x + slip_px, crop.y + slip_px, crop.side, crop.angle)
    allowed = NOISE_LEVELS + difference(our_cut(slipped))
    if difference(theirs) > allowed:
        raise SelfCheckError(
            f"Self-check failed: the OAK's crop differs from ours by {difference(theirs):.1f} grey "
            f"levels, where {allowed:.1f} are allowed. Use host mode (--oak)."
        )
    return difference(our_cut(Crop(crop.x, crop.y, crop.side, -crop.angle))) > allowed
