"""Runs the doctor's checks in order, and writes what they found to a report."""

import io
import json
import tempfile
import textwrap
import zipfile
from collections.abc import Generator, Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from handtracker.commissioning.doctor.checks import TEXT_COLUMN, Check, check_camera, check_computer
from handtracker.commissioning.doctor.field_trial import check_in_field
from handtracker.commissioning.doctor.warm_up import check_warm_up
from handtracker.errors import InputError
from handtracker.files import write_atomically
from handtracker.settings import CameraSettings

SECONDS_PER_MODE = 5.0
RECORDING_NAME = "depth.mcap"
ZIP_VERSION = 1


class Doctor:
    """Examines this computer and one camera, which it needs to itself.

    If the name of the `report` ends in .zip, it also measures depth, records it, and forces a
    restart. The recording holds colour only with `pictures`.

        doctor = Doctor(CameraSettings(), Path("report.txt"))
        for check in doctor.examine():
            print(check)
        doctor.write_report()
    """

    def __init__(
        self,
        settings: CameraSettings,
        report: Path,
        seconds: float = SECONDS_PER_MODE,
        pictures: bool = False,
        warm_up_minutes: float | None = None,
    ) -> None:
        self.report = report
        self.checks: list[Check] = []
        """The checks that have been made so far."""
        self.measures_depth = report.suffix.lower() == ".zip"
        self._settings = replace(settings, real_time=True)
        self._seconds, self._pictures = seconds, pictures
        self._warm_up_minutes = warm_up_minutes
        self._recording: bytes | None = None
        if report.is_dir() or not report.parent.is_dir():
            raise InputError(f"Cannot write the report to {report}: name a file in a folder.")
        if pictures and not self.measures_depth:
            raise InputError("Pictures go into a zip only: add --report FILE.zip.")

    @property
    def failed(self) -> bool:
        return any(check.state == "FAILED" for check in self.checks)

    @property
    def found_a_camera(self) -> bool:
        """Whether a camera was found. Only a camera's checks have details."""
        return any(check.details for check in self.checks)

    def examine(self) -> Generator[Check, None, None]:
        """Make the checks one by one. Closing the generator early lets go of the camera."""
        for check in self._make_checks():
            self.checks.append(check)
            yield check

    def write_report(self) -> None:
        """Write the report. It holds no config and no environment, and so no password."""
        content = self._as_zip() if self.measures_depth else self._as_text().encode()
        try:
            write_atomically(self.report, content)
        except OSError as error:
            raise InputError(
                f"Cannot write {self.report}: {error.strerror}. Choose another place."
            ) from None

    def _make_checks(self) -> Iterator[Check]:
        yield from check_computer(self._settings)
        if self._warm_up_minutes:  # first, while the camera is still cold
            yield check_warm_up(replace(self._settings, empty_scene=True), self._warm_up_minutes)
        yield from check_camera(self._settings, self._seconds)
        camera_ran = any(c.state == "ok" and c.subject.endswith(" mode") for c in self.checks)
        if self.measures_depth and camera_ran:
            still = replace(self._settings, empty_scene=True)
            with tempfile.TemporaryDirectory() as folder:
                recording = Path(folder, RECORDING_NAME)
                yield from check_in_field(still, self._seconds, recording, self._pictures)
                if recording.exists():
                    self._recording = recording.read_bytes()

    def _as_text(self) -> str:
        lines = [f"handtracker doctor, {datetime.now().astimezone():%Y-%m-%d %H:%M %z}", ""]
        for check in self.checks:
            lines.append(str(check))
            lines += [textwrap.indent(detail, " " * TEXT_COLUMN) for detail in check.details]
        return "\n".join(lines) + "\n"

    def _as_zip(self) -> bytes:
        report = {"version": ZIP_VERSION, "findings": [check._asdict() for check in self.checks]}
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("report.txt", self._as_text())
            archive.writestr("report.json", json.dumps(report, indent=2, default=float))
            if self._recording:
                archive.writestr(RECORDING_NAME, self._recording, zipfile.ZIP_STORED)
        return content.getvalue()
