"""A folder of colour pictures, each with its aligned depth, and the lens that took them."""

import json
import re
import time
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict, PositiveFloat, PositiveInt, ValidationError

from handtracker.cameras.sources.photo import DEFAULT_FPS, read_depth, read_picture, size_of
from handtracker.cameras.sources.source import SourceInfo
from handtracker.errors import InputError
from handtracker.frames import Capture, Intrinsics

COLOUR_NAME = re.compile(r"(.*)_color\.(?:png|jpe?g)")
DEPTH_NAME = re.compile(r"(.*)_depth\.png")
MAX_LENS_BYTES = 1_000_000
MAX_OFF_CENTRE = 0.15  # of the picture
SCALE_KEY = re.compile(
    r"scale|unit|factor|(?:mm|met(?:er|re)s?)_?per|per_?(?:mm|met)", re.IGNORECASE
)


class _Lens(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, extra="allow")

    fx: PositiveFloat
    fy: PositiveFloat
    cx: float
    cy: float
    fps: PositiveFloat = DEFAULT_FPS
    depth_unit_mm: PositiveFloat = 1.0
    width: PositiveInt | None = None
    height: PositiveInt | None = None
    """Of the pictures that the lens was calibrated on."""

    def for_pictures(self, width: int, height: int, folder: str) -> Intrinsics:
        across = self.width or (self.height and round(self.height * width / height)) or width
        down = self.height or round(across * height / width)
        centred = max(abs(self.cx / across - 0.5), abs(self.cy / down - 0.5)) <= MAX_OFF_CENTRE
        if not _same_shape((across, down), (width, height)):
            problem = f"is for pictures of {across}x{down}, which have another shape"
        elif not (centred or self.width or self.height):
            problem = f"has its centre at {self.cx:g}, {self.cy:g}, far from theirs"
        else:
            return Intrinsics(self.fx, self.fy, self.cx, self.cy, across, down).resized(
                width, height
            )
        raise InputError(
            f"The pictures in {folder} are {width}x{height}, but intrinsics.json {problem}: "
            'give their own intrinsics, with "width" and "height".'
        )


class RgbdFolder:
    def __init__(self, name: str) -> None:
        folder = Path(name)
        files = {path.name.lower(): path for path in folder.iterdir() if path.name[0] != "."}
        self._pairs = _pairs(folder, files)
        self._lens = _read_lens(files.get("intrinsics.json", folder / "intrinsics.json"))
        self._size_px: tuple[int, int] | None = None
        self._index = 0
        self.info = SourceInfo(
            name=name, live=False, fps=self._lens.fps, frame_count=len(self._pairs), has_depth=True
        )

    def read(self) -> Capture | None:
        index, lens = self._index, self._lens
        if index >= len(self._pairs):
            return None
        self._index += 1
        colour_path, depth_path = self._pairs[index]
        image, depth_mm = read_picture(colour_path), read_depth(depth_path)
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
        if lens.depth_unit_mm != 1:
            scaled_mm = np.rint(depth_mm * lens.depth_unit_mm)
            depth_mm = np.where(scaled_mm < 2**16, scaled_mm, 0).astype(np.uint16)
        intrinsics = lens.for_pictures(*size, self.info.name)
        return Capture(index, index / lens.fps, time.monotonic(), size, image, depth_mm, intrinsics)

    def close(self) -> None:
        self._index = len(self._pairs)


def _pairs(folder: Path, files: dict[str, Path]) -> list[tuple[Path, Path]]:
    colour, depth = (
        {match[1]: path for name, path in files.items() if (match := pattern.fullmatch(name))}
        for pattern in (COLOUR_NAME, DEPTH_NAME)
    )
    if unpaired := colour.keys() ^ depth.keys():
        stem = min(unpaired)
        path, partner = (colour[stem], "depth") if stem in colour else (depth[stem], "color")
        raise InputError(f"{path} has no {stem}_{partner}.png beside it: add it, or remove both.")
    if not colour:
        raise InputError(
            f"{folder} is not an RGB-D folder: it needs NAME_color.png, NAME_depth.png and "
            "intrinsics.json."
        )
    return [(colour[stem], depth[stem]) for stem in sorted(colour, key=_name_order)]


def _name_order(name: str) -> str:
    """Puts 2 before 10."""
    return re.sub(r"[0-9]+", lambda number: number[0].zfill(24), name)


def _read_lens(path: Path) -> _Lens:
    cure = 'write it as {"fx": 900, "fy": 900, "cx": 640, "cy": 360}, in pixels.'
    if not path.is_file():
        raise InputError(f"{path} is missing: {cure}")
    with path.open("rb") as file:
        text = file.read(MAX_LENS_BYTES)
    try:
        lens = _Lens.model_validate(json.loads(text))  # json knows BOMs and UTF-16
    except ValidationError as error:
        key = next(iter(error.errors()[0]["loc"]), "fx")
        raise InputError(f"{path} has no usable {key}: {cure}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON: {cure}") from error
    if odd := next(filter(SCALE_KEY.search, lens.model_extra or ()), None):
        raise InputError(
            f"{path} has the key {odd!r}, which tools use in opposite ways: replace it with "
            '"depth_unit_mm", the millimetres in one step of depth, such as 1 or 0.25.'
        )
    return lens


def _same_shape(one_px: tuple[int, int], other_px: tuple[int, int]) -> bool:
    """But for rounding."""
    small, large = sorted((one_px, other_px))
    return abs(small[0] * large[1] / large[0] - small[1]) <= 1


def _text(size_px: tuple[int, int]) -> str:
    return "{}x{}".format(*size_px)
