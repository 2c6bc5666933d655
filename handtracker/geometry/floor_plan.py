"""The bench seen from above, as a grid of columns, and the shortest ways round its guards."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph

from handtracker.geometry.faces import distance_outside

FARTHEST_MM = 4000  # from the middle of the picture; all that lies beyond counts as outside

_COLUMNS = 25_000  # about, within the limits on their width
_CELL_LIMITS_MM = (10, 20)
_BORDER_MM = 200
# In cells. A guard's band is wider than a diagonal step, so that no step can cross it.
_HALF_DIAGONAL, _GUARD_HALF_WIDTH = math.sqrt(0.5), 0.75
# The steps, in rows and columns. A path of these is at most 2.8% longer than a straight line.
_STEPS = ((0, 1), (1, 0), (1, 1), (1, -1), (1, 2), (1, -2), (2, 1), (2, -1))
_DETOUR = 1.028


class FloorPlan:
    """A grid that holds the given points with a border. Its maps have the shape (rows, columns)."""

    def __init__(self, points_mm: NDArray[Any], guards_mm: NDArray[Any]) -> None:
        """Lay the grid over `points_mm` (N, 2) and the guards' ends `guards_mm` (M, 2, 2)."""
        points_mm = np.vstack([points_mm, guards_mm.reshape(-1, 2)]).clip(-FARTHEST_MM, FARTHEST_MM)
        low_mm, high_mm = points_mm.min(axis=0) - _BORDER_MM, points_mm.max(axis=0) + _BORDER_MM
        area_mm2 = np.prod(high_mm - low_mm)
        self.cell_mm = float(np.clip(math.sqrt(area_mm2 / _COLUMNS), *_CELL_LIMITS_MM))
        x_mm, y_mm = (np.arange(low_mm[axis], high_mm[axis], self.cell_mm) for axis in (0, 1))
        self.centres_mm = np.stack(np.meshgrid(x_mm, y_mm), axis=-1)
        self.shape = len(y_mm), len(x_mm)
        self.guards_mm = guards_mm
        self._from_guard_mm = self._offsets_from_guards_mm()
        self._guard_distance_mm = np.linalg.norm(self._from_guard_mm, axis=-1)
        self.open = self._guard_distance_mm > _GUARD_HALF_WIDTH * self.cell_mm
        """The columns in which no guard stands."""

    def clear_of_guards_mm(self, radius_mm: float) -> NDArray[Any]:
        """Return the columns' centres, each moved out to where a ball fits beside a guard."""
        distance_mm = np.maximum(self._guard_distance_mm, 1e-6)
        stretch = np.maximum(radius_mm / distance_mm - 1, 0)
        return self.centres_mm + stretch[..., None] * self._from_guard_mm

    def columns_at(self, places_mm: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return the rows and the columns that are nearest to these places (N, 2)."""
        x, y = np.rint((places_mm - self.centres_mm[0, 0]) / self.cell_mm).astype(int).T
        return y.clip(0, self.shape[0] - 1), x.clip(0, self.shape[1] - 1)

    def columns_in(self, outline_mm: NDArray[Any]) -> NDArray[Any]:
        """Return the columns that an outline touches, but none on the far side of a guard."""
        x_mm, y_mm = self.centres_mm.reshape(-1, 2).T
        outside_mm = distance_outside(x_mm, y_mm, outline_mm[None])[0].reshape(self.shape)
        outside_mm[~self.open] = np.inf
        # An outline that lies wholly in a guard, or beyond the grid, gets the nearest columns.
        return outside_mm <= max(_HALF_DIAGONAL * self.cell_mm, outside_mm.min())

    def distances_mm(self, targets: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return how far each column is from the nearest target, going round the guards.

        No distance is overestimated. The second map has the flat index of the next column on the
        way.
        """
        lengths, following, _ = csgraph.dijkstra(
            self._graph,
            directed=False,
            indices=np.flatnonzero(targets),
            min_only=True,
            return_predecessors=True,
        )
        return lengths.reshape(self.shape) * self.cell_mm / _DETOUR, following

    @cached_property
    def _graph(self) -> sparse.csr_matrix:
        is_open = np.pad(self.open, 2)
        rows, columns = np.nonzero(self.open)
        starts, ends, lengths = [], [], []
        for down, right in _STEPS:
            # A long step passes between two columns, which must be open too.
            passed = {(down, right)}
            if max(down, abs(right)) == 2:
                passed |= {
                    (rounded(down / 2), rounded(right / 2)) for rounded in (math.floor, math.ceil)
                }
            free = np.all([is_open[rows + 2 + y, columns + 2 + x] for y, x in passed], axis=0)
            start = rows[free] * self.shape[1] + columns[free]
            starts.append(start)
            ends.append(start + down * self.shape[1] + right)
            lengths.append(np.full(len(start), math.hypot(down, right)))
        edges = np.concatenate(lengths), (np.concatenate(starts), np.concatenate(ends))
        return sparse.csr_matrix(edges, shape=(self.open.size, self.open.size))

    def _offsets_from_guards_mm(self) -> NDArray[Any]:
        """Return the vector from the nearest point of any guard to each column."""
        nearest_mm = np.full_like(self.centres_mm, 1e9)
        for start_mm, end_mm in self.guards_mm:
            along_mm, offsets_mm = end_mm - start_mm, self.centres_mm - start_mm
            share = np.clip(offsets_mm @ along_mm / (along_mm @ along_mm), 0, 1)
            offsets_mm -= share[..., None] * along_mm
            nearer = np.square(offsets_mm).sum(axis=-1) < np.square(nearest_mm).sum(axis=-1)
            nearest_mm[nearer] = offsets_mm[nearer]
        return nearest_mm
