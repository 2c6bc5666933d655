"""Body pre-focusing: looks for hands only at the wrists of a person, however small they are."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from handtracker.frames import Capture
from handtracker.settings import TrackerSettings
from handtracker.tracking.body import BodyTracker
from handtracker.tracking.portable.geometry import Crop, Palm, Point, upright_angle
from handtracker.tracking.portable.tracks import Tracks
from handtracker.tracking.search import Lead

# BlazePose's points on the left; those on the right are each one further on.
SHOULDER, ELBOW, WRIST, LITTLE_FINGER, INDEX_FINGER, HIP = 11, 13, 15, 17, 19, 23
# A hand's length as a share of other spans. Any of those may be foreshortened: take the largest.
HAND_SHARES = ((ELBOW, WRIST, 0.7), (SHOULDER, ELBOW, 0.6), (SHOULDER, HIP, 0.37))
VIEW_HANDS = 3.5
PALM_SHARE = 0.6


class _Arm(NamedTuple):
    right: bool
    wrist: Point
    knuckles: Point
    hand_px: float

    def reaches(self, point: Point) -> bool:
        return math.dist(self.knuckles, point) < self.hand_px

    def view(self) -> Crop:
        angle = upright_angle(self.wrist, self.knuckles)
        return Crop(*self.knuckles, VIEW_HANDS * self.hand_px, angle)

    def likely_palm(self) -> Palm:
        """Guess a palm from the arm, for a hand too small or blurred for the palm model."""
        centre = (self.wrist[0] + self.knuckles[0]) / 2, (self.wrist[1] + self.knuckles[1]) / 2
        return Palm(0.0, centre, PALM_SHARE * self.hand_px, [self.wrist, *[self.knuckles] * 6])


class WristSearch:
    """Searches at a person's wrists, in place of `Search`."""

    def __init__(self, settings: TrackerSettings) -> None:
        self._settings = settings
        self._wanted = min(settings.max_hands, 2 if settings.body_focus == "group" else 1)
        self._bodies = BodyTracker(settings.models_dir)
        self._arms: list[_Arm] = []
        self._searched = False
        self.body: NDArray[Any] | None = None

    def plan(self, frame: Capture, tracks: Tracks, landmark_runs: int) -> list[Crop]:
        self._arms, self._searched, self.body = [], False, None
        followed = [track.sighting.points[9] for track in tracks.just_lost()]
        return self._search(frame, followed)

    def after_loss(self, frame: Capture, tracks: Tracks) -> list[Crop]:
        followed = [track.sighting.points[9] for track in tracks.visible()]
        return [] if self._searched else self._search(frame, followed)

    def last_chance(self, tracks: Tracks) -> list[Crop]:
        """Return no further crops, since the body shows where to look, even in a photo."""
        return []

    def again(self) -> None:
        """Do nothing: every frame that lacks a hand is searched anyway."""

    def leads(self, found: list[tuple[Crop, Palm]]) -> list[Lead]:
        leads = []
        for arm in self._arms:
            near = [palm for _, palm in found if arm.reaches(palm.centre)]
            palm = max(near, key=lambda palm: palm.score, default=arm.likely_palm())
            leads.append(Lead(palm, right=arm.right))
        return leads

    def sure_palms(self, found: list[tuple[Crop, Palm]]) -> list[Palm]:
        return [lead.palm for lead in self.leads(found)]

    def _search(self, frame: Capture, followed: list[Point]) -> list[Crop]:
        if len(followed) >= self._wanted or frame.image is None:
            return []
        self._searched, self.body = True, self._bodies.find(frame.image)
        arms = [] if self.body is None else self._chosen_arms(self.body)
        for point in followed:  # each hand that is tracked already accounts for the nearest arm
            arms = sorted(arms, key=lambda arm: math.dist(arm.knuckles, point))
            arms = arms[1:] if arms and arms[0].reaches(point) else arms
        self._arms = arms[: self._wanted - len(followed)]
        return [arm.view() for arm in self._arms]

    def _chosen_arms(self, body: NDArray[Any]) -> list[_Arm]:
        """Return the arms to search, the highest first."""
        focus = self._settings.body_focus
        sides = [False, True]
        if focus in ("left", "right"):
            sides = [(focus == "right") != self._settings.mirror]
        arms = [arm for right in sides if (arm := self._arm(body, right))]
        return sorted(arms, key=lambda arm: arm.wrist[1])

    def _arm(self, body: NDArray[Any], right: bool) -> _Arm | None:
        side = body[int(right) :]
        wrist, elbow = side[WRIST], side[ELBOW]
        lengths_px = [math.dist(side[a], side[b]) * share for a, b, share in HAND_SHARES]
        hand_px = max((length for length in lengths_px if length > 0), default=0.0)
        if not hand_px or (self._settings.raised_hands_only and not wrist[1] < elbow[1]):
            return None
        heading = (side[LITTLE_FINGER] + side[INDEX_FINGER]) / 2 - wrist
        if np.isnan(heading).any():
            heading = wrist - elbow
        if not np.hypot(*heading) > 0:
            return None
        knuckles = wrist + heading / np.hypot(*heading) * hand_px / 2
        return _Arm(right, tuple(wrist.tolist()), tuple(knuckles.tolist()), hand_px)
