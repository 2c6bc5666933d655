"""Reads a folder of colour pictures, each with its aligned depth, and their calibration."""

import json
import re
import time
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ConfigDict, PositiveFloat, ValidationError

from handtracker.cameras.sources.photo import DEFAULT_FPS, read_depth, read_picture, size_of
from handtracker.cameras.sources.source import SourceInfo
from handtracker.errors import InputError
from handtracker.frames import Capture, DepthMap, DepthUnitError, as_depth_map
from handtracker.intrinsics import Intrinsics

COLOUR_NAME = re.compile(r"(.*)_color\.(?:png|jpe?g)")
DEPTH_NAME = re.compile(r"(.*)_depth\.(?:png|tiff?|npy)")
CALIBRATION_NAME = re.compile(r".*(?:intrinsic|camera_info).*\.(?:json|ya?ml)")
USUAL_CALIBRATION = "intrinsics.json"
EXAMPLE = 'The simplest form is {"fx": 900, "fy": 900, "cx": 640, "cy": 360}, in pixels.'
MAX_CALIBRATION_BYTES = 1_000_000
MAX_OFF_CENTRE = 0.15  # of the picture
SIZE_KEYS = {"width", "height", "image_width", "image_height"}
SCALE_KEY = re.compile(
    r"scale|unit|factor|(?:mm|met(?:er|re)s?)_?per|per_?(?:mm|met)", re.IGNORECASE
)


class _Playback(BaseModel):
    """The playback settings that a calibration file may hold besides the lens."""

    model_config = ConfigDict(allow_inf_nan=False)

    fps: PositiveFloat = DEFAULT_FPS
    depth_unit_mm: PositiveFloat = 1.0


class RgbdFolder:
    """Reads the pairs of colour and depth pictures in a folder, one after another."""

    def __init__(self, name: str) -> None:
        folder = Path(name)
        files = {path.name.lower(): path for path in folder.iterdir() if path.name[0] != "."}
        self._pairs = _pairs(folder, files)
        self._calibration_path = _find_calibration(folder, files)
        self._calibration = _read_calibration(self._calibration_path)
        playback = _playback(self._calibration_path, self._calibration)
        self._depth_unit_mm = playback.depth_unit_mm
        self._size_px: tuple[int, int] | None = None
        self._index = 0
        self.info = SourceInfo(
            name=name, live=False, fps=playback.fps, frame_count=len(self._pairs), has_depth=True
        )

    def read(self) -> Capture | None:
        index = self._index
        if index >= len(self._pairs):
            return None
        self._index += 1
        colour_path, depth_path = self._pairs[index]
        image, depth_mm = read_picture(colour_path), self._read_depth_mm(depth_path)
        size = self._size_px = self._size_px or size_of(image)
        if size_of(image) != size:
            raise InputError(
                f"{colour_path} is {_text(size_of(image))}, but the first picture is "
                f"{_text(size)}: keep one size in a folder."
            )
        if not _same_shape(size_of(depth_mm), size):
            raise InputError(
                f"{depth_path} is {_text(size_of(depth_mm))}, but its colour picture is "
                f"{_text(size)}: save depth aligned to colour, with the same view."
            )
        time_s = index / self.info.fps
        return Capture(index, time_s, time.monotonic(), size, image, depth_mm, self._lens(size))

    def close(self) -> None:
        self._index = len(self._pairs)

    def _read_depth_mm(self, path: Path) -> DepthMap:
        values = read_depth(path)
        try:
            return as_depth_map(values, self._depth_unit_mm)
        except DepthUnitError as error:
            raise InputError(
                f'The depth in {path} is not in mm: set "depth_unit_mm" in '
                f"{self._calibration_path.name}, to 1000 if it is in metres."
            ) from error
        except InputError as error:
            raise InputError(f"{path}: {error}") from error

    def _lens(self, size_px: tuple[int, int]) -> Intrinsics:
        """Return the calibration, scaled to pictures of this size."""
        try:
            lens = Intrinsics.of(self._calibration, size_px)
        except InputError as error:
            raise InputError(f"{self._calibration_path}: {error} {EXAMPLE}") from error
        off_centre = max(abs(lens.cx / lens.width - 0.5), abs(lens.cy / lens.height - 0.5))
        if not _same_shape((lens.width, lens.height), size_px):
            problem = f"is for pictures of {lens.width}x{lens.height}, which have another shape"
        elif off_centre > MAX_OFF_CENTRE and SIZE_KEYS.isdisjoint(self._calibration):
            problem = f"has its centre at {lens.cx:g}, {lens.cy:g}, far from theirs"
        else:
            return lens.resized(*size_px)
        raise InputError(
            f"The pictures in {self.info.name} are {_text(size_px)}, but "
            f'{self._calibration_path.name} {problem}: give their own intrinsics, with "width" '
            'and "height".'
        )


def is_rgbd_folder(folder: Path) -> bool:
    """Say whether a folder is meant as an RGB-D folder, even if it is incomplete."""
    names = [path.name.lower() for path in folder.iterdir()]
    has_depth = any(map(DEPTH_NAME.fullmatch, names))
    return has_depth or (USUAL_CALIBRATION in names and any(map(COLOUR_NAME.fullmatch, names)))


def name_order(name: str) -> str:
    """Return a key for sorting names, in which 2 comes before 10."""
    return re.sub(r"[0-9]+", lambda number: number[0].zfill(24), name.lower())


def _pairs(folder: Path, files: dict[str, Path]) -> list[tuple[Path, Path]]:
    colour, depth = (
        {match[1]: files[name] for name in sorted(files) if (match := pattern.fullmatch(name))}
        for pattern in (COLOUR_NAME, DEPTH_NAME)
    )
    if unpaired := colour.keys() ^ depth.keys():
        stem = min(unpaired)
        path, partner = (colour[stem], "depth") if stem in colour else (depth[stem], "color")
        raise InputError(f"{path} has no {stem}_{partner}.png beside it: add it, or remove both.")
    if not colour:
        raise InputError(
            f"{folder} is not an RGB-D folder: it needs NAME_color.png, NAME_depth.png and "
            f"{USUAL_CALIBRATION}. For a folder of photos or clips, use handtracker track."
        )
    return [(colour[stem], depth[stem]) for stem in sorted(colour, key=name_order)]


def _find_calibration(folder: Path, files: dict[str, Path]) -> Path:
    if USUAL_CALIBRATION in files:
        return files[USUAL_CALIBRATION]
    names = sorted(filter(CALIBRATION_NAME.fullmatch, files))
    if not names:
        raise InputError(f"{folder / USUAL_CALIBRATION} is missing: write it. {EXAMPLE}")
    if len(names) > 1:
        raise InputError(f"{folder} has {' and '.join(names)}: keep only the colour camera's.")
    return files[names[0]]


def _read_calibration(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        data = file.read(MAX_CALIBRATION_BYTES)
    is_json = path.suffix.lower() == ".json"
    try:  # both readers know byte order marks and UTF-16, and ROS ends a message with ---
        values = json.loads(data) if is_json else next(yaml.safe_load_all(data), None)
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        kind = "JSON" if is_json else "plain YAML"
        raise InputError(f"{path} is not {kind}: save it again. {EXAMPLE}") from error
    if not isinstance(values, dict):
        raise InputError(f"{path} has no usable fx. {EXAMPLE}")
    return {str(key): value for key, value in values.items()}


def _playback(path: Path, calibration: dict[str, Any]) -> _Playback:
    values = dict(calibration)
    if "depth_unit_mm" not in values and (unit_mm := _vendors_depth_unit_mm(values)):
        values["depth_unit_mm"] = unit_mm
        del values["depth_scale"]
    if odd := [key for key in values if key != "depth_unit_mm" and SCALE_KEY.search(key)]:
        raise InputError(
            f"{path} has the key {odd[0]!r}, which tools use in opposite ways: replace it with "
            '"depth_unit_mm", the millimetres in one step of depth, such as 1 or 0.25.'
        )
    try:
        return _Playback.model_validate(values)
    except ValidationError as error:
        key = error.errors()[0]["loc"][0]
        raise InputError(f"{path} has no usable {key}: give a number above 0.") from error


def _vendors_depth_unit_mm(calibration: dict[str, Any]) -> float | None:
    """Return what `depth_scale` means, where the file shows which library wrote it."""
    scale = calibration.get("depth_scale")
    if not isinstance(scale, int | float):
        return None
    if "intrinsic_matrix" in calibration and scale >= 100:  # Open3D counts steps in a metre
        return round(1000 / scale, 6)
    if "ppx" in calibration and 0 < scale <= 0.01:  # RealSense counts metres in a step
        return round(1000 * scale, 6)
    return None


def _same_shape(one_px: tuple[int, int], other_px: tuple[int, int]) -> bool:
    """Return whether two sizes have the same proportions, but for rounding."""
    small, large = sorted((one_px, other_px))
    return abs(small[0] * large[1] / large[0] - small[1]) <= 1


def _text(size_px: tuple[int, int]) -> str:
    return "{}x{}".format(*size_px)
