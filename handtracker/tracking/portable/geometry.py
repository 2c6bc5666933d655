"""Where to look: the squares of the picture that are shown to the palm and landmark models.

Coordinates are pixels, with (0, 0) at the outer corner of the first pixel. Angles are radians,
clockwise on the screen; at 0 the fingers point up.
"""

import math

Point = tuple[float, float]
Box = tuple[float, float, float, float]  # left, top, right, bottom

LANDMARK_INPUT_PX = 224
# The landmark model was trained on crops of these proportions.
PALM_CROP_SCALE = 2.6
PALM_CROP_SHIFT = 0.5
TRACK_CROP_SCALE = 2.0
TRACK_CROP_SHIFT = 0.1
STEADY_LANDMARKS = (0, 1, 2, 3, 5, 6, 9, 10, 13, 14, 17, 18)  # no fingertips


class Crop:
    """A square of the picture with its centre at (x, y), turned by `angle`."""

    def __init__(self, x: float, y: float, side: float, angle: float = 0.0) -> None:
        self.x, self.y, self.side, self.angle = x, y, side, angle

    def __repr__(self) -> str:
        return f"Crop({self.x:.1f}, {self.y:.1f}, {self.side:.1f}, {self.angle:.3f})"

    def to_picture(self, points: list[Point]) -> list[Point]:
        """Convert points from fractions of the crop's side to pixels of the picture."""
        cos, sin = self.side * math.cos(self.angle), self.side * math.sin(self.angle)
        left, top = self.x - (cos - sin) / 2, self.y - (sin + cos) / 2
        return [(left + u * cos - v * sin, top + u * sin + v * cos) for u, v in points]

    def corners(self) -> list[Point]:
        """Return the corners, clockwise from the crop's own top left."""
        return self.to_picture([(0, 0), (1, 0), (1, 1), (0, 1)])


class Palm:
    """A detection: the centre and side of its box, and seven keypoints from the wrist on."""

    def __init__(self, score: float, centre: Point, side: float, keypoints: list[Point]) -> None:
        self.score, self.centre, self.side, self.keypoints = score, centre, side, keypoints


def whole_picture(width: int, height: int) -> Crop:
    """Return the smallest square that holds the whole picture."""
    return Crop(width / 2, height / 2, max(width, height))


def palm_from_row(row: list[float], view: Crop) -> Palm:
    """Read a score, then a centre, a width, a height and keypoints in fractions of `view`."""
    points = view.to_picture([(row[i], row[i + 1]) for i in (1, 5, 7, 9, 11, 13, 15, 17)])
    return Palm(row[0], points[0], max(row[3], row[4]) * view.side, points[1:])


def upright_angle(base: Point, tip: Point) -> float:
    """Return the angle of a crop in which `tip` is straight above `base`."""
    return math.atan2(tip[0] - base[0], base[1] - tip[1])


def crop_from_palm(palm: Palm, scale: float = 1.0) -> Crop:
    angle = upright_angle(palm.keypoints[0], palm.keypoints[2])
    shift = PALM_CROP_SHIFT * palm.side
    x, y = palm.centre[0] + shift * math.sin(angle), palm.centre[1] - shift * math.cos(angle)
    return Crop(x, y, scale * PALM_CROP_SCALE * palm.side, angle)


def crop_from_landmarks(points: list[Point]) -> Crop:
    knuckles = (
        points[9][0] / 2 + (points[5][0] + points[13][0]) / 4,
        points[9][1] / 2 + (points[5][1] + points[13][1]) / 4,
    )
    angle = upright_angle(points[0], knuckles)
    cos, sin = math.cos(angle), math.sin(angle)
    across = [points[i][0] * cos + points[i][1] * sin for i in STEADY_LANDMARKS]
    along = [points[i][1] * cos - points[i][0] * sin for i in STEADY_LANDMARKS]
    width, height = max(across) - min(across), max(along) - min(along)
    u = min(across) + width / 2
    v = min(along) + height / 2 - TRACK_CROP_SHIFT * height
    return Crop(u * cos - v * sin, u * sin + v * cos, TRACK_CROP_SCALE * max(width, height), angle)


def bounding_box(points: list[Point]) -> Box:
    xs, ys = [point[0] for point in points], [point[1] for point in points]
    return min(xs), min(ys), max(xs), max(ys)


def share_inside(first: Box, second: Box) -> float:
    """Return the share of the first box that lies in the second."""
    width = min(first[2], second[2]) - max(first[0], second[0])
    height = min(first[3], second[3]) - max(first[1], second[1])
    if width <= 0 or height <= 0:
        return 0.0
    return width * height / ((first[2] - first[0]) * (first[3] - first[1]))


def mean_distance(first: list[Point], second: list[Point]) -> float:
    return sum(math.hypot(a[0] - b[0], a[1] - b[1]) for a, b in zip(first, second)) / len(first)
