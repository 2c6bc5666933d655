"""Writes hands to a CSV file, with one row for each hand in each frame."""

import csv
from pathlib import Path
from typing import Any, TextIO

from handtracker.errors import InputError
from handtracker.files import spreadsheet_text
from handtracker.frames import Frame
from handtracker.hands import Hand, Landmark

FINGER_NAMES = ("thumb", "index", "middle", "ring", "pinky")
HAND_KEYS = ("id", "score", "handedness", "gesture", "pinch_mm", "distance_mm", "xyz_from")
COLUMNS = (
    *("source", "frame", "time_s", "width_px", "height_px", "simulated"),
    *HAND_KEYS,
    *("left_px", "top_px", "right_px", "bottom_px"),
    *(f"{finger}_stretched" for finger in FINGER_NAMES),
    *(f"{landmark.name.lower()}_{axis}_px" for landmark in Landmark for axis in "xy"),
    *(f"{landmark.name.lower()}_{axis}_mm" for landmark in Landmark for axis in "xyz"),
)


class HandTable:
    """A CSV file. An earlier file of that name is replaced only once a frame has been tracked."""

    def __init__(self, path: Path) -> None:
        if path.is_dir() or (path.is_file() and path.suffix.lower() != ".csv"):
            raise InputError(f"{path} exists and is not a .csv file: give --csv another name.")
        if not path.parent.is_dir():
            raise InputError(f"Cannot save {path}: make its folder first.")
        self._path = path
        self._file: TextIO | None = None

    def write(self, source: str, frame: Frame) -> None:
        if self._file is None:
            # Without the byte order mark, Excel garbles names that are not in ASCII.
            self._file = self._path.open("w", encoding="utf-8-sig", errors="replace", newline="")
            csv.writer(self._file).writerow(COLUMNS)
        csv.writer(self._file).writerows(_row(source, frame, hand) for hand in frame.hands)
        self._file.flush()

    def close(self) -> None:
        if self._file:
            self._file.close()


def _row(source: str, frame: Frame, hand: Hand) -> list[Any]:
    values = hand.to_json()
    points_mm = values["xyz_mm"] or [(None, None, None)] * len(Landmark)
    cells = (
        *(source, frame.index, round(frame.time_s, 4), *frame.size_px, frame.simulated),
        *(values[key] for key in HAND_KEYS),
        *hand.box,
        *hand.fingers,
        *(value for point in values["landmarks"] for value in point),
        *(value for point in points_mm for value in point),
    )
    return [spreadsheet_text(cell) for cell in cells]
