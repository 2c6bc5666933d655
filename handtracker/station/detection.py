"""Finds the detection distance: the nearest that a hand gets to the hazard without a stop.

A flood fill from outside finds the unwatched cells that a hand can get to. The distance is the
shortest way from such a cell to the hazard, going round the guards. So unwatched cells do no harm
if watched cells surround them.
"""

import math
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, sparse
from scipy.sparse import csgraph

from handtracker.station.watched_space import WatchedSpace

BenchPoint = tuple[float, float, float]  # x, y and height

_ROUNDING_CELLS = 1.5  # a hand and the hazard may each lie half a diagonal from a cell's centre
_HAZARD_STEP_MM = 100  # the machine's own space is rounded up to such heights
_SEEN_WIDTH = 0.8  # of the smallest object: less than this may show without a trip
_ROOM_MM = 80  # the way in keeps this far from watched cells where it can
_NEIGHBOURS = np.ones((3, 3, 3), bool)


def hazard_heights_mm(space: WatchedSpace, cells: NDArray[Any] | None = None) -> NDArray[Any]:
    """Return how high the hazard stands in each column, and 0 beside it.

    A marked hazard can hurt at any height. With none marked, it is the given `cells`, or else the
    machine's own space.
    """
    config = space.assessment.config
    if config.hazard:
        columns = space.plan.columns_in(np.array(config.hazard.outline_mm))
        return np.where(columns, config.reach_height_mm, 0)
    cells = space.own if cells is None else cells
    tops_mm = (cells * np.maximum(space.heights_mm, 1)[:, None, None]).max(axis=0)
    return np.ceil(tops_mm / _HAZARD_STEP_MM) * _HAZARD_STEP_MM


class Detection:
    """The detection distance and the worst way in, for one zone set."""

    def __init__(
        self, space: WatchedSpace, zone_set: str | None = None, hazard: NDArray[Any] | None = None
    ) -> None:
        """Run the search. `hazard` gives the dangerous cells if the config marks no hazard."""
        self.space, self.zone_set = space, zone_set
        self.hazard_mm = hazard_heights_mm(space, hazard)
        self.flooded = _flood(space)
        """The cells that a hand can get to unseen."""
        self._routes = {
            float(top_mm): space.plan.distances_mm(self.hazard_mm == top_mm)
            for top_mm in np.unique(self.hazard_mm[self.hazard_mm > 0])
        }
        self._to_hazard_mm = np.full(self.flooded.shape, np.inf, np.float32)
        for top_mm in self._routes:
            np.minimum(self._to_hazard_mm, self._distances_mm(top_mm), out=self._to_hazard_mm)
        self._to_hazard_mm[~self.flooded] = np.inf
        # An arm is seen once its centre is in a watched cell, and its tip is ahead of that.
        ahead_mm = space.radius_mm + _ROUNDING_CELLS * space.plan.cell_mm
        self.distance_mm = float(np.floor(max(self._to_hazard_mm.min() - ahead_mm, 0)))
        """The detection distance. It is infinite if guards enclose the hazard on all sides."""

    @cached_property
    def unseen_way_mm(self) -> list[BenchPoint]:
        """The first part of the worst way in: from outside to where the hand is seen at last."""
        if math.isinf(self.distance_mm):
            return []
        return self._points_mm(self._unseen_cells)

    @cached_property
    def path_mm(self) -> list[BenchPoint]:
        """The whole of the worst way in, from outside to the hazard."""
        if math.isinf(self.distance_mm):
            return []
        plan, cell = self.space.plan, tuple(self._unseen_cells[-1])
        top_mm = min(self._routes, key=lambda top_mm: self._distances_mm(top_mm)[cell])
        columns = _follow(self._routes[top_mm][1], np.ravel_multi_index(cell[1:], plan.shape))
        start_mm = self.space.heights_mm[cell[0]]
        heights_mm = np.linspace(start_mm, np.clip(start_mm, 0, top_mm), len(columns) + 1)[1:]
        heights_mm += self.space.lifts_mm[cell[0]].ravel()[columns]
        seen_mm = np.column_stack([plan.centres_mm.reshape(-1, 2)[columns], heights_mm])
        rest_mm = _corners(np.vstack([self.unseen_way_mm[-1], seen_mm]), plan.cell_mm)
        return self.unseen_way_mm + rest_mm[1:]

    def _distances_mm(self, top_mm: float) -> NDArray[Any]:
        """Return how far each cell is from the part of the hazard that has this height."""
        heights_mm = self.space.heights_mm.astype(np.float32)[:, None, None]
        climb_mm = heights_mm - np.clip(heights_mm, 0, top_mm)
        return np.hypot(self._routes[top_mm][0].astype(np.float32), climb_mm)

    @cached_property
    def _unseen_cells(self) -> NDArray[Any]:
        """The cells (N, 3) of the widest way from outside to a flooded cell nearest the hazard."""
        cells = np.argwhere(self.flooded)
        outside = np.flatnonzero(_outside(self.flooded.shape)[self.flooded])
        effort, previous, _ = csgraph.dijkstra(
            _graph(self.flooded, self.space.watched, self._spacing_mm),
            directed=False,
            indices=outside,
            min_only=True,
            return_predecessors=True,
        )
        to_hazard_mm = self._to_hazard_mm[self.flooded]
        worst = np.flatnonzero(to_hazard_mm <= to_hazard_mm.min() + self.space.plan.cell_mm / 2)
        return cells[_follow(previous, worst[effort[worst].argmin()])[::-1]]

    @property
    def _spacing_mm(self) -> tuple[float, float, float]:
        cell_mm = self.space.plan.cell_mm
        return float(np.diff(self.space.heights_mm).max()), cell_mm, cell_mm

    def _points_mm(self, cells: NDArray[Any]) -> list[BenchPoint]:
        layers, rows, columns = cells.T
        space = self.space
        heights_mm = space.heights_mm[layers] + space.lifts_mm[layers, rows, columns]
        points_mm = np.column_stack([space.places_mm[rows, columns], heights_mm])
        return _corners(points_mm, space.plan.cell_mm / 2)


def _flood(space: WatchedSpace) -> NDArray[Any]:
    outside = _outside(space.watched.shape) & space.passable
    unwatched = (space.passable & ~space.watched) | outside
    # An object is seen only once most of it has come out of hiding. Until then it can slip into
    # the next hiding place.
    unwatched = ndimage.binary_dilation(
        unwatched,
        _NEIGHBOURS[:1],
        iterations=math.ceil(_SEEN_WIDTH * space.size_mm / 2 / space.plan.cell_mm),
        mask=space.passable,
    )
    labels, _ = ndimage.label(unwatched, _NEIGHBOURS)
    return np.isin(labels, np.unique(labels[outside]))


def _outside(shape: tuple[int, ...]) -> NDArray[Any]:
    """Return the cells at the sides of the grid. No hand comes from above the reach height."""
    outside = np.ones(shape, bool)
    outside[:, 1:-1, 1:-1] = False
    return outside


def _graph(
    cells: NDArray[Any], watched: NDArray[Any], spacing_mm: tuple[float, ...]
) -> sparse.csr_matrix:
    """Join each of the cells to its neighbours. A step costs more the nearer watched cells are."""
    room_mm = ndimage.distance_transform_edt(~watched, spacing_mm)[cells]
    costs = np.square(_ROOM_MM / np.clip(room_mm, 2, _ROOM_MM)).astype(np.float32)
    padded = np.pad(cells, 1)
    places = np.flatnonzero(padded)
    numbers = np.full(padded.size, -1, np.int32)
    numbers[places] = np.arange(len(places))
    steps = np.array([step for step in product((-1, 0, 1), repeat=3) if step > (0, 0, 0)])
    neighbours = numbers[places[:, None] + steps @ padded.strides]
    lengths_mm = np.linalg.norm(steps * spacing_mm, axis=1).astype(np.float32)
    joined = neighbours >= 0
    weights = (costs[:, None] + costs[neighbours]) * lengths_mm
    row_starts = np.concatenate([[0], joined.sum(axis=1).cumsum()])
    edges = weights[joined], neighbours[joined], row_starts
    return sparse.csr_matrix(edges, shape=(len(places), len(places)))


def _follow(following: NDArray[Any], start: Any) -> list[int]:
    """Return the nodes from `start` to the source of a shortest-path search."""
    nodes = [int(start)]
    while following[nodes[-1]] >= 0:
        nodes.append(int(following[nodes[-1]]))
    return nodes


def _corners(points_mm: NDArray[Any], tolerance_mm: float) -> list[BenchPoint]:
    """Return the few points of a line that keep its shape (Ramer, Douglas and Peucker)."""
    first, last = points_mm[0], points_mm[-1]
    along_mm = last - first
    shares = np.clip((points_mm - first) @ along_mm / max(along_mm @ along_mm, 1e-9), 0, 1)
    aside_mm = np.linalg.norm(points_mm - first - shares[:, None] * along_mm, axis=1)
    if aside_mm.max() <= tolerance_mm:
        return [(round(x), round(y), round(z)) for x, y, z in (first.tolist(), last.tolist())]
    split = int(aside_mm.argmax())
    before = _corners(points_mm[: split + 1], tolerance_mm)
    return before + _corners(points_mm[split:], tolerance_mm)[1:]
