"""The hand model's evidence. It needs neither depth nor teaching."""

from handtracker.config import Config
from handtracker.detectors.hands.contact import HandJudge
from handtracker.detectors.hands.vanishing import VanishingHands
from handtracker.detectors.scene import TaughtScene
from handtracker.frames import Tracking
from handtracker.safety.arming import hands_only_zones, tracker_guarded_zones
from handtracker.safety.causes import Reason
from handtracker.safety.evidence import Evidence, Finding
from handtracker.safety.rules import HANDS


class HandDetector:
    """Says which zones hold a tracked hand, and where one vanished. Give it all, in order."""

    def __init__(
        self, config: Config, scene: TaughtScene | None, max_hands: int, warns_only: bool = False
    ) -> None:
        self._contact, self._vanishing = HandJudge(config, scene, warns_only), VanishingHands()
        self._all_clear = dict.fromkeys((zone.name for zone in config.zones), Finding.CLEAR)
        # A full tracker is blind to a further hand, which matters where depth does not look.
        self._max_hands, self._is_only_guard = max_hands, bool(hands_only_zones(config))
        self._unsure = {zone.name: Finding.UNKNOWN for zone in tracker_guarded_zones(config)}
        self.nearest_mm: float | None = None
        """From the skin of the nearest hand to a stop zone; infinite with none, None if unknown."""

    def examine(self, tracking: Tracking, captured_s: float) -> Evidence:
        contacts = self._contact.judge(tracking)
        self.nearest_mm = contacts.nearest_mm
        changes = self._vanishing.follow(tracking, captured_s, contacts.touching)
        occupied = contacts.occupied | changes.searched_zones
        full = len(tracking.hands) >= self._max_hands
        otherwise = self._all_clear | self._unsure if full else self._all_clear
        return Evidence(
            HANDS,
            captured_s,
            otherwise | dict.fromkeys(occupied, Finding.OCCUPIED),
            faults=frozenset([Reason.TOO_MANY_HANDS] if full and self._is_only_guard else []),
            lost=frozenset(changes.lost),
            found=frozenset(changes.found),
        )
