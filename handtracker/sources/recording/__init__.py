"""Recordings: MCAP files that give back exactly the frames that went in."""

from handtracker.sources.recording.recorder import Recorder
from handtracker.sources.recording.replay import Replay

__all__ = ["Recorder", "Replay"]
