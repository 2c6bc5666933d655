from contextlib import closing
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
import pytest

from handtracker.drawing import colour_depth, draw_label, draw_skeleton
from handtracker.drawing.overlay import KEYS, Overlay
from handtracker.drawing.saving import PictureFile
from handtracker.errors import HandTrackerError, InputError
from tests.support.media import pattern, read_all, tracked_hand_frame


@pytest.fixture(scope="module")
def frame():
    body = np.random.default_rng(0).uniform(0, 400, (33, 2))
    body[25:] = np.nan
    return replace(tracked_hand_frame(), body=body)


def test_the_skeleton_lies_on_the_hand_and_nowhere_else(frame):
    [hand] = frame.hands
    picture = np.zeros_like(frame.image)
    draw_skeleton(picture, hand)
    x, y = hand.smoothed.astype(int).T
    assert (picture[y, x].min(axis=1) > 150).all()
    painted = np.argwhere(picture.any(axis=2))[:, ::-1]
    assert (painted >= hand.smoothed.min(axis=0) - 8).all()
    assert (painted <= hand.smoothed.max(axis=0) + 8).all()


@pytest.mark.parametrize("key", sorted(KEYS.keys() - {"f"}))
def test_each_key_changes_the_picture_and_changes_it_back(frame, key):
    overlay, original = Overlay(), frame.image.copy()
    before = overlay.annotated(frame)
    for _ in range(3 if key == "5" else 1):
        overlay.press(key)
        assert not np.array_equal(overlay.annotated(frame), before)
    overlay.press(key)
    assert np.array_equal(overlay.annotated(frame), before)
    assert np.array_equal(frame.image, original)


def test_an_estimated_distance_is_marked(frame):
    [hand] = frame.hands
    overlay = Overlay(show_xyz=True)
    assert not any("~" in line for line in overlay.captions(hand))
    assert all("~" in line for line in overlay.captions(replace(hand, xyz_from="size")))
    assert overlay.captions(replace(hand, xyz_mm=None, xyz_from=None)) == [hand.handedness]


def test_a_frame_without_a_picture_is_drawn_on_black(frame):
    picture = Overlay().annotated(replace(frame, image=None))
    assert picture.shape == frame.image.shape
    assert 0 < picture.any(axis=2).mean() < 0.1


@pytest.mark.parametrize("place", [(-500, -500), (5000, 5000)])
def test_a_label_stays_inside_the_picture(place):
    inside, outside = np.zeros((2, 400, 600, 3), np.uint8)
    draw_label(inside, ["left  FIVE"], (300, 200))
    draw_label(outside, ["left  FIVE"], place)
    assert outside.any(axis=2).sum() == pytest.approx(inside.any(axis=2).sum(), rel=0.1)


def test_depth_is_red_near_blue_far_and_black_only_where_unknown():
    unknown, nearer, near, far, farther = colour_depth(
        np.array([[0, 1, 400, 1000, 65535]], np.uint16), 400, 1000
    )[0].tolist()
    assert unknown == [0, 0, 0]
    assert (nearer, farther) == (near, far)
    assert (np.argmax(near), np.argmax(far)) == (2, 0)


@pytest.mark.parametrize(
    ("name", "count"),
    [("結果.MP4", 3), ("a.avi", 3), ("a.mkv", 3), ("a.webm", 3), ("a.mov", 3), ("結果.PNG", 1)],
)
def test_pictures_are_saved_as_a_clip_or_a_photo(tmp_path, name, count):
    with closing(PictureFile(tmp_path / name, "rgb")) as file:
        for seed in range(3):
            file.write(pattern(seed), fps=29.97)
    frames = read_all(tmp_path / name)
    assert len(frames) == count
    assert np.abs(frames[-1].image.astype(int) - pattern(2)).mean() < 12


@pytest.mark.parametrize(
    ("name", "expected"), [("a.txt", ".mp4"), ("no/a.mp4", "folder"), ("in.mp4", "also the input")]
)
def test_a_bad_place_to_save_is_refused_at_once(tmp_path, name, expected):
    (tmp_path / "in.mp4").touch()
    with pytest.raises(InputError, match=expected):
        PictureFile(tmp_path / name, str(tmp_path / "in.mp4"))


def test_a_video_of_any_size_has_a_codec_that_browsers_play(tmp_path):
    path = tmp_path / "a%d.mp4"
    with closing(PictureFile(path, "rgb")) as file:
        for size in ((37, 65, 3), (90, 160, 3)):
            file.write(np.full(size, (200, 100, 30), np.uint8), fps=30)
    with av.open(str(path)) as video:
        assert video.streams.video[0].codec_context.name == "vp9"
        pictures = [frame.to_ndarray(format="bgr24") for frame in video.decode()]
    assert [picture.shape for picture in pictures] == [(37, 65, 3)] * 2
    assert pictures[1][18, 30].tolist() == pytest.approx((200, 100, 30), abs=4)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="it needs a disk that is always full")
def test_a_full_disk_is_named(tmp_path):
    (tmp_path / "a.mp4").symlink_to("/dev/full")
    file = PictureFile(tmp_path / "a.mp4", "rgb")
    with pytest.raises(HandTrackerError, match="No space left"), closing(file):
        file.write(pattern(0), fps=30)
