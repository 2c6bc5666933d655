"""Cameras other than the OAK-D, and the settings that change depth."""

import time
from pathlib import Path

import numpy as np
import pytest

from handtracker.cameras.oak import notices
from handtracker.cameras.oak.library import LEFT_SOCKET, RIGHT_SOCKET
from handtracker.detectors.depth.learning import Learner
from handtracker.detectors.scene import TaughtScene
from handtracker.errors import CameraError, ConfigError, InputError
from handtracker.intrinsics import Intrinsics
from handtracker.settings import StereoSetup
from handtracker.simulation.oak import PRODUCTS, SimulatedOak
from handtracker.simulation.oak.products import Product
from handtracker.simulation.scenes import Scene, open_scene
from tests.support.oak import filmed, open_simulated, track

BARE = {"track_hands": False, "frame_height_px": 288}


@pytest.mark.parametrize("name", ["oak-d-tof", "oak-d-pro-ov9782"])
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
    assert (taught[:3], device.projector_intensity) == ((85, 200, "400p"), 0.85)
    learner = Learner()
    learner.add(frame)
    learner.scene("A1", taught).save(tmp_path / "a.npz")
    scene = TaughtScene.load(tmp_path / "a.npz")
    scene.check_camera(frame, None, taught)
    scene.check_camera(frame)  # a recording does not know its settings
    for key, value in zip(taught._fields, (60, 245, "800p"), strict=False):
        with pytest.raises(ConfigError, match=rf"taught with {key} = .* now it is {value}"):
            scene.check_camera(frame, None, taught._replace(**{key: value}))


def test_a_scene_of_format_1_has_the_settings_that_were_fixed_then():
    scene = TaughtScene.load(Path(__file__).parents[1] / "fixtures/v1/taught.scene.npz")
    assert scene.stereo == StereoSetup(60, 200, "400p")


def opened(product, **options):
    """The first frame of that camera, and what it says of itself."""
    with open_simulated(device=SimulatedOak(filmed("empty"), product), **BARE, **options) as camera:
        return camera.read(), camera.info


@pytest.mark.parametrize("change", ["rotation", "rectification", "name"])
def test_a_scene_is_refused_once_the_camera_is_calibrated_again(tmp_path, change):
    class Recalibrated(Product):
        def calibration(self):
            calibration, turn = super().calibration(), [[1, 0, 1e-3], [0, 1, 0], [-1e-3, 0, 1]]
            if change == "rotation":
                shift_cm = [-7.5, 0, 0]
                calibration.setCameraExtrinsics(LEFT_SOCKET, RIGHT_SOCKET, turn, shift_cm, shift_cm)
            elif change == "rectification":
                calibration.setStereoLeft(LEFT_SOCKET, turn)
            else:
                calibration.setProductName("press 3")
            return calibration

    frame, info = opened(Product())
    learner = Learner()
    learner.add(frame)
    learner.scene(info.device_id, info.stereo).save(tmp_path / "a.npz")
    scene, (_, later) = TaughtScene.load(tmp_path / "a.npz"), opened(Recalibrated())
    if change == "name":
        scene.check_camera(frame, later.device_id, later.stereo)
    else:
        with pytest.raises(ConfigError, match=r"calibrated again.*teach again"):
            scene.check_camera(frame, later.device_id, later.stereo)


@pytest.mark.parametrize("version", ["v1", "v2", "v3"])
def test_a_stored_scene_takes_the_camera_that_it_was_taught_with(version):
    scene = TaughtScene.load(Path(__file__).parents[1] / "fixtures" / version / "taught.scene.npz")
    frame = Scene(size_px=(288, 162), lens=scene.intrinsics).render(0).frame()

    class AsTaught(Product):
        def calibration(self):
            calibration, lens = super().calibration(), Intrinsics.guess(1920, 1080)
            matrix = [[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]]
            for socket in self.sensors():
                calibration.setCameraIntrinsics(socket, matrix, lens.width, lens.height)
            return calibration

    scene.check_camera(frame, "fixture", opened(AsTaught())[1].stereo)
    assert bool(scene.stereo and scene.stereo.calibration) == (version == "v3")


def test_there_is_no_depth_that_could_not_be_aligned_to_the_picture():
    frame, info = opened(Product(aligns_to_colour=False))
    assert frame.depth_mm is None and not info.has_depth
    assert info.warnings == (notices.NO_ALIGNMENT,)


def test_a_frame_is_as_old_as_its_own_exposure():
    frame, _ = opened(Product(exposure_s=20))
    assert time.monotonic() - frame.captured_at_s >= 20


def test_a_projector_that_does_not_switch_on_is_a_failure_unless_it_is_not_wanted():
    broken = Product(projector=True, projector_works=False)
    with pytest.raises(CameraError, match="projector did not switch on"):
        opened(broken)
    assert opened(broken, projector_percent=0)[1].has_depth


def test_the_firmwares_errors_are_kept_and_one_of_alignment_ends_the_depth():
    device = SimulatedOak(filmed("empty"))
    with open_simulated(device=device, **BARE) as camera:
        for number in range(3):
            device.chip.log("ERR", f"Frame {number} was lost")
        device.chip.log("WARN", "It is warm")
        assert camera.read() and camera.diagnostics().errors == ("Frame 0 was lost",)
        device.chip.log("ERR", "RIGHT -> RGB camera extrinsics missing, aligning to RGB won't work")
        with pytest.raises(CameraError, match="cannot align depth"):
            camera.read()
