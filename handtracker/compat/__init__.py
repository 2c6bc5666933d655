"""The modules of geaxgx/depthai_hand_tracker, as a thin layer over our tracker and watchdog."""

from handtracker.compat import (
    HandTracker,
    HandTrackerBpf,
    HandTrackerBpfEdge,
    HandTrackerEdge,
    HandTrackerRenderer,
)

__all__ = [
    "HandTracker",
    "HandTrackerBpf",
    "HandTrackerBpfEdge",
    "HandTrackerEdge",
    "HandTrackerRenderer",
]
