import numpy as np
import pytest

from handtracker.compat import (
    HandTracker,
    HandTrackerBpf,
    HandTrackerBpfEdge,
    HandTrackerEdge,
    HandTrackerRenderer,
)
from handtracker.drawing import overlay
from handtracker.errors import InputError, NoCameraError
from tests.support.media import (
    OPEN_HAND_S,
    read_all,
    scene_frames,
    true_joints_mm,
    write_hand_clip,
    write_photo,
    write_recording,
)
from tests.support.programs import run_python, x_server

# A top-level script with no __main__ guard, as people write them.
SCRIPT = """
import sys
from handtracker.compat import HandTrackerEdge, HandTrackerRenderer

tracker = HandTrackerEdge.HandTracker(input_src=sys.argv[1], use_lm=True, use_world_landmarks=False,
    use_gesture=True, xyz=False, solo=True, crop=False, resolution="full", stats=True, trace=0,
    use_handedness_average=True, single_hand_tolerance_thresh=5, lm_nb_threads=2,
    use_same_image=True)
renderer = HandTrackerRenderer.HandTrackerRenderer(tracker=tracker, output=None)
while True:
    frame, hands, bag = tracker.next_frame()
    if frame is None:
        break
    frame = renderer.draw(frame, hands, bag); key = renderer.waitKey(delay=1)
    print(key, len(hands), bag["frame"].mode)
    if hands and tracker.simulated:
        break
renderer.exit(); tracker.exit()
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compat")
    (folder / "script.py").write_text(SCRIPT)
    write_hand_clip(folder / "hand.mp4")
    [frame] = scene_frames([OPEN_HAND_S])
    write_recording(folder / "hand.mcap", [frame])
    write_photo(folder / "hand.png", frame.image)
    return folder


def only_hand(tracker):
    _, [hand], _ = tracker.next_frame()
    assert tracker.next_frame() == (None, [], {})
    tracker.exit()
    return hand


def test_a_script_runs_on_the_simulated_oak_without_a_display(folder):
    result = run_python("script.py", "sim:crowd", cwd=folder)
    assert result.returncode == 0, result.stderr
    assert result.stdout.splitlines()[-2] == "-1 1 edge"


def test_a_script_runs_on_a_clip_in_a_window(folder):
    with x_server() as display:
        result = run_python("script.py", "hand.mp4", cwd=folder, DISPLAY=display)
    assert result.returncode == 0, result.stderr
    assert "without a window" not in result.stderr
    *frames, stats = result.stdout.splitlines()
    assert frames == ["-1 0 cpu"] * 2 + ["-1 1 cpu"] * 6
    assert stats.endswith("6 with a hand")


def test_a_hand_follows_the_originals_conventions(folder):
    tracker = HandTracker.HandTracker(folder / "hand.mcap", xyz=True, lm_model="full")
    assert (tracker.img_w, tracker.img_h, tracker.video_fps) == (768, 432, 30)
    assert (tracker.frame_size, tracker.pad_w, tracker.pad_h) == (768, 0, 168)
    region = only_hand(tracker)
    hand = region.hand
    assert (region.label, region.gesture, region.index_state) == ("right", "FIVE", 1)
    assert min(region.handedness, region.lm_score, region.pd_score) > 0.5
    assert (region.landmarks.shape, region.landmarks.dtype.kind) == ((21, 2), "i")
    assert region.xyz == pytest.approx(hand.xyz_mm[0] * (1, -1, 1))
    assert region.xyz_from == "depth"

    bottom_left, top_left, top_right, _ = np.array(region.rect_points)
    axes = np.array([top_right - top_left, bottom_left - top_left])
    assert top_left + region.norm_landmarks[:, :2] @ axes == pytest.approx(region.landmarks, abs=2)
    assert np.arctan2(*axes[0, ::-1]) == pytest.approx(region.rotation, abs=0.02)
    middle = np.mean(region.rect_points, axis=0)
    assert (region.rect_x_center_a, region.rect_y_center_a - 168) == pytest.approx(middle, abs=1)
    assert region.pd_kps[0] * 768 - (0, 168) == pytest.approx(region.landmarks[0], abs=20)

    wrist_to_knuckle_m = region.world_landmarks[9] - region.world_landmarks[0]
    assert wrist_to_knuckle_m[:2] == pytest.approx((0, -0.09), abs=0.03)  # upright in its crop
    assert region.get_rotated_world_landmarks() * 1000 == pytest.approx(hand.world_mm)


def test_without_depth_xyz_is_a_marked_estimate_and_never_zero(folder, caplog):
    """DepthAI gives (0, 0, 0) for missing depth: luxonis/depthai-nodes#309."""
    region = only_hand(HandTracker.HandTracker(folder / "hand.png", xyz=True))
    assert (region.xyz_from, region.xyz[2] > 300) == ("size", True)
    assert "no depth" in caplog.text


def test_palms_alone_have_a_box_and_a_place(folder):
    palm = only_hand(HandTracker.HandTracker(folder / "hand.mcap", use_lm=False, xyz=True))
    assert not hasattr(palm, "landmarks")
    assert ((palm.pd_box > 0) & (palm.pd_box < 1)).all()
    assert palm.xyz == pytest.approx(true_joints_mm()[9] * (1, -1, 1), abs=50)


def test_a_threshold_leaves_weaker_hands_out(folder):
    tracker = HandTracker.HandTracker(folder / "hand.png", lm_score_thresh=1.0)
    assert tracker.next_frame()[1] == []
    tracker.exit()


@pytest.mark.parametrize(
    ("kind", "options", "expected"),
    [
        (HandTracker.HandTracker, {}, (None, 2, None)),
        (HandTrackerEdge.HandTracker, {"input_src": 0}, (None, 1, None)),
        (HandTrackerEdge.HandTracker, {"input_src": "rgb_laconic"}, ("edge", 1, None)),
        (HandTrackerEdge.HandTracker, {}, ("edge", 1, None)),
        (HandTrackerBpf.HandTrackerBpf, {"body_pre_focusing": "left"}, (None, 2, "group")),
        (HandTrackerBpfEdge.HandTrackerBpf, {}, ("edge", 1, "higher")),
    ],
)
def test_each_class_asks_for_its_mode_hands_and_focus(monkeypatch, kind, options, expected):
    asked = {}
    monkeypatch.setattr(HandTracker, "stream", lambda _, **given: asked.update(given) or iter(()))
    with pytest.raises(InputError, match="no frame"):
        kind(**options)
    assert (asked.get("mode"), asked["max_hands"], asked.get("body_focus")) == expected


def test_with_no_camera_the_error_says_what_to_pass(monkeypatch):
    def absent(*_, **__):
        raise NoCameraError("No OAK is attached: use -i.")
        yield

    monkeypatch.setattr(HandTracker, "stream", absent)
    with pytest.raises(NoCameraError, match='input_src="sim:bench"'):
        HandTrackerEdge.HandTracker(input_src=None)


def test_arguments_without_meaning_say_what_is_used_instead(folder, caplog):
    path = folder / "hand.png"
    HandTrackerBpfEdge.HandTrackerBpf(path, body_model="lightning", lm_model="sparse").exit()
    assert "body_model has no effect: BlazePose" in caplog.text
    assert "sparse" in caplog.text
    assert "pp_model" not in caplog.text


def test_the_renderer_shows_xyz_in_centimetres_with_y_up(monkeypatch):
    labels = []
    monkeypatch.setattr(overlay, "draw_label", lambda _, lines, *__: labels.extend(lines))
    tracker = HandTracker.HandTracker(input_src="sim:crowd", xyz=True)
    frame, hands, _ = next(found for found in iter(tracker.next_frame, None) if found[1])
    HandTrackerRenderer.HandTrackerRenderer(tracker).draw(frame, hands)
    tracker.exit()
    assert f"Y:{-hands[0].hand.xyz_mm[0, 1] / 10:.0f} cm" in labels[0]


def test_the_renderer_draws_in_place_and_saves_without_a_display(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(HandTrackerRenderer, "_can_open_window", lambda: False)
    tracker = HandTracker.HandTracker(folder / "hand.png")
    renderer = HandTrackerRenderer.HandTrackerRenderer(tracker, output=tmp_path / "out.png")
    frame, hands, bag = tracker.next_frame()
    assert renderer.draw(frame, hands, bag) is frame
    assert (frame != bag["frame"].image).any()
    assert renderer.waitKey() == -1
    renderer.exit()
    tracker.exit()
    assert np.array_equal(read_all(tmp_path / "out.png")[0].image, frame)
