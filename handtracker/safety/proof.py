"""The last check before the permit: is each stop zone proven clear?

The rest of `decide` looks for reasons to stop, so a reason that it overlooked would give a permit.
This check demands positive evidence instead, and shares no code with the rest.
"""

from collections.abc import Collection, Mapping

from handtracker.safety.evidence import DetectorId, Evidence, Finding
from handtracker.safety.rules import Rules, ZoneRule


def is_proven(
    rules: Rules,
    zone: ZoneRule,
    evidence: Mapping[DetectorId, Evidence],
    muted: Collection[str],
    now_s: float,
) -> bool:
    """Say whether the machine may run as far as this stop zone is concerned.

    Every detector of its camera must have given fresh evidence without a fault. Each one in the
    zone's `proven_by` must have found it clear, unless the zone is among the `muted`.
    """
    for detector, max_age_s in rules.max_age_s[zone.camera].items():
        newest = evidence.get(detector)
        if newest is None or newest.faults:
            return False
        if not newest.captured_s <= now_s <= newest.proven_s + max_age_s:
            return False
    if zone.name in muted:
        return True
    return all(evidence[detector].about(zone.name) is Finding.CLEAR for detector in zone.proven_by)
