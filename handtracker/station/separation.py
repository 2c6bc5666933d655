"""Measures how far a person is from a robot's reach, whether seen or possibly unseen."""

from handtracker.config import Config, Zone
from handtracker.detectors.depth.assessment import Assessment
from handtracker.safety.distance import SafetyDistance
from handtracker.safety.speed import Separation
from handtracker.station.detection import Detection
from handtracker.station.survey import Survey
from handtracker.station.watched_space import WatchedSpace

_WHOLE_PICTURE = ((0, 0), (1, 0), (1, 1), (0, 1))
# A ray that leans by 60 degrees is this many times as long as the height that it falls.
_LEANING = 2


class RobotSeparation:
    """Gives one camera's separation. The robot's reach is the hazard, or else the stop zones."""

    def __init__(self, survey: Survey) -> None:
        self.distance_mm = _search_mm(survey)
        """The nearest that a hand can get to the robot's reach without showing in the depth."""
        marked = survey.detection if survey.config.hazard else None
        self._zones_to_reach_mm = marked.distance_mm if marked else 0.0
        # Over a low zone, a part of the distance to it is height, which leads no farther out.
        self._allowance_mm = _LEANING * _unzoned_height_mm(survey.config) if marked else 0.0

    def separation(self, nearest_mm: float | None, distance: SafetyDistance | None) -> Separation:
        """Return the separation, given the detectors' distance to the stop zones."""
        # From outside the stop zones, the way goes on for at least the detection distance. What is
        # inside one, while muted or in another zone set, may be anywhere.
        if nearest_mm:
            nearest_mm = max(nearest_mm - self._allowance_mm, 0) + self._zones_to_reach_mm
        return Separation(nearest_mm, self.distance_mm, distance)


def _unzoned_height_mm(config: Config) -> float:
    """Return how far below the reach height the lowest stop zone may end."""
    tops_mm = [config.reach_height_mm]
    for zone in config.zones:
        if zone.level == "stop" and (zone.height_mm or zone.near_mm):
            tops_mm.append(zone.height_mm or 0)
    return config.reach_height_mm - min(tops_mm)


def _search_mm(survey: Survey) -> float:
    """Search as for the detection distance, with all that depth can see counted as watched."""
    config, scene, assessment = survey.config, survey.scene, survey.assessment
    stops = [zone for zone in config.zones if zone.level == "stop"]
    if not (assessment and scene and scene.bench and stops):
        return 0.0
    ignored = [z.model_copy(update={"sets": None}) for z in config.zones if z.level == "ignore"]
    picture = Zone(
        name=stops[0].name,  # no `ignore` zone can have this name
        polygon=_WHOLE_PICTURE,
        clearance_mm=min(zone.clearance_mm for zone in stops),
    )
    seeing = config.model_copy(update={"zones": (picture, *ignored)})
    space = WatchedSpace(Assessment(seeing, scene), [picture])
    if config.hazard:
        return Detection(space).distance_mm
    reach = space.touching(assessment.rays[stops[0].name])
    for zone in stops[1:]:
        reach |= space.touching(assessment.rays[zone.name])
    return Detection(space, hazard=reach).distance_mm if reach.any() else 0.0
