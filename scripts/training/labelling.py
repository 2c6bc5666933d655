"""Finds the hands that have no box, and gives landmarks to those that have only a box."""

import math

import torch

from scripts.training.crops import bounds, crops_around, overlap, to_picture
from scripts.training.examples import Examples, Hands
from scripts.training.network import Network
from scripts.training.painting import toned
from scripts.training.proposals import look, propose
from scripts.training.teacher import Teacher

TURNS, TONES, KEPT_LOOKS = 8, 4, 5
HANDS_AT_ONCE = 32
MIN_HAND_PX = 16
SURE_VERDICT, SOME_PRESENCE = 0.96, 0.5


@torch.no_grad()
def discover(
    examples: Examples, palm: Network, landmark: Network, teacher: Teacher, rounds: int
) -> None:
    """Add the proposals in partly labelled pictures that the teacher is sure are hands."""
    before = len(examples.hands.picture)
    for _ in range(rounds):
        pictures, crops = propose(examples, palm, ~examples.complete)
        first = look(examples, landmark, pictures, crops)
        second = look(examples, landmark, pictures, crops_around(first.points_px))
        crops = crops_around(second.points_px)
        verdict = teacher(examples.cut(pictures, crops)).logits.sigmoid()
        new = (verdict > SURE_VERDICT) & (second.presence > SOME_PRESENCE)
        new &= ~examples.near_a_hand(pictures, crops) & (crops[:, 2] > 1.5 * MIN_HAND_PX)
        # One hand to a picture in each round, so that none is added twice.
        by_picture = dict(zip(pictures[new].tolist(), new.nonzero()[:, 0].tolist(), strict=True))
        rows = list(by_picture.values())
        margin_px = 0.04 * crops[rows, 2:3] * crops.new_tensor([-1, -1, 1, 1])
        boxes = bounds(second.points_px[rows]) + margin_px
        found = Hands.from_boxes(pictures[rows], boxes, torch.zeros_like(new[rows]))
        examples.set_hands(examples.hands.joined(found))
    print(f"{len(examples.hands.picture) - before} hands were discovered")


@torch.no_grad()
def label(examples: Examples, landmark: Network, among: torch.Tensor) -> None:
    """Look at these boxes from many turns and in several tones. Keep what three looks agree on."""
    hands = examples.hands
    todo = among & ~hands.labelled & (hands.size_px >= MIN_HAND_PX)
    todo = (todo & (examples.weights[hands.picture] > 0)).nonzero()[:, 0]
    # The last batch is filled up with repeats: each new batch size costs the GPU a slow set-up.
    todo = torch.cat([todo, todo[:1].repeat(-len(todo) % HANDS_AT_ONCE)])
    for which in todo.view(-1, HANDS_AT_ONCE):
        points_px, score = _best_looks(examples, landmark, which)
        apart_px = (points_px[:, :, None] - points_px[:, None]).norm(dim=-1).mean(-1)
        close = apart_px < 0.07 * hands.size_px[which, None, None]
        agreeing = close * (score * (score > 0.8))[:, None]
        support, best = agreeing.sum(2).max(1)
        rows = torch.arange(len(which), device=which.device)
        weights = agreeing[rows, best][..., None, None]
        agreed_px = (points_px * weights).sum(1) / weights.sum(1).clamp(min=1e-6)
        hands.labelled[which] = sure = support > 2
        hands.points_px[which[sure]] = agreed_px[sure]
        hands.angle[which] = crops_around(points_px[rows, score.argmax(1)])[:, 3]
    for kind, mask in (("gloved", hands.gloved), ("other", ~hands.gloved)):
        print(f"{int((hands.labelled & mask).sum())} of {int(mask.sum())} {kind} have landmarks")


def _best_looks(
    examples: Examples, landmark: Network, which: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the landmarks and scores of each hand's best looks, after following each a while."""
    hands, count = examples.hands, len(which)
    looks = torch.arange(TURNS * TONES, device=which.device)
    each, tones = which.repeat_interleave(len(looks)), (looks // TURNS).repeat(count)
    crops = hands.crops_of_boxes(each, (looks * 2 * math.pi / TURNS).repeat(count))
    for step in range(4):
        found, logits, *_ = landmark(toned(examples.cut(hands.picture[each], crops), tones))
        points_px = to_picture(found.view(-1, 21, 3)[..., :2], crops)
        score = logits[:, 0].sigmoid() * (overlap(bounds(points_px), hands.boxes[each]) > 0.35)
        if step == 0:
            best = score.view(count, -1).topk(KEPT_LOOKS).indices
            kept = (best + len(looks) * torch.arange(count, device=best.device)[:, None]).flatten()
            each, tones, points_px = each[kept], tones[kept], points_px[kept]
        crops = crops_around(points_px)
    return points_px.view(count, KEPT_LOOKS, 21, 2), score.view(count, KEPT_LOOKS)
