"""Clips: the seconds around each stop or fault, as recordings that also hold each decision."""

from handtracker.history.clips.folders import (
    clip_files,
    clip_marks,
    is_marked,
    mark,
    new_recording_path,
    recordings_folder,
)
from handtracker.history.clips.playback import Playback, export_mp4
from handtracker.history.clips.recorder import ClipRecorder
from handtracker.history.clips.retention import expires, new_recorder

__all__ = [
    "ClipRecorder",
    "Playback",
    "clip_files",
    "clip_marks",
    "expires",
    "export_mp4",
    "is_marked",
    "mark",
    "new_recorder",
    "new_recording_path",
    "recordings_folder",
]
