"""Is the stated detection distance true? python -m scripts.benchmarks.detection [--stations N]

Into each random station, an arm that the hand model cannot see reaches along the worst way in and
along random ways. It exits with 1 if the monitor ever trips later than stated, or if the worst way
is more than 150 mm better than stated.
"""

import argparse
import sys
import time
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from handtracker.detectors.depth.detector import DepthDetector
from handtracker.frames import Frame
from handtracker.safety.evidence import Finding
from handtracker.station.survey import Survey
from scripts.benchmarks.random_stations import (
    Points,
    Station,
    length_mm,
    point_along,
    random_station,
)

TOLERANCE_MM = 150
STEP_MM = 8
WIDEST_MM = 90  # of an arm


class Trial:
    """Sends arms into a station, in one zone set, and says where the monitor trips."""

    def __init__(self, station: Station, survey: Survey, zone_set: str | None = None) -> None:
        assessment = survey.set_assessments.get(zone_set or "", survey.assessment)
        assert assessment
        self._station, self._detector = station, DepthDetector(assessment)
        zones = station.config.zones
        self._stops = [z.name for z in zones if z.level == "stop" and z.belongs_to(zone_set)]

    def trip_distance_mm(self, way_mm: Points, width_mm: float) -> float:
        """Return how far the arm's tip is from the hazard when a stop zone trips; 0 if none does.

        Bisection finds a place at which the arm comes into sight. The first such place is no
        nearer to the hazard along the way, so no late trip can be overlooked.
        """
        steps_mm = np.arange(0, length_mm(way_mm), STEP_MM)
        first = bisect_left(steps_mm, True, key=lambda mm: self._trips(way_mm, mm, width_mm))
        if first == len(steps_mm):
            return 0.0
        centre_mm = point_along(way_mm, steps_mm[first])
        return max(self._station.true_distance_mm(centre_mm) - width_mm / 2, 0)

    def trips_in_time(self, way_mm: Points, width_mm: float, stated_mm: float) -> bool:
        """Say whether the arm has tripped a zone when its tip first comes this near the hazard."""
        along_mm, end_mm = 0.0, length_mm(way_mm)
        while along_mm < end_mm:
            centre_mm = point_along(way_mm, along_mm)
            to_go_mm = self._station.true_distance_mm(centre_mm) - width_mm / 2 - stated_mm
            if to_go_mm < 1:
                break
            along_mm += to_go_mm
        earlier_mm = np.arange(min(along_mm, end_mm), 0, -STEP_MM)
        return any(self._trips(way_mm, each_mm, width_mm) for each_mm in earlier_mm)

    def _trips(self, way_mm: Points, along_mm: float, width_mm: float) -> bool:
        workshop = self._station.workshop
        arm = workshop.arm(way_mm, along_mm, width_mm)
        # Doubtful evidence may wait for a second frame, which the response time allows for. The
        # third frame keeps a false stop from passing for a detection.
        self._detector.examine(workshop.frame(arm=arm), 0.0)
        return all(self._is_tripped_by(workshop.frame(arm=arm)) for _ in range(2))

    def _is_tripped_by(self, frame: Frame) -> bool:
        evidence = self._detector.examine(frame, 0.0)
        return any(evidence.about(zone) is not Finding.CLEAR for zone in self._stops)


@dataclass(frozen=True)
class Outcome:
    stated_mm: float
    on_worst_way_mm: float
    late: int
    """On how many of the ways the monitor tripped later than stated."""
    search_s: float
    """Of CPU time, with the way in."""


def examine(seed: int, ways: int) -> Outcome | None:
    """Return None if depth cannot guard this station at all, or no hand can reach its hazard."""
    station = random_station(seed)
    start_s = time.process_time()
    survey = Survey(station.config, station.scene)
    detection = survey.detection
    assessments = filter(None, (survey.assessment, *survey.set_assessments.values()))
    if any(assessment.refusal for assessment in assessments) or not (
        detection and detection.path_mm
    ):
        return None
    search_s = time.process_time() - start_s
    trials = {name: Trial(station, survey, name) for name in station.config.set_names or (None,)}
    path_mm, thinnest_mm = np.array(detection.path_mm, float), 2 * detection.space.radius_mm
    worst_mm = trials[detection.zone_set].trip_distance_mm(path_mm, thinnest_mm)
    stated_mm, rng = detection.distance_mm, np.random.default_rng(seed)
    in_time = [worst_mm >= stated_mm]
    while stated_mm > 0 and len(in_time) <= ways:  # no trip can be later than 0
        if (way_mm := station.random_way_mm(rng)) is not None:
            trial = [*trials.values()][len(in_time) % len(trials)]
            width_mm = rng.uniform(thinnest_mm, WIDEST_MM)
            in_time.append(trial.trips_in_time(way_mm, width_mm, stated_mm))
    return Outcome(stated_mm, round(worst_mm), in_time.count(False), round(search_s, 2))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stations", type=int, default=200)
    parser.add_argument("--ways", type=int, default=20, help="random ones, for each station")
    parser.add_argument("--seed", type=int, default=0, help="of the first station")
    args = parser.parse_args()
    outcomes: list[Outcome] = []
    seed = args.seed
    while len(outcomes) < args.stations:
        outcome = examine(seed, args.ways)
        print(seed, outcome or "refused", flush=True)
        outcomes += filter(None, [outcome])
        seed += 1
    late = sum(each.late for each in outcomes)
    spare_mm = np.array([each.on_worst_way_mm - each.stated_mm for each in outcomes])
    print(
        f"{len(outcomes)} stations; depth could not guard {seed - args.seed - len(outcomes)} more"
    )
    print(f"Stated as 0: {sum(each.stated_mm == 0 for each in outcomes)}")
    print(f"Ways on which the monitor tripped later than stated: {late}")
    print(
        f"True less stated, on the worst way: median {np.median(spare_mm):.0f} mm, most "
        f"{spare_mm.max():.0f} mm, over {TOLERANCE_MM} mm in {np.sum(spare_mm > TOLERANCE_MM)}"
    )
    print(f"The longest search took {max(each.search_s for each in outcomes):.2f} s of CPU time")
    return int(late > 0 or spare_mm.max() > TOLERANCE_MM)


if __name__ == "__main__":
    sys.exit(main())
