"""Proving each zone by reaching into it, for the sign-off record."""

import socket
from collections.abc import Collection
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

from handtracker.cameras.sources.names import is_file
from handtracker.commissioning.wiring import Wire, wires_to_test
from handtracker.config import Output, load_config
from handtracker.detectors.scene import TaughtScene, scene_path
from handtracker.errors import InputError
from handtracker.history.sign_off import Record, SeenAs
from handtracker.safety.distance import SafetyDistance
from handtracker.station.cameras import Cameras, about
from handtracker.station.loading import checksums
from handtracker.station.status import Status
from handtracker.station.survey import Survey
from handtracker.wording import Wording

LEAST_S = 10  # to measure the response for, before a tighter limit is proposed
_CAUSES = {"stop": "intrusion", "slow": "slowed", "warning": "approach"}


def replay_objection(cameras: Cameras) -> Wording | None:
    """Say why these cameras cannot be proven, if any of them is a file."""
    if any(is_file(settings.source) for settings in cameras.values()):
        return Wording("A replay proves nothing. Choose a camera.")
    return None


class Proving:
    """Follows a monitor that withholds the permit, and makes the sign-off record of what it saw.

    Give `observe` every status. `drive_outputs` says that a simulation uses the real wires.
    """

    def __init__(self, config_path: Path, drive_outputs: bool = False) -> None:
        self._drive_outputs = drive_outputs
        self.config = load_config(config_path)
        scenes = {name: scene_path(config_path, name) for name in self.config.camera_names}
        self.surveys = {
            name: Survey(
                self.config.for_camera(name), TaughtScene.load(path) if path.exists() else None
            )
            for name, path in scenes.items()
        }
        self.zones = [zone for zone in self.config.zones if zone.level != "ignore"]
        self.proven: dict[str, SeenAs] = {}
        self._checksums = checksums(config_path)
        self._seen_clear: set[str] = set()
        self.measured: Status | None = None
        """The newest status that has a response time."""

    @property
    def complete(self) -> bool:
        return self.measured is not None and len(self.proven) == len(self.zones)

    @property
    def shorter_frame_age_ms(self) -> int | None:
        """A shorter `max_frame_age_ms` that this station has held, and that shortens T."""
        status = self.measured
        if not (status and status.response and status.time_s > LEAST_S):
            return None
        age_ms = status.response.tightest_age_ms
        return age_ms if 0 < age_ms < self.config.safety.max_frame_age_ms else None

    def observe(self, status: Status) -> None:
        """A zone is proven once it has gone from clear to tripped, with no fault between.

        It must be by the detector that the zone needs: a bare hand trips it even if depth is blind.
        """
        if status.replay or status.config_checksum != self._checksums[0]:
            return
        if status.state in ("fault", "muted"):
            self._seen_clear.clear()
            return
        if status.response:
            self.measured = status
        for zone in self.zones:
            seen = status.zones.get(zone.name)
            if seen == "clear":
                self._seen_clear.add(zone.name)
            elif (seen == "hand" or seen == "object") and zone.name in self._seen_clear:
                by_depth = seen == "object" or "depth" in status.seen_by.get(zone.name, ())
                tripped = f"{_CAUSES[zone.level]}:{zone.name}" in status.causes
                needed = by_depth or zone.detect == "hands"
                if tripped and needed and self.proven.get(zone.name) != "hand":
                    self.proven[zone.name] = seen

    @property
    def distance(self) -> SafetyDistance | None:
        """The longest that any camera needs."""
        distances = filter(None, self._distances.values())
        return max(distances, key=lambda each: each.distance_mm, default=None)

    @property
    def _distances(self) -> dict[str, SafetyDistance | None]:
        """Of the cameras that have a stop zone, or a hazard that wants one."""
        status = self.measured or Status()
        return {
            name: survey.distance(status.response, status.cameras.get(name, status).fps)
            for name, survey in self.surveys.items()
            if survey.config.hazard or any(zone.level == "stop" for zone in survey.config.zones)
        }

    @property
    def wires(self) -> list[Wire]:
        """Those that must pass the wiring test."""
        real = self.measured is not None and not self.measured.simulated
        return wires_to_test(self.config, drive=real or self._drive_outputs)

    def objection(self, tested: Collection[Wire]) -> str | None:
        """Say why this cannot be signed off yet. `tested` passed the wiring test."""
        if unproven := [zone.name for zone in self.zones if zone.name not in self.proven]:
            return Wording(
                "Zone {zone!r} is not proven: clear it, then reach into it.", zone=unproven[0]
            )
        if self.measured is None:
            return Wording("No response time has been measured: prove the zones on a camera.")
        if untested := [wire for wire in self.wires if wire not in tested]:
            return _not_passed(untested[0])
        for name, distance in self._distances.items():
            if why := self.surveys[name].objection(distance):
                return about(name, why)
        return None

    def record(self, by: str, notes: str = "", tested: Collection[Wire] = ()) -> Record:
        """Raises InputError with the `objection`, if there is one."""
        if objection := self.objection(tested):
            raise InputError(objection)
        status = self.measured
        assert status and status.response
        return Record(
            at=datetime.now().astimezone().replace(microsecond=0),
            by=by.strip(),
            notes=notes.strip(),
            computer=socket.gethostname(),
            software_version=version("oak-handtracker"),
            config_checksum=self._checksums[0],
            scene_checksum=self._checksums[1],
            simulated=status.simulated,
            mode=status.mode,
            fps=status.fps,
            response=status.response,
            safety_distance=self.distance,
            machine_stop_ms=self.config.safety.machine_stop_ms,
            zones=dict(self.proven),
            outputs_tested={
                f"{out.name}: {out.label}": out in tested for out in self.config.outputs
            },
        )


def _not_passed(wire: Wire) -> Wording:
    if isinstance(wire, Output):
        return Wording(
            "The output {name} ({wire}) has not passed the wiring test: energise it, and see it "
            "switch.",
            name=wire.name,
            wire=wire.label,
        )
    if wire.signal == "feedback":
        return Wording("The feedback input has not passed the wiring test: test the permit again.")
    return Wording(
        "The input {name} ({wire}) has not passed the wiring test: switch it off and on there.",
        name=wire.name,
        wire=wire.label,
    )
