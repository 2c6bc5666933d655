"""Plays a clip around an event, with the zones, state, cause and time drawn in."""

import bisect
from collections.abc import Callable
from contextlib import closing
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from handtracker.cameras.sources.photo import size_of
from handtracker.cameras.sources.recording import messages
from handtracker.cameras.sources.recording.container import DAMAGE, Entry, Reader
from handtracker.cameras.sources.recording.schemas import FRAME, STATUS
from handtracker.drawing import colour_depth, draw_label
from handtracker.drawing.marks import DARK, GREEN, RED, WHITE, YELLOW, draw_text, text_width_px
from handtracker.drawing.saving import VideoWriter
from handtracker.errors import InputError
from handtracker.files import replacing
from handtracker.frames import Capture, Picture
from handtracker.history.clips.buffer import AFTER_S, BEFORE_S
from handtracker.history.clips.moment import Moment
from handtracker.safety.causes import Cause
from handtracker.wording import Wording

WIDTH_PX = 960
BAND_PX, STATE_PX, MARGIN_PX = 64, 200, 12
CAUSE_PX = 20
MP4_FPS = 30
STALE_S = 0.5
STATE_COLOURS = {"clear": GREEN, "stop": RED, "fault": RED}


class Captions(NamedTuple):
    """The words that are drawn in. The window gives them in its own language."""

    state: Callable[[Moment], str] = lambda moment: moment.state.replace("_", " ").upper()
    cause: Callable[[Cause], str] = lambda cause: cause.text
    phrase: Callable[[str], str] = str


ENGLISH = Captions()


class Playback:
    """The moments from 5 s before `event_s`, an event's `time_s`, to 5 s after it."""

    def __init__(self, path: Path, event_s: float) -> None:
        self.path = path
        self._reader = Reader(path)
        try:
            first, moment = self._moment_at(0)
            event_ns = first.time_ns + (event_s - moment.time_s) * 1e9
            every_s = {ns: round((ns - event_ns) / 1e9, 4) for ns, _ in self._reader.places}
            near = {ns: s for ns, s in every_s.items() if -BEFORE_S <= s <= AFTER_S}
            if not near:
                raise self._damaged()
        except InputError:
            self.close()
            raise
        self._times_ns = list(near)
        self.times_s = list(near.values())
        """The time of each moment, counted from the event."""
        self.camera = (self._reader.metadata or {}).get("camera", "")

    def index_at(self, time_s: float) -> int:
        """Return the index of the moment that shows at this time."""
        return max(bisect.bisect_right(self.times_s, time_s + 0.001) - 1, 0)

    def picture(self, index: int, captions: Captions = ENGLISH, depth: bool = False) -> Picture:
        entry, moment = self._moment_at(self._times_ns[index])
        pictured = entry if FRAME in entry.messages else self._pictured_by(moment.picture_ns)
        try:
            picture = _canvas(messages.decode(pictured.messages), depth)
            moment.draw_findings(picture)
        except (*DAMAGE, cv2.error) as error:
            raise self._damaged() from error
        if (entry.time_ns - pictured.time_ns) / 1e9 > STALE_S:
            picture //= 2
            middle_px = WIDTH_PX / 2, len(picture) / 2
            draw_label(picture, [captions.phrase("No pictures are coming")], middle_px)
        moment.draw_origin(picture, captions.phrase)
        return np.vstack([picture, self._band(moment, self.times_s[index], captions)])

    def close(self) -> None:
        self._reader.close()

    def _moment_at(self, time_ns: int) -> tuple[Entry, Moment]:
        try:
            entry = next(self._reader.entries(time_ns))
            return entry, Moment.model_validate_json(entry.messages[STATUS])
        except (*DAMAGE, StopIteration) as error:
            raise self._damaged() from error

    def _pictured_by(self, time_ns: int) -> Entry:
        """Return the newest entry with a picture, at or before this time."""
        for place in reversed(self._reader.places):
            if place.time_ns <= time_ns:
                entry, _ = self._moment_at(place.time_ns)
                if FRAME in entry.messages:
                    return entry
        raise self._damaged()

    def _damaged(self) -> InputError:
        return InputError(Wording("The clip {path} is damaged or cut short.", path=str(self.path)))

    def _band(self, moment: Moment, time_s: float, captions: Captions) -> Picture:
        band = np.full((BAND_PX, WIDTH_PX, 3), DARK, np.uint8)
        band[:, :STATE_PX] = STATE_COLOURS.get(moment.state, YELLOW)
        word, left = captions.state(moment), STATE_PX + MARGIN_PX
        draw_text(band, word, (round((STATE_PX - text_width_px(word, 24)) / 2), 41), 24, DARK)
        # A later version may have written causes that this one does not know.
        causes = [captions.cause(known) if (known := Cause.parse(c)) else c for c in moment.causes]
        draw_text(band, _fitted(causes, WIDTH_PX - left - MARGIN_PX), (left, 27), CAUSE_PX, WHITE)
        clock = f"{moment.at:%Y-%m-%d %H:%M:%S}.{moment.at.microsecond // 1000:03} {moment.at:%z}"
        draw_text(band, f"{clock}    {time_s:+.2f} s    {self.camera}", (left, 54), 17, WHITE)
        return band


def export_mp4(clip: Path, event_s: float, target: Path, captions: Captions = ENGLISH) -> None:
    """Save an event's part of a clip at its true speed, as a video that a browser plays."""
    with closing(Playback(clip, event_s)) as playback, replacing(target) as draft:
        first_s, last_s = playback.times_s[0], playback.times_s[-1]
        steps = range(round((last_s - first_s) * MP4_FPS) + 1)
        indexes = (playback.index_at(first_s + (step + 0.5) / MP4_FPS) for step in steps)
        size_px = size_of(playback.picture(0))
        with closing(VideoWriter(draft, ".mp4", MP4_FPS, size_px)) as video:
            for index, repeats in groupby(indexes):
                picture = playback.picture(index, captions)
                for _ in repeats:
                    video.write(picture)


def _fitted(causes: list[str], room_px: int) -> str:
    """Return as many of the most urgent causes as fit, and a count of the rest."""
    for count in range(len(causes), 0, -1):
        text = "; ".join(causes[:count])
        if count < len(causes):
            text += f"  (+{len(causes) - count})"
        if count == 1 or text_width_px(text, CAUSE_PX) <= room_px:
            return text
    return ""


def _canvas(frame: Capture, depth: bool) -> Picture:
    width, height = frame.size_px
    size_px = WIDTH_PX, 2 * max(round(WIDTH_PX * height / width / 2), 1)  # even, for video
    picture = frame.image
    if frame.depth_mm is not None and (depth or picture is None):
        readings_mm = frame.depth_mm[::8, ::8][frame.depth_mm[::8, ::8] > 0]
        # Rounded, so that the colours hold still from frame to frame.
        far_mm = 250 * np.ceil(np.median(readings_mm) / 250 + 0.5) if readings_mm.size else 1
        picture = colour_depth(frame.depth_mm, far_mm / 3, far_mm)
    return cv2.resize(np.zeros((1, 1, 3), np.uint8) if picture is None else picture, size_px)
