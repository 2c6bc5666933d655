"""Teaches the landmark model to give, on a smaller picture, what it gives on the usual one.

The larger model sees the very crop that the smaller one does. So no label is needed, and a crop
may be changed in any way.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from scripts.training.crops import (
    HAND_PX,
    PALM_PX,
    crops_around,
    crops_at,
    crops_from_palms,
    shaken,
    stretched,
    to_crop,
)
from scripts.training.distorting import bent, coarsened, cut_by_edge, moved, sharpened
from scripts.training.examples import Examples, draw
from scripts.training.landmark_batches import cross_entropy
from scripts.training.network import Network
from scripts.training.painting import (
    chance,
    hold_thing,
    paint_gloves,
    recoloured,
    silhouettes,
    smeared,
    sometimes,
    spoil,
    uniform,
)
from scripts.training.proposals import VIEWS_AT_ONCE, look, propose

HANDS, LEADS = 13, 3  # in a lesson
LESSONS_AT_ONCE = 4
LEAST_HAND_PX = 45
LEAD_ROUNDS = 2
SURE_PRESENCE = 0.6
LEAST_HARDNESS = 0.03
MATCHED_BLOCKS = (1, 5, -1)  # the last of those at 1/8, 1/16 and 1/32 of the picture's size


class Lesson(NamedTuple):
    """Some crops at the student's size, and what the larger model made of them."""

    pictures: Tensor
    outputs: list[Tensor]
    blocks: list[Tensor]
    features: Tensor

    def losses(self, student: Network) -> list[Tensor]:
        found, logits, right, world = student(self.pictures / 255)
        landmarks, their_logits, their_right, their_world = self.outputs
        presence = their_logits.sigmoid()
        care = presence**2 + 0.03  # a doubtful look still gives the crop for the next
        blocks = [student.blocks[number] for number in MATCHED_BLOCKS]
        return [
            (care * (found - landmarks).abs()).mean() / 2,
            3 * _excess_entropy(logits, presence).mean(),
            (logits - their_logits).abs().mean() / 8,
            (care * _excess_entropy(right, their_right.sigmoid())).mean(),
            (care * (world - their_world).abs()).mean() * 100,
            2 * _unlikeness(student.features[0], self.features),
            torch.stack(list(map(_unlikeness, blocks, self.blocks))).mean(),
        ]


class Lessons:
    """Finds hands and false leads as the tracker would, and then paints crops of them."""

    @torch.no_grad()
    def __init__(self, examples: Examples, palm: Network, landmark: Network) -> None:
        self._examples, self._landmark = examples, landmark
        hands = examples.hands
        large = (hands.size_px > LEAST_HAND_PX).nonzero()[:, 0]
        finds = [self._find(palm, some) for some in large.split(VIEWS_AT_ONCE)]
        pictures, points_px, presence = map(torch.cat, zip(*finds, strict=True))
        crops = _followed(points_px)
        self._hands = pictures, crops, points_px
        sharpness = (crops[:, 2] / 110).clamp(max=1) ** 1.5
        self._hand_weights = (presence > SURE_PRESENCE) * sharpness
        self._hand_weights *= examples.weights[pictures] ** 0.3

        emphasis = (2 - examples.empty.float()) * examples.evenly
        leads = [propose(examples, palm, emphasis) for _ in range(LEAD_ROUNDS)]
        presence = torch.cat([look(examples, landmark, *each).presence for each in leads])
        self._leads = tuple(map(torch.cat, zip(*leads, strict=True)))
        self._hardness = (presence * (1 - presence)).sqrt() + LEAST_HARDNESS

    def sized(self, size_px: int) -> Iterator[Lesson]:
        while True:
            pictures = self._paint()
            for start in range(LESSONS_AT_ONCE):
                yield self._lesson(pictures[start::LESSONS_AT_ONCE], size_px)

    @torch.no_grad()
    def _lesson(self, pictures: Tensor, size_px: int) -> Lesson:
        outputs = self._landmark(pictures)
        small = functional.interpolate(pictures, size_px, mode="bilinear")
        blocks = [_resampled(self._landmark.blocks[number], size_px) for number in MATCHED_BLOCKS]
        return Lesson((255 * small).round().byte(), outputs, blocks, self._landmark.features[0])

    def _find(self, palm: Network, which: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the pictures of these labelled hands, with their landmarks and presence."""
        examples, pictures = self._examples, self._examples.hands.picture[which]
        views = examples.hands.crops_of_boxes(which, torch.zeros_like(which).float())
        views[:, 2] *= 1.5
        boxes, logits = palm(examples.cut(pictures, views, PALM_PX, "black"))
        crops = crops_from_palms(boxes, logits[..., 0].argmax(1), views)
        seen = look(examples, self._landmark, pictures, crops)
        return pictures, seen.points_px, seen.presence

    def _paint(self) -> Tensor:
        """Return the pictures of several lessons."""
        chosen = draw(self._hardness, LEADS * LESSONS_AT_ONCE)
        pictures, crops = (each[chosen] for each in self._leads)
        crops = stretched(shaken(crops, uniform(crops, 0, 1.3).flatten()), 0.4)
        leads = self._examples.cut(pictures, crops)
        hands, points_px = self._paint_hands(leads)
        seen = torch.cat([hands, leads])
        for cells in (4, 9):
            seen = sometimes(0.35, partial(bent, cells), seen)
        seen = sometimes(0.25, sharpened, sometimes(0.04, recoloured, seen))
        seen = sometimes(0.5, partial(spoil, streak_px=8), coarsened(seen))
        return cut_by_edge(seen, points_px)[0].clamp(0, 1)

    def _paint_hands(self, others: Tensor) -> tuple[Tensor, Tensor]:
        examples = self._examples
        chosen = draw(self._hand_weights, HANDS * LESSONS_AT_ONCE)
        pictures, crops, points_px = (each[chosen] for each in self._hands)
        # Most crops fit as those of a slow hand do. Some are as far off as a fast one's.
        amount = uniform(crops, 0.2, 0.9) + uniform(crops, 0, 2) * chance(crops, 0.2)
        crops = stretched(shaken(crops, amount.flatten()), 0.5)
        hands, points_px = examples.cut(pictures, crops), to_crop(points_px, crops)
        grounds = others[torch.randint_like(chosen, len(others))]

        def gloved(some: Tensor, points_px: Tensor, grounds: Tensor) -> Tensor:
            cloths = examples.cloths(len(some), HAND_PX)
            return paint_gloves(some, points_px, cloths, grounds, chance(some, 0.4))

        hands = sometimes(0.05, gloved, hands, points_px, grounds)
        hands = sometimes(0.25, _rearranged, hands, points_px, grounds)
        hands = sometimes(0.1, hold_thing, hands, points_px, grounds)
        return sometimes(0.2, smeared, hands, points_px), points_px


def _followed(points_px: Tensor) -> Tensor:
    crops = crops_around(points_px)
    return crops_at(crops[:, :2], crops[:, 2].clamp(14, 600), crops[:, 3])


def _rearranged(hands: Tensor, points_px: Tensor, grounds: Tensor) -> Tensor:
    """Put hands before other things, and give half of them a second hand, behind or in front."""
    masks = silhouettes(hands, points_px)
    seconds, second_masks = moved(torch.cat([hands, masks], 1).roll(1, 0)).split(3, 1)
    second_masks = second_masks * chance(hands, 0.5) * (1 - masks * chance(hands, 0.6))
    return hands.lerp(grounds, (1 - masks) * chance(hands, 0.7)).lerp(seconds, second_masks)


def _excess_entropy(logits: Tensor, chances: Tensor) -> Tensor:
    """Return the cross entropy, less the part that no answer can avoid."""
    return cross_entropy(logits, chances) - cross_entropy(chances.logit(1e-6), chances)


def _unlikeness(ours: Tensor, theirs: Tensor) -> Tensor:
    """Return the share of the variance of their features that ours leave unexplained."""
    ours, theirs = ours.float(), theirs.float()
    return (ours - theirs).square().mean() / theirs.var(0).mean()


def _resampled(block: Tensor, size_px: int) -> Tensor:
    """Bring a block's features to the student's grid. Padding centres each cell on its end."""
    cells = block.shape[-1]
    to_cells = cells * size_px // HAND_PX
    old, new = ((torch.arange(n, device=block.device) + 1) / n for n in (cells, to_cells))
    shares = (1 - (new[:, None] - old).abs() * to_cells).clamp(min=0)
    shares = shares / shares.sum(1, keepdim=True)
    return (shares @ block.float() @ shares.T).half()
