"""The training pictures on the GPU, their hands, and crops of them.

A crop is four numbers: the x and y of its centre, its side and its angle, as in the tracker.
"""

import math
from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
import torch
from network import Network
from painting import toned
from torch import Tensor
from torch.nn import functional

SIDE_PX, HAND_PX = 320, 224
STEADY = [0, 1, 2, 3, 5, 6, 9, 10, 13, 14, 17, 18]
MAX_BOXES = 10
_TURNS, _TONES, _KEPT = 8, 4, 5


def turned(points: Tensor, angle: Tensor) -> Tensor:
    cos, sin = angle.cos()[:, None], angle.sin()[:, None]
    x, y = points.unbind(-1)
    return torch.stack([x * cos - y * sin, x * sin + y * cos], -1)


def to_picture(points_px: Tensor, crops: Tensor, size_px: int = HAND_PX) -> Tensor:
    return (
        turned((points_px / size_px - 0.5) * crops[:, 2, None, None], crops[:, 3])
        + crops[:, None, :2]
    )


def to_crop(points_px: Tensor, crops: Tensor, size_px: int = HAND_PX) -> Tensor:
    return (
        turned(points_px - crops[:, None, :2], -crops[:, 3]) / crops[:, 2, None, None] + 0.5
    ) * size_px


def crops_around(points_px: Tensor) -> Tensor:
    """As the tracker's `crop_from_landmarks`."""
    up = points_px[:, 9] / 2 + (points_px[:, 5] + points_px[:, 13]) / 4 - points_px[:, 0]
    angle = torch.atan2(up[:, 0], -up[:, 1])
    low, high = turned(points_px[:, STEADY], -angle).aminmax(dim=1)
    middle = (low + high) / 2 - (high - low) * low.new_tensor([0, 0.1])
    side = 2 * (high - low).amax(1).clamp(min=2)
    return torch.cat([turned(middle[:, None], angle)[:, 0], side[:, None], angle[:, None]], 1)


def bounds(points_px: Tensor) -> Tensor:
    return torch.cat([points_px.amin(1), points_px.amax(1)], 1)


class Examples:
    def __init__(self, pack: Mapping[str, Any], entries: list[dict[str, Any]], device: str) -> None:
        pictures = np.zeros((len(entries), SIDE_PX, SIDE_PX, 3), np.uint8)
        for picture, file in zip(pictures, np.split(pack["pictures"], pack["ends"]), strict=False):
            bgr = cv2.imdecode(file, cv2.IMREAD_COLOR)
            assert bgr is not None
            picture[: bgr.shape[0], : bgr.shape[1]] = bgr[..., ::-1]
        self._pictures = torch.tensor(pictures, device=device).permute(0, 3, 1, 2)
        hands = [(n, box) for n, entry in enumerate(entries) for box in entry["boxes"][:MAX_BOXES]]
        self.picture_of = torch.tensor([n for n, _ in hands], device=device)
        self.boxes = torch.tensor([box[:4] for _, box in hands], dtype=torch.float32, device=device)
        self.gloved = torch.tensor([box[4] == "glove" for _, box in hands], device=device)
        self.size_px = (self.boxes[:, 2:] - self.boxes[:, :2]).amax(1).clamp(min=4)
        self.complete = torch.tensor(
            [e["complete"] and len(e["boxes"]) <= MAX_BOXES for e in entries], device=device
        )
        hands_in = np.full((len(entries), MAX_BOXES), -1)
        for index, (n, _) in enumerate(hands):
            hands_in[n, np.argmin(hands_in[n])] = index
        self.hands_in = torch.tensor(hands_in, device=device)
        self.points_px = torch.zeros(len(hands), 21, 2, device=device)
        self.labelled = torch.zeros(len(hands), dtype=torch.bool, device=device)
        """Whether a hand has landmarks, and not only a box."""

    def cut(
        self, pictures: Tensor, crops: Tensor, size_px: int = HAND_PX, border: str = "border"
    ) -> Tensor:
        axis = torch.arange(size_px, device=crops.device) + 0.5
        places = torch.cartesian_prod(axis, axis).flip(1).expand(len(crops), -1, -1)
        grid = (to_picture(places, crops, size_px) / (SIDE_PX / 2) - 1).view(
            -1, size_px, size_px, 2
        )
        source = self._pictures[pictures].float() / 255
        return functional.grid_sample(source, grid, padding_mode=border, align_corners=False)

    def crops_of_boxes(self, hands: Tensor, angle: Tensor) -> Tensor:
        middle = (self.boxes[hands, :2] + self.boxes[hands, 2:]) / 2
        return torch.cat([middle, 1.45 * self.size_px[hands, None], angle[:, None]], 1)

    @torch.no_grad()
    def label(self, teacher: Network) -> None:
        """Look at each box from many turns and in several tones. Keep what two looks agree on."""
        todo = torch.nonzero(~self.labelled & (self.size_px >= 20))[:, 0]
        looks = torch.arange(_TURNS * _TONES, device=todo.device)
        for hands in todo.split(32):
            each, tones = hands.repeat_interleave(len(looks)), (looks // _TURNS).repeat(len(hands))
            crops = self.crops_of_boxes(each, (looks * 2 * math.pi / _TURNS).repeat(len(hands)))
            for turn in range(4):
                found, logit, *_ = teacher(toned(self.cut(self.picture_of[each], crops), tones))
                points_px = to_picture(found.view(-1, 21, 3)[..., :2], crops)
                score = logit[:, 0].sigmoid() * (
                    _overlap(bounds(points_px), self.boxes[each]) > 0.35
                )
                if turn == 0:
                    best = score.view(len(hands), -1).topk(_KEPT).indices
                    kept = (
                        best + len(looks) * torch.arange(len(hands), device=best.device)[:, None]
                    ).flatten()
                    each, tones, points_px = each[kept], tones[kept], points_px[kept]
                crops = crops_around(points_px)
            points_px, score = (
                points_px.view(len(hands), _KEPT, 21, 2),
                score.view(len(hands), _KEPT),
            )
            apart = (points_px[:, :, None] - points_px[:, None]).norm(dim=-1).mean(-1)
            agreeing = (apart < 0.07 * self.size_px[hands, None, None]) * (score * (score > 0.8))[
                :, None
            ]
            support, best = agreeing.sum(2).max(1)
            weights = agreeing[torch.arange(len(hands)), best][..., None, None]
            self.points_px[hands] = (points_px * weights).sum(1) / weights.sum(1).clamp(min=1e-6)
            self.labelled[hands] = support > 2
        for kind, mask in (("gloved", self.gloved), ("bare", ~self.gloved)):
            print(f"{int((self.labelled & mask).sum())} of {int(mask.sum())} {kind} are labelled")


def _overlap(one: Tensor, other: Tensor) -> Tensor:
    shared = (
        (torch.minimum(one[:, 2:], other[:, 2:]) - torch.maximum(one[:, :2], other[:, :2]))
        .clamp(min=0)
        .prod(1)
    )
    return shared / (
        (one[:, 2:] - one[:, :2]).prod(1) + (other[:, 2:] - other[:, :2]).prod(1) - shared + 1e-6
    )
