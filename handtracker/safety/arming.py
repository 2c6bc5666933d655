"""What a valid config must also be for the monitor to arm with it."""

import json

from handtracker.config import Config, Zone
from handtracker.errors import ConfigError


def hands_only_zones(config: Config) -> list[Zone]:
    """The stop zones that nothing but the hand model guards."""
    return [zone for zone in config.zones if zone.level == "stop" and zone.detect == "hands"]


def depth_zones(config: Config) -> list[Zone]:
    """The zones that need depth and a taught scene."""
    return [z for z in config.zones if z.detect == "anything" or z.height_mm is not None]


def risks(config: Config) -> dict[str, str]:
    """Those that this config runs, by their names in `accept`."""
    found = {}
    outputs = config.outputs
    if any(wire.lets_run for wire in outputs) and not any(wire.pulses for wire in outputs):
        found["no_heartbeat"] = (
            "there is no heartbeat output, so the permit may stay on if this computer fails"
        )
    if zones := hands_only_zones(config):
        found["hands_only"] = (
            f'only the hand model guards "{zones[0].name}", and it misses gloves and tools'
        )
    return found


def check_config(config: Config) -> None:
    if not any(zone.level == "stop" for zone in config.zones):
        raise ConfigError('Not armed: there is no stop zone. Add [[zones]] with level = "stop".')
    refused = {name: why for name, why in risks(config).items() if name not in config.safety.accept}
    if refused:
        raise ConfigError(
            f"Not armed: {'; '.join(refused.values())}. To take that risk, put this line under "
            f"[safety]: accept = {json.dumps([*config.safety.accept, *refused])}"
        )
