"""The sign-off record, which says what was proven at a station, and its files."""

import json
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict

from handtracker.errors import InputError
from handtracker.files import write_atomically
from handtracker.frames import Mode
from handtracker.safety.distance import ResponseTime, SafetyDistance
from handtracker.station.loading import checksums

VERSION = 2
MAX_BYTES = 1024 * 1024
LIMITS = (
    "Supplementary aid with no PL or SIL rating. It can miss hands. "
    "Never replace a guard or an emergency stop with it."
)


SeenAs = Literal["hand", "object"]


class Record(BaseModel):
    """What was proven at a station, by whom, and with which config and scene."""

    model_config = ConfigDict(frozen=True)

    version: int = VERSION
    at: AwareDatetime
    by: str
    notes: str
    computer: str
    software_version: str
    config_checksum: str
    scene_checksum: str | None
    simulated: bool
    mode: Mode
    fps: float
    response: ResponseTime
    safety_distance: SafetyDistance | None
    margins_mm: dict[str, float] = {}
    """From a marked hazard to where a hand is first seen, by open "side" or "camera:side"."""
    machine_stop_ms: float
    zones: dict[str, SeenAs]
    outputs_tested: dict[str, bool]
    limits: str = LIMITS

    def holds_for(self, config_path: Path) -> bool:
        """False once the config has been changed, or the scene taught again."""
        return (self.config_checksum, self.scene_checksum) == checksums(config_path)


def save_record(config_path: Path, record: Record) -> Path:
    """Add it to those beside the config, and return its path. No record is ever replaced."""
    folder = _folder(config_path)
    number = max(map(_number, folder.glob("*.json")), default=0) + 1
    path = folder / f"{number:04d}_{record.at:%Y-%m-%d}.json"
    try:
        folder.mkdir(exist_ok=True)
        write_atomically(path, f"{record.model_dump_json(indent=2)}\n".encode())
    except OSError as error:
        raise InputError(f"Cannot save the record {path}: {error.strerror}.") from None
    return path


def load_record(path: Path) -> Record:
    try:
        with path.open("rb") as file:
            values = json.loads(file.read(MAX_BYTES))
        if values["version"] <= VERSION:
            return Record.model_validate(values)
    except OSError as error:
        raise InputError(f"Cannot read the record {path}: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError(f"The record {path} is damaged: prove the zones again.") from None
    raise InputError(
        f"The record {path} has version {values['version']}, but this handtracker reads version "
        f"{VERSION}: upgrade handtracker."
    )


def latest_record(config_path: Path) -> Record | None:
    paths = [path for path in _folder(config_path).glob("*.json") if _number(path)]
    return load_record(max(paths, key=_number)) if paths else None


def _folder(config_path: Path) -> Path:
    return config_path.with_suffix(".commissioning")


def _number(path: Path) -> int:
    """Records are numbered, as the clock may have been set back."""
    start = path.stem.partition("_")[0]
    return int(start) if start.isdecimal() else 0
