"""The tally: one event that sums up an hour of routine work."""

import base64
import zlib
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, PlainSerializer, PlainValidator

GRID = (48, 30)  # columns and rows over the picture, whatever its shape
CALLS_KEPT = 10


def blank_grid() -> NDArray[Any]:
    return np.zeros(GRID[::-1], np.uint32)


def _pack(grid: NDArray[Any]) -> str:
    return base64.b64encode(zlib.compress(grid.astype("<u4").tobytes())).decode()


def _unpack(text: str) -> NDArray[Any]:
    try:
        return np.frombuffer(zlib.decompress(base64.b64decode(text)), "<u4").reshape(GRID[::-1])
    except (zlib.error, TypeError) as error:
        raise ValueError("is damaged") from error


Grid = Annotated[Any, PlainValidator(_unpack), PlainSerializer(_pack)]


class Approach(BaseModel):
    """A close call or a near miss: how near a hand came, and when."""

    distance_mm: int
    unix_time_s: int
    camera: str = ""


class Tally(BaseModel):
    """The data of a "tally" event. Its period begins at the event's time."""

    seconds: float = 0.0
    closed: bool = False
    """Whether its hour or the monitor's run is over, so that it will not change."""
    warnings: int = 0
    mutings: int = 0
    median_ms: float | None = None
    worst_ms: float | None = None
    """The response time, from capture to output."""
    loadings: dict[str, Grid] = Field(default_factory=dict)
    reaches: dict[str, Grid] = Field(default_factory=dict)
    """By camera: how many routine loadings, and how many other reaches, covered each cell."""
    close_calls: list[Approach] = Field(default_factory=list)
    """The reaches that stopped the machine, with their distance from the hazard at standstill."""
    near_misses: list[Approach] = Field(default_factory=list)
    """The approaches that caused no stop, with their distance from a stop zone."""


def closest(calls: list[Approach]) -> list[Approach]:
    """Return the closest approaches, at most one for each second, as those are the same reach."""
    by_second: dict[int, Approach] = {}
    for call in sorted(calls, key=lambda call: call.distance_mm):
        by_second.setdefault(call.unix_time_s, call)
    return list(by_second.values())[:CALLS_KEPT]
