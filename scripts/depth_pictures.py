"""Draws the manual's picture of how depth finds an object: python -m scripts.depth_pictures"""

from pathlib import Path

import cv2
import numpy as np

from handtracker.commissioning.example import EXAMPLE
from handtracker.config import parse_config, revise
from handtracker.detectors.depth.assessment import Assessment
from handtracker.detectors.depth.detector import DepthDetector
from handtracker.detectors.depth.learning import TEACHING_FRAMES, learn
from handtracker.drawing import colour_depth
from handtracker.drawing.marks import RED, WHITE, YELLOW, draw_outline
from handtracker.frames import Picture
from handtracker.geometry.volume import place_zone
from handtracker.simulation.scenes import HandPose, open_scene

TARGET = Path(__file__).parents[1] / "docs" / "images" / "depth.png"
NEAREST_MM, FARTHEST_MM = 850, 1020
CROP = np.s_[70:330, 170:470]  # of the depth, around the zone
ZOOM = 1.5
HAND = HandPose((20, 170, 900), heading_deg=-15, roll_deg=180, gloved=True)
GREEN, GREY = (90, 160, 60), (150, 150, 150)


def panel(picture: Picture, outline: np.ndarray, caption: str) -> Picture:
    """Return the part around the zone, with its outline and a caption underneath."""
    draw_outline(picture, outline * picture.shape[1::-1], WHITE)
    part = cv2.resize(picture[CROP], None, fx=ZOOM, fy=ZOOM, interpolation=cv2.INTER_NEAREST)
    framed = cv2.copyMakeBorder(part, 4, 36, 4, 4, cv2.BORDER_CONSTANT, value=WHITE)
    place = (8, len(framed) - 12)
    cv2.putText(framed, caption, place, cv2.FONT_HERSHEY_SIMPLEX, 0.62, (0, 0, 0), 1, cv2.LINE_AA)
    return framed


def main() -> None:
    bench = open_scene("empty")
    scene = learn(bench.render(index / 30).frame(index) for index in range(TEACHING_FRAMES))
    config = parse_config(EXAMPLE)
    assessment = Assessment(revise(config, zones=config.zones[:1]), scene)
    frame = bench.render(3, [HAND.body()]).frame()
    detector = DepthDetector(assessment)
    detector.examine(frame, 0)
    assert frame.depth_mm is not None and frame.image is not None and detector.mask is not None

    background, depth_mm = assessment.background, frame.depth_mm
    height_mm = 0.6 * assessment.config.safety.min_object_mm
    votes = np.full((*depth_mm.shape, 3), GREEN, np.uint8)
    votes[depth_mm < background.usual_mm - height_mm] = RED
    votes[depth_mm == 0] = YELLOW
    votes[scene.patchy] = GREY
    found = cv2.resize(frame.image, depth_mm.shape[::-1], interpolation=cv2.INTER_AREA)
    found[detector.mask > 0] = RED

    pictures = {
        "1. The taught depth": colour_depth(
            scene.surface_mm * ~scene.patchy, NEAREST_MM, FARTHEST_MM
        ),
        "2. A new frame": colour_depth(depth_mm, NEAREST_MM, FARTHEST_MM),
        "3. The votes": votes,
        "4. What trips the zone": found,
    }
    outline = place_zone(config.zones[0], scene.intrinsics, scene.bench).outline
    panels = [panel(picture, outline, caption) for caption, picture in pictures.items()]
    cv2.imwrite(str(TARGET), np.vstack([np.hstack(panels[:2]), np.hstack(panels[2:])]))


if __name__ == "__main__":
    main()
