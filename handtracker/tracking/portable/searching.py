"""Where to look for palms, and how sure of each the landmark model must then be."""

from handtracker.tracking.portable.geometry import Crop, Palm, whole_picture

MIN_PALM_SCORE = 0.15
SURE_PALM_SCORE = 0.4
HOPELESS_PRESENCE = 0.95  # a palm that would need more is not worth a run
SECOND_LOOK_SHARE = 0.5  # of the presence that it needs, at the first look
CLEAR_PALM_PX = 40  # with fewer pixels, more things look like a glove
CLOSE_UP_DOUBT = 4.0
ZOOM_OUTS = (2, 3)
TILE_SHARE = 0.6
MIN_TILE_PX = 192


class Bar:
    """The weaker a palm, the surer the landmark model must be."""

    def __init__(self, doubt: float, palm_weight: float, least_presence: float) -> None:
        self._doubt, self._palm_weight, self._least = doubt, palm_weight, least_presence

    def needed_presence(self, palm: Palm, close_up: bool) -> float:
        odds = self._doubt * (1 / palm.score - 1) ** self._palm_weight
        odds *= max(CLEAR_PALM_PX / max(palm.side, 1), 1) * (CLOSE_UP_DOUBT if close_up else 1)
        return max(odds / (1 + odds), self._least)


# Set by the false hands in pictures of machines that were left out of training.
AT_FIRST = Bar(0.5, 1.5, 0.5)
MOVING = Bar(0.6, 2.5, 0.25)  # blur troubles the landmark model more than the palm model
ENTERING = Bar(0.35, 1.5, 0.25)  # the picture's edge hides part of the palm
STILL = Bar(5.0, 1.5, 0.5)  # it is looked at again and again, and might pass once by luck


def bar_for(palm: Palm, first: bool, moving: bool, width: int, height: int) -> Bar:
    """The `first` picture cannot show what moves."""
    if first:
        return AT_FIRST
    x, y = palm.centre
    at_edge = min(x, y, width - x, height - y) < palm.side / 2
    return STILL if not moving else ENTERING if at_edge else MOVING


def zoomed_out(width: int, height: int) -> list[Crop]:
    """For a hand that fills the picture."""
    whole = whole_picture(width, height)
    return [Crop(whole.x, whole.y, whole.side * zoom) for zoom in ZOOM_OUTS]


def tiles(width: int, height: int) -> list[Crop]:
    """Overlapping squares of a little over half the picture, for far hands."""
    side = TILE_SHARE * max(width, height)
    if side < MIN_TILE_PX:
        return []
    xs, ys = ({side / 2, n - side / 2} if n > side else {n / 2} for n in (width, height))
    return [Crop(x, y, side) for y in sorted(ys) for x in sorted(xs)]
