"""The crop limit. A large turned crop can crash the firmware with `ResourceLocker 358`."""

import math

from handtracker.tracking.portable.geometry import Crop

MIN_WARP_PX = 32
MAX_HALVINGS = 3
# The smallest cap that still leaves room above MIN_WARP_PX after a halving.
MIN_CROP_CAP_PX = 4 * MIN_WARP_PX


def halved(width: int, height: int) -> tuple[int, int]:
    """Return about half this size, with a width that ImageManip can warp."""
    half_width = 16 * max(1, round(width / 32))
    return half_width, max(1, round(height * half_width / width))


def bound_crop(
    crop: Crop, width: int, height: int, max_crop_px: int | None
) -> tuple[Crop, int] | None:
    """Return the nearest safe crop, and how often the picture must be halved to take it.

    Its centre is inside the picture, and in the halved picture its side is between MIN_WARP_PX and
    `max_crop_px`. The result is None for a crop whose values are not finite.
    """
    if not all(map(math.isfinite, (crop.x, crop.y, crop.side, crop.angle))):
        return None
    side, halvings = min(max(crop.side, MIN_WARP_PX), 2 * max(width, height)), 0
    if max_crop_px is not None:
        size = width, height
        while side * size[0] / width > max_crop_px and halvings < MAX_HALVINGS:
            size, halvings = halved(*size), halvings + 1
        side = min(side, max_crop_px * width / size[0])
    x, y = min(max(crop.x, 1), width - 1), min(max(crop.y, 1), height - 1)
    angle = (crop.angle + math.pi) % (2 * math.pi) - math.pi
    return Crop(x, y, side, angle), halvings
