"""Combines the evidence of all detectors into a finding for each zone."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from handtracker.safety.causes import Cause, Reason
from handtracker.safety.evidence import DetectorId, Evidence, Finding, Loss
from handtracker.safety.rules import Rules, ZoneRule

# The hand model draws a hand larger than depth sees it, so a leaving hand touches a zone a little
# longer.
WITNESS_WITHIN_S = 0.2


class _MissingHand(NamedTuple):
    loss: Loss
    lost_by: DetectorId
    witnesses: frozenset[DetectorId]
    """The other detectors that saw the hand there. Only they can confirm that it has left."""


@dataclass(frozen=True)
class Knowledge:
    """The evidence that still counts, and the vanished hands that are still missing."""

    now_s: float = -math.inf
    received: Mapping[DetectorId, Evidence] = field(default_factory=dict)
    received_s: Mapping[DetectorId, float] = field(default_factory=dict)
    usable: Mapping[DetectorId, Evidence] = field(default_factory=dict)
    """The evidence that was captured and received since its camera was last blinded."""
    blinded_s: Mapping[str, float] = field(default_factory=dict)
    occupied_s: Mapping[tuple[DetectorId, str], float] = field(default_factory=dict)
    """When each detector last saw something in each zone."""
    missing: frozenset[_MissingHand] = frozenset()

    def after(
        self,
        rules: Rules,
        newest: Mapping[DetectorId, Evidence],
        now_s: float,
        blinded: Collection[str],
    ) -> "Knowledge":
        """Return the knowledge once the newest evidence has been added.

        `blinded` names the cameras that have a blinding fault. Their earlier evidence is dropped.
        """
        new = {
            detector: evidence
            for detector, evidence in newest.items()
            if evidence != self.received.get(detector)
        }
        blinded_s = {**self.blinded_s, **dict.fromkeys(blinded, now_s)}
        usable = {
            detector: evidence
            for detector, evidence in self.usable.items()
            if detector.camera not in blinded
        }
        usable.update(new)
        sightings = {
            (detector, zone): evidence.captured_s
            for detector, evidence in new.items()
            for zone, finding in evidence.zones.items()
            if finding is Finding.OCCUPIED
        }
        known = Knowledge(
            now_s=now_s,
            received={**self.received, **new},
            received_s={**self.received_s, **dict.fromkeys(new, now_s)},
            usable={
                detector: evidence
                for detector, evidence in usable.items()
                if evidence.captured_s >= blinded_s.get(detector.camera, -math.inf)
            },
            blinded_s=blinded_s,
            occupied_s={**self.occupied_s, **sightings},
        )
        return replace(known, missing=known._still_missing(rules, self.missing, new))

    def faults(self, rules: Rules, frozen: Collection[str]) -> set[Cause]:
        """Return the faults of missing, late or worthless evidence."""
        return {
            Cause(fault, camera=camera)
            for camera, max_ages_s in rules.max_age_s.items()
            for fault in self._faults_of_camera(max_ages_s, camera in frozen)
        }

    def valid_until_s(self, rules: Rules) -> dict[str, float]:
        """Return, for each camera, when its evidence becomes too old."""
        return {
            camera: min(
                self.usable[detector].proven_s + max_age_s if detector in self.usable else -math.inf
                for detector, max_age_s in max_ages_s.items()
            )
            for camera, max_ages_s in rules.max_age_s.items()
        }

    def captured_s(self, zones: list[ZoneRule]) -> dict[str, float]:
        """Return, for each camera, the capture time of the oldest evidence these zones need."""
        needed = {detector for zone in zones for detector in zone.proven_by} & self.usable.keys()
        times = sorted(
            ((self.usable[detector].captured_s, detector.camera) for detector in needed),
            reverse=True,
        )
        return {camera: captured_s for captured_s, camera in times}

    def seen_by(self, zone: ZoneRule) -> set[DetectorId]:
        """Return all detectors that see something in the zone, whether or not they count for it."""
        return {
            detector
            for detector, evidence in self.usable.items()
            if evidence.about(zone.name) is Finding.OCCUPIED
        }

    def is_lost_in(self, zone: ZoneRule) -> bool:
        """Say whether a hand has vanished in the zone, and is still missing."""
        return any(hand.loss.zone == zone.name for hand in self.missing)

    def is_free_of_hands(self, zone: ZoneRule) -> bool:
        """Say whether the hand model finds the zone clear. During muting, nothing else counts."""
        return not self.is_lost_in(zone) and all(
            detector in self.usable and self.usable[detector].about(zone.name) is Finding.CLEAR
            for detector in zone.watched_by
            if detector.kind == "hands"
        )

    def can_see_into(self, zone: ZoneRule) -> bool:
        """Say whether every detector in `proven_by` has judged the zone as clear or occupied."""
        return all(
            detector in self.usable
            and self.usable[detector].about(zone.name) is not Finding.UNKNOWN
            for detector in zone.proven_by
        )

    def is_in_doubt(self, zone: ZoneRule) -> bool:
        """Say whether a detector in `proven_by` is waiting for a second frame."""
        needed = zone.proven_by & self.usable.keys()
        return any(self.usable[detector].last_surely_clear_s is not None for detector in needed)

    def finding(self, zone: ZoneRule) -> Finding:
        """Return OCCUPIED if any detector says so, CLEAR if it is proven, and otherwise UNKNOWN."""
        if self.seen_by(zone) & zone.watched_by:
            return Finding.OCCUPIED
        proven = self.can_see_into(zone) and not self.is_lost_in(zone)
        return Finding.CLEAR if proven else Finding.UNKNOWN

    def _faults_of_camera(
        self, max_ages_s: Mapping[DetectorId, float], frozen: bool
    ) -> set[Reason]:
        faults: set[Reason] = set()
        for detector, max_age_s in max_ages_s.items():
            if detector not in self.usable:
                return {*faults, Reason.STARTING}
            if not self._is_within(self.usable[detector].proven_s, max_age_s):
                late = Reason.FRAMES_FROZEN if frozen else self._why_late(detector, max_age_s)
                return {*faults, late}
            faults |= self.usable[detector].faults
        return faults

    def _still_missing(
        self, rules: Rules, before: frozenset[_MissingHand], new: Mapping[DetectorId, Evidence]
    ) -> frozenset[_MissingHand]:
        kept_in = {zone.name for zone in rules.zones if zone.keeps_losses}
        missing = {
            hand
            for hand in before
            if not (hand.lost_by in new and hand.loss.hand in new[hand.lost_by].found)
        }
        missing |= {
            _MissingHand(loss, detector, self._witnesses(loss) - {detector})
            for detector, evidence in new.items()
            for loss in evidence.lost
            if loss.zone in kept_in
        }
        return frozenset(hand for hand in missing if not self._has_left(hand))

    def _witnesses(self, loss: Loss) -> frozenset[DetectorId]:
        return frozenset(
            detector
            for (detector, zone), seen_s in self.occupied_s.items()
            if zone == loss.zone and seen_s >= loss.last_seen_s - WITNESS_WITHIN_S
        )

    def _has_left(self, hand: _MissingHand) -> bool:
        """Say whether a detector that saw the lost hand has since found its zone clear."""
        if any(evidence.faults for evidence in self.usable.values()):
            return False
        return any(
            detector in hand.witnesses
            and evidence.about(hand.loss.zone) is Finding.CLEAR
            and hand.loss.last_seen_s < evidence.captured_s <= self.now_s
            for detector, evidence in self.usable.items()
        )

    def _why_late(self, detector: DetectorId, max_age_s: float) -> Reason:
        if detector.kind == "hands":
            return Reason.HANDS_LATE
        came_late = self.received_s[detector] - self.usable[detector].captured_s > max_age_s / 2
        still_coming = self._is_within(self.received_s[detector], max_age_s)
        return Reason.FRAMES_LATE if came_late and still_coming else Reason.FRAMES_MISSING

    def _is_within(self, since_s: float, limit_s: float) -> bool:
        """Say whether a time is recent enough. A time in the future is not."""
        return since_s <= self.now_s <= since_s + limit_s
