"""What the landmark models and the teacher are shown, and what they should answer."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from scripts.training.crops import (
    HAND_PX,
    bounds,
    crops_around,
    shaken,
    stretched,
    to_crop,
    to_picture,
)
from scripts.training.distorting import coarsened, cut_by_edge
from scripts.training.examples import Examples, draw
from scripts.training.network import Network
from scripts.training.painting import (
    chance,
    hold_thing,
    paint_gloves,
    paint_scraps,
    recoloured,
    smeared,
    sometimes,
    spoil,
)
from scripts.training.proposals import HardNegatives
from scripts.training.teacher import presence_off_label

MIN_SHARE_IN_VIEW = 0.45  # of its landmarks, for a hand that must be found
TEACHER_SHARE = 0.6  # of a hand's target: paint and dim light can leave nothing to see of it
BATCHES_AT_ONCE = 4  # painting is thousands of small steps, which cost the same for more pictures

# The rows of a batch, in this order.
UNTOUCHED = slice(0, 36)  # plain bare hands, which must come out as in Google's model
SPOILT = slice(36, 52)  # the same in bad light, blurred, cut off or holding something
PAINTED = slice(52, 108)  # the same again, painted as gloves
HARD = slice(108, 140)  # real gloves, and bare hands that only the tuned model could label
BOXED = slice(140, 156)  # hands with a box but no landmarks
NEGATIVES = slice(156, 256)
PLAIN, HANDS = slice(0, PAINTED.stop), slice(0, BOXED.stop)

cross_entropy = partial(functional.binary_cross_entropy_with_logits, reduction="none")


class Batch(NamedTuple):
    pictures: Tensor
    presence: Tensor
    """What the labels say: 0 for every negative."""
    complete: Tensor
    """For each negative, whether its picture's labels rule out a hand."""
    pool_places: Tensor
    shows: Tensor
    """For each hand, from 1 down to 0 as the picture's edge hides it."""
    points_px: Tensor
    crops: Tensor
    boxes: Tensor
    # Google's answers on each plain hand, before it was painted or spoilt.
    landmarks: Tensor
    sure: Tensor
    right: Tensor
    world: Tensor


def batches(examples: Examples, original: Network, negatives: HardNegatives) -> Iterator[Batch]:
    while True:
        with torch.no_grad():
            large = _large_batch(examples, original, negatives)
        for start in range(BATCHES_AT_ONCE):
            yield Batch(*(values[start::BATCHES_AT_ONCE] for values in large))


def presence_targets(batch: Batch, teacher_logits: Tensor) -> Tensor:
    """Blend the labels with the teacher's verdict, which alone decides where there is no label."""
    hands = batch.presence[HANDS].lerp(teacher_logits[HANDS].sigmoid(), TEACHER_SHARE)
    hands[UNTOUCHED] = batch.presence[UNTOUCHED]
    return torch.cat([hands, presence_off_label(teacher_logits[NEGATIVES], batch.complete)])


def landmark_losses(batch: Batch, outputs: list[Tensor], presence: Tensor) -> list[Tensor]:
    found, logits, right, world = outputs
    found_px = found.view(-1, 21, 3)[..., :2]
    care = batch.sure * batch.shows[PLAIN, None]
    care[UNTOUCHED] *= 4
    off_points_px = (found_px[HARD] - batch.points_px[HARD]).abs()
    boxes = batch.boxes[BOXED]
    size_px = (boxes[:, 2:] - boxes[:, :2]).amax(1, keepdim=True)
    off_box = (bounds(to_picture(found_px[BOXED], batch.crops[BOXED])) - boxes).abs() / size_px
    return [
        (care * (found[PLAIN] - batch.landmarks).abs()).mean() / 4,
        (batch.shows[HARD, None, None] * off_points_px).mean() / 25,
        (off_box - 0.15).clamp(min=0).mean(),  # labellers differ on the cuff
        6 * cross_entropy(logits[:, 0], presence).mean(),
        (care * cross_entropy(right[PLAIN], batch.right)).mean() / 2,
        (care * (world[PLAIN] - batch.world).abs()).mean() * 100,
    ]


def _large(rows: slice) -> slice:
    return slice(rows.start * BATCHES_AT_ONCE, rows.stop * BATCHES_AT_ONCE)


def _count(rows: slice) -> int:
    return (rows.stop - rows.start) * BATCHES_AT_ONCE


def _large_batch(examples: Examples, original: Network, negatives: HardNegatives) -> Batch:
    which, crops = _choose_hands(examples)
    hands = examples.cut(examples.hands.picture[which], crops)
    points_px = to_crop(examples.hands.points_px[which], crops)
    landmarks, logits, right, world = original(hands[_large(PLAIN)])

    painted, touched = _large(PAINTED), slice(_large(UNTOUCHED).stop, None)
    grounds = examples.grounds(_count(PAINTED), HAND_PX)
    cloths = examples.cloths(_count(PAINTED), HAND_PX)
    hands[painted] = paint_gloves(
        hands[painted], points_px[painted], cloths, grounds, chance(grounds, 0.4)
    )
    stuff = grounds[torch.randint_like(which[touched], len(grounds))]
    worn = sometimes(0.3, hold_thing, hands[touched], points_px[touched], stuff)
    worn = sometimes(0.15, smeared, worn, points_px[touched])

    pool_places, pictures, negative_crops = negatives.draw(_count(NEGATIVES))
    others = examples.cut(pictures, negative_crops)
    made = len(others) // 6
    others[: made // 2] = examples.grounds(made // 2, HAND_PX)
    others[:made] = paint_scraps(others[:made], cloths[:made], grounds[:made])
    others[made:] = _things_and_smears(others[made:], grounds, points_px)

    seen = spoil(sometimes(0.15, recoloured, torch.cat([worn, others])), streak_px=8)
    seen, in_view = cut_by_edge(coarsened(seen), points_px[touched])
    shows = torch.ones_like(crops[:, 0])
    shows[touched] = ((in_view - MIN_SHARE_IN_VIEW) * 5 + 1).clamp(0, 1)

    presence = torch.full_like(shows, 0.99)
    # Google's presence falls as a hand slips out of its crop, but is too modest on a clear one.
    presence[_large(PLAIN)] = (1.5 * logits[:, 0]).sigmoid()
    presence[_large(BOXED)] = 0.9
    return Batch(
        pictures=torch.cat([hands[_large(UNTOUCHED)], seen]),
        presence=functional.pad(presence * shows, (0, len(others))),
        complete=examples.complete[pictures],
        pool_places=pool_places,
        shows=shows,
        points_px=points_px,
        crops=crops,
        boxes=examples.hands.boxes[which],
        landmarks=landmarks,
        sure=logits.sigmoid(),
        right=right.sigmoid(),
        world=world,
    )


def _choose_hands(examples: Examples) -> tuple[Tensor, Tensor]:
    hands = examples.hands
    sharpness = (hands.size_px / 80).clamp(max=1) * (hands.size_px >= 16)
    weights = examples.weights[hands.picture] * sharpness * (1 + 2 * hands.gloved)
    plain = draw(weights * hands.plain, _count(PLAIN))
    hard = draw(weights * hands.labelled * ~hands.plain, _count(HARD))
    boxed = draw(weights * sharpness * ~hands.labelled, _count(BOXED))  # a blob must not pass
    known = torch.cat([plain, hard])
    crops = torch.cat(
        [crops_around(hands.points_px[known]), hands.crops_of_boxes(boxed, hands.angle[boxed])]
    )
    # Some crops are far off, as those from a doubtful palm or of a fast hand are.
    amount = 1 + 2.5 * chance(crops, 0.2).flatten()
    amount[len(plain) :] = amount[len(plain) :].clamp(1.3, 2.5)
    return torch.cat([known, boxed]), stretched(shaken(crops, amount), 0.3)


def _things_and_smears(pictures: Tensor, grounds: Tensor, hands_px: Tensor) -> Tensor:
    """Treat negatives as the hands were, so that neither a held thing nor blur proves a hand."""
    rows = torch.arange(len(pictures), device=pictures.device)
    points_px = hands_px[rows % len(hands_px)]
    pictures = sometimes(0.15, hold_thing, pictures, points_px, grounds[rows % len(grounds)])
    return sometimes(0.12, smeared, pictures, points_px)
