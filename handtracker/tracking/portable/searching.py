"""Where to look for palms, and how sure of each the landmark model must then be."""

import math

from handtracker.tracking.portable.geometry import Crop, Palm, whole_picture
from handtracker.tracking.portable.tracks import MIN_PRESENCE, Sighting

MIN_PALM_SCORE = 0.15
SURE_PALM_SCORE = 0.4
HOPELESS_PRESENCE = 0.95  # a palm that would need more is not worth a run
SECOND_LOOK_SHARE = 0.5  # of the presence that it needs, at the first look
CLEAR_PALM_PX = 40  # with fewer pixels, more things look like a glove
LIKELY_PRESENCE = 0.7  # with less, a crop more often shows no hand than one
FIRST_LOOK_WEIGHT = 0.5  # beside the second look
ZOOM_OUTS = (2, 3)
TILE_SHARE = 0.6
MIN_TILE_PX = 192


class Threshold:
    """How much evidence a new hand needs.

    Evidence is a sum of log odds: of the palm's score, `palm_weight` times, and of the landmark
    model's presence in two looks. So the weaker a palm, the surer the landmark model must be.
    For a small palm, `size_weight` times the log of how much too small it is comes off the sum.
    """

    def __init__(
        self, evidence: float, palm_weight: float, size_weight: float, least_presence: float
    ) -> None:
        self.evidence, self.palm_weight = evidence, palm_weight
        self.size_weight, self.least_presence = size_weight, least_presence

    def needed_presence(self, palm: Palm) -> float:
        """Return the presence that will do, if both looks give it."""
        smallness = math.log(max(CLEAR_PALM_PX / max(palm.side, 1), 1))
        given = self.palm_weight * _log_odds(palm.score) - self.size_weight * smallness
        odds = math.exp((self.evidence - given) / (1 + FIRST_LOOK_WEIGHT))
        return max(odds / (1 + odds), self.least_presence)


# scripts/training/thresholds.py derives this table, and docs/models.md explains how.
THRESHOLDS = {
    # A first picture, which cannot show what moves, and any close-up.
    "photo": Threshold(2.3, 1.0, 0.0, MIN_PRESENCE),
    # Blur troubles the landmark model more than the palm model.
    "moving": Threshold(0.4, 2.0, 1.5, 0.25),
    # The picture's edge hides part of the palm.
    "entering": Threshold(-2.0, 2.5, 1.5, 0.25),
    # What lies still is searched again and again, and might pass once by luck.
    "still": Threshold(2.2, 1.0, 1.5, MIN_PRESENCE),
}


def _log_odds(chance: float) -> float:
    chance = min(max(chance, 1e-4), 1 - 1e-4)
    return math.log(chance / (1 - chance))


def _of_looks(first_presence: float, second_presence: float) -> float:
    return FIRST_LOOK_WEIGHT * _log_odds(first_presence) + _log_odds(second_presence)


def at_edge(palm: Palm, width: int, height: int) -> bool:
    x, y = palm.centre
    return min(x, y, width - x, height - y) < palm.side / 2


def needed_presence(
    palm: Palm, size_px: tuple[int, int], *, first: bool, moving: bool, close_up: bool
) -> float:
    """Return the presence that both looks must give for this palm to count as a hand."""
    if not (first or moving):
        situation = "still"
    elif first or close_up:
        situation = "photo"
    else:
        situation = "entering" if at_edge(palm, *size_px) else "moving"
    return THRESHOLDS[situation].needed_presence(palm)


def confirmed(first: Sighting, second: "Sighting | None", needed: float) -> "Sighting | None":
    """Return the look to start a track from, or None if the two together show no hand.

    A good first look makes up for a poorer second one, if that still likely shows a hand.
    A hand whose palm is so sure that it needs less than `MIN_PRESENCE` is often blurred, and the
    first look's wider crop is enough for it.
    """
    if second is None:
        return first if first.shows_hand(needed) else None
    enough = _of_looks(first.presence, second.presence) >= _of_looks(needed, needed)
    if enough and second.shows_hand(min(needed, LIKELY_PRESENCE)):
        return second
    return first if needed < MIN_PRESENCE and first.shows_hand(needed) else None


def zoomed_out(width: int, height: int) -> list[Crop]:
    """Return views for a hand that fills the picture."""
    whole = whole_picture(width, height)
    return [Crop(whole.x, whole.y, whole.side * zoom) for zoom in ZOOM_OUTS]


def tiles(width: int, height: int) -> list[Crop]:
    """Return overlapping squares of a little over half the picture, for far hands."""
    side = TILE_SHARE * max(width, height)
    if side < MIN_TILE_PX:
        return []
    xs, ys = ({side / 2, n - side / 2} if n > side else {n / 2} for n in (width, height))
    return [Crop(x, y, side) for y in sorted(ys) for x in sorted(xs)]
