import io
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from handtracker.detectors.depth.assessment import Assessment
from handtracker.detectors.depth.learning import learn
from handtracker.detectors.picture.detector import PictureHealth
from handtracker.detectors.scene import TaughtScene, scene_path
from handtracker.errors import ConfigError, InputError
from handtracker.simulation.scenes import SCENES, Scene
from handtracker.station.survey import Survey
from tests.support.stations import PRESS, Depth, Table, box, config_of, taught_bench

FIXTURE = Path(__file__).parents[1] / "fixtures" / "v1" / "taught.scene.npz"
SPOT = (128, 96, 32, 24)  # x 0.4-0.5 and y 0.4-0.5 of the table's picture


def test_the_bench_resolves_the_default_object():
    assessment = Assessment(config_of(), taught_bench())
    assert not assessment.refusals
    assert 12 <= assessment.smallest_object_mm("press") <= 20
    assert assessment.scene.bench.distance_mm == pytest.approx(1000, abs=2)


@pytest.mark.parametrize(
    ("kind", "depth_at"),
    [
        ("no_depth", lambda index: 0),
        ("no_depth", lambda index: 0 if index == 7 else 1000),
        ("flickering", lambda index: 950 if index % 10 < 5 else 1000),
        ("flickering", lambda index: 800 if index == 7 else 1000),
        ("hidden", lambda index: 500),
    ],
)
def test_a_partly_blind_stop_zone_is_refused_saying_where(kind, depth_at):
    table = Table()
    scene = learn(table.frame((*SPOT, depth_at(index))) for index in range(20))
    assessment = Assessment(config_of(), scene)
    (refusal,) = assessment.refusals
    assert (refusal.kind, refusal.zone) == (kind, "press")
    assert refusal.box == pytest.approx((0.4, 0.4, 0.5, 0.5), abs=0.02)
    with pytest.raises(ConfigError, match=r'"press" is partly blind.*x 0\.40-0\.(49|50), y 0\.40'):
        Survey(config_of(), scene).check()


def test_a_blind_spot_matters_only_to_the_zones_over_it():
    table = Table()
    scene = learn(table.frame((*SPOT, 0), (200, 150, 3, 3, 0)) for _ in range(12))
    beside = PRESS | {"polygon": box(0.52, 0.3, 0.65, 0.7)}
    assessment = Assessment(config_of(beside, PRESS | {"name": "near", "level": "warning"}), scene)
    assert not assessment.refusals
    assert [(warning.zone, warning.kind) for warning in assessment.warnings] == [
        ("near", "no_depth")
    ]
    thin = PRESS | {"polygon": box(0.45, 0.3, 0.455, 0.7)}
    assert [refusal.kind for refusal in Assessment(config_of(thin), scene).refusals] == ["no_depth"]


@pytest.mark.parametrize("sensor", [{"noise_mm": 14}, {"distance_mm": 2500}])
def test_too_much_noise_or_distance_is_refused_with_the_size_that_would_do(sensor):
    zone = {"name": "press", "polygon": PRESS["polygon"]}
    scene = Table(**sensor).learn()
    survey = Survey(config_of(zone), scene)
    assert survey.cures[0].adjustment.min_object_mm == survey.assessment.smallest_object_mm("press")
    for cure in survey.cures:
        cure.survey.check()
        assert not cure.survey.assessment.warnings
        with pytest.raises(ConfigError, match=str(cure.adjustment)):
            survey.check()


def test_a_gap_under_a_zone_must_be_its_clearance_or_an_accepted_risk():
    scene, floating = Table().learn(), PRESS | {"far_mm": 950}
    with pytest.raises(ConfigError, match=r"5\d mm above.*gap_under_zone.*clearance_mm = 55"):
        Survey(config_of(floating), scene).check()
    assert not Assessment(config_of(floating | {"clearance_mm": 50}), scene).refusals
    accepted = Assessment(config_of(floating, accept=["gap_under_zone"]), scene)
    assert (accepted.refusals, round(accepted.gap_mm("press"), -1)) == ([], 50)


@pytest.mark.parametrize("detect", ["anything", "hands"])
@pytest.mark.parametrize(
    ("near_mm", "far_mm", "said"),
    [(0.6, 2.1, "not in metres"), (60, 210, "not in centimetres"), (2500, 3000, "begins behind")],
)
def test_a_zone_in_the_wrong_unit_is_refused_whatever_is_accepted(detect, near_mm, far_mm, said):
    zone = PRESS | {"near_mm": near_mm, "far_mm": far_mm, "detect": detect}
    config = config_of(zone, accept=["gap_under_zone", "hands_only"], min_object_mm=50)
    with pytest.raises(ConfigError, match=said):
        Survey(config, Table(distance_mm=2000).learn(3)).check()


def test_the_map_has_the_smallest_object_and_the_blind_spots():
    table = Table()
    table.z_mm[100:130, 120:150] = 0
    sizes_mm = Assessment(config_of(), table.learn()).resolution_mm
    assert (sizes_mm[20, 20], sizes_mm[150, 190] <= 20, sizes_mm[115, 135] > 50) == (0, True, True)


@pytest.mark.parametrize(
    ("outline_mm", "height_mm"),
    [(box(0, 0, 900, 100), 50), (box(-50, -50, 50, 50), 3000), (box(5000, 0, 6000, 100), 50)],
)
def test_a_zone_that_leaves_the_picture_is_refused(outline_mm, height_mm):
    zone, table = {"name": "z", "outline_mm": outline_mm, "height_mm": height_mm}, Table()
    scene = table.learn(3)
    assert Assessment(config_of(zone), scene).refusals[0].kind == "out_of_view"
    detector = Depth(config_of(PRESS, zone | {"level": "warning"}), scene)
    assert detector.judge(table.frame()).empty == {"press"}


def test_a_height_without_a_flat_bench_is_refused():
    table = Table()
    table.z_mm = np.kron(np.random.default_rng(0).uniform(500, 3000, (24, 32)), np.ones((10, 10)))
    zone = {"name": "z", "outline_mm": box(0, 0, 50, 50), "height_mm": 50}
    assert [refusal.kind for refusal in Assessment(config_of(zone), table.learn(2)).refusals] == [
        "no_bench"
    ]


def test_frames_that_cannot_teach():
    frame = Table().frame()
    for frames, cause in [
        ([], "no frames"),
        ([replace(frame, depth_mm=None)], "needs depth"),
        ([replace(frame, depth_mm=frame.depth_mm * 0)], "no readings"),
        ([replace(frame, intrinsics=replace(frame.intrinsics, fx=0.9, fy=0.9))], "in pixels"),
        ([frame, Table((64, 48)).frame()], "change in size"),
    ]:
        with pytest.raises(InputError, match=cause):
            learn(frames)


def test_a_scene_survives_its_file(tmp_path):
    path, scene = scene_path(tmp_path / "沖床.toml"), taught_bench()
    scene.save(path)
    assert [file.name for file in tmp_path.iterdir()] == ["沖床.scene.npz"]
    for name, value in vars(TaughtScene.load(path)).items():
        assert np.array_equal(value, getattr(scene, name)), name


@pytest.mark.parametrize("version", ["v1", "v2", "v3"])
def test_a_stored_scene_still_guards(version):
    scene = TaughtScene.load(FIXTURE.parents[1] / version / FIXTURE.name)
    bench = Scene(SCENES["bench"], (288, 162), (160, 90), lens=scene.intrinsics)
    assert (scene.frames, scene.device_id, scene.simulated) == (30, "fixture", True)
    assert scene.bench.distance_mm == pytest.approx(1000, abs=2)
    detector = Depth(config_of(min_object_mm=50), scene)
    for time_s, occupied in ((1, set()), (8, {"press"})):
        frame = bench.render(time_s).frame()
        scene.check_camera(frame, "fixture")
        assert detector.judge(frame).occupied == occupied
        assert PictureHealth(scene).judge(frame) is None


def changed(**changes):
    content = io.BytesIO()
    with np.load(FIXTURE) as arrays:
        np.savez(content, **{**arrays, **changes})
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: None, "No scene is taught"),
        (lambda: b"", "damaged"),
        (lambda: FIXTURE.read_bytes()[:5000], "damaged"),
        (lambda: FIXTURE.read_bytes()[:3000] + bytes(8) + FIXTURE.read_bytes()[3008:], "damaged"),
        (lambda: changed(patchy=np.zeros((2, 2), bool)), "damaged"),
        (lambda: changed(about="[]"), "damaged"),
        (lambda: changed(about=json.dumps({"version": 99})), "version 99.*upgrade"),
    ],
)
def test_an_unusable_file_is_named(tmp_path, content, cause):
    path = tmp_path / "press.scene.npz"
    if (data := content()) is not None:
        path.write_bytes(data)
    with pytest.raises(ConfigError, match=cause):
        TaughtScene.load(path)


def test_another_camera_is_refused():
    table = Table()
    frame, scene = table.frame(), learn([table.frame()], "A1")
    scene.check_camera(frame, "A1")
    scene.check_camera(frame)  # a recording does not know its camera
    for other, device_id, cause in [
        (frame, "B2", "camera A1, but this is camera B2"),
        (Table((640, 480)).frame(), "A1", "320x240 pictures, but these are 640x480"),
        (replace(frame, intrinsics=replace(table.lens, fx=460)), "A1", "another lens"),
        (replace(frame, depth_mm=frame.depth_mm[::2, ::2]), "A1", "finer depth"),
    ]:
        with pytest.raises(ConfigError, match=cause):
            scene.check_camera(other, device_id)
    with pytest.raises(ConfigError, match="simulation"):
        replace(scene, simulated=True, device_id=None).check_camera(frame, "A1")
