"""Which source, mode and warnings the settings lead to."""

import subprocess
import sys

import cv2
import numpy as np
import pytest

from handtracker.cameras.oak import notices
from handtracker.errors import InputError, ModelError
from handtracker.inference.catalogue import BLOBS_DIR
from handtracker.simulation.oak import SimulatedOak, nodes
from handtracker.simulation.scenes import open_scene
from tests.support.oak import filmed, mean_gap_px, open_simulated, track

SMALL = {"source": "sim:empty", "frame_height_px": 288}


@pytest.fixture(scope="module")
def photo(tmp_path_factory):
    path = tmp_path_factory.mktemp("camera") / "hand.png"
    cv2.imwrite(str(path), open_scene("close", (640, 360)).render(1.5).image)
    return str(path)


def test_a_file_runs_on_the_cpu_or_lends_the_networks_of_an_oak(photo):
    with open_simulated(photo) as camera:
        on_cpu = track(camera, 1)
        assert (camera.mode, camera.info.live, camera.read()) == ("cpu", False, None)
    with open_simulated(photo, SimulatedOak(filmed("empty")), mode="host") as camera:
        on_oak = track(camera, 1)
    assert on_oak[0].mode == "host"
    assert mean_gap_px(on_oak, on_cpu) < 3


def test_a_file_needs_no_depthai(photo):
    """geaxgx/depthai_hand_tracker#14: even a file gave "No available devices"."""
    code = (
        "import sys; sys.modules['depthai'] = None\n"
        "from handtracker.cameras.opening import open_camera\n"
        "from handtracker.settings import CameraSettings\n"
        "camera = open_camera(CameraSettings(source=sys.argv[1]))\n"
        "print(len(camera.track(camera.read()).hands))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, photo], text=True).split() == ["1"]


def test_a_file_can_be_cut_square_and_says_what_it_ignores(photo):
    with open_simulated(photo, square=True, fps=10, track_hands=False) as camera:
        [frame] = track(camera, 1)
    assert frame.size_px == (360, 360) and frame.hands == ()
    assert np.array_equal(frame.image, cv2.imread(photo)[:, 140:500])
    assert camera.info.warnings == (notices.OAK_SETTINGS_IGNORED,)


@pytest.mark.parametrize(
    ("options", "cure"), [({"mode": "edge"}, "--oak"), ({"sim_faults": ["hang@1"]}, "sim:bench")]
)
def test_what_a_file_cannot_do_is_refused(photo, options, cure):
    with pytest.raises(InputError, match=cure):
        open_simulated(photo, **options)


def test_an_unknown_scene_is_refused():
    with pytest.raises(InputError, match="no scene 'kitchen'"):
        open_simulated("sim:kitchen", mode="cpu")


def test_teaching_sees_the_bench_empty_and_depth_can_be_left_off():
    with open_simulated(empty_scene=True, depth=False, mode="cpu", frame_height_px=360) as camera:
        [frame] = track(camera, 1)
    assert (frame.hands, frame.depth_mm, camera.info.has_depth) == ((), None, False)


@pytest.mark.parametrize(
    ("options", "warning"),
    [
        ({"body_focus": "group"}, notices.BODY_FOCUS_ON_HOST),
        (
            {"pd_model": str(BLOBS_DIR / "palm_lite.blob")},
            notices.NO_EDGE_DECODER.format(name="palm_lite.blob"),
        ),
    ],
)
def test_what_the_script_cannot_do_runs_in_host_mode_with_a_warning(options, warning):
    with open_simulated(mode="edge", **SMALL, **options) as camera:
        assert track(camera, 1)[0].mode == "host"
    assert camera.info.warnings == (warning,)


def test_a_foreign_blob_is_marked_unverified_and_not_compared(tmp_path, monkeypatch):
    foreign = tmp_path / "mine.blob"
    content = bytearray((BLOBS_DIR / "landmark_lite.blob").read_bytes())
    content[len(content) // 2] ^= 1
    foreign.write_bytes(content)
    with pytest.raises(ModelError, match="Only a real OAK"):
        open_simulated(lm_model=str(foreign), **SMALL)

    ours = nodes.twin_of
    monkeypatch.setattr(  # a device runs it, and its numbers are not those of any lite model
        nodes,
        "twin_of",
        lambda blob, folder: "landmark_full" if bytes(blob) == content else ours(blob, folder),
    )
    with open_simulated("sim:crowd", lm_model=str(foreign), max_hands=1, mode="edge") as camera:
        assert len(track(camera, 1)[0].hands) == 1
    assert camera.info.warnings == (notices.UNVERIFIED_BLOB.format(name="mine.blob"),)


def test_a_blob_of_the_wrong_kind_is_refused():
    with pytest.raises(ModelError, match="kind"):
        open_simulated(pd_model=str(BLOBS_DIR / "landmark_lite.blob"), **SMALL)
