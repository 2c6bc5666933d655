"""Draws turned parts, rods and cables. Few real pictures show things that are nearly a glove."""

import math

import torch
from torch import Tensor

from scripts.training.painting import any_colour, blur, chance, field, places_px, uniform

PARTS_IN_A_PICTURE = 6


def paint_parts(grounds: Tensor) -> Tensor:
    wall = any_colour(grounds) * (1 + 0.1 * field(grounds, 3))
    wall = torch.lerp(wall, wall.mean(1, keepdim=True), chance(grounds, 0.6))
    pictures = torch.lerp(grounds, wall, chance(grounds, 0.6))
    for _ in range(PARTS_IN_A_PICTURE):
        pictures = _paint_part(pictures)
    return pictures.clamp(0, 1)


def _paint_part(pictures: Tensor) -> Tensor:
    def at_times(pattern: Tensor, most: float, often: float) -> Tensor:
        return pattern * uniform(pictures, 0, most) * chance(pictures, often)

    def step(place: Tensor, sharpest: float) -> Tensor:
        return ((place - uniform(pictures, -0.9, 0.9)) * uniform(pictures, 3, sharpest)).sigmoid()

    side_px = pictures.shape[-1]
    x, y = (axis / side_px - uniform(pictures, 0.1, 0.9) for axis in places_px(pictures))
    turn, length = uniform(pictures, 0, 2 * math.pi), uniform(pictures, -2.4, -0.9).exp()
    along = (x * turn.cos() + y * turn.sin()) / length
    across = (y * turn.cos() - x * turn.sin()) / length + at_times(along**2, 0.6, 0.2)
    radius = uniform(pictures, 0.05, 0.45)
    for _ in range(3):
        radius = torch.lerp(radius, uniform(pictures, 0.04, 0.6), step(along, 25))
    radius = radius * (1 - along.abs().clamp(max=1) ** uniform(pictures, 3, 40)).sqrt()
    bearing = across / radius.clamp(min=1e-3)
    inside = blur(((bearing.abs() < 1) & (along.abs() < 1)).float(), 3)
    around = bearing.clamp(-1, 1).asin()

    colour = any_colour(pictures)
    for _ in range(2):  # caps, grips and labels
        colour = torch.lerp(colour, any_colour(pictures), step(along, 200) * chance(pictures, 0.6))
    colour = torch.lerp(colour, colour.mean(1, keepdim=True), chance(pictures, 0.25))
    facing = (around - uniform(pictures, -0.8, 0.8)).cos().clamp(min=0)
    relief = (
        at_times((around * uniform(pictures, 4, 20)).sin(), 0.4, 0.4) * step(along, 20)
        + at_times((along * uniform(pictures, 8, 60)).sin(), 0.3, 0.3) * step(-along, 20)
        + at_times(field(pictures, 40), 0.25, 0.4)
        + at_times(field(pictures, side_px // 2), 0.2, 0.3)
    )
    light = 1 - uniform(pictures, 0.1, 0.7) * (1 - facing) + relief
    part = colour * light + at_times(facing**30, 0.7, 0.6)
    shadow = at_times(blur(inside, 9).roll((6, 4), (2, 3)), 0.5, 0.7)
    opacity = 1 - at_times(around.cos(), 0.8, 0.3)
    return torch.lerp(pictures * (1 - shadow), part, inside * opacity)
