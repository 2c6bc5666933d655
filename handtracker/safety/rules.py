"""Turns a config into the rules that `decide` applies: zones, detectors and time limits."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from handtracker.config import Config, Safety, Zone
from handtracker.config.zones import Level
from handtracker.safety.arming import depth_zones, hands_only_zones
from handtracker.safety.distance import max_input_age_ms
from handtracker.safety.evidence import DetectorId

DEPTH, HANDS, PICTURE = DetectorId("depth"), DetectorId("hands"), DetectorId("picture")


@dataclass(frozen=True)
class ZoneRule:
    """Says which detectors count for one zone."""

    name: str
    camera: str
    level: Level
    sets: tuple[str, ...] | None
    proven_by: frozenset[DetectorId]
    """The zone counts as clear only if all of these detectors find it clear."""
    watched_by: frozenset[DetectorId]
    """The zone counts as occupied if any of these detectors finds something in it."""
    keeps_losses: bool
    """A machine acts on this zone, so a hand that vanishes in it is taken to be there still."""

    @classmethod
    def of(cls, zone: Zone, config: Config) -> "ZoneRule":
        camera = zone.camera or config.camera_names[0]
        hands = DetectorId("hands", camera)
        main_detector = DetectorId("depth", camera) if zone.detect == "anything" else hands
        return cls(
            name=zone.name,
            camera=camera,
            level=zone.level,
            sets=zone.sets,
            proven_by=frozenset({main_detector}),
            watched_by=frozenset({main_detector, hands}),
            keeps_losses=config.acts_on(zone),
        )


@dataclass(frozen=True)
class Rules:
    """The rules of one station, made when the monitor arms. A new detector is added here."""

    safety: Safety
    zones: tuple[ZoneRule, ...]
    max_age_s: Mapping[str, Mapping[DetectorId, float]]
    """For each camera, the detectors that must keep reporting, with their age limits."""
    max_input_age_s: float
    """A reading of an input counts as unknown once it is older than this."""
    inputs: frozenset[str]
    """The names of the inputs that are wired."""
    sets: tuple[str, ...]
    withheld: bool
    """Everything is decided as usual, but the permit stays off."""
    warns_only: bool
    """There is no permit, so nothing is latched and nothing waits for a reset."""

    @classmethod
    def of(cls, config: Config, *, wired: bool = True, withheld: bool = False) -> "Rules":
        """Make the rules for a config.

        If `wired` is false, no input is read, so the zones of all sets count and muting never
        begins. If `withheld` is true, the permit stays off, as during set-up and tests.
        """
        safety = config.safety
        if withheld:  # no machine runs, so there is nothing to reset, mute or feed back
            safety, wired = safety.model_copy(update={"reset": "auto"}), False
        inputs = config.inputs if wired else ()
        return cls(
            safety=safety,
            zones=tuple(ZoneRule.of(z, config) for z in config.zones if z.level != "ignore"),
            max_age_s={
                name: _max_ages_s(name, config.for_camera(name)) for name in config.camera_names
            },
            max_input_age_s=max_input_age_ms(config) / 1000,
            inputs=frozenset(wire.name for wire in inputs),
            sets=tuple(wire.set for wire in inputs if wire.set),
            withheld=withheld,
            warns_only=config.warns_only,
        )

    def zones_at(self, level: Level, sets: Collection[str] | None = None) -> list[ZoneRule]:
        """Return the zones of this level that belong to any of `sets`. None stands for all sets."""
        return [
            zone
            for zone in self.zones
            if zone.level == level
            and (sets is None or zone.sets is None or any(name in sets for name in zone.sets))
        ]


def _max_ages_s(camera: str, own: Config) -> dict[DetectorId, float]:
    # Tracking gets its own, longer age limit only if depth guards every stop zone.
    frame_ms = own.safety.max_frame_age_ms
    hands_ms = frame_ms if hands_only_zones(own) else own.safety.max_hands_age_ms
    by_frame = [PICTURE, DEPTH] if depth_zones(own) else [PICTURE]
    ages_ms = {**dict.fromkeys(by_frame, frame_ms), HANDS: hands_ms}
    return {
        DetectorId(detector.kind, camera): age_ms / 1000 for detector, age_ms in ages_ms.items()
    }
