"""The tracker's crop geometry, for whole batches.

A crop is five numbers: the x and y of its centre, its side and its angle, as in the tracker, and
how much it is stretched sideways, which is negative for a mirror.
"""

import math
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

from scripts.training.painting import chance, uniform

HAND_PX, PALM_PX = 224, 192
PALM_CROP_SCALE = 2.6
STEADY = [0, 1, 2, 3, 5, 6, 9, 10, 13, 14, 17, 18]


def turned(points: Tensor, angle: Tensor) -> Tensor:
    cos, sin = angle.cos()[:, None], angle.sin()[:, None]
    x, y = points.unbind(-1)
    return torch.stack([x * cos - y * sin, x * sin + y * cos], -1)


def _sides_px(crops: Tensor) -> Tensor:
    return torch.stack([crops[:, 2] * crops[:, 4], crops[:, 2]], 1)[:, None]


def to_picture(points_px: Tensor, crops: Tensor, size_px: int = HAND_PX) -> Tensor:
    return turned((points_px / size_px - 0.5) * _sides_px(crops), crops[:, 3]) + crops[:, None, :2]


def to_crop(points_px: Tensor, crops: Tensor, size_px: int = HAND_PX) -> Tensor:
    return (turned(points_px - crops[:, None, :2], -crops[:, 3]) / _sides_px(crops) + 0.5) * size_px


def crops_at(middle_px: Tensor, side_px: Tensor, angle: Tensor) -> Tensor:
    return torch.cat([middle_px, torch.stack([side_px, angle, torch.ones_like(angle)], 1)], 1)


def crops_around(points_px: Tensor) -> Tensor:
    """Return the crops that the tracker's `crop_from_landmarks` would."""
    up = points_px[:, 9] / 2 + (points_px[:, 5] + points_px[:, 13]) / 4 - points_px[:, 0]
    angle = torch.atan2(up[:, 0], -up[:, 1])
    low, high = turned(points_px[:, STEADY], -angle).aminmax(dim=1)
    middle = (low + high) / 2
    middle[:, 1] -= 0.1 * (high - low)[:, 1]
    side = 2 * (high - low).amax(1).clamp(min=2)
    return crops_at(turned(middle[:, None], angle)[:, 0], side, angle)


@cache
def anchors_px(device: torch.device) -> Tensor:
    grids = [(torch.arange(step / 2, PALM_PX, step), count) for step, count in ((8, 2), (16, 6))]
    cells = [torch.cartesian_prod(a, a).flip(1).repeat_interleave(n, 0) for a, n in grids]
    return torch.cat(cells).to(device)


def crops_from_palms(boxes: Tensor, anchor: Tensor, views: Tensor) -> Tensor:
    """Return the tracker's `crop_from_palm` for one anchor of the palm model in each view."""
    rows = boxes[torch.arange(len(boxes), device=boxes.device), anchor].view(-1, 9, 2)
    points_px = to_picture(rows + anchors_px(rows.device)[anchor, None], views, PALM_PX)
    side_px = (rows[:, 1, 0] * views[:, 2] / PALM_PX).clamp(min=4)
    up = points_px[:, 4] - points_px[:, 2]
    middle_px = points_px[:, 0] + side_px[:, None] * functional.normalize(up) / 2
    return crops_at(middle_px, PALM_CROP_SCALE * side_px, torch.atan2(up[:, 0], -up[:, 1]))


def any_angle(like: Tensor) -> Tensor:
    return uniform(like, -math.pi, math.pi, 1)[:, 0]


def shaken(crops: Tensor, amount: Tensor) -> Tensor:
    """Move, zoom and turn each crop at random. An amount of 1 is usual while tracking."""
    noise = torch.randn_like(crops) * amount[:, None]
    middle_px = crops[:, :2] + 0.05 * noise[:, :2] * crops[:, 2:3]
    side_px = crops[:, 2] * (0.13 * noise[:, 2] + 0.04).exp()
    return crops_at(middle_px, side_px, crops[:, 3] + 0.2 * noise[:, 3])


def stretched(crops: Tensor, share: float) -> Tensor:
    """Mirror half the crops, and put this share out of proportion, as some lenses and files are."""
    stretch = (uniform(crops, -0.3, 0.3) * chance(crops, share)).exp()
    mirror = 1 - 2 * chance(crops, 0.5)
    return torch.cat([crops[:, :4], (stretch * mirror).view(-1, 1)], 1)


def bounds(points_px: Tensor) -> Tensor:
    return torch.cat([points_px.amin(-2), points_px.amax(-2)], -1)


def overlap(one: Tensor, other: Tensor) -> Tensor:
    """Return the intersection over union of two sets of boxes."""
    low, high = one[..., :2].maximum(other[..., :2]), one[..., 2:].minimum(other[..., 2:])
    shared = (high - low).clamp(min=0).prod(-1)
    areas = [(box[..., 2:] - box[..., :2]).prod(-1) for box in (one, other)]
    return shared / (areas[0] + areas[1] - shared + 1e-6)
