"""One entry of the journal, and its export."""

import csv
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any, Literal, Protocol, TextIO, get_args

from handtracker.files import spreadsheet_text
from handtracker.safety.causes import Reason
from handtracker.wording import Wording, from_json

Kind = Literal["start", "state", "reset", "camera", "notice", "end", "tally", "test", "config"]
KINDS: tuple[Kind, ...] = get_args(Kind)
NEW_CONFIG = Wording("A new config or scene is in force")


@dataclass(frozen=True, kw_only=True)
class Event:
    """One entry of the journal."""

    id: int = 0
    """It rises with each event, even if the clock is set back."""
    at: datetime
    kind: Kind
    state: str
    causes: tuple[str, ...] = ()
    detail: str = ""
    source: str = ""
    frame: int | None = None
    time_s: float = 0.0
    nearest_mm: float | None = None
    mode: str = "cpu"
    simulated: bool = False
    replay: bool = False
    config_checksum: str = ""
    has_snapshot: bool = False
    report: dict[str, Any] | None = None
    """Extra data by kind: a camera's last crops, a tally, a test's map, or the settings."""
    camera: str = ""
    """The name of the camera that it concerns, if there are several."""
    clip: str = ""
    """The name of the clip that shows it."""
    cycles: int = 0
    """In a tally, the number of routine cycles, which have no events of their own."""
    note: str = ""
    """What the user has written about it."""

    @property
    def is_clearing(self) -> bool:
        """Whether the state is "stop" only because the zones have not yet stayed clear."""
        return self.causes[:1] == (Reason.CLEARING,)

    @property
    def summary(self) -> str:
        """The event's `detail`, as a message that can be translated if it was stored as one."""
        if self.kind == "tally":
            return Wording("Routine cycles: {count}", count=self.cycles)
        if self.kind == "config":
            return NEW_CONFIG
        return from_json((self.report or {}).get("wording")) or self.detail

    def to_json(self) -> dict[str, Any]:
        at = self.at.astimezone().isoformat(timespec="milliseconds")
        return vars(self) | {"at": at, "causes": list(self.causes)}


EVENT_COLUMNS = tuple(field.name for field in fields(Event) if field.name != "report")


class _Entry(Protocol):
    def to_json(self) -> dict[str, Any]: ...


def write_csv(
    entries: Iterable[_Entry], file: TextIO, columns: Sequence[str] = EVENT_COLUMNS
) -> int:
    """Write events or incidents, and return their number.

    Open `file` with newline="". With the encoding "utf-8-sig", Excel reads it too.
    """
    writer, count = csv.writer(file), 0
    writer.writerow(columns)
    for entry in entries:
        row = entry.to_json()
        row["causes"] = "; ".join(row["causes"])
        writer.writerow(spreadsheet_text(row[column]) for column in columns)
        count += 1
    return count
