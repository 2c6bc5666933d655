"""The losses and the loop. Google's frozen model sees a bare hand, and its copy sees a glove."""

import json
import math
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from network import Network
from painting import chance, field, paint_gloves, spoil, uniform
from torch import Tensor
from torch.nn import functional

from examples import HAND_PX, SIDE_PX, Examples, crops_around, to_crop, to_picture

PALM_PX = 192
PALM_POINTS = [0, 5, 9, 13, 17, 1, 2]
LANDMARK_RATE, PALM_RATE = 4e-4, 8e-4

cross_entropy = partial(functional.binary_cross_entropy_with_logits, reduction="none")


def tune_both(pack_path: Path, output: Path, size: str, seconds: float, batch: int) -> None:
    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = True
    device = "cuda" if torch.cuda.is_available() else "cpu"
    pack = dict(np.load(pack_path))
    about = json.loads(str(pack["about"]))
    examples = Examples(pack, about["entries"], device)

    def load(name: str) -> Network:
        return Network(name, about["graphs"][name], pack, device)

    examples.label(load("landmark_full"))
    teacher, student = load(f"landmark_{size}"), load(f"landmark_{size}")
    loss = partial(landmark_loss, examples, teacher, student, batch)
    train(student, loss, LANDMARK_RATE, 0.15 * seconds)
    examples.label(student)  # it now finds gloves that its teacher could not
    train(student, loss, LANDMARK_RATE, 0.45 * seconds)
    student.save(output / f"landmark_{size}.tuning.npz")
    teacher, student = load(f"palm_{size}"), load(f"palm_{size}")
    train(student, partial(palm_loss, examples, teacher, student, batch), PALM_RATE, 0.4 * seconds)
    student.save(output / f"palm_{size}.tuning.npz")


def train(
    student: Network, losses: Callable[[], list[Tensor]], rate: float, seconds: float
) -> None:
    cuda = torch.cuda.is_available()
    optimiser = torch.optim.AdamW(student.parameters(), rate, weight_decay=0.3, fused=cuda)
    scaler, started_s, steps = (
        torch.amp.GradScaler(init_scale=256, enabled=cuda),
        time.monotonic(),
        0,
    )
    while (done := (time.monotonic() - started_s) / seconds) < 1:
        steps += 1
        optimiser.param_groups[0]["lr"] = (
            rate * min(steps / 50, 1) * (1 + math.cos(math.pi * done)) / 2
        )
        parts = losses()
        optimiser.zero_grad()
        scaler.scale(torch.stack(parts).sum()).backward()
        scaler.unscale_(optimiser)
        torch.nn.utils.clip_grad_norm_(student.parameters(), 1.0)
        scaler.step(optimiser)
        scaler.update()
        if steps % 200 == 1:
            print(
                f"step {steps}, {done:.0%}:", *(f"{part.item():.3f}" for part in parts), flush=True
            )


def draw(weights: Tensor, count: int) -> Tensor:
    return torch.multinomial(weights.float() + 1e-12, count, replacement=True)


def shaken(crops: Tensor, amount: Tensor) -> Tensor:
    noise = torch.randn_like(crops) * amount[:, None]
    middle = crops[:, :2] + 0.05 * noise[:, :2] * crops[:, 2:3]
    return torch.cat(
        [
            middle,
            crops[:, 2:3] * (0.13 * noise[:, 2:3] + 0.04).exp(),
            crops[:, 3:] + 0.2 * noise[:, 3:],
        ],
        1,
    )


def near_a_hand(examples: Examples, pictures: Tensor, crops: Tensor) -> Tensor:
    hands = examples.hands_in[pictures]
    boxes, middle = examples.boxes[hands], crops[:, None, :2]
    away = torch.maximum(boxes[..., :2] - middle, middle - boxes[..., 2:]).amax(2)
    # A hand that is a speck in the crop is not what the crop shows.
    large = examples.size_px[hands] > crops[:, 2:3] / 8
    return ((away < 0.3 * crops[:, 2:3]) & large & (hands >= 0)).any(1)


def background_crops(examples: Examples, count: int) -> tuple[Tensor, Tensor]:
    """Pictures and crops with no hand near the middle, as far as the labels are complete."""
    empty = examples.hands_in[:, 0] < 0
    pictures = draw(examples.complete * (1 + 1.5 * empty), 3 * count)
    sides = uniform(pictures, 3.3, 6.0, 1).exp()
    crops = torch.cat(
        [uniform(pictures, 20, SIDE_PX - 20, 2), sides, uniform(pictures, 0, 6.283, 1)], 1
    )
    kept = near_a_hand(examples, pictures, crops).float().argsort(stable=True)[:count]
    return pictures[kept], crops[kept]


def landmark_loss(
    examples: Examples, teacher: Network, student: Network, batch: int
) -> list[Tensor]:
    bare_n, gloved_n, none_n = (max(1, round(batch * s)) for s in (0.52, 0.16, 0.32))
    sharpness = (examples.size_px / 100).clamp(max=1)
    hands = draw(examples.labelled * ~examples.gloved * sharpness, bare_n)
    # Some crops are far off, so that presence still falls as a hand slips away.
    crops = shaken(crops_around(examples.points_px[hands]), 1 + 3 * chance(hands, 0.15).flatten())
    clean = examples.cut(examples.picture_of[hands], crops)
    points_px, mirrored = to_crop(examples.points_px[hands], crops), chance(hands, 0.5)
    clean = torch.lerp(clean, clean.flip(3), mirrored)
    points_px[..., 0] = torch.lerp(
        points_px[..., 0], HAND_PX - points_px[..., 0], mirrored[:, 0, 0]
    )
    painted = chance(hands, 0.55)
    bare = spoil(
        paint_gloves(clean, points_px, painted), torch.maximum(painted, chance(hands, 0.4))
    )

    gloves = draw(examples.labelled * examples.gloved * sharpness, gloved_n)
    glove_crops = shaken(
        crops_around(examples.points_px[gloves]), torch.full_like(gloves, 1.3, dtype=torch.float32)
    )
    real = examples.cut(examples.picture_of[gloves], glove_crops)
    real = torch.lerp(real, real[:, torch.randperm(3)], chance(real, 0.3))

    with torch.no_grad():
        taught = teacher(clean)
        none = hard_negatives(examples, student, none_n)
    found, presence, right, world = student(torch.cat([bare, spoil(real, chance(real, 0.7)), none]))

    sure = taught[1].sigmoid()
    care = sure * (2.5 - 1.5 * painted[:, 0, 0])  # a bare hand must come out as it did
    of_gloves = found[bare_n:-none_n].view(-1, 21, 3)[..., :2]
    wanted = torch.cat([sure, sure.new_full((gloved_n, 1), 0.98), sure.new_zeros(none_n, 1)])
    return [
        (care * (found[:bare_n] - taught[0]).abs()).mean() / 4,
        (of_gloves - to_crop(examples.points_px[gloves], glove_crops)).abs().mean() / 25,
        2 * cross_entropy(presence, wanted).mean(),
        (care * cross_entropy(right[:bare_n], taught[2].sigmoid())).mean() / 2,
        (care * (world[:bare_n] - taught[3]).abs()).mean() * 100,
    ]


def hard_negatives(examples: Examples, student: Network, count: int) -> Tensor:
    """The tracker looks again where a first look saw most of a hand, and so does this."""
    pictures, crops = background_crops(examples, 5 * count)
    found, presence, *_ = student(examples.cut(pictures, crops))
    likeliest = presence[:, 0].topk(2 * count).indices
    pictures, crops = pictures[likeliest], crops[likeliest]
    again = crops_around(to_picture(found[likeliest].view(-1, 21, 3)[..., :2], crops))
    again = torch.where(near_a_hand(examples, pictures, again)[:, None], crops, again)
    none = examples.cut(pictures, again)
    # There are few pictures without hands, so make more: in other colours, mirrored, and mixed.
    none = torch.lerp(none, none[:, torch.randperm(3)], chance(none, 0.3))
    none = torch.lerp(none, 1 - none, chance(none, 0.15))
    none = torch.lerp(none, none.roll(1, 0).flip(3), (field(none, 6) > 0.3) * chance(none, 0.25))
    none = spoil(with_scraps(none), chance(none, 0.4))
    return none[student(none)[1][:, 0].topk(count).indices]


def with_scraps(pictures: Tensor) -> Tensor:
    """Glove stuff in shapes that are no hand, so that the paint alone proves nothing."""
    side = pictures.shape[-1]
    places = uniform(pictures, 0.2 * side, 0.8 * side, 2, 2)
    along = uniform(pictures, 0, 1, 21, 1)
    along[:, 0], along[:, 9] = 0, 1
    return paint_gloves(
        pictures, torch.lerp(places[:, :1], places[:, 1:], along), chance(pictures, 0.12)
    )


def palm_loss(examples: Examples, teacher: Network, student: Network, batch: int) -> list[Tensor]:
    none_n = max(1, batch // 4)
    weights = (examples.size_px / 90).clamp(max=1) * (0.1 + examples.labelled)
    hands = draw(weights, batch - none_n)
    # Hands from a twelfth of the view to more than all of it.
    sides = (examples.size_px[hands, None] * uniform(hands, -0.45, 2.5, 1).exp()).clamp(
        50, 3 * SIDE_PX
    )
    middle = (examples.boxes[hands, :2] + examples.boxes[hands, 2:]) / 2 + sides * uniform(
        hands, -0.3, 0.3, 2
    )
    angle = uniform(hands, -math.pi, math.pi, 1) * (0.08 + 0.92 * chance(hands, 0.5)[:, 0, 0])
    pictures, crops = background_crops(examples, none_n)
    crops[:, 2] = crops[:, 2].clamp(min=120)
    pictures = torch.cat([examples.picture_of[hands], pictures])
    crops = torch.cat([torch.cat([middle, sides, angle], 1), crops])
    clean = examples.cut(pictures, crops, PALM_PX, "zeros")
    with torch.no_grad():
        # A small picture lies on another, or black borders would be all that far hands have.
        ground_pictures, ground_crops = background_crops(examples, batch)
        ground = examples.cut(ground_pictures, ground_crops, PALM_PX)
        outside = (clean.amax(1, keepdim=True) == 0) & (
            examples.hands_in[ground_pictures, 0] < 0
        ).view(-1, 1, 1, 1)
        clean = torch.where(outside, ground, clean)
        taught_boxes, taught_logits = teacher(clean)
        wanted, weight, boxes, box_weight = palm_targets(
            examples, pictures, crops, taught_boxes, taught_logits[..., 0].sigmoid()
        )
    paintable = (examples.labelled & ~examples.gloved)[hands].view(-1, 1, 1, 1) * chance(hands, 0.6)
    points_px = to_crop(examples.points_px[hands], crops[:-none_n], PALM_PX)
    seen = torch.cat(
        [paint_gloves(clean[:-none_n], points_px, paintable), with_scraps(clean[-none_n:])]
    )
    found, logits = student(spoil(seen, chance(seen, 0.7)))
    logits = logits[..., 0]
    focus = (logits.sigmoid() - wanted).abs().clamp(min=1e-4) ** 1.5
    return [
        4 * (weight * focus * cross_entropy(logits, wanted)).sum() / wanted.sum().clamp(min=1),
        2 * (box_weight * (found - boxes).abs()).sum() / (box_weight > 0).sum().clamp(min=1) * 10,
    ]


def palm_targets(
    examples: Examples, pictures: Tensor, crops: Tensor, taught_boxes: Tensor, taught: Tensor
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """For each anchor, its score and its 18 numbers, with their weights.

    They are the teacher's for a hand that it finds, and from the labels for one that it misses.
    """
    grids = [
        ((torch.arange(PALM_PX // step, device=crops.device) + 0.5) * step, n)
        for step, n in ((8, 2), (16, 6))
    ]
    anchors = torch.cat(
        [torch.cartesian_prod(a, a).flip(1).repeat_interleave(n, 0) for a, n in grids]
    )
    coarse = torch.arange(len(anchors), device=crops.device) >= 2 * len(grids[0][0]) ** 2
    hands = examples.hands_in[pictures]
    there, each, flat = hands >= 0, crops.repeat_interleave(hands.shape[1], 0), hands.flatten()
    points = to_crop(examples.points_px[flat], each, PALM_PX)
    around, labelled = crops_around(points), examples.labelled[hands]
    box_middle = to_crop(
        (examples.boxes[flat, None, :2] + examples.boxes[flat, None, 2:]) / 2, each, PALM_PX
    )[:, 0]
    size = examples.size_px[flat] * PALM_PX / each[:, 2]
    side = torch.where(labelled.flatten(), around[:, 2] / 2.6, 0.55 * size)
    back = torch.stack([-around[:, 3].sin(), around[:, 3].cos()], 1) * side[:, None] / 2
    centre = torch.where(labelled.view(-1, 1), around[:, :2] + back, box_middle)
    rows = torch.cat(
        [centre, side[:, None].expand(-1, 2), points[:, PALM_POINTS].flatten(1)], 1
    ).view(*hands.shape, 18)
    side, size = side.view(*hands.shape, 1), size.view(*hands.shape, 1)

    inside = (
        (anchors - box_middle.view(*hands.shape, 1, 2)).abs().amax(3) < 0.6 * size + 8
    ) & there[..., None]
    apart = (anchors - rows[..., None, :2]).norm(dim=3)
    bump = (-((apart / (0.3 * side).clamp(min=8 + 5 * (side > 30))) ** 4)).exp() * (
        coarse == (side > 30)
    )
    seen = (
        there & (side[..., 0] > 6) & (rows[..., :2] > 0).all(2) & (rows[..., :2] < PALM_PX).all(2)
    )
    missed = seen & (
        ((taught[:, None] * inside).amax(2) < 0.6) | (examples.gloved[hands] & labelled)
    )
    bump, owner = (bump * (missed * (0.35 + 0.55 * labelled))[..., None]).max(1)
    background = examples.complete[pictures, None] & ~inside.any(1)
    wanted = torch.maximum(taught * ~background, bump)

    own = rows.gather(1, owner[..., None].expand(-1, -1, 18))
    own = own - torch.cat([anchors, 0 * anchors, anchors.repeat(1, 7)], 1)
    ours = (bump > 0.2)[..., None]
    boxes = torch.where(ours, own, taught_boxes)
    known = (
        ~ours | labelled.gather(1, owner)[..., None] | (torch.arange(18, device=crops.device) < 4)
    )
    box_weight = known * (wanted * (wanted > 0.2))[..., None] / boxes[..., 2:3].clamp(min=12)
    return wanted, torch.where(background, 2.0, 1.0), boxes, box_weight
