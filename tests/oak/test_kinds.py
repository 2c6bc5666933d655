"""Cameras other than the OAK-D, and the settings that change depth."""

from pathlib import Path

import numpy as np
import pytest

from handtracker.cameras.oak import notices
from handtracker.detectors.depth.learning import Learner
from handtracker.detectors.scene import TaughtScene
from handtracker.errors import ConfigError, InputError
from handtracker.settings import StereoSetup
from handtracker.simulation.oak import PRODUCTS, SimulatedOak
from handtracker.simulation.scenes import open_scene
from tests.support.oak import filmed, open_simulated, track

BARE = {"track_hands": False, "frame_height_px": 288}


@pytest.mark.parametrize("name", ["oak-d-sr", "oak-d-pro-ov9782"])
def test_an_ov9782_gives_hands_that_line_up_with_depth(name):
    with open_simulated(f"sim:crowd/{name}", mode="edge", max_hands=1) as camera:
        [frame] = track(camera, 1)
    [hand], truths_mm = frame.hands, open_scene("crowd", (64, 36), (64, 36)).render(0).joints_mm
    assert hand.xyz_from == "depth"
    assert min(np.linalg.norm(hand.xyz_mm - mm, axis=1).mean() for mm in truths_mm) < 20


def test_an_srs_picture_has_the_size_of_its_stereo_pair():
    device = SimulatedOak(filmed("empty"), PRODUCTS["OAK-D SR"])
    with open_simulated(device=device, stereo_resolution="400p", **BARE) as camera:
        assert camera.read().size_px == (768, 432)
    assert camera.info.warnings == (notices.HEIGHT_FOLLOWS_STEREO,)
    with pytest.raises(InputError, match="OV9782 has no 4K"):
        open_simulated("sim:empty/oak-d-sr", resolution="ultra", **BARE)


def test_a_simulated_camera_that_does_not_exist_is_refused_with_the_choices():
    with pytest.raises(InputError, match=r"'oak-x'.*oak-d-sr.*usb2"):
        open_simulated("sim:empty/oak-x", **BARE)


def test_a_scene_keeps_the_settings_that_change_depth_and_refuses_others(tmp_path):
    device = SimulatedOak(filmed("empty"), PRODUCTS["OAK-D Pro"])
    with open_simulated(device=device, projector_percent=85, **BARE) as camera:
        frame, taught = camera.read(), camera.info.stereo
    assert (taught, device.projector_intensity) == ((85, 200, "400p"), 0.85)
    learner = Learner()
    learner.add(frame)
    learner.scene("A1", taught).save(tmp_path / "a.npz")
    scene = TaughtScene.load(tmp_path / "a.npz")
    scene.check_camera(frame, None, taught)
    scene.check_camera(frame)  # a recording does not know its settings
    for key, value in zip(taught._fields, (60, 245, "800p"), strict=True):
        with pytest.raises(ConfigError, match=rf"taught with {key} = .* now it is {value}"):
            scene.check_camera(frame, None, taught._replace(**{key: value}))


def test_a_scene_of_format_1_has_the_settings_that_were_fixed_then():
    scene = TaughtScene.load(Path(__file__).parents[1] / "fixtures/v1/taught.scene.npz")
    assert scene.stereo == StereoSetup(60, 200, "400p")
