"""Teaches the landmark model to give, on a smaller picture, what it gives on the usual one.

The larger model sees the very crop that the smaller one does. So no label is needed, and a crop
may be changed in any way.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle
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
from scripts.training.soap import Soap

FAST_PX = 160
HANDS, LEADS = 768, 256  # painted at once
KEPT_CROPS = 32 * (HANDS + LEADS)
LESSON_CROPS = 256
SHOWINGS = 2  # of each crop, on average, because painting and judging it takes time
SEARCH_ROUNDS = 100
SURE_PRESENCE = 0.7
LEAST_HARDNESS = 0.03
RATE, DECAY_SHARE, WARM_UP_STEPS = 2.5e-3, 0.8, 100
LOSS_SCALE = 256  # keeps small gradients within the range of 16-bit numbers
FIRST_AXES_STEPS, NEW_AXES_EVERY_STEPS = (10, 40, 120), 300
MATCHED_BLOCKS = (1, 5, -1)  # the last of those at 1/8, 1/16 and 1/32 of the picture's size


class Lesson(NamedTuple):
    """Some crops at the student's size, and what the larger model made of them."""

    pictures: Tensor
    landmarks: Tensor
    logits: Tensor
    right_logits: Tensor
    world: Tensor
    features: Tensor
    early_block: Tensor
    middle_block: Tensor
    last_block: Tensor

    def losses(self, student: Network, guidance: Tensor) -> list[Tensor]:
        """`guidance` weighs the inner features. They speed the start, but limit the end."""
        landmarks, logits, right_logits, world = student(self.pictures / 255)
        presence = self.logits.sigmoid()
        care = presence**2 + 0.03  # a doubtful look still gives the crop for the next
        blocks = [student.blocks[number] for number in MATCHED_BLOCKS]
        their_blocks = self.early_block, self.middle_block, self.last_block
        return [
            (care * (landmarks - self.landmarks).abs()).mean() / 2,
            3 * _excess_entropy(logits, presence).mean(),
            (logits - self.logits).abs().mean() / 6,
            (care * _excess_entropy(right_logits, self.right_logits.sigmoid())).mean(),
            (care * (world - self.world).abs()).mean() * 100,
            2 * _unlikeness(student.features[0], self.features),
            guidance * torch.stack(list(map(_unlikeness, blocks, their_blocks))).mean(),
        ]


class Lessons:
    """Searches the pictures as the tracker would, and then paints the crops that it looked at."""

    @torch.no_grad()
    def __init__(self, examples: Examples, palm: Network, landmark: Network) -> None:
        self._examples, self._landmark = examples, landmark
        rounds = [self._search(palm) for _ in range(SEARCH_ROUNDS)]
        pictures, palm_crops, points_px, presence = map(torch.cat, zip(*rounds, strict=True))
        crops = _followed(points_px)
        self._leads = pictures.repeat(2), torch.cat([palm_crops, crops])
        self._hardness = (presence * (1 - presence)).sqrt().repeat(2) + LEAST_HARDNESS
        self._hands = pictures, crops, points_px
        # A picture counts as much whether its hands were found once or often.
        sure = (presence > SURE_PRESENCE).float()
        finds = torch.zeros_like(examples.weights).index_add(0, pictures, sure)
        sharpness = (crops[:, 2] / 110).clamp(max=1) ** 1.5
        variety = examples.weights[pictures] ** 0.3 / (finds[pictures] + 1)
        self._hand_weights = sure * sharpness * variety

    def sized(self, size_px: int) -> Iterator[Lesson]:
        """Draw lessons from the newest crops. Each is written over the last, in the same memory."""
        parts = [self._judge(size_px) for _ in range(KEPT_CROPS // (HANDS + LEADS))]
        kept = [torch.cat(column) for column in zip(*parts, strict=True)]
        lesson = Lesson(*(column[:LESSON_CROPS].clone() for column in kept))
        for oldest in cycle(torch.arange(KEPT_CROPS, device=kept[0].device).split(HANDS + LEADS)):
            for _ in range(SHOWINGS * len(oldest) // LESSON_CROPS):
                chosen = torch.randint(KEPT_CROPS, (LESSON_CROPS,), device=oldest.device)
                for column, shown in zip(kept, lesson, strict=True):
                    shown.copy_(column[chosen])
                yield lesson
            for column, new in zip(kept, self._judge(size_px), strict=True):
                column[oldest] = new

    @torch.no_grad()
    def _judge(self, size_px: int) -> Lesson:
        pictures, landmark = self._paint(), self._landmark
        landmarks, logits, right_logits, world = landmark(pictures)
        small = (255 * functional.interpolate(pictures, size_px, mode="bilinear")).round().byte()
        blocks = [_resampled(landmark.blocks[number], size_px) for number in MATCHED_BLOCKS]
        return Lesson(small, landmarks, logits, right_logits, world, landmark.features[0], *blocks)

    def _search(self, palm: Network) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        examples = self._examples
        emphasis = (3 - 2 * examples.empty.float()) * examples.evenly
        pictures, crops = propose(examples, palm, emphasis)
        first = look(examples, self._landmark, pictures, crops)
        second = look(examples, self._landmark, pictures, _followed(first.points_px))
        return pictures, crops, second.points_px, second.presence

    def _paint(self) -> Tensor:
        chosen = draw(self._hardness, LEADS)
        pictures, crops = (each[chosen] for each in self._leads)
        crops = stretched(shaken(crops, uniform(crops, 0, 1.3).flatten()), 0.4)
        leads = self._examples.cut(pictures, crops)
        hands, points_px = self._paint_hands(leads)
        seen = torch.cat([hands, leads])
        for cells in (4, 9):
            seen = sometimes(0.5, partial(bent, cells), seen)
        seen = sometimes(0.25, sharpened, sometimes(0.04, recoloured, seen))
        seen = sometimes(0.6, partial(spoil, streak_px=8), coarsened(seen))
        return cut_by_edge(seen, points_px)[0].clamp(0, 1)

    def _paint_hands(self, others: Tensor) -> tuple[Tensor, Tensor]:
        examples = self._examples
        chosen = draw(self._hand_weights, HANDS)
        pictures, crops, points_px = (each[chosen] for each in self._hands)
        # Most crops fit as those of a slow hand do. Some are as far off as a fast one's.
        amount = uniform(crops, 0.3, 1.1) + uniform(crops, 0, 2) * chance(crops, 0.25)
        crops = stretched(shaken(crops, amount.flatten()), 0.5)
        hands, points_px = examples.cut(pictures, crops), to_crop(points_px, crops)
        grounds = others[torch.randint_like(chosen, len(others))]

        def gloved(some: Tensor, points_px: Tensor, grounds: Tensor) -> Tensor:
            cloths = examples.cloths(len(some), HAND_PX)
            return paint_gloves(some, points_px, cloths, grounds, chance(some, 0.4))

        hands = sometimes(0.08, gloved, hands, points_px, grounds)
        hands = sometimes(0.35, _rearranged, hands, points_px, grounds)
        hands = sometimes(0.2, hold_thing, hands, points_px, grounds)
        return sometimes(0.3, smeared, hands, points_px), points_px


def distil(student: Network, lessons: Iterator[Lesson], steps: int) -> None:
    """Teach the student, with a rate that warms up, holds, and then falls to nothing."""
    lesson, optimiser = next(lessons), Soap(student.parameters())
    pace, totals = lesson.logits.new_zeros(()), lesson.logits.new_zeros(7)

    def learn() -> None:
        losses = torch.stack(lesson.losses(student, guidance=pace))
        (LOSS_SCALE * losses.sum()).backward()
        optimiser.step(RATE * pace)
        totals.lerp_(losses.detach(), 0.01)

    step = _recorded(learn) if pace.is_cuda else learn
    for number in range(steps):
        pace.fill_(min(number / WARM_UP_STEPS, 1) * min((1 - number / steps) / DECAY_SHARE, 1))
        step()
        if number in FIRST_AXES_STEPS or number % NEW_AXES_EVERY_STEPS == 0:
            optimiser.renew_axes()
        if number % 1000 == 999:
            print(f"  step {number + 1}:", *(f"{mean:.3f}" for mean in totals.tolist()), flush=True)
        next(lessons)


def _recorded(step: Callable[[], None]) -> Callable[[], None]:
    """Record a step as a CUDA graph. Launching its kernels takes longer than running them."""
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        step()  # cuDNN chooses its kernels in the first run
    with torch.cuda.graph(graph, stream=stream):
        step()
    return graph.replay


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
