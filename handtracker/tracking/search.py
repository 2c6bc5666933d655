"""Decides where the palm model looks in each frame, if anywhere.

The whole picture is searched when something changes in it. Other views take turns, on one frame
in ten, and only where the frame has time for them.
"""

from itertools import cycle
from typing import NamedTuple

from handtracker.frames import Capture
from handtracker.settings import Outline, TrackerSettings
from handtracker.tracking.budget import Budget
from handtracker.tracking.motion import Change, Motion
from handtracker.tracking.portable.geometry import Crop, Palm, whole_picture
from handtracker.tracking.portable.searching import (
    HOPELESS_PRESENCE,
    SURE_PALM_SCORE,
    TILE_SHARE,
    needed_presence,
    tiles,
    zoomed_out,
)
from handtracker.tracking.portable.tracks import MIN_PRESENCE, Tracks

SURE_PRESENCE = 0.8  # a lead that needs no more presence than this is sure, and goes first
OTHER_VIEWS_PER_FRAME = 0.1
BUSY_SEARCH_EVERY_FRAMES = 3  # while something keeps moving in one place, such as a head
SEEK_LOST_FRAMES = 5  # every frame is searched for this long after a hand is lost
IDLE_PATIENCE = 3  # with no hand about and no change, searches are this much rarer
EARLY_SHARE = 0.7  # a search that is nearly due costs no time beside a landmark run
CLOSE_UP_MARGIN = 1.6
# Of the picture's longer side: the closest view, and the crop of a hand that counts as far.
CLOSEST_SHARE = FAR_SHARE = 0.25


class Lead(NamedTuple):
    """A palm that the landmark model has yet to confirm."""

    palm: Palm
    needed_presence: float = MIN_PRESENCE
    right: bool | None = None
    """Whether it is a right hand, where the body shows that."""
    scale: float = 1.0
    """How much wider than usual the crop for the first look is."""

    @property
    def sure(self) -> bool:
        return self.needed_presence <= SURE_PRESENCE


class Search:
    """Chooses the views of each frame, and turns the palms found in them into leads."""

    def __init__(self, settings: TrackerSettings, budget: Budget) -> None:
        self._settings, self._budget = settings, budget
        self._start((1, 1))

    def _start(self, size_px: tuple[int, int]) -> None:
        self._size_px = size_px
        self._whole = whole_picture(*size_px)
        self._zoomed_out, self._tiles = zoomed_out(*size_px), tiles(*size_px)
        self._motion = Motion()
        views = self._other_views()
        self._views, self._round = cycle(views), len(views)
        self._untried = self._round  # how many other views are unsearched since the last change
        self._credit = float(self._round)
        self._frames = 0
        self._unsearched_frames = 0
        self._close_up_next, self._unfinished = True, False

    def plan(self, frame: Capture, tracks: Tracks, landmark_runs: int) -> list[Crop]:
        """Return the views to search while `landmark_runs` known hands are being followed."""
        if frame.size_px != self._size_px:
            self._start(frame.size_px)
        self._frames += 1
        self._unsearched_frames += 1
        self._credit = min(self._credit + OTHER_VIEWS_PER_FRAME, self._round)
        followed = tracks.just_lost()
        change = self._motion.change(frame, [track.sighting.points for track in followed])
        if change:
            self._untried = self._round
        if not tracks.is_open(followed):
            return []
        if self._frames == 1:
            return [*self._search_whole(), self._zoomed_out[0]]
        due = self._whole_due(change, tracks, core_idle=landmark_runs % 2 == 1)
        views = self._search_whole() if due else []
        core_idle = (len(views) + landmark_runs) % 2 == 1
        # A further view waits until a core is idle. If every frame is searched, one hand keeps both
        # cores busy for good, so then it must not wait.
        can_wait = change and not self._settings.searches_every_frame
        in_time = self._budget.affords(len(views) + landmark_runs + 1)
        if self._untried and self._credit >= 1 and in_time and (core_idle or not can_wait):
            self._credit -= 1
            views.append(self._next_view(change))
        return views

    def after_loss(self, frame: Capture, tracks: Tracks) -> list[Crop]:
        """Return the views to add when a hand turns out to be lost in this frame."""
        return self._search_whole() if self._unsearched_frames else []

    def last_chance(self, tracks: Tracks) -> list[Crop]:
        """Return the views to add to a file's first picture, which may be a photo."""
        sides_px = [track.sighting.next_crop.side for track in tracks.visible()]
        if self._frames > 1 or self._budget.live or not tracks.is_open():
            return []
        if not sides_px:
            return [*self._tiles, *self._zoomed_out[1:]]
        return self._tiles if min(sides_px) < FAR_SHARE * self._whole.side else []

    def again(self) -> None:
        """Search the next frame too, because this one had no room for all its leads."""
        self._unfinished = True

    def leads(self, found: list[tuple[Crop, Palm]]) -> list[Lead]:
        leads = [self._lead(view, palm) for view, palm in found]
        return [lead for lead in leads if lead.needed_presence < HOPELESS_PRESENCE]

    def sure_palms(self, found: list[tuple[Crop, Palm]]) -> list[Palm]:
        return [p for view, p in found if view is self._whole and p.score >= SURE_PALM_SCORE]

    def _lead(self, view: Crop, palm: Palm) -> Lead:
        moving = bool(self._settings.guarded_zones) or self._motion.is_busy(palm.centre)
        first, close_up = self._frames == 1, view.side < self._whole.side
        needed = needed_presence(palm, self._size_px, first=first, moving=moving, close_up=close_up)
        return Lead(palm, needed)

    def _search_whole(self) -> list[Crop]:
        self._unsearched_frames, self._unfinished = 0, False
        self._motion.searched()
        return [self._whole]

    def _whole_due(self, change: Change | None, tracks: Tracks, core_idle: bool) -> bool:
        settings = self._settings
        if settings.searches_every_frame or settings.palms_only or self._unfinished:
            return True
        if change and (change.fresh or not tracks.just_lost()):
            return True
        if any(1 < track.missed_frames <= SEEK_LOST_FRAMES for track in tracks.remembered):
            return True
        every = settings.search_every_frames
        if change:
            every = min(every, BUSY_SEARCH_EVERY_FRAMES)
        elif not tracks.remembered:
            every *= IDLE_PATIENCE
        return self._unsearched_frames >= every * (EARLY_SHARE if core_idle else 1)

    def _next_view(self, change: Change | None) -> Crop:
        self._close_up_next = not self._close_up_next
        if change and self._close_up_next:
            return self._close_up(change.largest_patch())
        self._untried -= 1
        return next(self._views)

    def _other_views(self) -> list[Crop]:
        zones = dict.fromkeys((*self._settings.guarded_zones, *self._settings.zones))
        return [
            *(self._close_up(self._around(zone)) for zone in zones),
            *self._zoomed_out,
            *self._tiles,
        ]

    def _around(self, zone: Outline) -> Crop:
        xs, ys = ([corner[axis] * self._size_px[axis] for corner in zone] for axis in (0, 1))
        side = max(max(xs) - min(xs), max(ys) - min(ys))
        return Crop((min(xs) + max(xs)) / 2, (min(ys) + max(ys)) / 2, side)

    def _close_up(self, region: Crop) -> Crop:
        longest = self._whole.side
        side = min(
            max(region.side * CLOSE_UP_MARGIN, CLOSEST_SHARE * longest), TILE_SHARE * longest
        )
        return Crop(region.x, region.y, side)
