"""The messages between the computer and the camera's script, and the names of their streams."""

import struct
from collections.abc import Sequence

from handtracker.tracking.portable.geometry import Crop
from handtracker.tracking.portable.tracks import Sighting, Track

PALM, LANDMARK = "palm", "landmark"
FRAMES, RESULTS, COMMANDS, CROP_CHECKS = "frames", "results", "commands", "proofs"
MANIP_CONFIG, MANIP_IMAGE, MANIP_RESULT = "manip_config", "manip_image", "manip_result"

COMMAND_FORMAT = "<Bq"  # a command, and the sequence number of its frame
CHECK_CROPS, SOMETHING_MOVED, NOTHING_MOVED = 0, 1, 2
FOLLOWED, SEARCHED, SKIPPED, NONSENSE = 0, 1, 2, 3  # what became of a frame

FIRST_HOST_TICKET = 2**20  # the numbers below are for the script's own pictures
CHECK_CAP_PX = 448
CHECK_PICTURES = 4  # a frame, its thumbnail, and the two `crops_to_check`
MAX_PALM_ROWS, PALM_ROW_VALUES = 8, 19
HAND_VALUES = 8 + 2 * 63
HEADER_FORMAT = "<qBBB"  # sequence number, outcome, hands, palms
# No working network gives values whose mean size is above these.
PLAUSIBLE_MEANS = {
    "landmarks": 2000,
    "presence": 1.01,
    "handedness": 1.01,
    "world": 10,
    "boxes": 5000,
    "logits": 5000,
    "palms": 20,
}


def questions(network: str) -> str:
    """Return the name of the stream that carries pictures from the computer to a network."""
    return network + "_questions"


def answers(network: str) -> str:
    return network + "_answers"


def inputs(network: str) -> str:
    """Return the name of the script's port to a network."""
    return network + "_in"


def outputs(network: str) -> str:
    return network + "_out"


def passthrough(network: str) -> str:
    return network + "_passthrough"


def is_plausible(role: str, values: Sequence[float]) -> bool:
    """Say whether a working network could give these values. NaN and an empty list fail."""
    return sum(map(abs, values)) < PLAUSIBLE_MEANS[role] * len(values)


def check_cap_px(max_crop_px: int | None) -> int:
    """Return the crop limit for the self-check, which applies even if the user's limit is off."""
    return min(max_crop_px or CHECK_CAP_PX, CHECK_CAP_PX)


def crops_to_check(width: int, height: int) -> list[Crop]:
    """Return the two crops of the self-check: a small one, and one from a halved picture."""
    return [
        Crop(0.55 * width, 0.45 * height, 0.4 * height, 0.5),
        Crop(0.45 * width, 0.55 * height, 0.9 * height, -2.0),
    ]


class FrameResult:
    """The hands in one frame, and its palms if it was searched."""

    def __init__(
        self, sequence: int, outcome: int, tracks: list[Track], palm_rows: list[list[float]]
    ) -> None:
        self.sequence, self.outcome = sequence, outcome
        self.tracks, self.palm_rows = tracks, palm_rows


def result_bytes(max_hands: int) -> int:
    values = max_hands * HAND_VALUES + MAX_PALM_ROWS * PALM_ROW_VALUES
    return struct.calcsize(HEADER_FORMAT) + 8 * values


def pack_result(result: FrameResult) -> bytes:
    values: list[float] = []
    for track in result.tracks:
        seen, crop = track.sighting, track.sighting.crop
        values += [track.id, track.right_probability, seen.presence, seen.handedness]
        values += [crop.x, crop.y, crop.side, crop.angle, *seen.landmarks, *seen.world]
    for row in result.palm_rows:
        values += row
    header = result.sequence, result.outcome, len(result.tracks), len(result.palm_rows)
    return struct.pack(f"{HEADER_FORMAT}{len(values)}d", *header, *values)


def unpack_result(data: bytes) -> FrameResult:
    sequence, outcome, hands, palms = struct.unpack_from(HEADER_FORMAT, data)
    offset = struct.calcsize(HEADER_FORMAT)
    rows = []
    for count in [HAND_VALUES] * hands + [PALM_ROW_VALUES] * palms:
        rows.append(list(struct.unpack_from(f"<{count}d", data, offset)))
        offset += 8 * count
    tracks = []
    for row in rows[:hands]:
        track = Track(int(row[0]), Sighting(Crop(*row[4:8]), row[8:71], row[2], row[3], row[71:]))
        track.right_probability = row[1]
        tracks.append(track)
    return FrameResult(sequence, outcome, tracks, rows[hands:])
