"""The tracker: consecutive pictures in, the hands of each one out."""

import time
from dataclasses import replace
from typing import Any

import numpy as np

from handtracker.frames import DepthMap, Frame, Intrinsics, Picture
from handtracker.hands import Hand
from handtracker.inference.cpu import CpuNetworks
from handtracker.inference.networks import Networks
from handtracker.settings import TrackerSettings
from handtracker.tracking.crops import cut
from handtracker.tracking.describe import Describer
from handtracker.tracking.palms import decode_palms
from handtracker.tracking.portable.geometry import crop_from_palm, whole_picture
from handtracker.tracking.portable.tracks import Sighting, Tracks


class HandTracker:
    def __init__(self, settings: TrackerSettings | None = None, *, networks: Networks | None = None, **options: Any) -> None:
        self.settings = replace(settings or TrackerSettings(), **options)
        self._networks = networks or CpuNetworks(self.settings)
        self._tracks = Tracks(self.settings.max_hands, self.settings.search_every_frames)
        self._describer = Describer(self.settings)

    def process(self, image: Picture, time_s: float = 0, *, depth_mm: DepthMap | None = None, intrinsics: Intrinsics | None = None) -> list[Hand]:
        size = image.shape[1], image.shape[0]
        return list(self.track(Frame(0, time_s, time.monotonic(), size, image, depth_mm, intrinsics)).hands)

    def _look(self, image, crops):
        outputs = self._networks.run([], [cut(image, crop, 224) for crop in crops])[1]
        return [Sighting(c, o.landmarks.tolist(), o.presence, o.handedness, o.world.tolist()) for c, o in zip(crops, outputs)]

    def track(self, frame: Frame) -> Frame:
        tracks = self._tracks.begin_frame()
        for track, seen in zip(tracks, self._look(frame.image, [t.sighting.next_crop for t in tracks])):
            self._tracks.follow(track, seen)
        palms = []
        if self._tracks.search_due():
            view, size = whole_picture(*frame.size_px), self._networks.palm_input_px
            [output] = self._networks.run([cut(frame.image, view, size, black_border=True)], [])[0]
            palms = decode_palms(output, view, size, 0.5)
            for seen in self._look(frame.image, [crop_from_palm(p) for p in self._tracks.unclaimed(palms)]):
                self._tracks.admit(seen)
        return replace(frame, hands=self._describer.hands(self._tracks.visible(), frame), palms=tuple(palms))

    def close(self) -> None:
        self._networks.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
