# ruff: noqa: N999  (scripts import it by this name)
"""Draws hands and shows them in OpenCV's window, which is the one that scripts also use."""

import functools
import logging
import os
from collections.abc import Iterable, Mapping
from typing import Any

import cv2

from handtracker.compat.HandTracker import HandTracker
from handtracker.compat.regions import HandRegion
from handtracker.drawing.display import has_display, survives
from handtracker.drawing.overlay import Overlay
from handtracker.drawing.saving import SNAPSHOT, PictureFile, save_photo
from handtracker.frames import Picture

log = logging.getLogger(__name__)

TITLE = "Hand tracking"
NO_KEY = -1


class HandTrackerRenderer(Overlay):
    def __init__(self, tracker: HandTracker, output: str | os.PathLike[str] | None = None) -> None:
        super().__init__(
            show_pd_box=not tracker.use_lm,
            show_handedness=0,
            show_gesture=tracker.use_gesture,
            show_distance=False,
            show_xyz=tracker.xyz,
            show_xyz_zone=tracker.xyz,
        )
        self.tracker = tracker
        self.output = PictureFile(output, tracker.source) if output else None
        self.frame: Picture | None = None
        self._window_open = False

    def draw(
        self, frame: Picture, hands: Iterable[HandRegion], bag: Mapping[str, Any] | None = None
    ) -> Picture:
        """Draw the hands on the picture in place, and return it."""
        self.frame = frame
        for region in hands:
            if region.hand:
                position = "X:{:.0f} cm  Y:{:.0f} cm  Z:{:.0f} cm".format(*region.xyz / 10)
                self.draw_hand(frame, region.hand, position)
        if bag and "frame" in bag:
            self.draw_search(frame, bag["frame"])
        self.stamp(frame, 0, self.tracker.simulated)
        return frame

    def waitKey(self, delay: int = 1) -> int:  # noqa: N802
        """Show and save the last frame drawn, and return the key pressed, if there is a display."""
        if self.frame is None:
            return NO_KEY
        self.stamp(self.frame, self.tracker.fps.recent, simulated=False)
        if self.output:
            self.output.write(self.frame, self.tracker.video_fps)
        if not _can_open_window():
            return NO_KEY
        cv2.imshow(TITLE, self.frame)
        self._window_open = True
        key = cv2.waitKey(delay)
        if key == ord(" "):
            key = cv2.waitKey(0)
            if key == ord("s"):
                save_photo(SNAPSHOT, self.frame)
        elif key != NO_KEY:
            self.press(chr(key & 0xFF))
        return key

    def exit(self) -> None:
        if self._window_open:
            self._window_open = False
            cv2.destroyAllWindows()
        if self.output:
            self.output.close()


@functools.cache
def _can_open_window() -> bool:
    possible = has_display() and survives("import cv2; cv2.namedWindow('trial')")
    if not possible:
        log.warning("Running without a window: OpenCV has no display to open one on.")
    return possible
