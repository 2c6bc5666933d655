"""The picture that the journal keeps with an event."""

from collections.abc import Mapping

import cv2

from handtracker.history.clips.moment import Moment
from handtracker.settings import Outline
from handtracker.station.status import Status, View

LONGEST_SIDE_PX = 800
JPEG_QUALITY = 75


def make_snapshot(view: View, status: Status, outlines: Mapping[str, Outline]) -> bytes | None:
    """Return a JPEG of the picture with the zones, the hands and the intruding pixels."""
    if view.frame.image is None:
        return None
    scale = min(LONGEST_SIDE_PX / max(view.frame.size_px), 1)
    picture = cv2.resize(view.frame.image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    moment = Moment.of(status, view, outlines)
    moment.draw_findings(picture)
    moment.draw_origin(picture)
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
