"""Divides the pictures into training, validation and test sets, a whole shoot at a time.

Much of the data is frames of a few videos, so a random split would put the same wall, sleeve and
glove on both sides of it.
"""

import re
from pathlib import PurePosixPath

ROBOTS = "none_robots"

# Each entry is the start of a path. Thresholds are chosen on these.
VALIDATION = (
    "glove_absoo/frame_",
    "gloves_annotated/VID_",
    "ppe_safety/IMG2024",
    "gestures_lemdani/",
    "none_bottles_web/",
    "none_farm/",
    "none_industrial/",
    "none_interiors/",
    f"{ROBOTS}/36906660/",
    f"{ROBOTS}/764db432/",
)
# Nothing is trained or chosen on these. The mixed sets share their shoots with held-out ones.
TEST = ("none_fruit/", "none_parcels/")
UNUSED = ("mixed_bottles_web/", "mixed_interiors/", "mixed_parcels/")


def split_of(path: str) -> str:
    """Return "training", "validation", "test" or "unused" for a path in the data folder."""
    for name, starts in (("validation", VALIDATION), ("test", TEST), ("unused", UNUSED)):
        if path.startswith(starts):
            return name
    return "training"


def shoot_of(path: str) -> str:
    """Name the shoot of a picture, as far as its path shows it.

    The glove sets are collections of shoots, whose files differ only in their numbers. Each robot
    laboratory counts as one shoot, and so does any other set.
    """
    source, name, *_ = PurePosixPath(path).parts
    if source == ROBOTS:
        return f"{source}/{name}"
    if source.startswith(("glove", "ppe")):
        without_hash = name.rsplit("_", 1)[0]
        return f"{source}/{re.sub('[0-9]+', '#', without_hash)[:8]}"
    return source
