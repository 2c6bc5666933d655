"""Proving each zone by reaching into it, for the sign-off record."""

import socket
from collections.abc import Collection
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

from handtracker.config import Output, load_config
from handtracker.detectors.scene import TaughtScene, scene_path
from handtracker.errors import InputError
from handtracker.history.sign_off import Record, SeenAs
from handtracker.safety.distance import SafetyDistance
from handtracker.station.cameras import about
from handtracker.station.loading import checksums
from handtracker.station.status import Status
from handtracker.station.survey import Survey
from handtracker.wording import Wording

LEAST_S = 10  # to measure the response for, before a tighter limit is proposed
_CAUSES = {"stop": "intrusion", "slow": "slowed", "warning": "approach"}


class Proof:
    """Give `observe` the statuses of a monitor that runs this config on a live source."""

    def __init__(self, config_path: Path) -> None:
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

    def observe(self, status: Status) -> None:
        """A zone is proven once it has gone from clear to tripped, with no fault between.

        It must be by the detector that the zone needs: a bare hand trips it even if depth is blind.
        """
        if status.replay or status.config_checksum != self.config.checksum:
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

    def objection(self, tested: Collection[Output]) -> str | None:
        """Why this cannot be signed off yet. `tested` are the outputs that were seen to switch."""
        if unproven := [zone.name for zone in self.zones if zone.name not in self.proven]:
            return Wording(
                "Zone {zone!r} is not proven: clear it, then reach into it.", zone=unproven[0]
            )
        if self.measured is None:
            return Wording("No response time has been measured: prove the zones on a camera.")
        if untested := [output for output in self.config.outputs if output not in tested]:
            return Wording(
                "The output {name} ({wire}) is not tested: energise it, and see it switch.",
                name=untested[0].name,
                wire=untested[0].label,
            )
        for name, distance in self._distances.items():
            if why := self.surveys[name].too_near(distance):
                return about(name, why)
        return None

    def record(self, by: str, notes: str = "", tested: Collection[Output] = ()) -> Record:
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
            margins_mm={
                f"{name}:{side}" if name else side: round(mm)
                for name, survey in self.surveys.items()
                for side, mm in survey.margins_mm.items()
            },
            machine_stop_ms=self.config.safety.machine_stop_ms,
            zones=dict(self.proven),
            outputs_tested={
                f"{out.name}: {out.label}": out in tested for out in self.config.outputs
            },
        )
