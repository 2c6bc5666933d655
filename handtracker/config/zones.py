"""The `[[zones]]`, `[hazard]` and `[[guards]]` tables."""

import math
from collections.abc import Iterable
from itertools import combinations, pairwise
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from handtracker.config.fields import ANY_CASE, BadKeyError, Millimetres, Name, Number, Table
from handtracker.wording import Wording

Point = tuple[float, float]
Corners = tuple[Point, ...]
Segment = tuple[Point, Point]
Level = Literal["stop", "slow", "warning", "ignore"]
Side = Literal["left", "top", "right", "bottom"]  # of the picture

MAX_CORNERS = 64
FARTHEST_MM = 65_535
REACH_HEIGHT_MM = 600
_OUTWARDS: dict[Side, Point] = {"left": (-1, 0), "top": (0, -1), "right": (1, 0), "bottom": (0, 1)}


def _fractions(corners: Any) -> Any:
    """Check that the corners are fractions, and explain pixels, a flat list or a string."""
    if isinstance(corners, list | tuple) and all(isinstance(c, list | tuple) for c in corners):
        numbers = [x for corner in corners for x in corner if isinstance(x, int | float)]
        if not any(x < 0 or x > 1 for x in numbers):
            return corners
    raise ValueError(
        Wording(
            "must list corners as fractions of the picture, from 0 to 1, such as {example}",
            example="[[0.2, 0.3], [0.8, 0.3], [0.8, 0.9], [0.2, 0.9]]",
        )
    )


_Fraction = Annotated[Number, Field(ge=0, le=1)]
_Offset = Annotated[Number, Field(ge=-FARTHEST_MM, le=FARTHEST_MM)]
_Polygon = Annotated[
    tuple[tuple[_Fraction, _Fraction], ...],
    BeforeValidator(_fractions),
    AfterValidator(lambda c: check_polygon(c, 1e-5)),
]
_Outline = Annotated[
    tuple[tuple[_Offset, _Offset], ...], AfterValidator(lambda c: check_polygon(c, 1.0))
]


class Zone(Table):
    """A space to watch, in one of three shapes.

    It is a `polygon` with a depth range, a `polygon` or `outline_mm` with a `height_mm`, or all
    that is within `radius_mm` of a point or of another zone.
    """

    name: Name = Field(title=Wording("Name"))
    """A name of up to 64 characters that no other zone has."""
    level: Annotated[Level, ANY_CASE] = Field(default="stop", title=Wording("Level"))
    """What happens when something is in it: "stop" drops the permit, "slow" drops `full_speed`, and
    "warning" only warns. "ignore" marks space that the machine itself uses.
    """
    detect: Annotated[Literal["anything", "hands"], ANY_CASE] = Field(
        default="anything", title=Wording("Detects")
    )
    """With "anything", depth and the hand model both watch it. With "hands", only the hand model
    does: that needs no depth and lets workpieces in, but can miss a hand.
    """
    polygon: _Polygon | None = None
    """Its corners, as `[x, y]` fractions of the picture. With `height_mm`, it is the footprint."""
    near_mm: Annotated[Number, Field(ge=0, le=65_535)] | None = Field(
        default=None, title=Wording("Near")
    )
    """With `polygon`: the zone begins at this distance along the camera's axis."""
    far_mm: Millimetres | None = Field(default=None, title=Wording("Far"))
    """With `polygon`: the zone ends at this distance along the camera's axis."""
    outline_mm: _Outline | None = None
    """Its corners on the bench, as `[x, y]` from the point in the middle of the picture. x runs to
    the right, and y down.
    """
    height_mm: Millimetres | None = Field(default=None, title=Wording("Height"))
    """How high it reaches above the bench."""
    radius_mm: Millimetres | None = Field(default=None, title=Wording("Distance"))
    """For a round warning zone: how far it reaches from `centre_mm`, or from the zone `around`."""
    centre_mm: tuple[_Offset, _Offset, _Offset] = (0, 0, 0)
    """The middle of a ball: x to the right of the camera, y below it, and z in front of it."""
    around: Name | None = None
    """The name of the zone that it surrounds."""
    clearance_mm: Annotated[Number, Field(ge=0, le=65_535)] = Field(
        default=0, title=Wording("Clearance")
    )
    """An object needs to be seen only if it stands this far above the taught surface."""
    sets: Annotated[tuple[Name, ...], Field(min_length=1)] | None = Field(
        default=None, title=Wording("Zone sets")
    )
    """The zone sets that it belongs to. By default, it belongs to all."""
    camera: Name | None = None
    """The name of the one of the `[[cameras]]` that watches it."""

    def belongs_to(self, zone_set: str | None) -> bool:
        """Say whether the zone is in force in this zone set. Without sets, every zone is."""
        return self.sets is None or zone_set in self.sets

    @property
    def is_ball(self) -> bool:
        return self.radius_mm is not None and self.around is None

    def core(self, zones: Iterable["Zone"]) -> "Zone":
        """Return the zone that gives this one its shape: the one that it is around, or itself."""
        return next((zone for zone in zones if zone.name == self.around), self)

    def _check_round_shape(self, radius_mm: float) -> None:
        for key in ("polygon", "outline_mm", "height_mm", "near_mm", "far_mm"):
            if getattr(self, key) is not None:
                problem = (
                    "cannot go with radius_mm: make it a zone of its own, and name it in around"
                )
                raise BadKeyError(key, problem=problem)
        if self.level != "warning":
            problem = (
                'must be "warning" in a zone with radius_mm, because a hand can pass under a '
                "round zone. To stop or slow a machine, give an outline_mm and a height_mm"
            )
            raise BadKeyError("level", problem=problem)
        if self.around and any(self.centre_mm):
            raise BadKeyError("centre_mm", problem="cannot go with around: remove one of them")
        if self.centre_mm[2] + radius_mm <= 0:
            raise BadKeyError("centre_mm", problem="is behind the camera: z counts forwards")

    @model_validator(mode="after")
    def _check_shape(self) -> "Zone":
        if self.radius_mm is not None:
            self._check_round_shape(self.radius_mm)
            return self
        if self.around or any(self.centre_mm):
            raise BadKeyError("radius_mm", problem="is missing: say how far the zone reaches")
        if self.polygon is None and self.outline_mm is None:
            raise BadKeyError(
                "polygon", problem="is missing: give it, an outline_mm or a radius_mm"
            )
        if self.polygon and self.outline_mm:
            raise BadKeyError("outline_mm", problem="cannot go with polygon: remove one of them")
        if self.outline_mm and self.height_mm is None:
            raise BadKeyError("height_mm", problem="is missing: an outline_mm needs a height")
        for key in ("near_mm", "far_mm"):
            if self.height_mm is not None and getattr(self, key) is not None:
                raise BadKeyError(key, problem="cannot go with height_mm: remove one of them")
        if self.near_mm is not None and self.far_mm is not None and self.near_mm >= self.far_mm:
            raise BadKeyError(
                "near_mm",
                problem=Wording("must be less than far_mm ({far_mm:g})", far_mm=self.far_mm),
            )
        return self


class Hazard(Table):
    """What can hurt, and from where it can be reached."""

    outline_mm: _Outline
    """Its corners on the bench, as for a zone. They may lie outside the picture."""
    closed: tuple[Annotated[Side, ANY_CASE], ...] = ()
    """The edges of the outline along which a guard runs: "left", "top", "right", "bottom"."""
    reach_height_mm: Annotated[Number, Field(ge=100, le=2500)] = Field(
        default=REACH_HEIGHT_MM, title=Wording("Highest reach of a hand")
    )
    """How high above the bench a hand can come."""
    camera: Name | None = None
    """In `[[hazards]]`: the camera in whose millimetres it is given."""

    @property
    def closed_edges_mm(self) -> list[Segment]:
        """The edges that face a closed side. One that faces a corner needs both sides closed."""
        edges = list(pairwise((*self.outline_mm, self.outline_mm[0])))
        winding = math.copysign(1, sum(_turn((0, 0), start, end) for start, end in edges))
        closed = []
        for start, end in edges:
            out_x, out_y = winding * (end[1] - start[1]), winding * (start[0] - end[0])
            facing = {side: out_x * x + out_y * y for side, (x, y) in _OUTWARDS.items()}
            most = max(facing.values())
            if all(side in self.closed for side in facing if math.isclose(facing[side], most)):
                closed.append((start, end))
        return closed


class Guard(Table):
    """A fixed guard that is too high to reach over, or the boundary to another camera's zones."""

    line_mm: Annotated[tuple[tuple[_Offset, _Offset], ...], AfterValidator(lambda p: _line(p))]
    """Its corners on the bench, in order. Repeat the first one to close it."""
    camera: Name | None = None
    """With `[[cameras]]`: the camera in whose millimetres it is given."""
    covered_by: Name | None = None
    """Makes the line a boundary, not a guard: the camera of this name watches what lies beyond."""

    @property
    def segments_mm(self) -> list[Segment]:
        return list(pairwise(self.line_mm))


def _line(points: Corners) -> Corners:
    if not 2 <= len(points) <= MAX_CORNERS:
        raise ValueError(
            Wording("has {count} points: give 2 to {most}", count=len(points), most=MAX_CORNERS)
        )
    if any(start == end for start, end in pairwise(points)):
        raise ValueError("has the same corner twice: remove one")
    return points


def check_polygon(corners: Corners, min_area: float) -> Corners:
    """Return the corners, without a closing repeat of the first, or raise ValueError."""
    if len(corners) > 3 and corners[0] == corners[-1]:
        corners = corners[:-1]
    if not 3 <= len(corners) <= MAX_CORNERS:
        raise ValueError(
            Wording("has {count} corners: give 3 to {most}", count=len(corners), most=MAX_CORNERS)
        )
    if len(set(corners)) < len(corners):
        raise ValueError("has the same corner twice: remove one")
    edges = list(zip(corners, corners[1:] + corners[:1], strict=True))
    if any(len({*one, *other}) == 4 and _meet(one, other) for one, other in combinations(edges, 2)):
        raise ValueError("crosses itself: list the corners in order around the edge")
    if abs(sum(_turn(corners[0], a, b) for a, b in edges)) / 2 < min_area:
        raise ValueError("encloses no area: move the corners apart")
    return corners


def _turn(a: Point, b: Point, c: Point) -> float:
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


def _meet(one: tuple[Point, Point], other: tuple[Point, Point]) -> bool:
    # Edges on one line straddle each other even when far apart, so compare their extents too.
    return all(
        _turn(a, b, c) * _turn(a, b, d) <= 0
        and all(min(a[axis], b[axis]) <= max(c[axis], d[axis]) for axis in (0, 1))
        for (a, b), (c, d) in ((one, other), (other, one))
    )
