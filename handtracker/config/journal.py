"""The `[journal]` table: what is kept on disk, and for how long."""

from typing import Annotated

from pydantic import Field

from handtracker.config.fields import Flag, Number, Table, Text
from handtracker.wording import Wording

Positive = Annotated[Number, Field(gt=0)]


class Journal(Table):
    path: Text | None = None
    """The journal's file. By default it is NAME.journal.sqlite, beside the config."""
    max_mb: Annotated[Number, Field(ge=1)] = 100
    """Beyond this size, the oldest snapshots are deleted, and then the oldest events."""
    snapshots: Flag = Field(default=True, title=Wording("Keep pictures"))
    """If false, no picture is kept: no snapshot, no clip and no recording from the window."""
    clips: Flag = Field(default=True, title=Wording("Keep a clip of each stop"))
    """Keep a clip of each stop and fault."""
    clip_days: Positive = Field(default=30, title=Wording("Days for clips"))
    """Older clips are deleted, unless they are marked to be kept."""
    clips_mb: Positive = Field(default=5000, title=Wording("Room for clips"))
    """Beyond this size, the oldest unmarked clips are deleted: those of faults first."""
    recording_days: Positive = Field(default=30, title=Wording("Days for recordings"))
    """Older recordings of the window are deleted, unless they are marked to be kept."""
    recordings_mb: Positive = Field(default=20_000, title=Wording("Room for recordings"))
    """Beyond this size, the oldest unmarked recordings are deleted. One recording stops at it."""
