"""The detector that uses the hand model. It works without depth, but uses depth if it can."""

from collections.abc import Callable

from handtracker.config import Config
from handtracker.detectors.depth.background import Background
from handtracker.detectors.hands.contact import ContactFinder
from handtracker.detectors.hands.screening import FalseHandFilter
from handtracker.detectors.hands.vanishing import VanishingHands
from handtracker.frames import DepthMap, Tracking
from handtracker.safety.arming import hands_only_zones, tracker_guarded_zones
from handtracker.safety.causes import Reason
from handtracker.safety.evidence import Evidence, Finding
from handtracker.safety.rules import HANDS


class HandDetector:
    """Reports which zones hold a tracked hand, and where a hand has vanished.

    `background` is that of the taught scene, if there is one. `is_intruded` tells whether depth
    now finds something in a stop zone.
    """

    def __init__(
        self,
        config: Config,
        background: Background | None,
        max_hands: int,
        is_intruded: Callable[[], bool],
        warns_only: bool = False,
        newest_depth_mm: Callable[[], DepthMap | None] = lambda: None,
    ) -> None:
        self.nearest_mm: float | None = None
        """The distance from the nearest hand to a stop zone. Infinite if none, None if unknown."""
        self._screen, self._is_intruded = FalseHandFilter(background), is_intruded
        self._newest_depth_mm = newest_depth_mm
        self._contact = ContactFinder(config, background.scene if background else None, warns_only)
        self._vanishing = VanishingHands()
        self._all_clear = {zone.name: Finding.CLEAR for zone in config.zones}
        # A tracker that follows its maximum of hands cannot see one more. That matters in the zones
        # that depth does not guard.
        self._max_hands = max_hands
        self._unknown_if_full = {z.name: Finding.UNKNOWN for z in tracker_guarded_zones(config)}
        warns_of_hands = warns_only and any(zone.detect == "hands" for zone in config.zones)
        self._fault_if_full = warns_of_hands or bool(hands_only_zones(config))

    def examine(self, tracking: Tracking, captured_s: float) -> Evidence:
        """Return the evidence for each zone from one frame's tracked hands."""
        dismissed = self._screen.dismiss(tracking, self._is_intruded(), self._newest_depth_mm())
        contacts = self._contact.judge(tracking, dismissed)
        self.nearest_mm = contacts.nearest_mm
        changes = self._vanishing.follow(tracking, captured_s, contacts.touching, dismissed)

        full = len(tracking.hands) >= self._max_hands
        zones = self._all_clear | (self._unknown_if_full if full else {})
        zones |= dict.fromkeys(contacts.occupied | changes.searched_zones, Finding.OCCUPIED)
        return Evidence(
            HANDS,
            captured_s,
            zones,
            faults=frozenset([Reason.TOO_MANY_HANDS] if full and self._fault_if_full else []),
            lost=frozenset(changes.lost),
            found=frozenset(changes.found),
        )
