"""A press that `decide` runs in lock-step, with its journal, on a clock that a test sets."""

import functools
from datetime import datetime

from handtracker.config import load_config
from handtracker.history.event_builder import EventBuilder
from handtracker.history.journal import journal_path, read_events, store
from handtracker.monitor import Status
from handtracker.safety.distance import ResponseTime
from handtracker.station.loading import Station, StationCamera, checksums
from handtracker.station.survey import Survey
from tests.support import deciding
from tests.support.monitor import PRESS, taught_scene, write_config

MORNING = datetime(2026, 3, 2, 9, 58).astimezone()
AT_REST, MOVING = {"at_rest": True}, {"at_rest": False}
RESTING = '[[inputs]]\nsignal = "at_rest"\ndriver = "gpiozero"\npin = 22\n'
HAZARD = "[hazard]\noutline_mm = [[-50, -100], [50, -100], [50, 0], [-50, 0]]\n"


def station_of(path, source="rgb"):
    """As `load_station` gives, without its slow survey."""
    config = load_config(path)
    settings = config.model_copy(
        update={"camera": config.camera.model_copy(update={"source": source})}
    )
    outlines = {zone.name: zone.polygon for zone in config.zones}
    camera = StationCamera(
        "", config, taught_scene(), settings.camera_settings(), outlines, Survey(config, None)
    )
    return Station(path, config, {"": camera}, checksums(path))


class Shift:
    def __init__(self, folder, start=MORNING, marks=None, tables=PRESS, **safety):
        safety = {"reset": "cycle", "clear_ms": 50, "machine_stop_ms": 100} | safety
        self.path = write_config(folder, tables + RESTING + HAZARD, taught=False, **safety)
        self.station = station_of(self.path)
        self.journal = journal_path(self.path, self.station.config)
        self._event_builder, self._events = EventBuilder(self.station), []
        self._press = deciding.Station(inputs=["at_rest"], **safety)
        self._start_s, self.time_s = start.timestamp(), 0.0
        self._status = functools.partial(
            Status, config_checksum=self.station.checksums[0], **marks or {}
        )
        self.run().run(reset=True)
        self._press.stroke()

    def run(self, seconds=0.1, pins=AT_REST, view=None, nearest_mm=None, worst_ms=60, **scene):
        """Four frames, however long that takes."""
        for _ in range(4):
            resets = self._press.memory.resets
            decision = self._press.step(pins=pins, **scene)
            self.last = self._status(
                time_s=self.time_s,
                unix_time_s=self._start_s + self.time_s,
                seen_by={zone: tuple(by) for zone, by in decision.seen_by.items() if by},
                nearest_mm=nearest_mm,
                response=ResponseTime(40, 200, recent_worst_ms=worst_ms),
                **{k: getattr(decision, k) for k in ("state", "causes", "loading", "at_rest")},
            )
            was_reset = self._press.memory.resets > resets
            self._events += self._event_builder.events(
                self.last, {"": view} if view else {}, was_reset
            )
            self.time_s += seconds / 4
        return self

    def cycle(self, view=None):
        self.run(depth=["near"]).run(depth=["press", "near"], view=view).run(depth=["near"])
        return self.run(pins=MOVING)

    def end(self, power_cut=False):
        """The journal's events, the oldest first."""
        if not power_cut:
            self._events += self._event_builder.last_events(self.last.stopped())
        store.append(self.journal, [(event, None) for event in self._events], 1e8)
        return read_events(self.journal, oldest_first=True)
