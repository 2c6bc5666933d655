"""A station's clips, made from small pictures with no camera and no waiting."""

from contextlib import closing
from dataclasses import replace
from datetime import datetime

import numpy as np

from handtracker.config import load_config
from handtracker.frames import Frame
from handtracker.history.clips import ClipRecorder
from handtracker.history.journal import Event, JournalWriter, journal_path
from handtracker.safety.causes import Cause
from handtracker.station.status import Status, View
from tests.support.stations import box

FPS = 4
ZONE = "沖床"


def seen_at(time_s, causes=(), state="stop", camera=""):
    """A status and its view. The picture's blue, and the depth, count the frames."""
    index = round(time_s * FPS)
    image = np.full((36, 64, 3), (index % 256, 120, 120), np.uint8)
    frame = Frame(index, time_s, 0.0, (64, 36), image, np.full((9, 16), index, np.uint16))
    status = Status(
        time_s=time_s,
        unix_time_s=1_800_000_000 + time_s,
        state=state if causes else "clear",
        causes=tuple(map(Cause.parse, causes)),
        zones={ZONE: "object" if causes else "clear"},
    )
    return status, View(frame, camera=camera)


def new_clips(config_path, real=True):
    config = load_config(config_path)
    outlines = {name: {ZONE: box(0.3, 0.3, 0.7, 0.7)} for name in config.camera_names}
    return ClipRecorder(config_path, config, outlines, real)


def run_station(config_path, seconds, stops_s, real=True, faults=None):
    """Return the events, which are in the journal too. `faults` has causes by time.

    Each stop or fault lasts a second.
    """
    begins = dict.fromkeys(stops_s, f"intrusion:{ZONE}") | (faults or {})
    config, events = load_config(config_path), []
    journal = JournalWriter(journal_path(config_path, config), 10)
    with closing(journal), closing(new_clips(config_path, real)) as clips:
        for time_s in np.arange(seconds * FPS) / FPS:
            causes = tuple(cause for at_s, cause in begins.items() if 0 <= time_s - at_s < 1)
            state = Cause.parse(causes[0]).reason.effect if causes else "clear"
            status, view = seen_at(float(time_s), causes, state)
            clips.add(status, dict.fromkeys(config.camera_names, view), wait=True)
            if time_s in begins:
                told = {"state": state, "causes": causes, "time_s": status.time_s}
                at = datetime.now().astimezone()
                events.append(Event(at=at, kind="state", clip=clips.keep(status), **told))
                journal.add(events[-1])
            elif time_s - 1 in begins:
                journal.add(replace(events[-1], state=state, causes=(), clip="", time_s=time_s))
    return events
