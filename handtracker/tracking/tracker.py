"""The tracker: consecutive pictures in, the hands of each one out."""

import math
import time
from dataclasses import replace
from numbers import Real
from typing import Any

from handtracker.errors import InputError
from handtracker.frames import Capture, DepthMap, Frame, Picture, as_depth_map, as_picture
from handtracker.hands import Hand
from handtracker.inference.networks import Networks
from handtracker.intrinsics import Intrinsics
from handtracker.settings import TrackerSettings
from handtracker.tracking.budget import Budget
from handtracker.tracking.describe import Describer
from handtracker.tracking.finder import Finder
from handtracker.tracking.provider import open_networks
from handtracker.tracking.search import Search
from handtracker.tracking.wrists import WristSearch

USUAL_FPS = 30


class HandTracker:
    """Finds hands in pictures, and follows them from one picture to the next.

    A tracker is for one thread. Close it when you are done, or use it in a `with` block.

    Args:
        settings: The settings to start from; by default `TrackerSettings()`.
        networks: What runs the networks; by default this computer.
        live: Set this for a camera's pictures. The tracker then spreads long searches over
            several frames, so that it keeps up. Otherwise it searches the first picture
            thoroughly, since that may be a photo.
        **options: Fields of `TrackerSettings`, such as `max_hands=2` or `min_score=0.8`.

    Example:
        >>> with HandTracker(min_score=0.8) as tracker:
        ...     hands = tracker.process(cv2.imread("photo.jpg"))
    """

    def __init__(
        self,
        settings: TrackerSettings | None = None,
        *,
        networks: Networks | None = None,
        live: bool = False,
        **options: Any,
    ) -> None:
        self.settings = replace(settings or TrackerSettings(), **options)
        self._live = live
        self._networks = networks or open_networks(self.settings)
        self.reset()

    def reset(self) -> None:
        """Forget all earlier pictures, because the next one is unrelated to them.

        The next picture gives the same hands as it would with a new tracker, and ids start at 1.

        Example:
            >>> for path in photos:
            ...     tracker.reset()
            ...     hands = tracker.process(cv2.imread(path))
        """
        self._wrists = WristSearch(self.settings) if self.settings.body_focus else None
        budget = Budget(self._live)
        search = self._wrists or Search(self.settings, budget)
        self._finder = Finder(self.settings, self._networks, search, budget)
        self._describer = Describer(self.settings)
        self._frames = 0

    def process(
        self,
        image: Picture,
        time_s: float | None = None,
        *,
        depth_mm: DepthMap | None = None,
        intrinsics: Any = None,
    ) -> list[Hand]:
        """Find the hands in the next picture of a sequence.

        Args:
            image: An 8-bit array in BGR, BGRA or grey, as OpenCV reads it.
            time_s: When the picture was taken, in seconds, for the smoothing. Without it,
                pictures count as 1/30 s apart.
            depth_mm: The depth of the same view, at any resolution, with 0 for no reading.
            intrinsics: The lens, as an `Intrinsics` or as anything that `Intrinsics.of` reads.
                Without it, a field of view of 69 degrees is assumed.

        Returns:
            The hands, with the one that has been tracked longest first.

        Raises:
            InputError: An argument is unusable. The tracker stays as it was.

        Example:
            >>> for hand in tracker.process(image, time_s=0.04):
            ...     print(hand.id, hand.landmarks[Landmark.INDEX_TIP])
        """
        image = as_picture(image)
        size_px = image.shape[1], image.shape[0]
        if time_s is None:
            time_s = self._frames / USUAL_FPS
        elif not (isinstance(time_s, Real) and math.isfinite(time_s)):
            raise InputError(f"time_s is {time_s!r}: give a number of seconds, or leave it out.")
        if depth_mm is not None:
            depth_mm = as_depth_map(depth_mm)
            _check_same_view(depth_mm, size_px)
        if intrinsics is not None:
            intrinsics = Intrinsics.of(intrinsics, size_px).resized(*size_px)
        now_s = time.monotonic()
        frame = Capture(self._frames, float(time_s), now_s, size_px, image, depth_mm, intrinsics)
        return list(self.track(frame).hands)

    def track(self, frame: Capture) -> Frame:
        """Return a source's capture together with the hands in it."""
        if frame.image is None:
            raise InputError("This frame has no picture: use rgb_laconic in edge mode only.")
        self._frames += 1
        findings = self._finder.find(frame, frame.image)
        return Frame.of(
            frame,
            hands=self._describer.hands(findings.tracks, frame),
            palms=tuple(findings.palms),
            views=tuple(findings.views),
            body=self._wrists.body if self._wrists else None,
        )

    def close(self) -> None:
        """Release the networks and their threads."""
        self._networks.close()

    def __enter__(self) -> "HandTracker":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _check_same_view(depth_mm: DepthMap, size_px: tuple[int, int]) -> None:
    (rows, columns), (width, height) = depth_mm.shape, size_px
    if abs(columns * height / width - rows) > 1:
        raise InputError(
            f"Depth of shape {depth_mm.shape} does not fit a picture of {width}x{height}: "
            "align it to the picture, as an array of (height, width)."
        )
