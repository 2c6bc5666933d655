"""The config for the simplest job: switch a pin while a hand is near a place."""

import re

import numpy as np

from handtracker.config import Config, Journal, Output, Safety, Zone, revise
from handtracker.errors import ConfigError
from handtracker.frames import Capture
from handtracker.intrinsics import Intrinsics
from handtracker.settings import MAX_HANDS
from handtracker.wording import Wording

Place = tuple[float, float, float]

CAMERA: Place = (0, 0, 0)
USUAL_DISTANCE_MM = 400
# A full tracker switches the warning on, so an alert tracks as many hands as it can.
USUAL_MAX_HANDS = MAX_HANDS
# The form of a pin's name tells which driver it belongs to.
PIN_NAMES = (
    (r"[CD][0-7]", "blinka", "pin"),
    (r"(GPIO|BCM|BOARD)?\d+", "gpiozero", "pin"),
    (r"COM\d+|/dev/.+", "serial_relay", "port"),
)
# An alert has long time limits, so that a busy computer lights no lamp, and keeps no pictures.
USUAL_TABLES = {
    "safety": Safety(max_frame_age_ms=1000, max_hands_age_ms=1000),
    "journal": Journal(snapshots=False),
}
PATCH = 0.01  # of the picture's width, on each side of a place whose depth is read


def with_ball(config: Config, radius_mm: float, centre_mm: Place = CAMERA) -> Config:
    """Return the config with its ball set to these values. One without a ball gets one."""
    old = ball_of(config)
    ball = old or Zone(name="near", level="warning", detect="hands", radius_mm=USUAL_DISTANCE_MM)
    ball = revise(ball, radius_mm=radius_mm, centre_mm=centre_mm)
    zones = [ball if zone is old else zone for zone in config.zones]
    return revise(config, zones=zones if old else [*zones, ball])


def with_pin(config: Config, pin: str, active_low: bool = False) -> Config:
    """Return the config with its warning on this pin, or on none if `pin` is empty."""
    old = pin_of(config)
    outputs = [output for output in config.outputs if output is not old]
    if not (pin := pin.strip()):
        return revise(config, outputs=outputs)
    for pattern, driver, key in PIN_NAMES:
        if re.fullmatch(pattern, pin, re.IGNORECASE):
            kept = dict(old) if old and old.driver == driver else {}
            new = kept | {"signal": "warning", "driver": driver, key: pin, "active_low": active_low}
            return revise(config, outputs=[new, *outputs])
    raise ConfigError(
        Wording(
            'There is no pin "{pin}". Write C0 for an FT232H, GPIO17 for a Raspberry Pi, or COM3 '
            "or /dev/ttyUSB0 for a USB relay.",
            pin=pin,
        )
    )


def ball_of(config: Config) -> Zone | None:
    """Return the first zone that is a ball."""
    return next((zone for zone in config.zones if zone.is_ball), None)


def pin_of(config: Config) -> Output | None:
    """Return the first warning output that is a pin or a USB relay."""
    drivers = [driver for _, driver, _ in PIN_NAMES]
    return next((o for o in config.outputs if o.signal == "warning" and o.driver in drivers), None)


def place_at(frame: Capture, fraction: tuple[float, float]) -> Place:
    """Return the point in camera space that is seen at this place of the picture."""
    if frame.depth_mm is None:
        raise ConfigError(
            Wording("This camera has no depth, so the distance can only count from the camera.")
        )
    height, width = frame.depth_mm.shape
    x, y, reach = int(fraction[0] * width), int(fraction[1] * height), round(PATCH * width) + 1
    patch_mm = frame.depth_mm[max(y - reach, 0) : y + reach, max(x - reach, 0) : x + reach]
    if np.mean(patch_mm > 0) < 0.25:
        raise ConfigError(Wording("The camera measures no depth there. Click beside that place."))
    lens = frame.intrinsics or Intrinsics.guess(*frame.size_px)
    z_mm = float(np.median(patch_mm[patch_mm > 0]))
    x_mm, y_mm, z_mm = lens.to_camera(np.multiply(fraction, frame.size_px), z_mm).round().tolist()
    return x_mm, y_mm, z_mm
