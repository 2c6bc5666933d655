"""Renders the picture of a hand that the self-check runs through the networks."""

import cv2

from handtracker.inference.selfcheck import KNOWN_PICTURE
from handtracker.simulation.scenes import HandPose, open_scene
from handtracker.tracking.crops import cut
from handtracker.tracking.portable.geometry import LANDMARK_INPUT_PX, crop_from_landmarks


def main() -> None:
    scene = open_scene("empty")
    hand = HandPose((300, 0, 600), heading_deg=-8).body()
    seen = scene.render(0, [hand])
    crop = crop_from_landmarks(scene.intrinsics.to_picture(seen.joints_mm[0]).tolist())
    crop.side *= 1.15  # the palm model likes more room than the landmark model
    cv2.imwrite(str(KNOWN_PICTURE), cut(seen.image, crop, LANDMARK_INPUT_PX))


if __name__ == "__main__":
    main()
