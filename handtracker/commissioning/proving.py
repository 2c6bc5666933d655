"""Proves each zone as the user reaches into it, for the sign-off record."""

import socket
from collections.abc import Collection, Mapping
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

from handtracker.cameras.sources.names import is_file
from handtracker.commissioning.boundaries import BoundaryTest
from handtracker.commissioning.daily_test import with_simulated_rod
from handtracker.commissioning.wiring import Wire, wires_to_test
from handtracker.config import Config, Output, Zone, load_config
from handtracker.detectors.scene import TaughtScene, scene_path
from handtracker.errors import InputError
from handtracker.history.report import write_sign_off_page
from handtracker.history.sign_off import SeenAs, SignOffRecord, WayIn, save_record
from handtracker.safety.distance import SafetyDistance
from handtracker.station.cameras import Cameras, with_camera_name
from handtracker.station.loading import checksums
from handtracker.station.status import Status, View
from handtracker.station.survey import Survey
from handtracker.wording import Wording

LEAST_S = 10  # how long to measure the response before proposing a tighter limit
_CAUSES = {"stop": "intrusion", "slow": "slowed", "warning": "approach"}


def replay_objection(cameras: Cameras) -> Wording | None:
    """Say why these cameras cannot be proven, if any of them is a file."""
    if any(is_file(settings.source) for settings in cameras.values()):
        return Wording("A replay proves nothing. Choose a camera.")
    return None


def for_proving(config: Config, cameras: Cameras) -> Cameras:
    """Return the settings to prove with. A simulated press offers a rod for its boundaries."""
    has_boundaries = any(guard.covered_by for guard in config.guards)
    return with_simulated_rod(config, cameras) if has_boundaries else cameras


class Proving:
    """Follows a monitor that withholds the permit, and makes the sign-off record of what it saw.

    Give `observe` every status, and `see` the views. `drive_outputs` says that a simulation uses
    the real wires. Making one takes seconds, because it searches for the worst ways in.
    """

    def __init__(self, config_path: Path, drive_outputs: bool = False) -> None:
        self._config_path, self._drive_outputs = config_path, drive_outputs
        self.config = load_config(config_path)
        scenes = {name: scene_path(config_path, name) for name in self.config.camera_names}
        self.surveys = {
            name: Survey(
                self.config.for_camera(name), TaughtScene.load(path) if path.exists() else None
            )
            for name, path in scenes.items()
        }
        self._ways_in = {
            name: WayIn.of(survey.detection)
            for name, survey in self.surveys.items()
            if survey.detection
        }
        self._boundary_test = BoundaryTest(
            self.config, {name: survey.scene for name, survey in self.surveys.items()}
        )
        self.boundaries = self._boundary_test.boundaries
        self.zones = [zone for zone in self.config.zones if zone.level != "ignore"]
        self.proven: dict[str, SeenAs] = {}
        self._checksums = checksums(config_path)
        self._seen_clear: set[str] = set()
        self.measured: Status | None = None
        """The newest status that has a response time."""

    @property
    def complete(self) -> bool:
        """Whether every zone is proven, every boundary crossed, and the response measured."""
        crossed = all(boundary.crossed for boundary in self.boundaries)
        return self.measured is not None and len(self.proven) == len(self.zones) and crossed

    @property
    def shorter_frame_age_ms(self) -> int | None:
        """A shorter `max_frame_age_ms` that this station has kept to and passes with, if any."""
        status = self.measured
        if not (status and status.response and status.time_s > LEAST_S):
            return None
        slowest_fps = min([status.fps, *(camera.fps for camera in status.cameras.values())])
        age_ms = status.response.tightest_age_ms(slowest_fps) if slowest_fps > 0 else 0
        if not 0 < age_ms < self.config.safety.max_frame_age_ms:
            return None
        distances = self._distances_with(age_ms)
        if "too_near" not in self.config.safety.accept and any(
            self.surveys[name].too_near(distance) for name, distance in distances.items()
        ):
            return None
        return age_ms

    def distance_with(self, max_frame_age_ms: float) -> SafetyDistance | None:
        """Return the longest safety distance that any camera would need with this limit."""
        distances = filter(None, self._distances_with(max_frame_age_ms).values())
        return max(distances, key=lambda each: each.distance_mm, default=None)

    def observe(self, status: Status) -> None:
        """Take a status. A zone is proven once it goes from clear to tripped, with no fault.

        The detector that the zone needs must trip it, since a bare hand trips it even if depth is
        blind.
        """
        if status.replay or status.config_checksum != self._checksums[0]:
            return
        if status.state in ("fault", "muted"):
            self._seen_clear.clear()
            self._boundary_test.interrupt()
            return
        if status.response:
            self.measured = status
        for zone in self.zones:
            seen = status.zones.get(zone.name)
            if seen == "clear":
                self._seen_clear.add(zone.name)
            elif zone.name in self._seen_clear and _is_tripped(zone, status):
                by_hand = "hand" in (seen, self.proven.get(zone.name))
                self.proven[zone.name] = "hand" if by_hand else "object"
        stopping = (
            zone for zone in self.zones if zone.level == "stop" and _is_tripped(zone, status)
        )
        self._boundary_test.observe(status.time_s, frozenset(z.camera or "" for z in stopping))

    def see(self, views: Mapping[str, View]) -> None:
        """Take each camera's newest view, which shows at which boundary a rod is."""
        self._boundary_test.see(views)

    @property
    def distance(self) -> SafetyDistance | None:
        """The longest safety distance that any camera needs."""
        return self.distance_with(self.config.safety.max_frame_age_ms)

    @property
    def too_near(self) -> bool:
        """Whether, by the measured response, some camera sees a hand too late."""
        return any(self.surveys[name].too_near(each) for name, each in self._distances.items())

    @property
    def _distances(self) -> dict[str, SafetyDistance | None]:
        return self._distances_with(self.config.safety.max_frame_age_ms)

    def _distances_with(self, age_ms: float) -> dict[str, SafetyDistance | None]:
        """Return the safety distance of each camera that has a stop zone or a hazard."""
        status = self.measured or Status()
        return {
            name: survey.distance_with(
                age_ms, status.response, status.cameras.get(name, status).fps
            )
            for name, survey in self.surveys.items()
            if survey.config.hazard or any(zone.level == "stop" for zone in survey.config.zones)
        }

    @property
    def wires(self) -> list[Wire]:
        """The wires that must pass the wiring test."""
        real = self.measured is not None and not self.measured.simulated
        return wires_to_test(self.config, drive=real or self._drive_outputs)

    def objection(self, tested: Collection[Wire]) -> str | None:
        """Say why this cannot be signed off yet.

        `tested` holds the wires that passed their test.
        """
        if unproven := [zone.name for zone in self.zones if zone.name not in self.proven]:
            return Wording(
                "Zone {zone!r} is not proven: clear it, then reach into it.", zone=unproven[0]
            )
        for boundary in self.boundaries:
            if boundary.objection:
                return boundary.objection
        if self.measured is None:
            return Wording("No response time has been measured: prove the zones on a camera.")
        if untested := [wire for wire in self.wires if wire not in tested]:
            return _not_passed(untested[0])
        for name, distance in self._distances.items():
            if why := self.surveys[name].objection(distance):
                return with_camera_name(name, why)
        return None

    def record(self, by: str, notes: str = "", tested: Collection[Wire] = ()) -> SignOffRecord:
        """Return the sign-off record. Raises InputError with the `objection`, if there is one."""
        if objection := self.objection(tested):
            raise InputError(objection)
        status = self.measured
        assert status and status.response
        distances = self._distances
        ways_in = {
            name: way.with_safety_distance(distances.get(name))
            for name, way in self._ways_in.items()
        }
        detections_mm = (way.detection_distance_mm for way in ways_in.values())
        return SignOffRecord(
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
            detection_distance_mm=min((mm for mm in detections_mm if mm is not None), default=None),
            ways_in=ways_in,
            accepted_risks=list(self.config.safety.accept),
            machine_stop_ms=self.config.safety.machine_stop_ms,
            zones=dict(self.proven),
            outputs_tested={f"{w.name}: {w.label}": w in tested for w in self.config.outputs},
            inputs_tested={f"{w.name}: {w.label}": w in tested for w in self.config.inputs},
            boundaries_crossed=[(each.camera, each.neighbour) for each in self.boundaries],
        )

    def sign_off(self, record: SignOffRecord, language: str) -> tuple[Path, Path]:
        """Save the record beside the config, and its printable page. Return both paths."""
        path = save_record(self._config_path, record)
        page = path.with_suffix(".html")
        write_sign_off_page(self._config_path, record, page, language)
        return path, page


def _is_tripped(zone: Zone, status: Status) -> bool:
    """Say whether the machine acts on this zone now, by the detector that the zone needs."""
    seen = status.zones.get(zone.name)
    if seen not in ("hand", "object") or f"{_CAUSES[zone.level]}:{zone.name}" not in status.causes:
        return False
    by_depth = seen == "object" or "depth" in status.seen_by.get(zone.name, ())
    return by_depth or zone.detect == "hands"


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
