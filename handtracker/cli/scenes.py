"""Follows a camera, and saves a scene once it is confirmed, for `teach` and `trial`."""

import logging
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from handtracker.cameras.watchdog import CameraUpdate, Watchdog
from handtracker.cli.terminal import ask
from handtracker.commissioning.confirming import Question
from handtracker.detectors.scene import TaughtScene, earlier_scenes
from handtracker.drawing.saving import save_photo
from handtracker.errors import CameraError, ConfigError

log = logging.getLogger(__name__)

POLL_S = 0.1
SILENCE_LIMIT_S = 30
# Both commands need depth, and only ask the tracker whether there is a hand.
UNUSED_FLAGS = (
    *("--no-depth", "--crop", "--sim-fault", "--max-hands", "--solo", "--mirror"),
    *("--use_last_handedness", "--single_hand_tolerance_thresh"),
)


def put_to_user(questions: list[Question], scene: TaughtScene, path: Path) -> None:
    """Ask the user to confirm the scene. Without a yes, keep it aside for `--confirm`."""
    picture = unconfirmed_path(path).with_suffix(".png")
    try:
        save_photo(picture, np.vstack([question.picture for question in questions]))
    except OSError as error:
        raise ConfigError(f"Not taught. Cannot save {picture}: {error.strerror}.") from None
    print(f"Look at the picture {picture}.")
    if sys.stdin.isatty():
        if all(ask(question.words) for question in questions):
            picture.unlink(missing_ok=True)
            return
    else:
        print(*(question.words for question in questions), sep="\n")
    scene.save(unconfirmed_path(path))
    raise ConfigError(
        f"Not taught, as the picture {picture} is not confirmed. If all is well in it, run teach "
        "with --confirm. If not, put right what it shows, and teach again."
    )


def unconfirmed_path(path: Path) -> Path:
    """Return where a scene waits for `teach --confirm`."""
    return path.with_suffix(".unconfirmed.npz")


def save_scene(scene: TaughtScene, path: Path) -> None:
    scene.save(path)
    print(f"Saved {path}")
    if earlier_scenes(path):
        print("The scene before is kept: --restore goes back to it.")


def follow(camera: Watchdog, failure: str) -> Iterator[CameraUpdate]:
    """Yield the camera's updates. If it fails, the error begins with the words of `failure`."""
    deadline_s = time.monotonic() + SILENCE_LIMIT_S
    while time.monotonic() < deadline_s:
        update = camera.poll(POLL_S)
        for event in update.events:
            if event.kind == "crashed":
                raise CameraError(f"{failure} {event}")
            if event.kind == "warning":
                log.warning("%s", event)
        yield update
        if update.capture:
            deadline_s = time.monotonic() + SILENCE_LIMIT_S
        if update.ended:
            return
    raise CameraError(f"{failure} No frame came for {SILENCE_LIMIT_S} s: run handtracker doctor.")
