"""The tracker's recipe for one frame, with the camera's nodes doing the looking."""

from typing import Any

from handtracker.oak.device.nodes import Cutter, Network, NoReplyError
from handtracker.oak.device.protocol import FOLLOWED, PALM_ROW_VALUES, SEARCHED, Result
from handtracker.tracking.portable.geometry import (
    Crop,
    crop_from_palm,
    palm_from_row,
    whole_picture,
)
from handtracker.tracking.portable.tracks import MIN_PALM_SCORE, Sighting, Tracks

CROPS_IN_FLIGHT = 2  # the next crop is cut while the network works on these
HINT_LASTS_FRAMES = 4  # a hint is about a frame that has been to the computer and back


class Follower:
    def __init__(self, palm: Network, landmark: Network, options: dict[str, Any]) -> None:
        self._palm, self._landmark, self._options = palm, landmark, options
        self._tracks = Tracks(options["max_hands"], options["search_every_frames"])
        self._view = whole_picture(*options["size_px"])
        self._follow_failed = False
        self._searched_at = self._moved_at = self._still_at = -1000  # sequence numbers

    def hint(self, sequence: int, moved: bool) -> None:
        """The computer's word on whether that frame differs from the last one searched."""
        if moved:  # and it may move on, so it outlasts a search of that frame
            self._moved_at = sequence
        else:
            self._still_at = sequence

    def track(self, sequence: int, cutter: Cutter) -> Result:
        if self._options["palms_only"]:
            return Result(sequence, SEARCHED, [], self._find_palms(cutter))
        self._follow(cutter)
        if not self._search_due(sequence):
            return Result(sequence, FOLLOWED, self._tracks.visible(), [])
        rows = self._find_palms(cutter)
        palms = self._tracks.unclaimed([palm_from_row(row, self._view) for row in rows])
        firsts = self._look(cutter, [crop_from_palm(palm) for palm in palms])
        found = [first for first in firsts if first and self._tracks.is_new_hand(first)]
        # A second look, through the crop that the first one gives, is sharper.
        for first, second in zip(found, self._look(cutter, [seen.next_crop for seen in found])):
            self._tracks.admit(second if second and second.shows_hand() else first)
        self._searched_at = sequence
        return Result(sequence, SEARCHED, self._tracks.visible(), rows)

    def _search_due(self, sequence: int) -> bool:
        """Only a fresh word from the computer that nothing has moved can spare a search."""
        if self._options["always_search"] or self._moved_at >= self._searched_at:
            return self._tracks.room() > 0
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

    def _find_palms(self, cutter: Cutter) -> list[list[float]]:
        ticket = self._palm.ask(cutter.thumbnail(self._options["palm_input_px"]))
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
