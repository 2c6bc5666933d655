"""The report's pictures, as SVG: where reaches happen, and where a test's rod was seen."""

import base64
from collections.abc import Iterator, Sequence
from typing import Any
from xml.etree.ElementTree import Element

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.config import Config
from handtracker.detectors.scene import TaughtScene
from handtracker.geometry.round_zone import place_any_zone
from handtracker.history.daily_results import SEEN, UNSEEN
from handtracker.history.report.markup import tag

WIDTH = 640
KEY_HEIGHT = 26
LINES = {"stop": "#c4161c", "slow": "#d66a00", "warning": "#a88000", "ignore": "#566270"}
_SHADES = 8


def heat_map(counts: NDArray[Any], config: Config, scene: TaughtScene | None) -> Element:
    """Draw where reaches happened, over one camera's taught picture and present zones."""
    height = round(WIDTH * (scene.intrinsics.height / scene.intrinsics.width if scene else 9 / 16))
    parts = [tag("rect", width=WIDTH, height=height, fill="#f1f3f6")]
    if scene and scene.thumbnail.size and config.journal.snapshots:
        jpeg = base64.b64encode(cv2.imencode(".jpg", scene.thumbnail)[1].tobytes()).decode()
        href = f"data:image/jpeg;base64,{jpeg}"
        parts.append(tag("image", href=href, width=WIDTH, height=height, opacity=0.4))
    most, (rows, columns) = int(counts.max()), counts.shape
    shades = np.ceil(_SHADES * (counts / max(most, 1)))
    cells = (_cells(shades == shade, _blue(shade)) for shade in range(1, _SHADES + 1))
    parts.append(tag("g", *cells, transform=f"scale({WIDTH / columns} {height / rows})"))
    parts += [tag("svg", *_zones(config, scene, height), height=height), *_key(most, height + 8)]
    return tag("svg", *parts, viewBox=f"0 0 {WIDTH} {height + KEY_HEIGHT}", font_size=14)


def sweep_map(zone: str, rows: Sequence[str]) -> Element:
    marks = np.array([list(row) for row in rows], str, ndmin=2)
    cells = _cells(marks == SEEN, "#2fae66"), _cells(marks == UNSEEN, "#c9ced6")
    box = f"0 0 {marks.shape[1] + 1} {marks.shape[0]}"
    return tag("svg", tag("title", zone), *cells, viewBox=box, class_="map")


def _cells(chosen: NDArray[Any], colour: str) -> Element:
    path = "".join(f"M{x} {y}h1v1h-1z" for y, x in np.argwhere(chosen))
    return tag("path", d=path, fill=colour, shape_rendering="crispEdges")


def _blue(shade: int) -> str:
    """Return a shade of blue, since red and yellow are the zones' colours."""
    return f"hsl(222 85% {72 - 5 * shade}% / {0.2 + 0.09 * shade:.2f})"


def _zones(config: Config, scene: TaughtScene | None, height: int) -> Iterator[Element]:
    for zone in config.zones:
        corners = np.array(zone.polygon or ())
        if scene and scene.bench and (zone.height_mm or zone.radius_mm):
            corners = place_any_zone(zone, config.zones, scene.intrinsics, scene.bench).outline
        if corners.size:
            corners, colour = corners * (WIDTH, height), LINES[zone.level]
            points = " ".join(f"{x:.0f},{y:.0f}" for x, y in corners)
            yield tag("polygon", points=points, fill="none", stroke=colour, stroke_width=2)
            x, y = np.maximum(min(corners.tolist(), key=sum), 0).round() + np.array([5, 16])
            halo = {"stroke": "white", "stroke_width": 3, "paint_order": "stroke"}
            yield tag("text", zone.name, x=x, y=y, fill=colour, font_weight=600, **halo)


def _key(most: int, top: int) -> Iterator[Element]:
    yield tag("text", "0", y=top + 12)
    for shade in range(1, _SHADES + 1):
        yield tag("rect", x=20 * shade - 4, y=top, width=20, height=14, fill=_blue(shade))
    yield tag("text", f"{most:,}", x=20 * _SHADES + 24, y=top + 12)
