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
    crops_around,
    crops_at,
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
from scripts.training.proposals import look, propose

FAST_PX = 128
SEARCH_ROUNDS = 200
HANDS, LEADS = 384, 128  # in a batch
BATCHES_AT_ONCE = 4
SURE_PRESENCE = 0.7
LEAST_HARDNESS = 0.02
MATCHED_BLOCKS = (1, 5, -1)  # the last of those at 1/8, 1/16 and 1/32 of the picture's size


class Lesson(NamedTuple):
    pictures: Tensor
    lead_places: Tensor
    """For the last `LEADS` pictures, their places in the pool of leads."""
    outputs: list[Tensor]
    blocks: list[Tensor]
    features: Tensor


class Lessons:
    """Searches the pictures as the tracker would, and then shows the crops that it looked at."""

    @torch.no_grad()
    def __init__(self, examples: Examples, palm: Network, landmark: Network) -> None:
        self._examples, self._landmark = examples, landmark
        rounds = [self._search(palm) for _ in range(SEARCH_ROUNDS)]
        pictures, palm_crops, points_px, presence = map(torch.cat, zip(*rounds, strict=True))
        crops = _followed(points_px)
        self._leads = pictures.repeat(2), torch.cat([palm_crops, crops])
        self._hardness = (presence * (1 - presence)).sqrt().repeat(2)
        self._hands = pictures, crops, points_px
        # A picture counts as much whether its hands were found once or often.
        sure = (presence > SURE_PRESENCE).float()
        finds = torch.zeros_like(examples.weights).index_add(0, pictures, sure)
        sharpness = (crops[:, 2] / 110).clamp(max=1) ** 1.5
        variety = examples.weights[pictures] ** 0.5 / (finds[pictures] + 1)
        self._hand_weights = sure * sharpness * variety

    def __iter__(self) -> Iterator[Lesson]:
        while True:
            with torch.no_grad():
                pictures, places = self._paint()
            for start in range(BATCHES_AT_ONCE):
                yield self._lesson(pictures[start::BATCHES_AT_ONCE], places[start::BATCHES_AT_ONCE])

    def losses(self, lesson: Lesson, student: Network, size_px: int = FAST_PX) -> list[Tensor]:
        """Show a lesson to the student. The leads that it misjudges come up more often."""
        small = functional.interpolate(lesson.pictures, size_px, mode="bilinear")
        found, logits, right, world = student(small)
        landmarks, their_logits, their_right, their_world = lesson.outputs
        presence = their_logits.sigmoid()
        care = presence**2 + 0.03  # a doubtful look still gives the crop for the next
        wrong = (logits.detach().sigmoid() - presence).abs()[-LEADS:, 0]
        self._hardness[lesson.lead_places] = self._hardness[lesson.lead_places].lerp(wrong, 0.5)
        blocks = [student.blocks[number] for number in MATCHED_BLOCKS]
        return [
            (care * (found - landmarks).abs()).mean() / 2,
            4 * _excess_entropy(logits, presence).mean(),
            (logits - their_logits).abs().mean() / 4,
            (care * _excess_entropy(right, their_right.sigmoid())).mean() * 2,
            (care * (world - their_world).abs()).mean() * 100,
            2 * _unlikeness(student.features[0], lesson.features),
            torch.stack(list(map(_unlikeness, blocks, lesson.blocks))).mean(),
        ]

    @torch.no_grad()
    def _lesson(self, pictures: Tensor, lead_places: Tensor) -> Lesson:
        outputs = self._landmark(pictures)
        blocks = [self._landmark.blocks[number] for number in MATCHED_BLOCKS]
        return Lesson(pictures, lead_places, outputs, blocks, self._landmark.features[0])

    def _search(self, palm: Network) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        examples = self._examples
        pictures, crops = propose(
            examples, palm, (3 - 2 * examples.empty.float()) * examples.evenly
        )
        first = look(examples, self._landmark, pictures, crops)
        second = look(examples, self._landmark, pictures, _followed(first.points_px))
        return pictures, crops, second.points_px, second.presence

    def _paint(self) -> tuple[Tensor, Tensor]:
        """Return the pictures of several batches, and the places of the leads among them."""
        places = draw(self._hardness + LEAST_HARDNESS, LEADS * BATCHES_AT_ONCE)
        pictures, crops = (each[places] for each in self._leads)
        crops = stretched(shaken(crops, uniform(crops, 0, 1.3).flatten()), 0.4)
        leads = self._examples.cut(pictures, crops)
        hands, points_px = self._paint_hands(leads)
        seen = torch.cat([hands, leads])
        for cells in (4, 9):
            seen = sometimes(0.4, partial(bent, cells), seen)
        seen = sometimes(0.25, sharpened, sometimes(0.08, recoloured, seen))
        seen = sometimes(0.65, partial(spoil, streak_px=8), coarsened(seen))
        return cut_by_edge(seen, points_px)[0], places

    def _paint_hands(self, others: Tensor) -> tuple[Tensor, Tensor]:
        examples = self._examples
        chosen = draw(self._hand_weights, HANDS * BATCHES_AT_ONCE)
        pictures, crops, points_px = (each[chosen] for each in self._hands)
        # Most crops fit as those of a slow hand do. Some are as far off as a fast one's.
        amount = uniform(crops, 0.3, 1.2) + uniform(crops, 0, 2) * chance(crops, 0.25)
        crops = stretched(shaken(crops, amount.flatten()), 0.5)
        hands, points_px = examples.cut(pictures, crops), to_crop(points_px, crops)
        grounds = others[torch.randint_like(chosen, len(others))]

        def gloved(some: Tensor, points_px: Tensor, grounds: Tensor) -> Tensor:
            cloths = examples.cloths(len(some), HAND_PX)
            return paint_gloves(some, points_px, cloths, grounds, chance(some, 0.4))

        hands = sometimes(0.1, gloved, hands, points_px, grounds)
        hands = sometimes(0.25, _rearranged, hands, points_px, grounds)
        hands = sometimes(0.15, hold_thing, hands, points_px, grounds)
        return sometimes(0.25, smeared, hands, points_px), points_px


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
    if theirs.ndim == 4:
        shares = _resampling(theirs.shape[-1], ours.shape[-1], ours.device)
        theirs = shares @ theirs @ shares.T
    return (ours - theirs).square().mean() / theirs.var(0).mean()


def _resampling(cells: int, to_cells: int, device: torch.device) -> Tensor:
    """Return each new cell's shares of the old. Padding at the end centres a cell on its end."""
    old, new = ((torch.arange(n, device=device) + 1) / n for n in (cells, to_cells))
    shares = (1 - (new[:, None] - old).abs() * to_cells).clamp(min=0)
    return shares / shares.sum(1, keepdim=True)
