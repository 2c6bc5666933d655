"""Tracks the hands of one frame on the camera, using its ImageManip and network nodes."""

import math
import time
from typing import Any

from handtracker.cameras.oak.device.nodes import Cropper, Network, NoReplyError
from handtracker.cameras.oak.device.protocol import FOLLOWED, PALM_ROW_VALUES, SEARCHED, FrameResult
from handtracker.tracking.portable.geometry import (
    Crop,
    Palm,
    crop_from_palm,
    palm_from_row,
    whole_picture,
)
from handtracker.tracking.portable.searching import (
    HOPELESS_PRESENCE,
    MIN_PALM_SCORE,
    SECOND_LOOK_SHARE,
    SURE_PALM_SCORE,
    confirmed,
    needed_presence,
    tiles,
    zoomed_out,
)
from handtracker.tracking.portable.tracks import Sighting, Tracks

CROPS_IN_FLIGHT = 2  # the next crop is cut while the network works on these
FRAME_S = 0.15  # the time for one frame: hands are two frames old, and the monitor allows 0.5 s
VIEW_EVERY_SEARCHES = 3
# A palm that moved less than this share of its side since the last search is still.
STILL_PALMS = 0.12
HINT_LASTS_FRAMES = 4  # a hint arrives a few frames late, after its trip to the computer


class DeviceTracker:
    def __init__(self, palm: Network, landmark: Network, options: dict[str, Any]) -> None:
        self._palm, self._landmark, self._options = palm, landmark, options
        self._tracks = Tracks(
            options["max_hands"], options["search_every_frames"], options["guarding"]
        )
        self._view = whole_picture(*options["size_px"])
        self._others = zoomed_out(*options["size_px"])[:1] + tiles(*options["size_px"])
        self._last_palms: dict[Crop, list[Palm]] = {}  # by view
        self._searches = 0
        self._follow_failed = False
        self._started_s = self._look_s = 0.0
        self._cut_short = 0  # how many searches in a row ran out of time
        self._searched_at = self._moved_at = self._still_at = -1000  # sequence numbers

    def hint(self, sequence: int, moved: bool) -> None:
        """Take the computer's hint on whether this frame differs from the last one searched."""
        if moved:  # it may move on, so this outlasts a search of that frame
            self._moved_at = sequence
        else:
            self._still_at = sequence

    def track(self, sequence: int, cropper: Cropper) -> FrameResult:
        if self._options["palms_only"]:
            return FrameResult(
                sequence, SEARCHED, [], _sure(self._palm_rows(self._ask_palms(cropper)))
            )
        self._started_s = time.monotonic()
        # If a search is certain to be needed, start it while the known hands are followed.
        certain = self._must_search() and self._tracks.is_open()
        early = self._ask_palms(cropper) if certain else None
        self._follow(cropper)
        if early is None and not self._search_due(sequence):
            return FrameResult(sequence, FOLLOWED, self._tracks.visible(), [])
        rows = self._palm_rows(self._ask_palms(cropper) if early is None else early)
        self._searched_at = sequence
        palms = [palm_from_row(row, self._view) for row in rows]
        leads = self._leads(self._view, palms)
        # After a search that ran out of time, start with other palms, or clutter could hide a hand.
        turn = self._cut_short * CROPS_IN_FLIGHT % max(len(leads), 1)
        finished = self._examine(cropper, leads[turn:] + leads[:turn])
        self._cut_short = 0 if finished else self._cut_short + 1
        self._search_others(cropper)
        self._tracks.establish(palms)
        return FrameResult(sequence, SEARCHED, self._tracks.visible(), _sure(rows))

    def _search_others(self, cropper: Cropper) -> None:
        """Search the other views in turn while no hand is seen. A file's first frame gets all."""
        turn, wait = divmod(self._searches, VIEW_EVERY_SEARCHES)
        views = [] if wait else [self._others[turn % len(self._others)]]
        if not (self._searches or self._options["live"]):
            views = self._others
        self._searches += 1
        for view in views:
            if self._tracks.visible() or not self._has_time(looks=2):
                return
            if cut := cropper.cut(view, self._options["palm_input_px"], black_border=True):
                rows = self._palm_rows(self._palm.ask(cut[1]))
                leads = self._leads(view, [palm_from_row(row, cut[0]) for row in rows])
                self._examine(cropper, leads[:CROPS_IN_FLIGHT])

    def _leads(self, view: Crop, palms: list[Palm]) -> list[tuple[Palm, float]]:
        """Return each unclaimed palm with the landmark score that it needs to count as a hand."""
        before, self._last_palms[view] = self._last_palms.get(view), palms
        leads = []
        for palm in self._tracks.unclaimed(palms):
            still = any(
                math.dist(palm.centre, p.centre) < STILL_PALMS * palm.side for p in before or []
            )
            moving = self._tracks.guarding or not still
            needed = needed_presence(
                palm,
                self._options["size_px"],
                first=before is None,
                moving=moving,
                close_up=view.side < self._view.side,
            )
            leads.append((palm, needed))
        return [lead for lead in leads if lead[1] < HOPELESS_PRESENCE]

    def _examine(self, cropper: Cropper, leads: list[tuple[Palm, float]]) -> bool:
        """Check the palms for hands. Return whether there was time for all of them."""
        while leads and self._tracks.is_open():
            self._confirm(cropper, leads[:CROPS_IN_FLIGHT])
            leads = leads[CROPS_IN_FLIGHT:]
            if not self._has_time():
                break
        return not (leads and self._tracks.is_open())

    def _confirm(self, cropper: Cropper, leads: list[tuple[Palm, float]]) -> None:
        asked_s = time.monotonic()
        firsts = self._look(cropper, [crop_from_palm(palm) for palm, _ in leads])
        self._look_s = time.monotonic() - asked_s
        found = [
            (first, needed)
            for first, (_, needed) in zip(firsts, leads)
            if first and self._tracks.is_new_hand(first, SECOND_LOOK_SHARE * needed)
        ]
        # A second run, on the crop that the first one gives, is more exact. If there is no time for
        # it, the next frame serves.
        crops = [first.next_crop for first, _ in found]
        seconds = self._look(cropper, crops) if self._has_time() else [None] * len(found)
        for (first, needed), second in zip(found, seconds):
            if sighting := confirmed(first, second, needed):
                self._tracks.admit(sighting)

    def _has_time(self, looks: int = 1) -> bool:
        """Say whether this many more landmark runs fit into the frame's time."""
        spent_s = time.monotonic() - self._started_s
        return not self._options["live"] or spent_s + looks * self._look_s <= FRAME_S

    def _must_search(self) -> bool:
        unfinished = self._cut_short > 0 or self._moved_at >= self._searched_at
        return self._options["always_search"] or unfinished

    def _search_due(self, sequence: int) -> bool:
        """Say whether to search. Only a recent hint that nothing moved can skip a due search."""
        if self._must_search():
            return self._tracks.is_open()
        still = sequence - self._still_at <= HINT_LASTS_FRAMES and not self._tracks.just_lost()
        recent = sequence - self._searched_at < self._options["search_every_frames"]
        return self._tracks.search_due() and not (still and recent)

    def _follow(self, cropper: Cropper) -> None:
        """Follow the known hands. They survive one skipped crop, but not two."""
        tracks = self._tracks.visible()
        try:
            sightings = self._look(cropper, [track.next_crop() for track in tracks])
        except NoReplyError:
            if self._follow_failed:
                self._tracks.begin_frame()
            self._follow_failed = True
            raise
        self._follow_failed = False
        self._tracks.begin_frame()
        for track, sighting in zip(tracks, sightings):
            if sighting:
                self._tracks.follow(track, sighting)

    def _ask_palms(self, cropper: Cropper) -> int:
        return self._palm.ask(cropper.thumbnail(self._options["palm_input_px"]))

    def _palm_rows(self, ticket: int) -> list[list[float]]:
        values = self._palm.values(ticket)["palms"]
        rows = [values[i : i + PALM_ROW_VALUES] for i in range(0, len(values), PALM_ROW_VALUES)]
        return [row for row in rows if row[0] >= MIN_PALM_SCORE]

    def _look(self, cropper: Cropper, crops: list[Crop]) -> list[Sighting | None]:
        sightings: list[Sighting | None] = []
        asked: list[tuple[Crop, int] | None] = []
        for crop in crops:
            cut = cropper.cut(crop, self._options["landmark_input_px"])
            if len(asked) == CROPS_IN_FLIGHT:
                sightings.append(self._sighting(asked.pop(0)))
            asked.append((cut[0], self._landmark.ask(cut[1])) if cut else None)
        return sightings + [self._sighting(request) for request in asked]

    def _sighting(self, request: tuple[Crop, int] | None) -> Sighting | None:
        if request is None:
            return None
        seen = self._landmark.values(request[1])
        return Sighting(
            request[0], seen["landmarks"], seen["presence"][0], seen["handedness"][0], seen["world"]
        )


def _sure(rows: list[list[float]]) -> list[list[float]]:
    return [row for row in rows if row[0] >= SURE_PALM_SCORE]
