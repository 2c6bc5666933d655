"""One entry of the journal, and its export."""

import csv
from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields
from datetime import datetime
from typing import Any, Literal, TextIO, get_args

Kind = Literal["start", "state", "reset", "camera", "notice", "end"]
KINDS: tuple[Kind, ...] = get_args(Kind)

_FORMULA_STARTS = ("=", "+", "-", "@")


@dataclass(frozen=True, kw_only=True)
class Event:
    id: int = 0
    """Rises with each event, whatever the clock does."""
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
    """Of a camera event: its name, the versions and the last crops."""

    def to_json(self) -> dict[str, Any]:
        at = self.at.astimezone().isoformat(timespec="milliseconds")
        return asdict(self) | {"at": at, "causes": list(self.causes)}


def write_csv(events: Iterable[Event], file: TextIO) -> None:
    """Open `file` with newline=""; with encoding="utf-8-sig", Excel reads it too."""
    columns = [field.name for field in fields(Event) if field.name != "report"]
    writer = csv.writer(file)
    writer.writerow(columns)
    for event in events:
        row = event.to_json() | {"causes": "; ".join(event.causes)}
        writer.writerow(_as_text(row[column]) for column in columns)


def _as_text(value: Any) -> Any:
    """Keep a spreadsheet from running a cell as a formula."""
    if isinstance(value, str) and (
        value.lstrip().startswith(_FORMULA_STARTS) or value.startswith(("\t", "\r"))
    ):
        return f"'{value}"
    return value
