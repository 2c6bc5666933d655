"""The tables of what is kept on disk."""

from typing import Annotated

from pydantic import Field

from handtracker.config.fields import Flag, Number, Table, Text

Positive = Annotated[Number, Field(gt=0)]


class Journal(Table):
    path: Text | None = None
    """By default NAME.journal.sqlite, beside the config."""
    max_mb: Annotated[Number, Field(ge=1)] = 100
    """Beyond this, the oldest snapshots go, and then the oldest events."""
    snapshots: Flag = True
    """False keeps no picture at all: no snapshot, no clip, no recording from the window."""
    clips: Flag = True
    """Keep a clip of each stop and fault."""
    clip_days: Positive = 30
    """Older clips go, unless marked."""
    clips_mb: Positive = 5000
    """Beyond this, the oldest unmarked clips go: those of faults before those of intrusions."""
    recording_days: Positive = 30
    """Likewise for the window's recordings."""
    recordings_mb: Positive = 20_000
    """Likewise. One recording stops at this size."""
