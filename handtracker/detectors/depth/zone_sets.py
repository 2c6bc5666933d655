"""Depth detection where some `ignore` zones belong to some zone sets only."""

from collections.abc import Mapping
from dataclasses import replace

from handtracker.detectors.depth.assessment import Assessment
from handtracker.detectors.depth.detector import DepthDetector
from handtracker.frames import Capture
from handtracker.safety.evidence import Evidence


class DepthInZoneSets(DepthDetector):
    """Judges every frame for every set, so that the machine can select another at any moment."""

    def __init__(self, assessment: Assessment, of_sets: Mapping[str, Assessment]) -> None:
        """Set up a detector for `assessment`, and for each zone set that ignores more."""
        super().__init__(assessment)
        self._of_sets = {name: DepthDetector(each) for name, each in of_sets.items()}

    def examine(self, capture: Capture, captured_s: float) -> Evidence:
        in_sets = {name: each.examine(capture, captured_s) for name, each in self._of_sets.items()}
        return replace(super().examine(capture, captured_s), in_sets=in_sets)
