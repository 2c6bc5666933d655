"""Runs the daily test: follows a rod through each stop zone, and says what to do next."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

import numpy as np

from handtracker.cameras.sources.names import is_file
from handtracker.commissioning.sweep import Sweep
from handtracker.config import Config
from handtracker.config.recipes import recipe_name
from handtracker.errors import InputError
from handtracker.history.daily_results import DailyTestResult
from handtracker.safety.daily_test import Outcome
from handtracker.settings import CameraSettings, SimRod
from handtracker.station.cameras import Cameras
from handtracker.station.loading import Station
from handtracker.station.status import Status, View
from handtracker.wording import Wording

STEADY_S = 0.5  # a rod flickers as it crosses the zone's edge, so the sweep begins after this

Phase = Literal["emptying", "entering", "sweeping"]


def with_simulated_rod(config: Config, cameras: Cameras) -> dict[str, CameraSettings]:
    """Return the settings to test with. The simulated press then rests, and offers the rod."""
    settings = {}
    for name, camera in cameras.items():
        stops = [zone for zone in config.for_camera(name).zones if zone.level == "stop"]
        clearance_mm = max((zone.clearance_mm for zone in stops), default=0)
        settings[name] = replace(camera, sim_rod=SimRod(config.safety.min_object_mm, clearance_mm))
    return settings


class DailyTest:
    """The daily test. It needs every status of a monitor that withholds the permit.

    Give the statuses to `observe`, and the views to `see`. Each zone in turn must first be clear,
    and must then see the rod without a break until its map is full.
    """

    def __init__(self, station: Station) -> None:
        if any(map(is_file, station.sources)):
            raise InputError(Wording("A replay tests nothing. Choose a camera."))
        self.station = station
        sweeps = (
            Sweep(camera, zone)
            for camera in station.cameras.values()
            for zone in camera.config.zones
            if zone.level == "stop"
        )
        self.sweeps = list(sweeps)
        if not self.sweeps:
            raise InputError(Wording("There is no stop zone to test."))
        self.sweep = self.sweeps[0]
        """The sweep that is in progress."""
        self.phase: Phase = "emptying"
        self.outcome: Outcome | None = None
        """The outcome. It is None until the test has passed or failed."""
        self._unseen_s = 0.0
        self._begun = self._simulated = self._can_reset = False
        self._view: View | None = None
        self._frame = -1  # the newest that has been judged

    @property
    def wants_reset(self) -> bool:
        """Whether to reset, because a vanished hand keeps a zone from reading clear."""
        return self._can_reset and self.phase == "emptying"

    @property
    def instruction(self) -> Wording:
        """What the user is to do now."""
        zone, rod_mm = self.sweep.zone, self.station.config.safety.min_object_mm
        if self.phase == "emptying":
            return Wording('Take everything out of "{zone}".', zone=zone)
        if self.phase == "sweeping" and self.sweep.mistake == "too_high":
            return Wording("Hold the rod lower: just above the surface, or its clearance.")
        if self.phase == "sweeping" and self.sweep.mistake == "too_thick":
            return Wording(
                "That is too thick. Use a {rod_mm:g} mm rod, and keep your hand away.",
                rod_mm=rod_mm,
            )
        if self.phase == "sweeping":
            return Wording('Sweep slowly until the map is full. Do not leave "{zone}".', zone=zone)
        if self.sweep.by_hand:
            return Wording('Put a bare hand into "{zone}".', zone=zone)
        return Wording('Put the {rod_mm:g} mm rod into "{zone}".', rod_mm=rod_mm, zone=zone)

    def observe(self, status: Status) -> None:
        ours = status.config_checksum == self.station.checksums[0] and not status.replay
        if self.outcome or not ours or "permit_withheld" not in status.notices:
            return
        self._simulated |= status.simulated
        self._can_reset = status.can_reset
        sweep, state = self.sweep, status.zones.get(self.sweep.zone)
        frame = status.cameras.get(sweep.camera, status).frame
        if frame is not None:
            self._frame = frame

        # A tracked hand must not hide that depth has lost the rod.
        detector = "hands" if sweep.by_hand else "depth"
        seen = detector in status.seen_by.get(sweep.zone, ())
        if status.state == "fault":  # nothing is known of that time, so this zone begins again
            self.phase = "emptying"
        if self.phase == "sweeping":
            if not seen and (state == "clear" or not sweep.by_hand):
                self.outcome = "missed"
            elif sweep.share == 1:
                self._next_zone()
        elif self.phase == "entering" and seen:
            if status.time_s - self._unseen_s >= STEADY_S:
                self.phase, self._begun = "sweeping", True
        else:
            if state == "clear":
                self.phase = "entering"
            self._unseen_s = status.time_s
            sweep.seen = np.zeros_like(sweep.seen)

    def see(self, views: Mapping[str, View]) -> None:
        """Take each camera's newest view. One that is skipped only makes the map fill slower."""
        view = views.get(self.sweep.camera)
        if self.outcome or self.phase == "emptying" or view is None or view is self._view:
            return
        # Use only frames that have been judged, so that the map cannot fill before a miss is
        # noticed.
        if view.frame.index <= self._frame:
            self._view = view
            self.sweep.add(view)

    def result(self, by: str) -> DailyTestResult | None:
        """Return what was found, or None if no sweep has begun."""
        if not self._begun:
            return None
        return DailyTestResult(
            outcome=self.outcome or "unfinished",
            by=by.strip(),
            rod_mm=self.station.config.safety.min_object_mm,
            zone=self.sweep.zone,
            maps={sweep.zone: sweep.rows for sweep in self.sweeps},
            checksums=self.station.checksums,
            simulated=self._simulated,
            recipe=recipe_name(self.station.config_path),
        )

    def _next_zone(self) -> None:
        if self.sweep is self.sweeps[-1]:
            self.outcome = "passed"
        else:
            self.sweep, self.phase = self.sweeps[self.sweeps.index(self.sweep) + 1], "emptying"
