"""A planned station from above and from the side. It has figures only, so it suits any language."""

import cv2
import numpy as np

from handtracker.commissioning.plan import ZONE_HEIGHT_MM, Layout
from handtracker.drawing.marks import RED, WHITE
from handtracker.frames import Picture

SIZE_PX = (1100, 620)
_GROUND, _VIEW, _HAZARD, _FENCE = (34, 30, 28), (235, 170, 70), (0, 200, 255), (170, 170, 170)
_MARGIN_PX = 60


def draw_layout(layout: Layout) -> Picture:
    """Blue is what the camera sees, red the stop zone, yellow the hazard, and grey fixed guards."""
    picture = np.full((*SIZE_PX[::-1], 3), _GROUND, np.uint8)
    job, distance_mm = layout.job, layout.distance.distance_mm
    zone_mm = np.array(layout.zone_mm)
    view_mm = np.array(layout.view_mm[::-1] if layout.turned else layout.view_mm)
    span_mm = np.maximum(zone_mm, view_mm)
    bench_mm = view_mm[1] * layout.height_mm / (layout.height_mm - ZONE_HEIGHT_MM)
    scale = min(
        (SIZE_PX[0] - 4 * _MARGIN_PX) / (span_mm[0] + max(span_mm[1], bench_mm)),
        (SIZE_PX[1] - 2 * _MARGIN_PX) / max(span_mm[1], layout.height_mm),
    )
    origin = np.array([_MARGIN_PX + scale * span_mm[0] / 2, SIZE_PX[1] / 2])

    def at(x_mm: float, y_mm: float) -> tuple[int, int]:
        x, y = np.rint(origin + scale * np.array([x_mm, y_mm])).astype(int).tolist()
        return x, y

    def write(text: str, place: tuple[int, int], colour: tuple[int, int, int]) -> None:
        cv2.putText(
            picture,
            text,
            (place[0] + 6, place[1] - 8),
            cv2.FONT_HERSHEY_SIMPLEX,
            0.6,
            colour,
            1,
            cv2.LINE_AA,
        )

    (left, top), (right, bottom) = -zone_mm / 2, zone_mm / 2
    cv2.rectangle(picture, at(left, top), at(right, bottom), (44, 40, 84), cv2.FILLED)
    edges = {
        "left": (at(left, top), at(left, bottom)),
        "right": (at(right, top), at(right, bottom)),
        "top": (at(left, top), at(right, top)),
        "bottom": (at(left, bottom), at(right, bottom)),
    }
    for side, ends in edges.items():
        cv2.line(picture, *ends, *((RED, 2) if side in job.open_sides else (_FENCE, 7)))
    x_mm = left + distance_mm * ("left" in job.open_sides)
    y_mm = top + distance_mm * ("top" in job.open_sides)
    cv2.rectangle(
        picture, at(x_mm, y_mm), at(x_mm + job.opening_mm, y_mm + job.depth_mm), _HAZARD, cv2.FILLED
    )
    middle = x_mm + job.opening_mm / 2, y_mm + job.depth_mm / 2
    arrows = {
        "left": (at(left, middle[1]), at(x_mm, middle[1])),
        "right": (at(right, middle[1]), at(x_mm + job.opening_mm, middle[1])),
        "top": (at(middle[0], top), at(middle[0], y_mm)),
        "bottom": (at(middle[0], bottom), at(middle[0], y_mm + job.depth_mm)),
    }
    for side in job.open_sides:
        cv2.arrowedLine(picture, *arrows[side], WHITE, 1, cv2.LINE_AA, tipLength=0.06)
        x, y = np.mean(arrows[side], axis=0).astype(int).tolist()
        write(f"{distance_mm:.0f} mm", (x - 45 * (side in ("left", "right")), y), WHITE)
    cv2.rectangle(picture, at(*-view_mm / 2), at(*view_mm / 2), _VIEW, 1)
    write(f"{view_mm[0]:.0f} x {view_mm[1]:.0f} mm", at(*-span_mm / 2), _VIEW)

    origin = np.array(
        [
            (SIZE_PX[0] + scale * span_mm[0]) / 2 + _MARGIN_PX,
            (SIZE_PX[1] + scale * layout.height_mm) / 2,
        ]
    )
    lens = at(0, -layout.height_mm)
    cv2.rectangle(picture, at(top, -ZONE_HEIGHT_MM), at(bottom, 0), RED, 2)
    cv2.rectangle(
        picture, at(y_mm, -ZONE_HEIGHT_MM / 2), at(y_mm + job.depth_mm, 0), _HAZARD, cv2.FILLED
    )
    cv2.polylines(
        picture,
        [np.array([at(-bench_mm / 2, 0), lens, at(bench_mm / 2, 0)])],
        True,
        _VIEW,
        1,
        cv2.LINE_AA,
    )
    cv2.rectangle(picture, (lens[0] - 16, lens[1] - 12), (lens[0] + 16, lens[1]), WHITE, cv2.FILLED)
    cv2.line(picture, lens, at(0, 0), WHITE, 1)
    write(f"{layout.height_mm:.0f} mm", at(0, -layout.height_mm / 2.5), WHITE)
    return picture
