"""Keeps hands apart, and their ids steady, from frame to frame.

For each frame, call `begin_frame`, and `follow` each track that it returns. If a search is due,
`admit` the hands that are seen at its `unclaimed` palms, and then call `establish`. After that,
`visible` returns the hands of the frame.
"""

import math

from handtracker.tracking.portable.geometry import (
    LANDMARK_INPUT_PX,
    Crop,
    Palm,
    Point,
    bounding_box,
    crop_from_landmarks,
    mean_distance,
    share_inside,
)

MIN_PRESENCE = 0.5
MIN_CROP_PX = 12
# A lost hand that turns up again this soon, and this near, is the same hand.
REMEMBER_FRAMES = 15
SAME_TRACK_CROPS = 0.75
# A quick stroke blurs a hand for about a fifth of a second, and it may go this far in each frame.
BLURRED_FRAMES, BLURRED_CROPS = 6, 0.35
# Landmarks closer than this share of their crop are one hand seen twice.
SAME_HAND_CROPS = 0.13
# So are a track and a new sighting of which one lies mostly on the other. The track stays as it
# is, unless the sighting's presence is clearly higher: a larger one is often the forearm.
ON_TOP_SHARE = 0.6
TAKE_OVER_PRESENCE = 0.1
NEARER_HAND_SCALE = 2.5  # this much larger, it may be another hand in front
# Above this speed, in crops a frame, the next crop is moved ahead of the hand.
FAST_CROPS = 0.08
# A thing that comes to rest, and has only ever looked somewhat like a hand, is let go.
# It is established once it has had this many very clear sightings, or one clear palm.
ESTABLISHING_SIGHTINGS, ESTABLISHING_PRESENCE, ESTABLISHING_PALM_SCORE = 3, 0.95, 0.5
REST_FRAMES, REST_CROPS, RESTING_PRESENCE = 2, 0.1, 0.85
# When there is no room, a hand with this presence takes the place of a track that has less.
CLEAR_PRESENCE = 0.88
PRESENCE_MEMORY = 0.7
# A track's side is a vote, in which blurred and doubtful sightings count for little.
VOTE_MEMORY, VOTE_POWER = 0.98, 4
# Clear sightings of the other side, against this many votes, show that this is another hand.
SETTLED_VOTES, OTHER_SIDE, OTHER_SIDE_FRAMES = 2.0, 0.8, 3
PALM_KEYPOINT_LANDMARKS = (0, 5, 9, 13, 17, 1, 2)


class Sighting:
    """What the landmark model saw in one crop."""

    def __init__(
        self,
        crop: Crop,
        landmarks: list[float],
        presence: float,
        handedness: float,
        world: list[float],
    ) -> None:
        self.crop, self.landmarks, self.world = crop, landmarks, world
        self.presence = presence
        self.handedness = handedness  # the probability of a right hand, in an unmirrored picture
        scale = 1 / LANDMARK_INPUT_PX
        self.points: list[Point] = crop.to_picture(
            [(landmarks[i] * scale, landmarks[i + 1] * scale) for i in range(0, 63, 3)]
        )
        self.next_crop = crop_from_landmarks(self.points)

    def shows_hand(self, needed: float = MIN_PRESENCE) -> bool:
        finite = math.isfinite(sum(self.landmarks) + sum(self.world) + self.handedness)
        return finite and self.presence >= needed and self.next_crop.side >= MIN_CROP_PX

    def repeats(self, other: "Sighting") -> bool:
        side = max(self.next_crop.side, other.next_crop.side)
        return mean_distance(self.points, other.points) < SAME_HAND_CROPS * side

    def lies_on(self, other: "Sighting") -> bool:
        return share_inside(bounding_box(self.points), bounding_box(other.points)) > ON_TOP_SHARE


class Track:
    """One hand, from frame to frame."""

    def __init__(self, track_id: int, sighting: Sighting) -> None:
        self.id = track_id
        self.sighting = sighting
        self.right_probability = sighting.handedness
        self.usual_presence = sighting.presence
        self.missed_frames = 0
        self.had_clear_palm, self._very_clear_sightings = False, 0
        self._votes, self._other_side_frames = 0.0, 0
        self._step_px = (0.0, 0.0)
        self._rests_at, self._rested_frames = sighting.next_crop, 0

    def is_established(self) -> bool:
        """Say whether this track has ever looked beyond doubt like a hand."""
        return self.had_clear_palm or self._very_clear_sightings >= ESTABLISHING_SIGHTINGS

    def speed_crops(self) -> float:
        """Return how many sides of its crop the hand moved in its last frame."""
        return math.hypot(*self._step_px) / self.sighting.next_crop.side

    def next_crop(self, scale: float = 1.0) -> Crop:
        """Return where to look for this hand in the next frame."""
        crop, (dx, dy) = self.sighting.next_crop, self._step_px
        if self.speed_crops() < FAST_CROPS:
            dx = dy = 0.0
        return Crop(crop.x + dx, crop.y + dy, scale * crop.side, crop.angle)

    def see(self, sighting: Sighting) -> None:
        before, now = self.sighting.next_crop, sighting.next_crop
        followed = self.missed_frames == 1
        self._step_px = (now.x - before.x, now.y - before.y) if followed else (0.0, 0.0)
        self.sighting = sighting
        self.missed_frames = 0
        self._very_clear_sightings += sighting.presence >= ESTABLISHING_PRESENCE
        self._rested_frames += 1
        if not (followed and self._rests(now)):
            self._rests_at, self._rested_frames = now, 0
        self.usual_presence += (1 - PRESENCE_MEMORY) * (sighting.presence - self.usual_presence)
        self._other_side_frames = self._other_side_frames + 1 if self._contradicts(sighting) else 0
        weight = sighting.presence**VOTE_POWER
        self._votes = self._votes * VOTE_MEMORY + weight
        change = sighting.handedness - self.right_probability
        self.right_probability += change * weight / self._votes

    def set_side(self, right: bool) -> None:
        """Overrule the vote, where the body shows which hand this is."""
        self.right_probability = self.sighting.handedness = float(right)
        self._votes = 0.0

    def is_other_hand(self, sighting: Sighting) -> bool:
        """Say whether a left hand has taken a right one's place, or the reverse.

        One sighting is enough if a slow hand has changed its shape at a stroke. Otherwise it takes
        several in a row, because the model can misread a blurred hand or a glove.
        """
        sudden = self.speed_crops() < FAST_CROPS and not sighting.repeats(self.sighting)
        lasting = self._other_side_frames + 1 >= OTHER_SIDE_FRAMES
        return self._contradicts(sighting) and (sudden or lasting)

    def _contradicts(self, sighting: Sighting) -> bool:
        opposite = abs(sighting.handedness - self.right_probability) > OTHER_SIDE
        clear = min(sighting.presence, self.usual_presence) >= CLEAR_PRESENCE
        return opposite and clear and self._votes >= SETTLED_VOTES

    def unseen_travel_px(self) -> float:
        """Return how far this hand may have gone, if it was lost through its own speed."""
        frames = self.missed_frames if self.missed_frames <= BLURRED_FRAMES else 0
        return frames * BLURRED_CROPS * self.sighting.next_crop.side

    def is_clutter(self, sighting: Sighting) -> bool:
        resting = self._rested_frames >= REST_FRAMES and self._rests(sighting.next_crop)
        return resting and not self.is_established() and sighting.presence < RESTING_PRESENCE

    def _rests(self, crop: Crop) -> bool:
        away_px = math.hypot(crop.x - self._rests_at.x, crop.y - self._rests_at.y)
        return away_px < REST_CROPS * crop.side

    def claims(self, palm: Palm) -> bool:
        points = [self.sighting.points[i] for i in PALM_KEYPOINT_LANDMARKS]
        return mean_distance(points, palm.keypoints) < 0.4 * palm.side


class Tracks:
    def __init__(self, max_hands: int, search_every_frames: int, guarding: bool = False) -> None:
        self.max_hands = max_hands
        self.guarding = guarding
        """Whether a zone has no other guard. Then a doubtful thing at rest is still followed."""
        self.search_every_frames = search_every_frames
        self.remembered: list[Track] = []
        self._last_id = 0
        self._unsearched_frames = 0

    def begin_frame(self) -> list[Track]:
        """Return the tracks of the previous frame. Look at each one's `next_crop()`."""
        previous = self.visible()
        for track in self.remembered:
            track.missed_frames += 1
        self.remembered = [t for t in self.remembered if t.missed_frames <= REMEMBER_FRAMES]
        self._unsearched_frames += 1
        return previous

    def visible(self) -> list[Track]:
        return [track for track in self.remembered if track.missed_frames == 0]

    def just_lost(self) -> list[Track]:
        """Return the tracks that were seen in the previous frame, and so far not in this one."""
        return [track for track in self.remembered if track.missed_frames == 1]

    def room(self) -> int:
        return self.max_hands - len(self.visible())

    def is_open(self, tracks: "list[Track] | None" = None) -> bool:
        """Say whether a clear hand could join these tracks, by default the visible ones."""
        tracks = self.visible() if tracks is None else tracks
        doubtful = any(track.usual_presence < CLEAR_PRESENCE for track in tracks)
        return len(tracks) < self.max_hands or doubtful

    def follow(self, track: Track, sighting: Sighting) -> "Track | None":
        """Continue a track, or start one if another hand has taken its place.

        Return None if its hand has gone, or if another track has it already.
        """
        if self.room() <= 0 or not self.is_new_hand(sighting) or self._lets_go(track, sighting):
            return None
        return self._continue(track, sighting)

    def search_due(self) -> bool:
        """Say whether to search this frame. Ask once the tracks have been followed."""
        overdue = self._unsearched_frames >= self.search_every_frames
        lacking = self.room() > 0 and bool(self.just_lost() or not self.visible())
        return lacking or (overdue and self.is_open())

    def unclaimed(self, palms: list[Palm]) -> list[Palm]:
        """Return those of a search's palms that belong to no track, best first."""
        self._unsearched_frames = 0
        free = [palm for palm in palms if not any(t.claims(palm) for t in self.visible())]
        return sorted(free, key=lambda palm: -palm.score)

    def establish(self, palms: list[Palm]) -> None:
        """Establish each track that has a clear palm among those of a search."""
        for track in self.visible():
            if any(palm.score >= ESTABLISHING_PALM_SCORE and track.claims(palm) for palm in palms):
                track.had_clear_palm = True

    def admit(self, sighting: Sighting) -> "Track | None":
        """Start a track on a confirmed hand, take up a lost one, or correct one that slipped."""
        for rival in self.visible():
            gain = sighting.presence - rival.sighting.presence
            inside, around = sighting.lies_on(rival.sighting), rival.sighting.lies_on(sighting)
            if (inside or around) and gain >= TAKE_OVER_PRESENCE:
                return self._continue(rival, sighting)
            nearer = sighting.next_crop.side > NEARER_HAND_SCALE * rival.sighting.next_crop.side
            if inside or (around and not nearer):
                return None
        if not self.is_new_hand(sighting, needed=0):
            return None
        track = self._lost_near(sighting)
        if track and self._lets_go(track, sighting):
            return None
        if self.room() <= 0 and not self._make_room(sighting):
            return None
        return self._continue(track, sighting)

    def is_new_hand(self, sighting: Sighting, needed: float = MIN_PRESENCE) -> bool:
        repeated = any(sighting.repeats(track.sighting) for track in self.visible())
        return sighting.shows_hand(needed) and not repeated

    def _continue(self, track: "Track | None", sighting: Sighting) -> Track:
        if track is None or track.is_other_hand(sighting):
            if track is not None:
                self.remembered.remove(track)
            self._last_id += 1
            track = Track(self._last_id, sighting)
            self.remembered.append(track)
        track.see(sighting)
        return track

    def _make_room(self, sighting: Sighting) -> bool:
        """Give up the most doubtful track for this sighting, if the sighting is much clearer."""
        weakest = min(self.visible(), key=lambda track: track.usual_presence)
        if sighting.presence < max(CLEAR_PRESENCE, weakest.usual_presence + TAKE_OVER_PRESENCE):
            return False
        weakest.missed_frames = 1
        return True

    def _lets_go(self, track: Track, sighting: Sighting) -> bool:
        return not self.guarding and track.is_clutter(sighting)

    def _lost_near(self, sighting: Sighting) -> "Track | None":
        nearest, limit_px = None, SAME_TRACK_CROPS * sighting.next_crop.side
        for track in self.remembered:
            distance_px = mean_distance(track.sighting.points, sighting.points)
            # In a zone with no other guard, a hand seen elsewhere must not pass for a hidden one.
            if not self.guarding:
                distance_px -= track.unseen_travel_px()
            if track.missed_frames and distance_px < limit_px:
                nearest, limit_px = track, distance_px
        return nearest
