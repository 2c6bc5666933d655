"""Changes crops as a whole: their resolution, their edges and their shapes."""

from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from scripts.training.crops import HAND_PX, any_angle, turned
from scripts.training.painting import blur, chance, field, sometimes, uniform


def coarsened(pictures: Tensor) -> Tensor:
    """Give some pictures as few pixels as a far hand has."""

    def coarse(side_px: int, some: Tensor) -> Tensor:
        small = functional.avg_pool2d(some, HAND_PX // side_px)
        return functional.interpolate(small, HAND_PX, mode="bilinear")

    for side_px in (32, 56):
        pictures = sometimes(0.06, partial(coarse, side_px), pictures)
    return pictures


def cut_by_edge(pictures: Tensor, points_px: Tensor) -> tuple[Tensor, Tensor]:
    """End a fifth of the pictures at an edge. Also return the share of each hand still in view."""
    diagonal = torch.ones(len(pictures), 1, 2, device=pictures.device) / 2**0.5
    outward = turned(diagonal, any_angle(pictures))
    edge = torch.full_like(outward[..., :1], 9)
    some = torch.randperm(len(pictures), device=pictures.device)[: len(pictures) // 5]
    edge[some] = uniform(some, -0.3, 0.7, 1, 1)
    axis = (torch.arange(HAND_PX, device=pictures.device) + 0.5) * 2 / HAND_PX - 1
    places = torch.cartesian_prod(axis, axis).flip(1)
    beyond = ((places * outward[some]).sum(2, keepdim=True) - edge[some]).clamp(min=0)
    grid = (places - beyond * outward[some]).view(-1, HAND_PX, HAND_PX, 2)
    # Beyond the edge the tracker repeats it, and a camera's own cropper leaves black.
    cut = functional.grid_sample(pictures[some], grid, padding_mode="border", align_corners=False)
    pictures[some] = cut * (1 - (beyond.view(-1, 1, HAND_PX, HAND_PX) > 0) * chance(cut, 0.2))
    count = len(points_px)
    in_view = ((points_px * 2 / HAND_PX - 1) * outward[:count]).sum(2) < edge[:count, 0]
    return pictures, in_view.float().mean(1)


def bent(cells: int, pictures: Tensor) -> Tensor:
    """Bend pictures smoothly, so that a hand gets another shape and its fingers other angles."""
    axis = (torch.arange(HAND_PX, device=pictures.device) + 0.5) * 2 / HAND_PX - 1
    places = torch.stack(torch.meshgrid(axis, axis, indexing="xy"), -1)
    shifts = field(pictures, cells, 2) * uniform(pictures, 0, 0.45 / cells)
    grid = places + shifts.permute(0, 2, 3, 1)
    return functional.grid_sample(pictures, grid, padding_mode="border", align_corners=False)


def sharpened(pictures: Tensor) -> Tensor:
    """Our pictures are small, so their crops are softer than a camera's."""
    return (pictures + uniform(pictures, 0.5, 2.5) * (pictures - blur(pictures, 5))).clamp(0, 1)


def moved(pictures: Tensor) -> Tensor:
    """Turn pictures at random and push them aside. What comes into view is 0."""
    axes = turned(torch.eye(2, device=pictures.device)[None], any_angle(pictures))
    shift = turned(uniform(pictures, 0.3, 0.85, 1, 2), any_angle(pictures))
    matrices = torch.cat([axes, shift], 1).transpose(1, 2)
    grid = functional.affine_grid(matrices, list(pictures.shape), align_corners=False)
    return functional.grid_sample(pictures, grid, align_corners=False)
