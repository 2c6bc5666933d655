"""The tables of what is kept on disk."""

from typing import Annotated

from pydantic import Field

from handtracker.config.fields import Flag, Number, Table, Text
from handtracker.wording import Wording

Positive = Annotated[Number, Field(gt=0)]


class Journal(Table):
    path: Text | None = None
    """By default NAME.journal.sqlite, beside the config."""
    max_mb: Annotated[Number, Field(ge=1)] = 100
    """Beyond this, the oldest snapshots go, and then the oldest events."""
    snapshots: Flag = Field(default=True, title=Wording("Keep pictures"))
    """False keeps no picture at all: no snapshot, no clip, no recording from the window."""
    clips: Flag = Field(default=True, title=Wording("Keep a clip of each stop"))
    """Keep a clip of each stop and fault."""
    clip_days: Positive = Field(default=30, title=Wording("Days for clips"))
    """Older clips go, unless marked."""
    clips_mb: Positive = Field(default=5000, title=Wording("Room for clips"))
    """Beyond this, the oldest unmarked clips go: those of faults before those of intrusions."""
    recording_days: Positive = Field(default=30, title=Wording("Days for recordings"))
    """Likewise for the window's recordings."""
    recordings_mb: Positive = Field(default=20_000, title=Wording("Room for recordings"))
    """Likewise. One recording stops at this size."""
