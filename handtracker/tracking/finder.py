"""Finds the hands of one frame: follows the known ones, and examines the palms of new ones.

A palm that no track explains is a lead. The landmark model takes a first look at it, and a second
one through the better crop that the first look gives. Together they decide whether it is a hand.
"""

import math
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from handtracker.frames import Capture, Picture
from handtracker.inference.networks import Networks, StandIn
from handtracker.settings import TrackerSettings
from handtracker.tracking.budget import SIDE_BY_SIDE, Budget
from handtracker.tracking.crops import cut
from handtracker.tracking.optical_flow import LandmarkFlow
from handtracker.tracking.palms import decode_palms
from handtracker.tracking.portable.geometry import (
    Crop,
    Palm,
    Point,
    bounding_box,
    crop_from_palm,
)
from handtracker.tracking.portable.searching import (
    MIN_PALM_SCORE,
    SECOND_LOOK_SHARE,
    confirmed,
)
from handtracker.tracking.portable.tracks import (
    CLEAR_PRESENCE,
    Sighting,
    Track,
    Tracks,
)
from handtracker.tracking.search import Lead, Search
from handtracker.tracking.wrists import WristSearch

ONE_LOOK_PRESENCE = 0.8  # after so clear a first look, the next frame serves as the second
# Few doubtful leads turn out to be hands, so they get only so many looks in a frame.
DOUBTFUL_LEADS_AT_FIRST, DOUBTFUL_LEADS_PER_FRAME = 6, 2
DISMISSED_FRAMES = 6  # a lead that came to nothing is not tried again for this long
WARY_FRAMES = 60  # after a hand has slipped from its crop, optical flow is not trusted this long
RETRY_SCALE = 1.35  # a blurred hand that is missed in its usual crop often shows in a wider one


class Findings(NamedTuple):
    tracks: list[Track]
    views: list[Crop]
    palms: list[Palm]


@dataclass
class _Memory:
    right: bool | None = None
    """Whether it is a right hand, where the body shows that."""
    flow: LandmarkFlow = field(default_factory=LandmarkFlow)


class Finder:
    """Decides which networks run on which crops of each frame, and keeps the tracks."""

    def __init__(
        self,
        settings: TrackerSettings,
        networks: Networks,
        search: Search | WristSearch,
        budget: Budget,
    ) -> None:
        self._settings, self._networks, self._search = settings, networks, search
        self._budget = budget
        self._tracks = Tracks(
            settings.max_hands, settings.search_every_frames, bool(settings.guarded_zones)
        )
        self._memories: dict[int, _Memory] = {}
        self._first_frame = True
        self._wary_frames = 0
        self._dismissed: deque[list[Lead]] = deque(maxlen=DISMISSED_FRAMES)

    def find(self, frame: Capture, image: Picture) -> Findings:
        """Return the hands of the next frame, with the views searched and the sure palms."""
        previous = self._tracks.begin_frame()
        thorough = self._first_frame or self._settings.searches_every_frame
        self._budget.begin_frame(len(previous), thorough)
        self._memories = {track.id: self._memory_of(track) for track in previous}
        carried = {
            track.id: sighting
            for track in previous
            if self._may_carry(track, frame)
            and (sighting := self._memories[track.id].flow.carry(image))
        }
        due = [track for track in previous if track.id not in carried]
        views = self._search.plan(frame, self._tracks, len(due))
        crops = [track.next_crop() for track in due]
        crowded = len(views) + len(crops) > SIDE_BY_SIDE  # then the full model takes another round
        found, sightings = self._run(image, views, crops, "fast" if crowded else None)
        seen = dict(zip((track.id for track in due), sightings, strict=True))
        for track in previous:  # oldest first, so that of two tracks on one hand the older stays
            if track.id in carried:
                self._tracks.follow(track, carried[track.id])
            else:
                self._follow(track, seen[track.id], image)
        # A track that has merged into another one is not lost.
        if lost := [track for track in due if not seen[track.id].shows_hand()]:
            again = []
            if self._budget.affords(len(lost) + 1):
                again = self._search.after_loss(frame, self._tracks)
            views += again
            if any(_within_picture(track, frame) for track in lost):  # so it did not just leave
                self._wary_frames = WARY_FRAMES
            found += self._retry(image, lost, again)
        if not self._settings.palms_only:
            self._examine(image, self._search.leads(found))
            if more := self._search.last_chance(self._tracks):
                views += more
                self._examine(image, self._search.leads(self._run(image, more, [])[0]))
        palms = self._search.sure_palms(found)
        self._tracks.establish(palms)
        self._first_frame = False
        self._wary_frames = max(self._wary_frames - 1, 0)
        return Findings(self._tracks.visible(), views, palms)

    def _retry(
        self, image: Picture, lost: list[Track], views: list[Crop]
    ) -> list[tuple[Crop, Palm]]:
        """Look for lost hands in wider crops, and return the palms found in `views` meanwhile."""
        crops = [track.next_crop(RETRY_SCALE) for track in lost]
        found, sightings = self._run(image, views, crops)
        for track, sighting in zip(lost, sightings, strict=True):
            self._follow(track, sighting, image)
        return found

    def _follow(self, track: Track, sighting: Sighting, image: Picture) -> None:
        if followed := self._tracks.follow(track, sighting):
            self._remember(followed, image)

    def _may_carry(self, track: Track, frame: Capture) -> bool:
        """Say whether optical flow may stand in for the landmark model on this track."""
        trusted = self._trusts_flow() and track.is_established()
        return trusted and not self._near_guarded_zone(track, frame)

    def _trusts_flow(self) -> bool:
        return self._settings.shortcuts and not self._wary_frames

    def _near_guarded_zone(self, track: Track, frame: Capture) -> bool:
        crop = track.sighting.next_crop
        return any(
            _depth_inside((crop.x, crop.y), np.multiply(zone, frame.size_px).tolist()) > -crop.side
            for zone in self._settings.guarded_zones
        )

    def _examine(self, image: Picture, leads: list[Lead]) -> None:
        """Look at the best leads first, a few at a time, as one hand often explains several."""
        leads = [lead for lead in leads if not self._was_dismissed(lead)]
        self._dismissed.append([])
        wider = [lead._replace(scale=RETRY_SCALE) for lead in leads if lead.sure]
        leads = sorted(leads + wider, key=lambda x: (not x.sure, x.scale, -x.palm.score))
        patience = DOUBTFUL_LEADS_AT_FIRST if self._first_frame else DOUBTFUL_LEADS_PER_FRAME
        first_batch = True
        while self._tracks.is_open():
            leads = [x for x in leads if (x.sure or patience > 0) and not self._explained(x)]
            if not leads:
                return
            if not ((first_batch and leads[0].sure) or self._budget.affords(1)):
                if leads[0].sure and leads[0].scale == 1:
                    self._search.again()
                return
            batch, leads, first_batch = leads[:SIDE_BY_SIDE], leads[SIDE_BY_SIDE:], False
            patience -= len(batch)
            self._confirm(image, batch)
            self._dismissed[-1] += [lead for lead in batch if not self._explained(lead)]

    def _was_dismissed(self, lead: Lead) -> bool:
        """Say whether a lead at this place lately turned out to be no hand.

        A sure lead is tried again as soon as it has moved a little, because clutter stands still.
        """
        if self._settings.searches_every_frame or (lead.sure and self._wary_frames):
            return False
        same_place_px = lead.palm.side / (16 if lead.sure else 4)
        return any(
            earlier.sure >= lead.sure
            and math.dist(lead.palm.centre, earlier.palm.centre) < same_place_px
            for leads in self._dismissed
            for earlier in leads
        )

    def _explained(self, lead: Lead) -> bool:
        return any(
            track.claims(lead.palm)
            or (_covers(track, lead.palm.centre) and not _may_correct(lead, track))
            for track in self._tracks.visible()
        )

    def _confirm(self, image: Picture, leads: list[Lead]) -> None:
        """Take both looks at these leads, and start a track on each that is a hand."""
        crops = [crop_from_palm(lead.palm, lead.scale) for lead in leads]
        unsettled = []
        # The fast model would mostly repeat the mistakes of the full one, from which it learnt.
        for lead, first in zip(leads, self._run(image, [], crops, "lite")[1], strict=True):
            may_be_photo = self._first_frame and self._budget.affords(1)
            if lead.sure and first.shows_hand(ONE_LOOK_PRESENCE) and not may_be_photo:
                self._admit(first, lead, image)
            elif self._tracks.is_new_hand(first, SECOND_LOOK_SHARE * lead.needed_presence):
                unsettled.append((lead, first))
        unsettled = [(lead, first) for lead, first in unsettled if not self._explained(lead)]
        crops = [first.next_crop for _, first in unsettled]
        for (lead, first), second in zip(unsettled, self._run(image, [], crops)[1], strict=True):
            sighting = confirmed(first, second, lead.needed_presence)
            if sighting and (lead.sure or not self._overlaps_track(sighting)):
                self._admit(sighting, lead, image)

    def _overlaps_track(self, sighting: Sighting) -> bool:
        centre = sighting.next_crop.x, sighting.next_crop.y
        return any(_covers(track, centre) for track in self._tracks.visible())

    def _admit(self, sighting: Sighting, lead: Lead, image: Picture) -> None:
        if track := self._tracks.admit(sighting):
            self._memories[track.id] = _Memory(lead.right)
            self._remember(track, image)

    def _memory_of(self, track: Track) -> _Memory:
        return self._memories.setdefault(track.id, _Memory())

    def _remember(self, track: Track, image: Picture) -> None:
        memory = self._memory_of(track)
        if memory.right is not None:
            track.set_side(memory.right)
        if self._trusts_flow():
            memory.flow.check(track.sighting, image)
        else:
            memory.flow = LandmarkFlow()

    def _run(
        self,
        image: Picture,
        palm_views: list[Crop],
        hand_views: list[Crop],
        stand_in: StandIn | None = None,
    ) -> tuple[list[tuple[Crop, Palm]], list[Sighting]]:
        if not palm_views and not hand_views:
            return [], []
        if self._settings.searches_every_frame:
            stand_in = None
        sides = self._networks.input_px
        hand_px = sides.fast_landmark if stand_in == "fast" else sides.landmark
        with self._budget.spending(len(palm_views) + len(hand_views)):
            palm_outputs, hand_outputs = self._networks.run(
                [cut(image, view, sides.palm, black_border=True) for view in palm_views],
                [cut(image, view, hand_px) for view in hand_views],
                stand_in,
            )
        found = [
            (view, palm)
            for view, output in zip(palm_views, palm_outputs, strict=True)
            for palm in decode_palms(output, view, sides.palm, MIN_PALM_SCORE)
        ]
        sightings = [
            Sighting(view, o.landmarks.tolist(), o.presence, o.handedness, o.world.tolist())
            for view, o in zip(hand_views, hand_outputs, strict=True)
        ]
        return found, sightings


def _within_picture(track: Track, frame: Capture) -> bool:
    left, top, right, bottom = bounding_box(track.sighting.points)
    return min(left, top, frame.size_px[0] - right, frame.size_px[1] - bottom) > 0


def _may_correct(lead: Lead, track: Track) -> bool:
    """Say whether a lead on top of a track is worth a look, because the track is doubtful."""
    return lead.sure and lead.scale == 1 and track.sighting.presence < CLEAR_PRESENCE


def _covers(track: Track, point: Point) -> bool:
    hull = cv2.convexHull(np.array(track.sighting.points, np.float32))
    return _depth_inside(point, hull.tolist()) > -0.05 * track.sighting.next_crop.side


def _depth_inside(point: Point, outline: list[Point]) -> float:
    """Return how far a point is inside an outline. Outside it, the result is negative."""
    return cv2.pointPolygonTest(np.array(outline, np.float32), point, measureDist=True)
