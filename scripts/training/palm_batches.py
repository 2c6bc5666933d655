"""What the palm model is shown, and what it should answer."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from scripts.training.crops import (
    PALM_PX,
    anchors_px,
    any_angle,
    crops_around,
    crops_at,
    crops_from_palms,
    stretched,
    to_crop,
)
from scripts.training.examples import Examples, draw
from scripts.training.landmark_batches import MIN_SHARE_IN_VIEW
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
    uniform,
)
from scripts.training.teacher import Teacher

# The rows of a batch. The first are views of plain bare hands, which get painted as gloves.
PAINTED, HANDS, VIEWS = 56, 168, 256
PALM_POINTS = [0, 5, 9, 13, 17, 1, 2]
FINE_ANCHORS = 2 * (PALM_PX // 8) ** 2
COARSE_FROM_PX = 30  # a palm of this side belongs to the coarse grid
MIN_PALM_PX = 5


class Targets(NamedTuple):
    """For each anchor, its score and its 18 numbers, with their weights."""

    scores: Tensor
    score_weights: Tensor
    boxes: Tensor
    box_weights: Tensor


class PalmBatches:
    def __init__(self, examples: Examples, original: Network, teacher: Teacher) -> None:
        self._examples, self._original, self._teacher = examples, original, teacher
        self._anchors_px = anchors_px(examples.weights.device)
        self._hardness = torch.full_like(examples.weights, 0.3)
        """How strongly the student has lately seen a false palm in each picture."""

    def losses(self, student: Network) -> list[Tensor]:
        """Show the student a new batch, and return its losses."""
        examples = self._examples
        with torch.no_grad():
            hands, pictures, views = self._choose()
            points_px = to_crop(examples.hands.points_px[hands], views[:HANDS], PALM_PX)
            windows = self._windows(points_px)
            clean, seen = self._render(pictures, views, points_px)
            # Where the student sees what Google's model saw, it should also think alike: that
            # model learnt from far more hands than we have.
            untouched, lit = chance(seen, 0.25), _lit(windows)
            seen = torch.lerp(seen, clean, untouched) * lit
            original = self._original(clean * lit)
        boxes, logits = outputs = student(seen)
        with torch.no_grad():
            targets = self._targets(pictures, views, windows, original, outputs)
        logits, wanted = logits[..., 0], targets.scores
        entropy = functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")
        focus = (logits.sigmoid() - wanted).abs().clamp(min=1e-4)
        errors = targets.box_weights * (boxes - targets.boxes).abs()
        unlike = [
            (untouched * (ours.float() - theirs.float()) ** 2).mean() / theirs.float().var()
            for ours, theirs in zip(student.features, self._original.features, strict=True)
        ]
        return [
            4 * (targets.score_weights * focus * entropy).sum() / wanted.sum().clamp(min=1),
            20 * errors.sum() / (targets.box_weights > 0).sum().clamp(min=1),
            4 * torch.stack(unlike).sum(),
        ]

    def _choose(self) -> tuple[Tensor, Tensor, Tensor]:
        """Draw views of hands, from a twentieth of the view to more than it; then of anything."""
        examples, known = self._examples, self._examples.hands
        weights = examples.weights[known.picture] * (known.size_px / 80).clamp(max=1)
        painted = draw(weights * known.plain, PAINTED)
        others = draw(weights * (0.6 + known.labelled + 2.5 * known.gloved), HANDS - PAINTED)
        hands = torch.cat([painted, others])
        side_px = known.size_px[hands, None] * uniform(hands, -0.45, 2.9, 1).exp()
        side_px = side_px.clamp(70, 1500)
        middle_px = known.points_px[hands].mean(1) + side_px * uniform(hands, -0.45, 0.45, 2)
        angle = any_angle(hands) * (0.08 + 0.92 * chance(hands, 0.6).flatten())
        emphasis = (1 + examples.empty) * examples.evenly * (self._hardness + 0.1)
        pictures, views = examples.anywhere(emphasis, VIEWS - HANDS, 120)
        views = torch.cat([crops_at(middle_px, side_px[:, 0], angle), views])
        return hands, torch.cat([known.picture[hands], pictures]), stretched(views, 0.5)

    def _render(self, pictures: Tensor, views: Tensor, points_px: Tensor) -> tuple[Tensor, Tensor]:
        """Return the views as they are, and painted and spoilt."""
        examples = self._examples
        clean = examples.cut(pictures, views, PALM_PX, "black")
        grounds, cloths = examples.grounds(VIEWS, PALM_PX), examples.cloths(PAINTED, PALM_PX)
        # A small picture lies on another, or black borders would be all that far hands have.
        outside = (clean.amax(1, keepdim=True) == 0) * chance(clean, 0.8)
        clean = torch.lerp(clean, grounds.roll(3, 0), outside)
        seen, painted = clean.clone(), slice(PAINTED)
        alone = (examples.hands_in[pictures[painted], 1] < 0).view(-1, 1, 1, 1)
        seen[painted] = paint_gloves(
            clean[painted], points_px[painted], cloths, grounds[painted], alone * chance(alone, 0.4)
        )
        hands = sometimes(0.25, hold_thing, seen[:HANDS], points_px, grounds[:HANDS])
        seen[:HANDS] = sometimes(0.25, smeared, hands, points_px)
        scraps = (VIEWS - HANDS) // 6
        seen[-scraps:] = paint_scraps(clean[-scraps:], cloths[:scraps], grounds[:scraps])
        return clean, spoil(sometimes(0.15, recoloured, seen), streak_px=3)

    def _windows(self, points_px: Tensor) -> Tensor:
        """Choose the part of each view that is not black border. Its edge often cuts the hand."""
        anywhere = uniform(points_px[:1].expand(VIEWS - HANDS, -1, -1), 20, 172, 21, 2)
        low, high = torch.cat([points_px, anywhere]).aminmax(dim=1)
        edge = torch.lerp(low, high, uniform(low, -0.2, 1.2, 2)).repeat(1, 2)
        whole = torch.cat([0 * low, 0 * low + PALM_PX], 1)
        which = torch.randint(9, (len(low), 1), device=low.device)
        cuts = (which == torch.arange(4, device=low.device)) & (
            (edge - whole).abs() < 0.6 * PALM_PX
        )
        return torch.where(cuts, edge.clamp(0, PALM_PX), whole)

    def _targets(
        self,
        pictures: Tensor,
        crops: Tensor,
        windows: Tensor,
        original: list[Tensor],
        student: list[Tensor],
    ) -> Targets:
        """Take Google's answer for a hand that it is sure of, and the labels' for any other."""
        examples, anchors = self._examples, self._anchors_px
        boxes, taught = original[0], original[1][..., 0].sigmoid()
        hands = examples.hands_in[pictures]
        there, labelled = hands >= 0, examples.hands.labelled[hands]
        rows, points_px = self._rows(hands, crops)
        low, high = windows[:, None, None, :2], windows[:, None, None, 2:]
        in_view = ((points_px > low) & (points_px < high)).all(3).float().mean(2)
        side_px = rows[..., 2:3]
        away = (anchors - points_px.mean(2, keepdim=True)).abs().amax(3)
        inside = (away < 1.3 * side_px + 8) & there[..., None]

        due = there & (side_px[..., 0] > MIN_PALM_PX) & (in_view > MIN_SHARE_IN_VIEW)
        missed = due & ((taught[:, None] * inside).amax(2) < 0.7)
        # A palm beyond the edge is announced from the nearest place in view.
        centre = torch.minimum(torch.maximum(rows[..., None, :2], low + 4), high - 4)
        coarse = torch.arange(len(anchors), device=crops.device) >= FINE_ANCHORS
        large = side_px > COARSE_FROM_PX
        reach_px = (0.3 * side_px).clamp(min=8 + 5 * large)
        bump = (-(((anchors - centre).norm(dim=3) / reach_px) ** 4)).exp() * (coarse == large)
        bump, owner = (bump * (missed * (0.8 + 0.1 * labelled))[..., None]).max(1)

        background = self._background(pictures, crops, ~inside.any(1), *student)
        scores = torch.maximum(taught * ~background, bump)
        unknown = (inside & ~due[..., None]).any(1) & (scores < 0.3)

        own = rows.gather(1, owner[..., None].expand(-1, -1, 18))
        own = own - torch.cat([anchors, 0 * anchors, anchors.repeat(1, 7)], 1)
        ours = (bump > taught.clamp(min=0.15))[..., None]
        boxes = torch.where(ours, own, boxes)
        is_box = torch.arange(18, device=crops.device) < 4
        known = ~ours | labelled.gather(1, owner)[..., None] | is_box
        box_weights = known * (scores * (scores > 0.15))[..., None] / boxes[..., 2:3].clamp(min=12)
        return Targets(scores, (1.0 + 0.5 * background) * (1 - 0.9 * unknown), boxes, box_weights)

    def _background(
        self, pictures: Tensor, views: Tensor, free: Tensor, boxes: Tensor, logits: Tensor
    ) -> Tensor:
        """Say which anchors hold no hand. The teacher judges the student's best `free` one."""
        examples = self._examples
        score, suspect = (logits[..., 0].sigmoid() * free).max(1)
        crops = crops_from_palms(boxes, suspect, views)
        verdict = self._teacher(examples.cut(pictures, crops)).logits.sigmoid()
        self._hardness[pictures] = self._hardness[pictures].lerp(score * (1 - verdict), 0.3)
        # Even complete labels leave out a hand now and then.
        everywhere = examples.complete[pictures] & (verdict < 0.7)
        near = (self._anchors_px - self._anchors_px[suspect, None]).abs().amax(2) <= 16
        return free & (everywhere[:, None] | (near & (verdict < 0.1)[:, None]))

    def _rows(self, hands: Tensor, crops: Tensor) -> tuple[Tensor, Tensor]:
        """Return each hand of each view as the model would give its palm, and its landmarks."""
        known, flat = self._examples.hands, hands.flatten()
        crops = crops.repeat_interleave(hands.shape[1], 0)
        points_px, labelled = (
            to_crop(known.points_px[flat], crops, PALM_PX),
            known.labelled[flat],
        )
        around = crops_around(points_px)
        side_px = torch.where(
            labelled, around[:, 2] / 2.6, 0.55 * known.size_px[flat] * PALM_PX / crops[:, 2]
        )[:, None]
        back = torch.stack([-around[:, 3].sin(), around[:, 3].cos()], 1) * side_px / 2
        centre = torch.where(labelled[:, None], around[:, :2] + back, points_px.mean(1))
        rows = torch.cat([centre, side_px, side_px, points_px[:, PALM_POINTS].flatten(1)], 1)
        return rows.view(*hands.shape, 18), points_px.view(*hands.shape, 21, 2)


def _lit(windows: Tensor) -> Tensor:
    axis = torch.arange(PALM_PX, device=windows.device) + 0.5
    across, down = ((axis > windows[:, k, None]) & (axis < windows[:, k + 2, None]) for k in (0, 1))
    return across[:, None, None, :] & down[:, None, :, None]
