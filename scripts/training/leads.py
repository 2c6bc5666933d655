"""Runs the shipped models over the validation pictures, and lists every lead that they give.

A lead is a palm, together with what the landmark model then says of it. No threshold is applied, so
that thresholds.py can try any.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from handtracker import TrackerSettings
from handtracker.frames import Picture
from handtracker.inference.cpu import CpuNetworks
from handtracker.inference.networks import StandIn
from handtracker.tracking.crops import cut
from handtracker.tracking.palms import decode_palms
from handtracker.tracking.portable.geometry import (
    Box,
    Crop,
    Palm,
    bounding_box,
    crop_from_palm,
    whole_picture,
)
from handtracker.tracking.portable.searching import MIN_PALM_SCORE, at_edge, tiles, zoomed_out
from handtracker.tracking.portable.tracks import Sighting
from scripts.training.splits import ROBOTS, split_of

FRAMES_PER_CLIP = 20
PALMS_PER_VIEW = 3
MIN_OVERLAP = 0.25  # labellers differ on how much wrist to take in


class Lead(NamedTuple):
    palm: Palm
    view: str
    """One of "whole", "wide" and "close"."""
    at_edge: bool
    first: Sighting
    second: Sighting
    hand: int | None
    """The number of the labelled box that it fits."""


class Searched(NamedTuple):
    """One photo or frame."""

    path: str
    kinds: list[str]
    """For each labelled hand, "glove" or "bare"."""
    complete: bool
    leads: list[Lead]


def search_validation(data: Path, robots: Path) -> Iterator[Searched]:
    networks = CpuNetworks(TrackerSettings(threads=1))
    for path, entry in json.loads((data / "labels.json").read_text()).items():
        if split_of(path) == "validation":
            picture = cv2.imread(str(data / path))
            assert picture is not None, path
            boxes = [box[:4] for box in entry["boxes"]]
            leads = list(_leads(networks, picture, boxes, photo=True))
            yield Searched(path, [box[4] for box in entry["boxes"]], entry["complete"], leads)
    for clip in sorted(robots.rglob("*.mp4")):
        path = f"{ROBOTS}/{clip.relative_to(robots).as_posix()}"
        if split_of(path) == "validation":
            for number, frame in _frames(clip):
                leads = list(_leads(networks, frame, [], photo=False))
                yield Searched(f"{path}#{number}", [], True, leads)


def _frames(clip: Path) -> Iterator[tuple[int, Any]]:
    video = cv2.VideoCapture(str(clip))
    count = int(video.get(cv2.CAP_PROP_FRAME_COUNT))
    wanted = np.linspace(0, count - 1, FRAMES_PER_CLIP).astype(int)
    for number in range(count):
        if video.grab() and number in wanted:
            yield number, video.retrieve()[1]


def _leads(
    networks: CpuNetworks, picture: Picture, boxes: list[Box], photo: bool
) -> Iterator[Lead]:
    """Search a photo in every view, and a frame of a clip only as a whole."""
    height, width = picture.shape[:2]
    views = [("whole", whole_picture(width, height))]
    if photo:
        views += [("wide", view) for view in zoomed_out(width, height)]
        views += [("close", view) for view in tiles(width, height)]
    size_px = networks.input_px.palm
    for name, view in views:
        [output], _ = networks.run([cut(picture, view, size_px, black_border=True)], [])
        for palm in decode_palms(output, view, size_px, MIN_PALM_SCORE)[:PALMS_PER_VIEW]:
            first = _look(networks, picture, crop_from_palm(palm), "lite")
            second = _look(networks, picture, first.next_crop, None)
            overlaps = [_overlap(box, bounding_box(second.points)) for box in boxes]
            hand = int(np.argmax(overlaps)) if max(overlaps, default=0) >= MIN_OVERLAP else None
            edge = at_edge(palm, width, height)
            yield Lead(palm, name, edge, first, second, hand)


def _look(
    networks: CpuNetworks, picture: Picture, crop: Crop, stand_in: StandIn | None
) -> Sighting:
    _, [seen] = networks.run([], [cut(picture, crop, networks.input_px.landmark)], stand_in)
    return Sighting(
        crop, seen.landmarks.tolist(), seen.presence, seen.handedness, seen.world.tolist()
    )


def _overlap(one: Box, other: Box) -> float:
    corners = np.reshape([one, other], (2, 2, 2))
    shared = (corners[:, 1].min(0) - corners[:, 0].max(0)).clip(min=0).prod()
    return float(shared / (np.diff(corners, axis=1).prod(2).sum() - shared))
