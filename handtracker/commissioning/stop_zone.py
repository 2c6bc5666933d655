"""Draws a stop zone around the hazard, as far out as the safety distance asks."""

import cv2
import numpy as np

from handtracker.config import Config
from handtracker.config.zones import MAX_CORNERS, Corners
from handtracker.geometry.floor_plan import FloorPlan

_SPARE_MM = 150  # covers what the search for the detection distance rounds off


def outline_around(config: Config, distance_mm: float) -> Corners:
    """Return the outline of all that is within this distance of the hazard, round the guards."""
    assert config.hazard
    hazard_mm, reach_mm = np.array(config.hazard.outline_mm), distance_mm + _SPARE_MM
    plan = FloorPlan(
        np.vstack([hazard_mm - reach_mm, hazard_mm + reach_mm]),
        np.array(config.barriers_mm).reshape(-1, 2, 2),
    )
    near = plan.distances_mm(plan.columns_in(hazard_mm))[0] <= reach_mm
    near_or_in_guard = cv2.dilate(near.view(np.uint8), np.ones((3, 3), np.uint8))
    contours, _ = cv2.findContours(near_or_in_guard, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    corners, tolerance = max(contours, key=cv2.contourArea), 1.0
    while len(corners := cv2.approxPolyDP(corners, tolerance, closed=True)) > MAX_CORNERS:
        tolerance *= 2
    columns, rows = corners[:, 0].T
    return tuple((round(x), round(y)) for x, y in plan.centres_mm[rows, columns].tolist())
