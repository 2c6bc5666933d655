"""What was decided and seen at one instant of a clip, and how it is drawn."""

import base64
from collections.abc import Callable, Mapping
from datetime import datetime

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict

from handtracker.drawing.hands import draw_joints
from handtracker.drawing.marks import DARK, GREEN, RED, VIOLET, WHITE, YELLOW, draw_label, draw_zone
from handtracker.frames import Picture
from handtracker.settings import Outline
from handtracker.station.status import Status, View

ZONE_COLOURS = {"clear": GREEN, "hand": RED, "object": RED, "unknown": YELLOW}


class Moment(BaseModel):
    """A clip's /status message. Positions are fractions of the picture."""

    model_config = ConfigDict(allow_inf_nan=False)

    time_s: float
    """The status's `time_s`, as in the journal's events."""
    at: datetime
    state: str
    permit: bool
    causes: tuple[str, ...]
    zones: dict[str, str]
    outlines: dict[str, Outline]
    hands: tuple[Outline, ...]
    intrusion_png: str
    """The intrusion mask as a PNG in base 64. It is empty if no pixel intrudes."""
    simulated: bool
    replay: bool
    config_checksum: str
    picture_ns: int = 0
    """The log time of the newest picture."""

    @classmethod
    def of(cls, status: Status, view: View, outlines: Mapping[str, Outline]) -> "Moment":
        mask, png = view.intrusion_mask, b""
        if mask is not None and cv2.countNonZero(mask):
            png = cv2.imencode(".png", mask)[1].tobytes()
        same = ("time_s", "state", "permit", "causes", "simulated", "replay", "config_checksum")
        hands = [np.nan_to_num(hand.smoothed / view.frame.size_px) for hand in view.frame.hands]
        return cls(
            **{name: getattr(status, name) for name in same},
            at=datetime.fromtimestamp(status.unix_time_s).astimezone(),
            zones={name: state for name, state in status.zones.items() if name in outlines},
            outlines=dict(outlines),
            hands=tuple(hand.astype(float).round(4).tolist() for hand in hands),
            intrusion_png=base64.b64encode(png).decode(),
        )

    def draw_findings(self, picture: Picture) -> None:
        """Draw the intruding pixels, the zones and the hands."""
        size_px = picture.shape[1::-1]
        if png := base64.b64decode(self.intrusion_png):
            mask = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_GRAYSCALE)
            if mask is None:
                raise ValueError("not a PNG")
            inside = cv2.resize(mask, size_px, interpolation=cv2.INTER_NEAREST) > 0
            picture[inside] = picture[inside] // 2 + np.array(RED, np.uint8) // 2
        for name, outline in self.outlines.items():
            colour = ZONE_COLOURS.get(self.zones.get(name, ""), WHITE)
            draw_zone(picture, name, outline, colour)
        for hand in self.hands:
            draw_joints(picture, np.multiply(hand, size_px))

    def draw_origin(self, picture: Picture, say: Callable[[str], str] = str) -> None:
        origins = {"SIMULATED": self.simulated, "REPLAY": self.replay}
        if marks := [say(word) for word, holds in origins.items() if holds]:
            draw_label(picture, marks, (0, 0), DARK, VIOLET)
