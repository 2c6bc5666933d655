"""The tracker's recipe for one frame, with the camera's nodes doing the looking."""

import math
import time
from typing import Any

from handtracker.cameras.oak.device.nodes import Cutter, Network, NoReplyError
from handtracker.cameras.oak.device.protocol import FOLLOWED, PALM_ROW_VALUES, SEARCHED, Result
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
    bar_for,
    tiles,
    zoomed_out,
)
from handtracker.tracking.portable.tracks import Sighting, Tracks

CROPS_IN_FLIGHT = 2  # the next crop is cut while the network works on these
FRAME_S = 0.15  # hands are as old as two frames take, and the monitor allows them 0.5 s
VIEW_EVERY_SEARCHES = 3
STILL_PALMS = 0.12  # in its own sides, from where the last search had it
HINT_LASTS_FRAMES = 4  # a hint is about a frame that has been to the computer and back


class Follower:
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
        self._cut_short = 0  # searches in a row
        self._searched_at = self._moved_at = self._still_at = -1000  # sequence numbers

    def hint(self, sequence: int, moved: bool) -> None:
        """The computer's word on whether that frame differs from the last one searched."""
        if moved:  # and it may move on, so it outlasts a search of that frame
            self._moved_at = sequence
        else:
            self._still_at = sequence

    def track(self, sequence: int, cutter: Cutter) -> Result:
        if self._options["palms_only"]:
            return Result(sequence, SEARCHED, [], _sure(self._palm_rows(self._ask_palms(cutter))))
        self._started_s = time.monotonic()
        # A search that is sure to come runs beside the hands that are followed.
        certain = self._must_search() and self._tracks.is_open()
        early = self._ask_palms(cutter) if certain else None
        self._follow(cutter)
        if early is None and not self._search_due(sequence):
            return Result(sequence, FOLLOWED, self._tracks.visible(), [])
        rows = self._palm_rows(self._ask_palms(cutter) if early is None else early)
        self._searched_at = sequence
        palms = [palm_from_row(row, self._view) for row in rows]
        leads = self._leads(self._view, palms)
        # After a search that was cut short, others come first, or clutter could hide a hand.
        turn = self._cut_short * CROPS_IN_FLIGHT % max(len(leads), 1)
        finished = self._examine(cutter, leads[turn:] + leads[:turn])
        self._cut_short = 0 if finished else self._cut_short + 1
        self._search_others(cutter)
        self._tracks.vouch(palms)
        return Result(sequence, SEARCHED, self._tracks.visible(), _sure(rows))

    def _search_others(self, cutter: Cutter) -> None:
        """While no hand shows, the other views take turns. A file may be a photo, and gets all."""
        turn, wait = divmod(self._searches, VIEW_EVERY_SEARCHES)
        views = [] if wait else [self._others[turn % len(self._others)]]
        if not (self._searches or self._options["live"]):
            views = self._others
        self._searches += 1
        for view in views:
            if self._tracks.visible() or not self._has_time(looks=2):
                return
            if cut := cutter.cut(view, self._options["palm_input_px"], black_border=True):
                rows = self._palm_rows(self._palm.ask(cut[1]))
                leads = self._leads(view, [palm_from_row(row, cut[0]) for row in rows])
                self._examine(cutter, leads[:CROPS_IN_FLIGHT])

    def _leads(self, view: Crop, palms: list[Palm]) -> list[tuple[Palm, float]]:
        """Each with the presence that it needs. With no pixels here, motion shows in the palms."""
        before, self._last_palms[view] = self._last_palms.get(view), palms
        leads = []
        for palm in self._tracks.unclaimed(palms):
            still = any(
                math.dist(palm.centre, p.centre) < STILL_PALMS * palm.side for p in before or []
            )
            moving = self._tracks.guarding or not still
            bar = bar_for(palm, before is None, moving, *self._options["size_px"])
            leads.append((palm, bar.needed_presence(palm, close_up=view.side < self._view.side)))
        return [lead for lead in leads if lead[1] < HOPELESS_PRESENCE]

    def _examine(self, cutter: Cutter, leads: list[tuple[Palm, float]]) -> bool:
        """Whether there was time for all that mattered."""
        while leads and self._tracks.is_open():
            self._confirm(cutter, leads[:CROPS_IN_FLIGHT])
            leads = leads[CROPS_IN_FLIGHT:]
            if not self._has_time():
                break
        return not (leads and self._tracks.is_open())

    def _confirm(self, cutter: Cutter, leads: list[tuple[Palm, float]]) -> None:
        asked_s = time.monotonic()
        firsts = self._look(cutter, [crop_from_palm(palm) for palm, _ in leads])
        self._look_s = time.monotonic() - asked_s
        found = [
            (first, needed)
            for first, (_, needed) in zip(firsts, leads)
            if first and self._tracks.is_new_hand(first, SECOND_LOOK_SHARE * needed)
        ]
        # A second look, through the crop that the first one gives, is sharper. Without time for
        # it, the next frame is that look.
        crops = [first.next_crop for first, _ in found]
        seconds = self._look(cutter, crops) if self._has_time() else [None] * len(found)
        for (first, needed), second in zip(found, seconds):
            self._tracks.admit(second or first, needed)

    def _has_time(self, looks: int = 1) -> bool:
        """By the time that the last took. In lock step there always is."""
        spent_s = time.monotonic() - self._started_s
        return not self._options["live"] or spent_s + looks * self._look_s <= FRAME_S

    def _must_search(self) -> bool:
        unfinished = self._cut_short > 0 or self._moved_at >= self._searched_at
        return self._options["always_search"] or unfinished

    def _search_due(self, sequence: int) -> bool:
        """Only a fresh word from the computer that nothing has moved can spare a search."""
        if self._must_search():
            return self._tracks.is_open()
        still = sequence - self._still_at <= HINT_LASTS_FRAMES and not self._tracks.just_lost()
        recent = sequence - self._searched_at < self._options["search_every_frames"]
        return self._tracks.search_due() and not (still and recent)

    def _follow(self, cutter: Cutter) -> None:
        """One skipped crop leaves the tracks as they were. A second gives them up."""
        tracks = self._tracks.visible()
        try:
            sightings = self._look(cutter, [track.next_crop() for track in tracks])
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

    def _ask_palms(self, cutter: Cutter) -> int:
        return self._palm.ask(cutter.thumbnail(self._options["palm_input_px"]))

    def _palm_rows(self, ticket: int) -> list[list[float]]:
        values = self._palm.values(ticket)["palms"]
        rows = [values[i : i + PALM_ROW_VALUES] for i in range(0, len(values), PALM_ROW_VALUES)]
        return [row for row in rows if row[0] >= MIN_PALM_SCORE]

    def _look(self, cutter: Cutter, crops: list[Crop]) -> list[Sighting | None]:
        sightings: list[Sighting | None] = []
        asked: list[tuple[Crop, int] | None] = []
        for crop in crops:
            cut = cutter.cut(crop)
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
