"""The pictures on the GPU, the hands in them, and crops of them."""

import json
import math
from collections import Counter
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields
from typing import Any, Literal

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from scripts.training.crops import HAND_PX, any_angle, crops_at, to_picture
from scripts.training.painting import chance, patterned, uniform
from scripts.training.parts import paint_parts

SIDE_PX = 320
MAX_HANDS_IN_PICTURE = 10
DRAWN_PICTURES = 2560
# A shoot of n pictures is drawn as often as n ** SHOOT_POWER single ones. Otherwise half of all
# gloves would be the same few people in the same room.
SHOOT_POWER = 0.45


def draw(weights: Tensor, count: int) -> Tensor:
    return torch.multinomial(weights.float() + 1e-12, count, replacement=True)


@dataclass
class Hands:
    """Every known hand, one to a row."""

    picture: Tensor
    boxes: Tensor
    gloved: Tensor
    points_px: Tensor
    """Its landmarks if it is `labelled`, and otherwise points scattered over its box."""
    angle: Tensor
    """The likeliest turn of a hand that has only a box."""
    labelled: Tensor
    plain: Tensor
    """Whether it is a bare hand that Google's own model could label."""

    @classmethod
    def from_boxes(cls, picture: Tensor, boxes: Tensor, gloved: Tensor) -> "Hands":
        spread = 0.15 + 0.7 * torch.rand(21, 2, device=boxes.device)
        points_px = torch.lerp(boxes[:, None, :2], boxes[:, None, 2:], spread)
        angle, no = torch.zeros_like(boxes[:, 0]), torch.zeros_like(gloved)
        return cls(picture, boxes, gloved, points_px, angle, no, no.clone())

    def joined(self, other: "Hands") -> "Hands":
        names = [field.name for field in fields(self)]
        return Hands(*(torch.cat([getattr(self, name), getattr(other, name)]) for name in names))

    @property
    def size_px(self) -> Tensor:
        return (self.boxes[:, 2:] - self.boxes[:, :2]).amax(1).clamp(min=4)

    def crops_of_boxes(self, which: Tensor, angle: Tensor) -> Tensor:
        middle_px = (self.boxes[which, :2] + self.boxes[which, 2:]) / 2
        return crops_at(middle_px, 1.45 * self.size_px[which], angle)


class Examples:
    """Holds a pack's pictures. `weights` says how often to draw each: never, if it is held out."""

    def __init__(self, pack: Mapping[str, Any], device: str) -> None:
        entries = json.loads(str(pack["entries"]))
        with ThreadPoolExecutor() as pool:
            decoded = list(pool.map(_decode, np.split(pack["pictures"], pack["ends"][:-1])))
        drawn = {"boxes": [], "complete": True, "shoot": "drawn", "split": "training"}
        entries += [drawn] * DRAWN_PICTURES
        sizes_px = [rgb.shape[1::-1] for rgb in decoded] + [(SIDE_PX, SIDE_PX)] * DRAWN_PICTURES
        pictures = np.zeros((len(entries), SIDE_PX, SIDE_PX, 3), np.uint8)
        for picture, rgb in zip(pictures, decoded, strict=False):
            picture[: rgb.shape[0], : rgb.shape[1]] = rgb
        self._pictures = torch.from_numpy(pictures).to(device).permute(0, 3, 1, 2)
        self.sizes_px = torch.tensor(sizes_px, dtype=torch.float32, device=device)
        self.shoots: list[str] = [entry["shoot"] for entry in entries]
        self.weights = torch.tensor(_weights(entries), device=device)
        self.evenly = self.weights.clamp(min=1e-3) ** -0.7
        """An emphasis that mostly undoes the weights: any picture may hold a false hand."""
        self.complete = torch.tensor(
            [e["complete"] and len(e["boxes"]) <= MAX_HANDS_IN_PICTURE for e in entries],
            device=device,
        )
        """Whether every hand in the picture has a box."""
        boxes = [(number, box) for number, entry in enumerate(entries) for box in entry["boxes"]]
        self.set_hands(
            Hands.from_boxes(
                torch.tensor([number for number, _ in boxes], device=device),
                torch.tensor([box[:4] for _, box in boxes], dtype=torch.float32, device=device),
                torch.tensor([box[4] == "glove" for _, box in boxes], device=device),
            )
        )
        real = torch.arange(len(entries), device=device) < len(decoded)
        for batch in self._pictures[len(decoded) :].split(64):
            behind = self.anywhere(self.empty & real, len(batch), 100)
            batch.copy_(255 * paint_parts(self.cut(*behind, SIDE_PX, "mirror")))

    def set_hands(self, hands: Hands) -> None:
        self.hands = hands
        hands_in = np.full((len(self.shoots), MAX_HANDS_IN_PICTURE), -1)
        for hand, picture in enumerate(hands.picture.tolist()):
            hands_in[picture, np.argmin(hands_in[picture])] = hand
        self.hands_in = torch.tensor(hands_in, device=hands.picture.device)
        """The numbers of each picture's hands, filled up with -1."""
        self.empty = self.complete & (self.hands_in[:, 0] < 0)

    def cut(
        self,
        pictures: Tensor,
        crops: Tensor,
        size_px: int = HAND_PX,
        beyond: Literal["edge", "mirror", "black"] = "edge",
    ) -> Tensor:
        """Cut one crop from each picture, as RGB of 0 to 1."""
        axis = torch.arange(size_px, device=crops.device) + 0.5
        places_px = torch.cartesian_prod(axis, axis).flip(1).expand(len(crops), -1, -1)
        places_px, extent_px = to_picture(places_px, crops, size_px), self.sizes_px[pictures, None]
        if beyond == "mirror":
            places_px = extent_px - (places_px.remainder(2 * extent_px) - extent_px).abs()
        if beyond != "black":
            places_px = places_px.clamp(min=0.5).minimum(extent_px - 0.5)
        grid = (places_px / (SIDE_PX / 2) - 1).view(-1, size_px, size_px, 2)
        source = self._pictures[pictures].float()
        return functional.grid_sample(source, grid, align_corners=False) / 255

    def near_a_hand(self, pictures: Tensor, crops: Tensor) -> Tensor:
        hands = self.hands_in[pictures]
        boxes, middle = self.hands.boxes[hands], crops[:, None, :2]
        away = torch.maximum(boxes[..., :2] - middle, middle - boxes[..., 2:]).amax(2)
        # A hand that is a speck in the crop is not what the crop shows.
        large = self.hands.size_px[hands] > crops[:, 2:3] / 8
        return ((away < 0.25 * crops[:, 2:3]) & large & (hands >= 0)).any(1)

    def anywhere(self, emphasis: Tensor, count: int, least_px: float) -> tuple[Tensor, Tensor]:
        """Draw training pictures, each `emphasis` times as often as usual, and a crop of each."""
        pictures = draw(emphasis * self.weights, count)
        side_px = uniform(pictures, math.log(least_px), math.log(1.2 * SIDE_PX), 1).exp()
        extent_px = self.sizes_px[pictures]
        room_px = (extent_px - 0.7 * side_px).clamp(min=0)
        middle_px = extent_px / 2 + uniform(pictures, -0.5, 0.5, 2) * room_px
        angle = any_angle(pictures) * chance(pictures, 0.6).flatten()
        return pictures, crops_at(middle_px, side_px[:, 0], angle)

    def grounds(self, count: int, size_px: int) -> Tensor:
        """Return pictures with no hand in them, to put hands on and to make things of."""
        return patterned(self.cut(*self.anywhere(self.empty, count, 60), size_px, "mirror"))

    def cloths(self, count: int, size_px: int) -> Tensor:
        """Return the middles of real gloves, tiled."""
        hands = self.hands
        which = draw(self.weights[hands.picture] * hands.gloved * (hands.size_px > 70), count)
        crops = hands.crops_of_boxes(which, any_angle(which))
        crops[:, 2] /= 4
        patch = self.cut(hands.picture[which], crops, size_px // 4)
        patch = torch.cat([patch, patch.flip(2)], 2)
        return torch.cat([patch, patch.flip(3)], 3).repeat(1, 1, 2, 2)


def _decode(file: Any) -> Any:
    bgr = cv2.imdecode(file, cv2.IMREAD_COLOR)
    assert bgr is not None
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)


def _weights(entries: list[dict[str, Any]]) -> list[float]:
    counts = Counter(entry["shoot"] for entry in entries)
    weights = []
    for entry in entries:
        # The floor keeps a shoot of one picture from being learnt by heart.
        weight = max(counts[entry["shoot"]], 20) ** (SHOOT_POWER - 1)
        weights.append(weight if entry["split"] == "training" else 0.0)
    return weights
