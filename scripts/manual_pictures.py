"""Draws the README's animation, and the manual's pictures of a plan and of the worst way in.

python -m scripts.manual_pictures

All of them show simulated scenes, as the real tracker, depth detector and `decide` judge them.
"""

from collections.abc import Iterator
from itertools import count, islice, pairwise
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import handtracker
from handtracker.cli.main import main as run_command
from handtracker.commissioning.example import PRESS_EXAMPLE
from handtracker.config import parse_config, revise
from handtracker.detectors.depth.detector import DepthDetector
from handtracker.drawing.marks import DARK, GREEN, RED, WHITE, YELLOW, draw_text
from handtracker.drawing.overlay import Overlay
from handtracker.frames import Picture
from handtracker.safety.decision import Inputs, Memory, decide
from handtracker.safety.evidence import Evidence, Finding
from handtracker.safety.rules import DEPTH, HANDS, PICTURE, Rules
from handtracker.simulation.scenes import Scene, Stereo
from handtracker.simulation.scenes.press import PRESS, Press
from handtracker.station.survey import Survey
from handtracker.station.way_drawing import draw_way_in
from scripts.benchmarks.press import FPS, SIZE_PX, teach

FOLDER = Path(__file__).parents[1] / "docs" / "images"
PANEL_PX, BAND_PX = (448, 252), 32
SECONDS, KEEP_EVERY = 7, 2
HAND_ARRIVES_S = 3.6
AROUND_THE_HAND = np.s_[150:582, 384:1152]
CAMERA_NOISE = 9  # grey levels
MAGENTA = (255, 0, 255)


def panel(picture: Picture, caption: str, band_colour: tuple[int, int, int]) -> Picture:
    """Return the picture at the animation's size, with a caption in a band underneath."""
    band = np.full((BAND_PX, PANEL_PX[0], 3), band_colour, np.uint8)
    draw_text(band, caption, (10, 22), 17, WHITE if band_colour == DARK else DARK)
    return np.vstack([cv2.resize(picture, PANEL_PX, interpolation=cv2.INTER_AREA), band])


def tracking() -> Iterator[Picture]:
    """Yield the frames of a hand that shows gestures."""
    overlay = Overlay(show_gesture=True)
    for frame in handtracker.stream("sim:bench", mode="cpu"):
        yield panel(overlay.annotated(frame)[AROUND_THE_HAND], "Tracking a simulated hand", DARK)


def guarding(survey: Survey) -> Iterator[Picture]:
    """Yield the frames of a press that obeys the permit, from its first stroke on."""
    assert survey.assessment
    press = Press(reach_every=2)
    scene = Scene(press, SIZE_PX, SIZE_PX, 0, Stereo(), PRESS, None, press.since_stroke_s)
    detector, rules, memory = DepthDetector(survey.assessment), Rules.of(survey.config), Memory()
    for index in count():
        now_s, press.permit = index / FPS, memory.last.permit
        frame = scene.render(now_s).frame(index)
        evidence = detector.examine(frame, now_s)
        newest = {
            DEPTH: evidence,
            PICTURE: Evidence(PICTURE, now_s),
            HANDS: Evidence(HANDS, now_s, dict.fromkeys(evidence.zones, Finding.CLEAR)),
        }
        memory, decision = decide(rules, memory, newest, Inputs(dict(press.signals)), now_s)
        if not press.strokes:
            continue

        assert frame.image is not None
        picture = frame.image.copy()
        if detector.mask is not None:
            found = detector.mask > 0
            picture[found] = picture[found] // 2 + np.array(MAGENTA) // 2
        if decision.permit:
            yield panel(picture, "The simulated press may run", GREEN)
        elif Finding.OCCUPIED in decision.zones.values():
            yield panel(picture, "Something is in the zone: no permit", RED)
        else:
            yield panel(picture, "The zone is clear: waiting to restart", YELLOW)


def part(frames: Iterator[Picture], from_s: float = 0) -> Iterator[Picture]:
    """Yield those of the frames that go into the animation."""
    return islice(frames, round(from_s * FPS), round((from_s + SECONDS) * FPS), KEEP_EVERY)


def save_animation(pictures: list[Picture], path: Path) -> None:
    """Save a GIF. Pixels that change only by noise are held still, which keeps the file small."""
    for before, picture in pairwise(pictures):
        still = cv2.absdiff(before, picture).max(axis=2) < CAMERA_NOISE
        picture[still] = before[still]
    palette = Image.fromarray(np.vstack(pictures[::4])[..., ::-1]).quantize(
        255, Image.Quantize.FASTOCTREE
    )
    first, *others = (
        Image.fromarray(picture[..., ::-1]).quantize(palette=palette, dither=Image.Dither.NONE)
        for picture in pictures
    )
    first.save(path, save_all=True, append_images=others, duration=1000 * KEEP_EVERY // FPS, loop=0)


def main() -> None:
    guarded = teach(parse_config(PRESS_EXAMPLE), Stereo())
    unguarded = Survey(revise(guarded.config, guards=[]), guarded.scene)
    for name, survey in (("way-in.png", guarded), ("way-in-unguarded.png", unguarded)):
        assert survey.detection
        cv2.imwrite(str(FOLDER / name), draw_way_in(survey.detection))
        print(name, *survey.figures)

    left, right = part(tracking(), HAND_ARRIVES_S), part(guarding(guarded))
    pictures = [np.hstack(pair) for pair in zip(left, right, strict=True)]
    save_animation(pictures, FOLDER / "jobs.gif")

    plan = "plan --stop-ms 60 --opening-mm 300 --open bottom --drawing"
    run_command([*plan.split(), str(FOLDER / "plan.png")])


if __name__ == "__main__":
    main()
