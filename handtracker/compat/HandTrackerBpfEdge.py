# ruff: noqa: N999  (scripts import it by this name)
"""Edge mode with body pre-focusing."""

from dataclasses import dataclass

from handtracker.compat import HandTrackerBpf as body  # noqa: N813
from handtracker.compat import HandTrackerEdge as edge  # noqa: N813


@dataclass(eq=False, kw_only=True)
class HandTrackerBpf(edge.HandTracker, body.HandTrackerBpf):
    pass
