import numpy as np
import pytest

from handtracker.detectors.hands.vanishing import VanishingHands
from handtracker.frames import Frame
from handtracker.hands import Hand

SHAPE = np.random.default_rng(0).uniform(-40, 40, (21, 2))


class Clip:
    """Hands of 80 px in a picture of 640 by 360, whose zone is all that lies left of x = 300."""

    def __init__(self):
        self.follower, self.index, self.lost = VanishingHands(), 0, set()

    def show(self, **centres):
        hands = tuple(
            Hand(ord(name), 1.0, "left", SHAPE + centre, SHAPE + centre)
            for name, centre in centres.items()
        )
        self.index += 1
        frame = Frame(self.index, self.index / 30, 0.0, (640, 360), None, hands=hands)
        touched = {hand.id: ["press"] for hand in hands if hand.landmarks[:, 0].min() < 300}
        report = self.follower.follow(frame.tracking, frame.time_s, touched)
        self.lost = (self.lost - set(report.found)) | {loss.hand for loss in report.lost}

    def move(self, name, start, end, frames=10, **others):
        for centre in np.linspace(start, end, frames):
            self.show(**{name: centre}, **others)

    def wait(self, frames=60):
        for _ in range(frames):
            self.show()
        return len(self.lost)


@pytest.mark.parametrize(
    ("start", "end", "frames", "lost"),
    [
        ((200, 180), (200, 180), 10, 1),
        ((500, 180), (200, 180), 10, 1),
        ((200, 180), (500, 180), 10, 0),
        ((200, 180), (200, 30), 10, 0),
        ((200, 80), (200, 20), 40, 0),
        ((200, 180), (200, -20), 600, 0),
        ((200, 300), (200, 100), 5, 1),
        ((200, 30), (200, 30), 20, 1),
        ((200, 0), (200, 35), 5, 1),
        ((280, 30), (100, 30), 10, 1),
    ],
    ids=[
        "still",
        "entering",
        "seen to leave",
        "over the edge",
        "slowly over the edge",
        "creeping out",
        "towards a far edge",
        "resting at the edge",
        "coming in over the edge",
        "along the edge",
    ],
)
def test_whether_a_hand_has_vanished(start, end, frames, lost):
    clip = Clip()
    clip.move("a", start, end, frames)
    assert clip.wait() == lost


@pytest.mark.parametrize("name", ["a", "b"])
def test_a_hand_that_is_found_again_and_leaves_is_not_lost(name):
    clip = Clip()
    clip.move("a", (500, 180), (200, 180))
    assert clip.wait() == 1
    clip.move(name, (220, 190), (500, 180))
    assert clip.wait() == 0


def test_another_hand_passing_through_does_not_stand_in_for_it():
    clip = Clip()
    clip.move("a", (200, 180), (200, 180))
    clip.wait(1)
    clip.move("b", (550, 180), (200, 180))
    clip.move("b", (200, 180), (550, 180))
    assert clip.wait() == 1


def test_a_stray_detection_beside_the_zone_does_not_find_it():
    clip = Clip()
    clip.move("a", (300, 180), (300, 180))
    clip.wait(5)
    clip.show(b=(360, 180))
    assert clip.wait() == 1


def test_one_hand_finds_only_one_of_two():
    clip = Clip()
    clip.move("a", (200, 180), (200, 180), b=(230, 180))
    assert clip.wait() == 2
    clip.move("c", (210, 180), (500, 180))
    assert clip.wait() == 1
