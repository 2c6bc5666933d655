"""The checks that a valid config must also pass before the monitor arms, and starts to guard."""

import json
import math
from collections.abc import Mapping

from handtracker.config import Config, Zone
from handtracker.config.models import Risk
from handtracker.errors import ConfigError
from handtracker.wording import Wording, joined

MAX_FRAME_AGE_MS = 1000
NEAREST_DEPTH_MM = 150  # no OAK measures nearer, so a zone that ends there is a mistake
NEAREST_HAND_MM = 100  # a hand that is nearer than this fills the picture
LEAST_EXTENT_MM = 5
UNITS_MM = {1000: Wording("metres"), 10: Wording("centimetres"), 25.4: Wording("inches")}

# GPIO 0 to 8 are pulled up, and a serial console holds 14 and 15 high. gpiozero also knows each
# by its place on the header and by its wiringPi number.
_HIGH_AT_BOOT = {
    *(f"GPIO{number}" for number in (*range(9), 14, 15)),
    *(f"{of}{n}" for of in ("BOARD", "J8:") for n in (27, 28, 3, 5, 7, 29, 31, 26, 24, 8, 10)),
    *(f"WPI{number}" for number in (30, 31, 8, 9, 7, 21, 22, 11, 10, 15, 16)),
}


def hands_only_zones(config: Config) -> list[Zone]:
    """Return the stop zones that only the hand model guards."""
    return [zone for zone in config.zones if zone.level == "stop" and zone.detect == "hands"]


def tracker_guarded_zones(config: Config) -> list[Zone]:
    """Return the zones that rely on the hand model alone, always or during muting."""
    mutes = any(wire.signal == "muting_a" for wire in config.inputs)
    mutes &= "hand_during_muting" not in config.safety.accept
    return [
        zone
        for zone in config.zones
        if (zone.detect == "hands" and config.acts_on(zone)) or (mutes and zone.level == "stop")
    ]


def depth_zones(config: Config) -> list[Zone]:
    """Return the zones that need depth and a taught scene."""
    return [z for z in config.zones if z.detect == "anything" or z.height_mm is not None]


def risks(config: Config) -> dict[Risk, Wording]:
    """Return the risks of this config, by their names in `accept`. `Survey` adds the scene's."""
    found: dict[Risk, Wording] = {}
    running = [wire for wire in config.outputs if wire.lets_run]
    pulsing = [wire for wire in config.outputs if wire.pulses]
    if running and not pulsing:
        found["no_heartbeat"] = Wording(
            "There is no heartbeat output, so the permit may stay on if this computer fails. "
            "Add a permit pulse."
        )
    if zones := [zone for zone in config.zones if zone.detect == "hands" and config.acts_on(zone)]:
        found["hands_only"] = Wording(
            'Only the hand model guards "{zone}", and it misses gloves and tools.',
            zone=zones[0].name,
        )
    if (age_ms := config.safety.max_frame_age_ms) > MAX_FRAME_AGE_MS:
        found["slow_frames"] = Wording(
            "If the camera fails, the machine runs on blind for {age_ms:g} ms. "
            "Set max_frame_age_ms to {limit_ms} or less.",
            age_ms=age_ms,
            limit_ms=MAX_FRAME_AGE_MS,
        )
    for wire in (wire for wire in running if wire.driver == "gpiozero"):
        if wire.active_low:
            found["active_low_permit"] = Wording(
                "{pin} is active low, so it lets the machine run while the Pi boots or has no "
                "power. Wire it active high.",
                pin=wire.pin,
            )
        elif wire.pin in _HIGH_AT_BOOT:
            found["boot_high_pin"] = Wording(
                "{pin} is high while the Pi boots, which lets the machine run. "
                "Use one of GPIO 9 to 27, other than 14 and 15.",
                pin=wire.pin,
            )
    if any(wire.driver == "serial_relay" for wire in pulsing):
        found["relay_heartbeat"] = Wording(
            "Pulsing wears a mechanical relay out within days. Put the pulses on a pin or a PLC."
        )
    return found


def unsafe_wire(config: Config) -> Wording | None:
    """Describe an output that cannot be made safe, and so cannot be accepted as a risk."""
    for wire in config.outputs:
        if wire.lets_run and (wire.driver, wire.pin) == ("blinka", "D4"):
            return Wording(
                "The FT232H drives D4 high until it is opened, which lets the machine run. "
                "Use one of C0 to C7."
            )
    return None


def uncovered_boundary(config: Config) -> Wording | None:
    """Describe a camera boundary at which the neighbouring camera does not guard, if any."""
    for guard in (guard for guard in config.guards if guard.covered_by):
        assert guard.camera and guard.covered_by
        own, neighbour = config.for_camera(guard.camera), config.for_camera(guard.covered_by)
        if neighbour.hazard is None or not _guarded_sets(own) <= _guarded_sets(neighbour):
            return Wording(
                'Camera "{camera}" relies on "{neighbour}" at a boundary. Mark the hazard for '
                '"{neighbour}" too, and give it a stop zone in the same zone sets.',
                camera=guard.camera,
                neighbour=guard.covered_by,
            )
    return None


def slow_tracking(config: Config) -> Wording | None:
    """Describe why `max_hands_age_ms` is too long, if the hand model alone guards a zone."""
    safety = config.safety
    limit_ms = max(safety.max_frame_age_ms, MAX_FRAME_AGE_MS)
    if safety.max_hands_age_ms <= limit_ms:
        return None
    for own in map(config.for_camera, config.camera_names):
        # A camera with a hands-only stop zone uses `max_frame_age_ms` for tracking instead.
        if (zones := tracker_guarded_zones(own)) and not hands_only_zones(own):
            return Wording(
                'Only the hand model guards "{zone}", always or during muting, and it may be '
                "{age_ms:g} ms late. Set max_hands_age_ms to {limit_ms:g} or less.",
                zone=zones[0].name,
                age_ms=safety.max_hands_age_ms,
                limit_ms=limit_ms,
            )
    return None


def _guarded_sets(config: Config) -> set[str | None]:
    stops = [zone for zone in config.zones if zone.level == "stop"]
    return {name for name in config.set_names or (None,) if any(z.belongs_to(name) for z in stops)}


def likely_unit(length: float, expected_mm: float) -> Wording | None:
    """Guess in which other unit a length was given, or return None if none fits."""
    unit_mm = min(UNITS_MM, key=lambda unit_mm: abs(math.log(length * unit_mm / expected_mm)))
    return UNITS_MM[unit_mm] if length * unit_mm < 1.6 * expected_mm else None


def wrong_unit(config: Config) -> Wording | None:
    """Describe a zone that is so small that its lengths must be in the wrong unit, if any."""
    for zone in config.zones:
        corners = zone.outline_mm or ()
        extent = max((math.dist(a, b) for a in corners for b in corners), default=None)
        around_camera = not any(zone.centre_mm)
        for key, length, least_mm, usual_mm in (
            (
                "radius_mm",
                zone.radius_mm,
                NEAREST_HAND_MM if around_camera else LEAST_EXTENT_MM,
                400,
            ),
            ("far_mm", zone.far_mm, NEAREST_DEPTH_MM, 1500),
            ("height_mm", zone.height_mm, LEAST_EXTENT_MM, 300),
            ("outline_mm", extent, LEAST_EXTENT_MM, 1000),
        ):
            if length is not None and length < least_mm:
                return Wording(
                    'Zone "{zone}" would guard nothing, as its {key} comes to {length:g} mm. '
                    "Give it in mm, not in {unit}.",
                    zone=zone.name,
                    key=key,
                    length=length,
                    unit=likely_unit(length, usual_mm) or UNITS_MM[1000],
                )
    return None


def check_config(config: Config) -> None:
    """Raise ConfigError, with the cure, unless the monitor may arm with this config."""
    if config.warns_only:
        if why := wrong_unit(config):
            raise ConfigError(Wording("Not armed: {why}", why=why))
        return
    if not any(zone.level == "stop" for zone in config.zones):
        raise ConfigError(
            Wording('Not armed: there is no stop zone. Add [[zones]] with level = "stop".')
        )
    if config.safety.reset == "cycle" and all(wire.signal != "at_rest" for wire in config.inputs):
        raise ConfigError(
            Wording(
                "Not armed: a reset by cycle must know when the machine is at rest. "
                'Add [[inputs]] with signal = "at_rest".'
            )
        )
    for check in (wrong_unit, unsafe_wire, uncovered_boundary, slow_tracking):
        if why := check(config):
            raise ConfigError(Wording("Not armed: {why}", why=why))
    check_risks(config, risks(config))


def check_risks(config: Config, run: Mapping[Risk, Wording]) -> None:
    """Raise ConfigError unless the config accepts each of these risks."""
    refused = {name: why for name, why in run.items() if name not in config.safety.accept}
    if refused:
        raise ConfigError(
            Wording(
                "Not armed: {why} To take that risk, put this line under [safety]: {line}",
                why=joined(*refused.values()),
                line=f"accept = {json.dumps([*config.safety.accept, *refused])}",
            )
        )
