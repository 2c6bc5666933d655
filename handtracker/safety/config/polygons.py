"""Whether a list of corners encloses one area."""

from itertools import combinations

Point = tuple[float, float]
Corners = tuple[Point, ...]

MAX_CORNERS = 64


def check_polygon(corners: Corners, min_area: float) -> Corners:
    """Return the corners, without a closing repeat of the first, or raise ValueError."""
    if len(corners) > 3 and corners[0] == corners[-1]:
        corners = corners[:-1]
    if not 3 <= len(corners) <= MAX_CORNERS:
        raise ValueError(f"has {len(corners)} corners: give 3 to {MAX_CORNERS}")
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
