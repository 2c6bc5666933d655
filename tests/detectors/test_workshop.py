"""A workshop is not still or flat: shake, warm-up, noisy islands, and a floor beside the bed."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from handtracker.config import Config
from handtracker.detectors.depth.assessment import LEFT_OUT, Assessment
from handtracker.detectors.depth.detector import DepthDetector
from handtracker.detectors.depth.learning import learn
from handtracker.detectors.picture.detector import MAX_SHAKE_S, PictureHealth
from handtracker.drawing.resolution import resolution_text
from handtracker.simulation.scenes import NOISES, Scene, rod
from handtracker.simulation.scenes.bench import BENCH, BLACK, PAINT, Prism, block
from handtracker.simulation.scenes.press import PRESS as BOOTH
from handtracker.simulation.scenes.shake import turned
from handtracker.station.survey import Survey
from tests.support.stations import PRESS, Depth, Table, box, config_of

SIZE_PX = (640, 360)
TOWER, CABLE = (
    Prism(block(-90, 0, 70, 120), 0, 90, PAINT),
    Prism(block(90, 0, 5, 160), 0, 50, BLACK),
)
CLUTTERED = BENCH._replace(solids=(*BENCH.solids, TOWER, CABLE))
ROD = rod((30, 60, 900), (30, 500, 900), 30)
CONFIG = config_of(min_object_mm=30)


@cache
def cluttered_bench(noise="projector"):
    scene = Scene(size_px=SIZE_PX, stage=CLUTTERED, stereo=NOISES[noise])
    return scene, learn(scene.render(index / 30).frame(index) for index in range(40))


def shaken(frame, turn_deg):
    image, depth_mm = turned(frame.image, frame.depth_mm, frame.intrinsics, turn_deg)
    return replace(frame, image=image, depth_mm=depth_mm)


@pytest.mark.parametrize("turn_deg", [(0.5, 0), (-0.5, 0), (0, 0.5), (0.35, -0.35)])
def test_a_shake_stops_nothing_and_hides_nothing(turn_deg):
    scene, taught = cluttered_bench()
    detector, health = Depth(CONFIG, taught), PictureHealth(taught)
    for index in range(60, 66):
        frame = shaken(scene.render(index / 30).frame(), turn_deg)
        assert (detector.judge(frame).empty, health.judge(frame)) == ({"press"}, None)
    assert detector.judge(shaken(scene.render(2.2, [ROD]).frame(), turn_deg)).occupied


@pytest.mark.parametrize("turn_deg", [(0, 0.5), (0, -0.5)])
def test_a_shake_between_steep_guards_is_not_taken_for_an_offset(turn_deg):
    scene = Scene(size_px=SIZE_PX, stage=BOOTH)
    taught = learn(scene.render(index / 30).frame(index) for index in range(15))
    floor = {"name": "floor", "polygon": [[0.3, 0.3], [0.8, 0.3], [0.8, 0.7], [0.3, 0.7]]}
    corrector = DepthDetector(Assessment(config_of(floor, min_object_mm=45), taught)).corrector
    corrector.steadied(shaken(scene.render(2).frame(), turn_deg).depth_mm)
    assert abs(corrector.offset_per_mm) * BOOTH.bench_mm**2 < 3  # in mm, on the bench


def test_a_shift_is_a_fault_beyond_the_bound_or_once_it_stays():
    scene, taught = cluttered_bench()
    frame, health = scene.render(2).frame(), PictureHealth(taught)
    times_s = (0, MAX_SHAKE_S - 0.1, MAX_SHAKE_S + 0.1)
    faults = [health.judge(replace(shaken(frame, (0.55, 0)), time_s=at_s)) for at_s in times_s]
    assert faults == [None, None, "camera_moved"]
    assert health.judge(frame) is None
    assert health.judge(shaken(frame, (0.9, 0))) == "camera_moved"


def test_the_bound_of_a_shake_counts_in_z():
    survey = Survey(config_of(machine_stop_ms=100), Table(noise_mm=0).learn(3))
    assert survey.distance().uncertainty_mm == pytest.approx(0.4 * 20 + 12, abs=1)


@pytest.mark.parametrize("offset_px", [-0.5, 0.5])
@pytest.mark.parametrize("distance_mm", [1000, 1800])
def test_an_offset_from_warming_up_stops_nothing_and_hides_nothing(offset_px, distance_mm):
    table = Table(size_px=(640, 400), distance_mm=distance_mm)
    scene, zone = table.learn(10), {"name": "press", "polygon": PRESS["polygon"]}
    detector, health = Depth(config_of(zone), scene), PictureHealth(scene)

    def warm(*patches):
        frame = table.frame(*patches)
        depth_mm = frame.depth_mm / (1 + frame.depth_mm * offset_px / 30_000)
        return replace(frame, depth_mm=np.rint(depth_mm).astype(np.uint16))

    for frame in (warm(), warm(), warm()):
        assert (detector.judge(frame).empty, health.judge(frame)) == ({"press"}, None)
    cube = (300, 200, *[round(20 * table.lens.fx / (distance_mm - 20))] * 2, distance_mm - 20)
    assert [bool(detector.judge(warm(cube)).occupied) for _ in range(2)] == [False, True]


def test_a_board_around_the_zone_is_not_taken_for_an_offset():
    table = Table()
    detector = Depth(config_of(), table.learn())
    board = (0, 0, 320, 240, 982), (100, 60, 120, 120, 1000)
    assert detector.judge(table.frame(*board)).empty
    assert any(
        detector.judge(table.frame(*board, (150, 110, 9, 9, 980))).occupied for _ in range(2)
    )


def test_the_faults_of_real_depth_stop_nothing_on_a_cluttered_bench():
    scene, taught = cluttered_bench("workshop")
    detector = Depth(CONFIG, taught)
    frames = (scene.render(3600 + index / 30).frame() for index in range(60))
    assert all(detector.judge(frame).empty for frame in frames)
    assert detector.judge(scene.render(3602, [ROD]).frame()).occupied


def with_hazard(zone, outline_mm, **safety):
    hazard = {"outline_mm": outline_mm, "reach_height_mm": 200}
    return Config.model_validate({"zones": [zone], "hazard": hazard, "safety": safety})


def noisy_frame(table, *patches):
    """A place in the middle whose depth is far noisier than the rest."""
    frame, rng = table.frame(*patches), np.random.default_rng(table.frame().index)
    place = frame.depth_mm[105:135, 145:175]
    place[:] = (place + np.kron(rng.normal(0, 9, (6, 6)), np.ones((5, 5)))) * (place > 0)
    return frame


def test_with_a_hazard_a_noisy_island_is_left_out_and_shown():
    table, zone = Table(), {"name": "press", "polygon": box(0.1, 0.1, 0.9, 0.9)}
    scene = learn(noisy_frame(table) for _ in range(40))
    strict = Assessment(config_of(zone), scene)
    survey = Survey(with_hazard(zone, box(-30, -30, 30, 30)), scene)
    survey.check()
    assessment = survey.assessment
    assert assessment.smallest_object_mm("press") <= 20 < strict.smallest_object_mm("press")
    assert 0 < assessment.left_out_share("press") < 0.05
    assert assessment.resolution_mm[120, 160] == LEFT_OUT
    assert "oo" in resolution_text(assessment.resolution_mm, 20)
    detector = Depth(survey.config, scene)
    assert all(detector.judge(noisy_frame(table)).empty for _ in range(100))
    assert detector.judge(noisy_frame(table, (148, 108, 24, 24, 880))).occupied


@pytest.mark.parametrize("bed", [np.s_[:, :280], np.s_[:, :200], np.s_[60:340, 140:300]])
def test_the_bed_is_the_bench_wherever_it_stands_on_the_floor(bed):
    table = Table(size_px=(640, 400), distance_mm=1850)
    table.z_mm[bed] = 1000
    assert table.learn(3).bench.distance_mm == pytest.approx(1000, abs=5)


def test_a_zone_spans_a_bed_and_the_floor_below_it():
    bed, floor = Table(size_px=(640, 400)), Table(size_px=(640, 400), distance_mm=1850, noise_mm=9)

    def frame(*patches):
        depth_mm = np.hstack(
            [bed.frame(*patches).depth_mm[:, :280], floor.frame(*patches).depth_mm[:, 280:]]
        )
        return replace(bed.frame(), depth_mm=depth_mm)

    scene = learn(frame() for _ in range(15))
    zone = {"name": "press", "outline_mm": box(-200, -120, 200, 120), "height_mm": 300}
    assessment = Assessment(config_of(zone), scene)
    assert (assessment.refusals, assessment.gap_mm("press")) == ([], 0)
    assert 0 < assessment.floor_clearance_mm("press") < 100
    detector = Depth(config_of(zone), scene)
    for patch in ((200, 200, 19, 19, 980), (360, 200, 19, 19, 1000), (360, 200, 11, 11, 1700)):
        assert all(detector.judge(frame()).empty for _ in range(5))
        assert any(detector.judge(frame(patch)).occupied for _ in range(2)), patch
        detector.judge(frame())
