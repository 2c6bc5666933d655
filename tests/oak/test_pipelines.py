"""Both pipelines, built with the real library. CI also runs this file under depthai 2.15."""

import ast
import itertools
from dataclasses import replace
from functools import cache

import pytest

from handtracker.cameras.oak import notices
from handtracker.cameras.oak.blobs import load_blob
from handtracker.cameras.oak.hardware import Hardware
from handtracker.cameras.oak.library import CAN_CAP_EXPOSURE, CAN_EXTEND_SUBPIXEL, dai
from handtracker.cameras.oak.pipeline import build_pipeline
from handtracker.cameras.oak.plan import plan_capture, plan_networks
from handtracker.cameras.oak.script import program
from handtracker.errors import InputError, ModelError
from handtracker.frames import Intrinsics
from handtracker.settings import CameraSettings

OAK_D = Hardware(
    device_id="14442C10",
    sensors=("IMX378", "OV9282", "OV9282"),
    usb_speed="SUPER",
    has_colour=True,
    has_stereo=True,
    has_projector=False,
    intrinsics=Intrinsics.guess(1920, 1080),
    stereo_calibrated=True,
    lens_position=130,
)
DEVICES = {
    "OAK-D": OAK_D,
    "Lite": replace(OAK_D, sensors=("IMX214", "OV7251", "OV7251")),
    "Pro": replace(OAK_D, has_projector=True, lens_position=0),
    "OAK-1": replace(OAK_D, sensors=("IMX378",), has_stereo=False, stereo_calibrated=False),
    "USB 2": replace(OAK_D, usb_speed="HIGH"),
    "uncalibrated": replace(OAK_D, intrinsics=None, stereo_calibrated=False, lens_position=0),
}
blob = cache(load_blob)


def build(mode, hardware=OAK_D, size="lite", **options):
    settings = CameraSettings.from_options(**options)
    capture, networks = plan_capture(settings, hardware, send_picture=True), None
    if mode != "cpu":
        palm = blob(f"palm_{size}_edge" if mode == "edge" else f"palm_{size}")
        networks = plan_networks(palm, blob(f"landmark_{size}"), settings, capture)
    return build_pipeline(capture, networks, settings)


def nodes(pipeline, kind):
    """The serialised properties of each such node. Blobs are left out: as JSON they are slow."""
    for node in pipeline.getAllNodes():
        for asset in node.getAssetManager().getAll():
            node.getAssetManager().remove(asset.key)
    described = pipeline.serializeToJson()["pipeline"]["nodes"]
    return [node["properties"] for _, node in described if node["name"] == kind]


@pytest.mark.parametrize("mode", ["host", "edge"])
def test_a_whole_pipeline_serialises_with_its_blobs(mode):
    """luxonis/depthai-core#1374: depthai 3 dropped nodes that a tracker relied on."""
    serialised = build(mode).serializeToJson()
    assert len(serialised["assetStorage"]) > blob("landmark_lite").path.stat().st_size
    kinds = {node["name"] for _, node in serialised["pipeline"]["nodes"]}
    assert {"ColorCamera", "StereoDepth", "NeuralNetwork", "XLinkIn", "XLinkOut"} <= kinds
    assert ("Script" in kinds) == ("ImageManip" in kinds) == (mode == "edge")


@pytest.mark.parametrize("device", DEVICES)
def test_every_combination_builds_within_the_shave_budget(device):
    hardware = DEVICES[device]
    for mode, (hands, size, resolution), depth in itertools.product(
        ("cpu", "host", "edge"),
        ((1, "lite", "full"), (2, "lite", "ultra"), (4, "lite", "full"), (8, "full", "full")),
        (False, True),
    ):
        pipeline = build(mode, hardware, size, max_hands=hands, depth=depth, resolution=resolution)
        stereo = len(nodes(pipeline, "StereoDepth"))
        assert stereo == (depth and hardware.stereo_calibrated)
        threads = [network["numThreads"] for network in nodes(pipeline, "NeuralNetwork")]
        assert len(threads) == (0 if mode == "cpu" else 2)
        assert 0 not in threads  # which would leave the number to the firmware
        assert 4 * max(threads, default=0) <= (13 if resolution == "full" else 10) - 3 * stereo


@pytest.mark.parametrize(
    ("options", "left"), [({}, 10), ({"resolution": "ultra"}, 7), ({"depth": False}, 13)]
)
def test_each_blob_must_fit_alone_into_the_shaves_that_are_left(options, left):
    """luxonis/depthai-ros#252 has the log of a device that leaves 10 SHAVEs beside stereo."""
    settings = CameraSettings(**options)

    def plan(shaves):
        blobs = [replace(blob(name), shaves=shaves) for name in ("palm_lite", "landmark_lite")]
        return plan_networks(*blobs, settings, plan_capture(settings, OAK_D, True))

    assert plan(left).landmark_threads == 1
    with pytest.raises(ModelError, match=rf"needs {left + 1} SHAVEs.*leaves {left}"):
        plan(left + 1)


def test_a_lite_with_depth_leaves_room_and_keeps_to_its_frame_rate():
    """luxonis/depthai-unity#59: a Lite crashed with depth and a full SHAVE budget."""
    pipeline = build("edge", DEVICES["Lite"], fps=60)
    assert [network["numThreads"] for network in nodes(pipeline, "NeuralNetwork")] == [1, 1]
    assert nodes(pipeline, "ColorCamera")[0]["fps"] == 35


def test_two_landmark_threads_and_the_palm_model_each_take_one_engine():
    networks = nodes(build("edge"), "NeuralNetwork")
    assert sorted(network["numThreads"] for network in networks) == [1, 2]
    assert {network["numNCEPerThread"] for network in networks} == {1}


def test_depth_is_aligned_and_subpixel_and_never_filtered_over_time():
    pipeline = build("cpu")
    [stereo], [colour] = nodes(pipeline, "StereoDepth"), nodes(pipeline, "ColorCamera")
    control = stereo["initialConfig"]["algorithmControl"]
    assert stereo["depthAlignCamera"] == colour["boardSocket"] == 0
    assert control["enableSubpixel"] and control["enableLeftRightCheck"]
    assert control["enableExtended"] == CAN_EXTEND_SUBPIXEL
    assert not stereo["initialConfig"]["postProcessing"]["temporalFilter"]["enable"]
    assert colour["initialControl"]["lensPosition"] == 130


@pytest.mark.parametrize("mode", ["host", "edge"])
def test_nothing_downstream_can_hold_up_a_camera_or_the_script(mode):
    pipeline = build(mode)
    producers = ("ColorCamera", "MonoCamera", "StereoDepth", "Script")
    kinds = {node.id: node.getName() for node in pipeline.getAllNodes()}
    links = [link for link in pipeline.getConnections() if kinds[link.outputId] in producers]
    assert len(links) >= 4
    for link in links:
        [port] = [p for p in pipeline.getNode(link.inputId).getInputs() if p.name == link.inputName]
        assert not port.getBlocking(), link.inputName


@pytest.mark.parametrize(("mains_hz", "banding", "exposure_us"), [(50, 1, 10_000), (60, 2, 8334)])
def test_every_camera_exposes_for_one_period_of_the_lights_flicker(mains_hz, banding, exposure_us):
    pipeline = build("cpu", mains_hz=mains_hz)
    for camera in [*nodes(pipeline, "ColorCamera"), *nodes(pipeline, "MonoCamera")]:
        control = camera["initialControl"]
        assert control["antiBandingMode"] == banding
        assert not CAN_CAP_EXPOSURE or control["aeMaxExposureTimeUs"] == exposure_us
    assert pipeline.serializeToJson()["pipeline"]["globalProperties"]["xlinkChunkSize"] == 0


def test_stereo_takes_its_settings_and_no_more_frames_than_it_can_match():
    pipeline = build("cpu", confidence=245, stereo_resolution="800p")
    [stereo], eyes = nodes(pipeline, "StereoDepth"), nodes(pipeline, "MonoCamera")
    assert stereo["initialConfig"]["costMatching"]["confidenceThreshold"] == 245
    wanted = int(dai.MonoCameraProperties.SensorResolution.THE_800_P)
    fps = 16 if CAN_EXTEND_SUBPIXEL else 27
    assert [(eye["resolution"], eye["fps"]) for eye in eyes] == [(wanted, fps)] * 2
    with pytest.raises(InputError, match=r"Lite.*choose 400p"):
        build("cpu", DEVICES["Lite"], stereo_resolution="800p")


@pytest.mark.parametrize(
    "wrong",
    [
        {"projector_percent": float("nan")},
        {"confidence": 256},
        {"stereo_resolution": "4k"},
        {"mains_hz": 55},
    ],
)
def test_a_stereo_setting_out_of_range_is_refused_by_name(wrong):
    with pytest.raises(InputError, match=rf"{next(iter(wrong))} is .*: choose"):
        CameraSettings(**wrong)


def test_usb2_lowers_the_frame_rate_and_says_so():
    plan = plan_capture(CameraSettings(), DEVICES["USB 2"], send_picture=True)
    assert 15 <= plan.fps < 30
    assert notices.SLOW_USB.format(fps=plan.fps) in plan.warnings
    assert plan_capture(CameraSettings(), DEVICES["USB 2"], send_picture=False).fps == 30


@pytest.mark.parametrize("resolution", ["full", "ultra"])
@pytest.mark.parametrize("square", [False, True])
def test_any_height_gives_a_picture_that_can_be_warped(resolution, square):
    for height in (1, 300, 640, 720, 1000, 5000):
        settings = CameraSettings(frame_height_px=height, square=square, resolution=resolution)
        plan = plan_capture(settings, OAK_D, send_picture=True)
        assert plan.size_px[0] % 16 == 0
        assert abs(plan.size_px[1] - min(max(height, 288), 1080)) <= 144
        pipeline = build_pipeline(plan, None, settings)
        [colour] = [node for node in pipeline.getAllNodes() if node.getName() == "ColorCamera"]
        assert colour.getIspSize() == plan.view_px


def test_what_cannot_be_built_is_refused_with_its_cure():
    with pytest.raises(InputError, match="no colour camera"):
        build("cpu", replace(OAK_D, has_colour=False))
    with pytest.raises(InputError, match="choose full or ultra"):
        build("cpu", resolution="8k")
    with pytest.raises(InputError, match="max_crop_px is 10"):
        build("edge", max_crop_px=10)


def test_the_script_is_python_3_9_in_one_namespace_with_the_firmwares_modules():
    tree = ast.parse(program(), feature_version=(3, 9))
    assert not [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.Import)]
    assert {alias.name for node in imports for alias in node.names} <= {"math", "struct", "time"}
    names = [node.name for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    assignments = [node.targets[0] for node in tree.body if isinstance(node, ast.Assign)]
    names += [n.id for target in assignments for n in ast.walk(target) if isinstance(n, ast.Name)]
    assert {"Tracks", "crop_from_landmarks", "bound_crop"} <= set(names)
    assert len(names) == len(set(names))
