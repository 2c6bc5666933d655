"""Passes each decision to the journal, the log, the plant and the clips, without blocking."""

import logging
import time
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2

from handtracker.cameras.sources.recording import Recorder
from handtracker.cameras.watchdog import CameraEvent
from handtracker.frames import Capture
from handtracker.history.clips import ClipRecorder, new_recorder
from handtracker.history.clips.moment import Moment
from handtracker.history.event_builder import EventBuilder, deserves_clip, is_published
from handtracker.history.journal import Event, JournalWriter, journal_path
from handtracker.plant import Plant
from handtracker.safety.causes import Cause, Reason
from handtracker.settings import Outline
from handtracker.station.cameras import with_camera_name
from handtracker.station.loading import FileWatch, Station
from handtracker.station.status import Status, View

log = logging.getLogger(__name__)

CLOSE_S = 5.0

LONGEST_SIDE_PX = 800
JPEG_QUALITY = 75


class HistoryWriter:
    """Keeps the history of one run.

    If `report` is false, as for a replay in the window, it only writes to the log.
    """

    def __init__(self, station: Station, report: bool) -> None:
        config, self._station = station.config, station
        without_plant = config.model_copy(update={"mqtt": None, "metrics": None})
        self.plant = Plant(config if report else without_plant, folder=station.config_path.parent)
        path = journal_path(station.config_path, config)
        self._journal = JournalWriter(path, config.journal.max_mb) if report else None
        outlines = {name: camera.outlines for name, camera in station.cameras.items()}
        self._clips = (
            ClipRecorder(station.config_path, config, outlines, station.real) if report else None
        )
        self._waits = False  # whether to wait for the disk, as the replay of a file may
        self._files = FileWatch(station)
        self._recorders: dict[str, Recorder] = {}
        self._stopped_recorders: list[Recorder] = []
        self._event_builder = EventBuilder(station)
        self._losing_frames = False

    @property
    def notices(self) -> list[Reason]:
        troubles = {
            Reason.FILES_CHANGED: self._files.changed,
            Reason.JOURNAL_FAILED: self._journal and self._journal.troubled,
            Reason.CLIPS_FAILED: self._clips and self._clips.troubled,
            Reason.RECORDING_FAILED: self._losing_frames,
            Reason.BROKER_DOWN: self.plant.problems,
        }
        return [reason for reason, holds in troubles.items() if holds]

    @property
    def recording(self) -> str | None:
        return next((str(each.path) for each in self._recorders.values() if not each.error), None)

    def record(
        self, camera: str, frame: Capture, path: Path | None, fps: float, wait: bool
    ) -> None:
        """Add a frame to the recording at `path`. Another path, or None, ends the one before."""
        station, self._waits = self._station, wait
        if (recorder := self._recorders.get(camera)) and recorder.path != path:
            recorder.stop()
            self._stopped_recorders = [*self._stopped_recorders[-7:], self._recorders.pop(camera)]
            recorder, self._losing_frames = None, False
        if path:
            recorder = recorder or new_recorder(
                station.config_path, station.config, path, fps, camera
            )
            self._recorders[camera] = recorder
            recorder.add(frame, wait)
            if (recorder.error or recorder.dropped) and not self._losing_frames:
                log.warning("%s", recorder.error or Cause(Reason.RECORDING_FAILED).describe())
                self._losing_frames = True

    def status(self, status: Status, views: Mapping[str, View], was_reset: bool) -> None:
        if self._clips:
            self._clips.add(status, views, self._waits)
        for event in self._event_builder.events(status, views, was_reset):
            view = views.get(event.camera) if event.camera else next(iter(views.values()), None)
            self._add(event, status, view if event.kind == "state" else None)
        if self.plant.has_reporters:  # the conversion takes as long as judging the depth
            self.plant.status(status.to_json())

    def camera(self, name: str, event: CameraEvent, status: Status, view: View | None) -> None:
        if event.kind not in ("starting", "running"):
            log.warning("%s", with_camera_name(name, str(event)))
            told = {"camera": name, "detail": str(event), "report": event.to_json()}
            self._add(self._event_builder.event("camera", _now(status), **told), status, view)

    def close(self, status: Status) -> None:
        with ExitStack() as stack:
            for recorder in (*self._stopped_recorders, *self._recorders.values()):
                stack.callback(recorder.close, CLOSE_S)
            if self._journal:
                stack.callback(self._journal.close, CLOSE_S)
            if self._clips:
                stack.callback(self._clips.close, CLOSE_S)
            stack.callback(self._files.close)
            stack.callback(self.plant.close)
            for event in self._event_builder.last_events(_now(status)):
                self._add(event, status)

    def _add(self, event: Event, status: Status, view: View | None = None) -> None:
        if self._clips and deserves_clip(event, status):
            event = replace(event, clip=self._clips.keep(status))
        snapshot = None
        if view and self._station.config.journal.snapshots:
            outlines = self._station.cameras[view.camera].outlines
            snapshot = partial(make_snapshot, view, status, outlines)
        if self._journal:
            self._journal.add(event, snapshot)
        if is_published(event):
            self.plant.event(event.to_json())
            origins = {" SIMULATED": event.simulated, " REPLAY": event.replay}
            marks = "".join(word for word, holds in origins.items() if holds)
            log.info("%s%s: %s %s", event.kind, marks, event.state, ", ".join(event.causes))


def _now(status: Status) -> Status:
    """Return the status with the current time, for an event between two decisions."""
    return replace(status, unix_time_s=time.time())


def make_snapshot(view: View, status: Status, outlines: Mapping[str, Outline]) -> bytes | None:
    """Return a JPEG of the picture with the zones, the hands and the intruding pixels."""
    if view.frame.image is None:
        return None
    scale = min(LONGEST_SIDE_PX / max(view.frame.size_px), 1)
    picture = cv2.resize(view.frame.image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    moment = Moment.of(status, view, outlines)
    moment.draw_findings(picture)
    moment.draw_origin(picture)
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
