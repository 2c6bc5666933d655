"""What the networks take for a hand, found in the way that the tracker finds it."""

from typing import NamedTuple

import torch
from torch import Tensor

from scripts.training.crops import (
    PALM_PX,
    crops_around,
    crops_at,
    crops_from_palms,
    shaken,
    stretched,
    to_picture,
)
from scripts.training.examples import Examples, draw
from scripts.training.network import Network
from scripts.training.teacher import Teacher, presence_off_label

VIEWS_AT_ONCE = 1024
KEPT_SHARE = 1 / 8  # of the looks, the most hand-like
LEAST_HARDNESS = 0.01


class Look(NamedTuple):
    """One run of a landmark model on each of a batch of crops."""

    crops: Tensor
    presence: Tensor
    points_px: Tensor


def look(examples: Examples, landmark: Network, pictures: Tensor, crops: Tensor) -> Look:
    found, logits, *_ = landmark(examples.cut(pictures, crops))
    return Look(crops, logits[:, 0].sigmoid(), to_picture(found.view(-1, 21, 3)[..., :2], crops))


def propose(examples: Examples, palm: Network, emphasis: Tensor) -> tuple[Tensor, Tensor]:
    """Search random views, and return each one's picture and the crop of a likely palm in it."""
    pictures, views = examples.anywhere(emphasis, VIEWS_AT_ONCE, 90)
    boxes, logits = palm(examples.cut(pictures, views, PALM_PX, "black"))
    anchor = (logits[..., 0] + 0.7 * torch.randn_like(logits[..., 0])).argmax(1)
    return pictures, crops_from_palms(boxes, anchor, views)


def _sharpness(crops: Tensor) -> Tensor:
    """Favour large crops. Most are small and so blurred, and sharpness must not prove a hand."""
    return (crops[:, 2] / 120).clamp(0.2, 1)


class HardNegatives:
    """A growing pool of crops away from every known hand. The most misleading come up most."""

    def __init__(self, examples: Examples, palm: Network, first: Network, second: Network) -> None:
        self._examples, self._palm, self._first, self._second = examples, palm, first, second
        self._pictures = examples.hands.picture[:0]
        self._crops = examples.weights.new_zeros(0, 5)
        self._hardness = examples.weights[:0]

    @torch.no_grad()
    def mine(self, rounds: int, teacher: Teacher) -> None:
        """Add crops from all pictures. One that the teacher takes for a hand is not hard."""
        examples = self._examples
        emphasis = (1 + 0.5 * examples.empty) * examples.evenly
        for _ in range(rounds):
            pictures, crops, presence = self._most_hand_like(emphasis)
            logits = teacher(examples.cut(pictures, crops)).logits
            excess = presence - presence_off_label(logits, examples.complete[pictures])
            self._add(pictures, crops, excess.clamp(min=0))

    @torch.no_grad()
    def mine_for_teacher(self, rounds: int, original: Network) -> None:
        """Add crops from fully labelled pictures, except the hands that those labels overlook."""
        emphasis = (0.5 * self._examples.complete + self._examples.empty) * self._examples.evenly
        for _ in range(rounds):
            pictures, crops, presence = self._most_hand_like(emphasis)
            kept = look(self._examples, original, pictures, crops).presence < 0.75
            self._add(pictures[kept], crops[kept], presence[kept].sqrt() + 0.1)

    def draw(self, count: int) -> tuple[Tensor, Tensor, Tensor]:
        """Return places in the pool, their pictures and their crops, a little shaken."""
        chosen = draw((self._hardness + LEAST_HARDNESS) * _sharpness(self._crops), count)
        crops = self._crops[chosen]
        crops = stretched(shaken(crops, 1.3 * torch.rand_like(crops[:, 0])), 0.4)
        return chosen, self._pictures[chosen], crops

    def update(self, chosen: Tensor, excess_presence: Tensor) -> None:
        self._hardness[chosen] = self._hardness[chosen].lerp(excess_presence.clamp(min=0), 0.3)

    def _most_hand_like(self, emphasis: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        examples = self._examples
        pictures, crops = propose(examples, self._palm, emphasis)
        # A lost track drifts to places where no palm was found, so some crops are random.
        strays = VIEWS_AT_ONCE // 5
        pictures[:strays], crops[:strays] = examples.anywhere(emphasis, strays, 40)
        first = look(examples, self._first, pictures, crops)
        again = crops_around(first.points_px)
        again = crops_at(again[:, :2], again[:, 2].clamp(14, 600), again[:, 3])
        second = look(examples, self._second, pictures, again)
        pictures, crops = pictures.repeat(2), torch.cat([first.crops, second.crops])
        presence = torch.cat([first.presence, second.presence])
        presence[examples.near_a_hand(pictures, crops)] = -1
        best = (presence * _sharpness(crops)).topk(round(KEPT_SHARE * len(presence))).indices
        return pictures[best], crops[best], presence[best].clamp(min=0)

    def _add(self, pictures: Tensor, crops: Tensor, hardness: Tensor) -> None:
        self._pictures = torch.cat([self._pictures, pictures])
        self._crops = torch.cat([self._crops, crops])
        self._hardness = torch.cat([self._hardness, hardness])
