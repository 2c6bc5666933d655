"""Derive THRESHOLDS, in tracking/portable/searching.py, from the validation pictures.

python -m scripts.training.thresholds DATA ROBOTS    # the folders that train.py takes

For each situation and each weight of the palm, this finds the least evidence that keeps the false
hands within a budget. The weight that then finds most hands wins. It also prints how often a lead
with a given presence is really a hand.
"""

import argparse
from bisect import bisect_left
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from handtracker.tracking.portable.searching import (
    HOPELESS_PRESENCE,
    SECOND_LOOK_SHARE,
    THRESHOLDS,
    Threshold,
    confirmed,
)
from scripts.training.leads import Lead, Searched, search_validation
from scripts.training.splits import ROBOTS

OPERATOR_CLIP = "Thu_Jun_29_19:27:47_2023"  # a validation clip in which a real hand shows
EVIDENCES = [tenths / 10 for tenths in range(-30, 80)]
PALM_WEIGHTS = (1.0, 1.5, 2.0, 2.5)
PRESENCE_BANDS = (0.5, 0.7, 0.8, 0.9, 0.95, 1.01)


class Budget(NamedTuple):
    """The shares of photos and of robots' frames in which these leads may give a false hand."""

    applies: Callable[[Lead], bool]
    photos: float
    robots: float


# In a clip, nearly every search is of the whole picture. A hand that enters must not be late, so
# that budget is the widest on robots. Most of each budget for photos goes on one clip of sheep.
BUDGETS = {
    "photo": Budget(lambda _: True, 1 / 100, 1 / 100),
    "moving": Budget(lambda lead: lead.view == "whole" and not lead.at_edge, 1 / 90, 0),
    "entering": Budget(lambda lead: lead.view == "whole" and lead.at_edge, 1 / 300, 1 / 1000),
    "still": Budget(lambda lead: lead.view == "whole", 1 / 200, 0),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("robots", type=Path)
    args = parser.parse_args()
    report(list(search_validation(args.data, args.robots)))


def report(pictures: list[Searched]) -> None:
    empty = [p for p in pictures if p.complete and not p.kinds and OPERATOR_CLIP not in p.path]
    for situation, budget in BUDGETS.items():
        candidates = [
            _lowest(empty, budget, weight, THRESHOLDS[situation]) for weight in PALM_WEIGHTS
        ]
        best = max(candidates, key=lambda threshold: _hands_found(pictures, threshold))
        print(
            f"{situation}: evidence {best.evidence}, palm weight {best.palm_weight}; "
            f"finds {_hands_found(pictures, best)} of {sum(len(p.kinds) for p in pictures)} hands"
        )
    true = [lead.second for p in pictures for lead in p.leads if lead.hand is not None]
    false = [lead.second for p in empty for lead in p.leads]
    for low, high in pairwise(PRESENCE_BANDS):
        hits, misses = (sum(low <= x.presence < high for x in looks) for looks in (true, false))
        print(f"presence from {low}: {hits / (hits + misses):.0%} of {hits + misses} are hands")


def _lowest(
    empty: list[Searched], budget: Budget, palm_weight: float, present: Threshold
) -> Threshold:
    robots = [picture for picture in empty if picture.path.startswith(ROBOTS)]
    photos = [picture for picture in empty if not picture.path.startswith(ROBOTS)]

    def within_budget(threshold: Threshold) -> bool:
        for pictures, share in ((photos, budget.photos), (robots, budget.robots)):
            false = sum(
                any(budget.applies(lead) and _passes(lead, threshold) for lead in picture.leads)
                for picture in pictures
            )
            if false > share * len(pictures):
                return False
        return True

    thresholds = [
        Threshold(evidence, palm_weight, present.size_weight, present.least_presence)
        for evidence in EVIDENCES
    ]
    return thresholds[bisect_left(thresholds, True, hi=len(thresholds) - 1, key=within_budget)]


def _passes(lead: Lead, threshold: Threshold) -> bool:
    needed = threshold.needed_presence(lead.palm)
    if needed >= HOPELESS_PRESENCE or not lead.first.shows_hand(SECOND_LOOK_SHARE * needed):
        return False
    return confirmed(lead.first, lead.second, needed) is not None


def _hands_found(pictures: list[Searched], threshold: Threshold) -> int:
    found = ({x.hand for x in picture.leads if _passes(x, threshold)} for picture in pictures)
    return sum(len(hands - {None}) for hands in found)


if __name__ == "__main__":
    main()
