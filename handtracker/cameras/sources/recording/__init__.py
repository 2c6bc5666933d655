"""Recordings: MCAP files that give back exactly the frames that went in, and open in viewers."""

from handtracker.cameras.sources.recording.recorder import Recorder
from handtracker.cameras.sources.recording.replay import Replay, camera_of, seek

__all__ = ["Recorder", "Replay", "camera_of", "seek"]
