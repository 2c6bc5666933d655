"""A quick score on the validation pictures, to compare one stage's networks with another's."""

import torch
from torch import Tensor

from scripts.training.crops import (
    PALM_PX,
    anchors_px,
    bounds,
    crops_around,
    crops_at,
    crops_from_palms,
    overlap,
)
from scripts.training.examples import Examples
from scripts.training.network import Network
from scripts.training.proposals import look
from scripts.training.splits import ROBOTS
from scripts.training.teacher import Teacher

PICTURES_AT_ONCE = 256
PALMS_PER_VIEW = 2
MIN_PALM_SCORE = 0.1
MIN_OVERLAP = 0.25
FALSE_SHARES = (0.003, 0.01, 0.03)
# The x and y of a view's centre, and its side, as shares of the picture: all of it, then tiles.
VIEWS = ((0.5, 0.5, 1), (0.3, 0.3, 0.6), (0.7, 0.3, 0.6), (0.3, 0.7, 0.6), (0.7, 0.7, 0.6))


@torch.no_grad()
def report(examples: Examples, palm: Network, landmark: Network, teacher: Teacher) -> None:
    """Print the gloves found at the thresholds that give fixed shares of photos a false hand."""
    held_out = (examples.weights == 0).nonzero()[:, 0]
    parts = [
        part
        for pictures in held_out.split(PICTURES_AT_ONCE)
        for view in VIEWS
        for part in _search(examples, palm, landmark, teacher, pictures, view)
    ]
    pictures, boxes, palm_logits, logits, verdicts = map(torch.cat, zip(*parts, strict=True))
    hands = examples.hands
    gloves = hands.gloved & (examples.weights[hands.picture] == 0)
    hits = overlap(hands.boxes[gloves, None], boxes) >= MIN_OVERLAP
    hits &= hands.picture[gloves, None] == pictures
    robot = torch.tensor([shoot.startswith(ROBOTS) for shoot in examples.shoots]).to(gloves.device)
    empty = examples.empty & (examples.weights == 0)
    scores = {"presence": logits, "with palm": logits + palm_logits, "teacher": verdicts}
    for name, score in scores.items():
        score = score.masked_fill(palm_logits.sigmoid() < MIN_PALM_SCORE, -99)
        worst = torch.full_like(examples.weights, -99).scatter_reduce(0, pictures, score, "amax")
        best = torch.where(hits, score, -99).amax(1)
        cells = []
        for share in FALSE_SHARES:
            bar = worst[empty & ~robot].quantile(1 - share)
            false_robots = int((worst[empty & robot] > bar).sum())
            cells.append(f"{share:.1%} at {bar:.1f}: {int((best > bar).sum())} ({false_robots})")
        print(f"  {name:10} gloves of {len(best)} (robot frames):", ", ".join(cells))


def _search(
    examples: Examples,
    palm: Network,
    landmark: Network,
    teacher: Teacher,
    pictures: Tensor,
    view: tuple[float, float, float],
) -> list[tuple[Tensor, ...]]:
    extent_px = examples.sizes_px[pictures]
    side_px = view[2] * extent_px.amax(1)
    views = crops_at(extent_px * extent_px.new_tensor(view[:2]), side_px, 0 * side_px)
    boxes, logits = palm(examples.cut(pictures, views, PALM_PX, "black"))
    logits, anchors, found = logits[..., 0], anchors_px(boxes.device), []
    for _ in range(PALMS_PER_VIEW):
        palm_logits, anchor = logits.max(1)
        logits = logits.masked_fill((anchors - anchors[anchor, None]).abs().amax(2) <= 20, -99)
        first = look(examples, landmark, pictures, crops_from_palms(boxes, anchor, views))
        second = look(examples, landmark, pictures, crops_around(first.points_px))
        verdict = teacher(examples.cut(pictures, second.crops)).logits
        presence = second.presence.logit(1e-5)
        found.append((pictures, bounds(second.points_px), palm_logits, presence, verdict))
    return found
