"""The detection distance, set against where a rendered arm really trips the depth detector."""

import json
from functools import cache

import cv2
import numpy as np
import pytest

from handtracker.cli.main import main
from handtracker.config import Config, load_config, revise, save_config
from handtracker.config.recipes import recipe_path
from handtracker.detectors.depth.zone_sets import DepthInZoneSets
from handtracker.detectors.scene import scene_path
from handtracker.errors import ConfigError
from handtracker.safety.rules import DEPTH
from handtracker.station.loading import load_station
from handtracker.station.survey import Survey
from scripts.benchmarks.detection import TOLERANCE_MM, Trial, examine
from scripts.benchmarks.random_stations import Block, Station, Workshop, rectangle
from tests.support import deciding

DIE = (-100, -400, 100, -280)
HAZARD = {"outline_mm": rectangle(*DIE)}
GUARDS = [{"line_mm": [[-300, 700], [-300, -450], [300, -450], [300, 700]]}]
ZONE = {"name": "front", "outline_mm": rectangle(-300, -450, 300, 450), "height_mm": 600}
WHOLE_PICTURE = {"name": "front", "polygon": rectangle(0.1, 0.1, 0.9, 0.9)}
RAM = [[Block.on_bench(*DIE, height_mm)] for height_mm in (40, 90, 140)]
SETS = [
    {"signal": "set", "set": name, "driver": "gpiozero", "pin": pin}
    for pin, name in ((24, "closing"), (25, "opening"))
]


@cache
def empty_scene():
    return Workshop().teach()


def survey_of(scene=None, zones=(ZONE,), hazard=HAZARD, guards=GUARDS, inputs=(), **safety):
    safety = {"min_object_mm": 45} | safety
    config = Config(zones=zones, hazard=hazard, guards=guards, inputs=inputs, safety=safety)
    return Survey(config, scene or empty_scene())


def true_mm(survey, way_mm=None, workshop=None):
    """How near an arm really gets along that way; by default along the worst."""
    hazard = Block.on_bench(*DIE, 600)
    station = Station(workshop or Workshop(), survey.config, survey.scene, hazard)
    way_mm = np.array(way_mm or survey.detection.path_mm, float)
    return Trial(station, survey, survey.detection.zone_set).trip_distance_mm(way_mm, 60)


def assert_true(survey):
    assert 0 <= true_mm(survey) - survey.detection.distance_mm <= TOLERANCE_MM


@pytest.mark.parametrize("seed", range(1000, 1008))
def test_no_arm_trips_later_than_stated_at_a_random_station(seed):
    assert examine(seed, ways=10).late == 0


def test_a_hand_at_the_reach_height_is_seen_later_than_one_on_the_bench():
    survey = survey_of()
    survey.check()
    assert_true(survey)
    assert survey.detection.unseen_way_mm[-1][2] == 600
    low = survey_of(hazard=HAZARD | {"reach_height_mm": 200})
    assert_true(low)
    assert low.detection.distance_mm > survey.detection.distance_mm + 100


def test_a_closed_side_guards_its_own_edge_and_no_farther():
    hazard = HAZARD | {"closed": ["left", "top", "right"]}
    narrow = ZONE | {"outline_mm": rectangle(-260, -450, 260, 450)}
    survey = survey_of(zones=[narrow], hazard=hazard | {"reach_height_mm": 200}, guards=[])
    round_the_guard = [(-900, -230, 30), (-60, -230, 30), (-60, -330, 30)]
    assert survey.detection.distance_mm <= true_mm(survey, round_the_guard) < 260


def test_a_gap_between_two_guards_is_a_way_in():
    def with_gap(gap_mm):
        left = [[-300, 700], [-300, -450], [0, -450]]
        right = [[gap_mm, -450], [300, -450], [300, 700]]
        return survey_of(guards=[{"line_mm": left}, {"line_mm": right}]).detection.distance_mm

    assert with_gap(2) == survey_of().detection.distance_mm
    assert with_gap(35) == 0


def test_an_island_does_no_harm_but_a_way_in_does():
    def with_ignored(*corners):
        bin_zone = {"name": "bin", "level": "ignore", "outline_mm": rectangle(*corners)}
        return survey_of(zones=[ZONE, bin_zone | {"height_mm": 100}])

    assert with_ignored(-60, -200, 60, 0).detection.distance_mm == survey_of().detection.distance_mm
    short_of_the_die = with_ignored(-60, -100, 60, 600)
    assert 0 < short_of_the_die.detection.distance_mm < 180
    assert_true(short_of_the_die)
    with pytest.raises(ConfigError, match="get to the hazard without being seen"):
        with_ignored(-60, -270, 60, 600).check()


def test_the_worst_way_leads_over_a_low_plate_and_not_through_it():
    workshop = Workshop(blocks=[Block.on_bench(-150, -260, 150, 100, 40)])
    chute = {"name": "chute", "level": "ignore", "outline_mm": rectangle(-60, 0, 60, 600)}
    survey = survey_of(workshop.teach(), zones=[ZONE, chute | {"height_mm": 100}])
    assert 0 <= true_mm(survey, workshop=workshop) - survey.detection.distance_mm <= TOLERANCE_MM


def test_a_blind_spot_is_left_out_only_where_a_hazard_is_marked():
    workshop = Workshop(blocks=[Block((-60, -60, 650), (0, 0, 680))])  # a lamp under the camera
    scene = workshop.teach()
    survey = survey_of(scene)
    survey.check()
    assert "hidden" in [trouble.kind for trouble in survey.assessment.warnings]
    assert true_mm(survey, workshop=workshop) >= survey.detection.distance_mm > 300
    with pytest.raises(ConfigError, match="partly blind"):
        survey_of(scene, hazard=None).check()


def test_a_hand_can_come_up_in_front_of_a_bed_that_ends():
    workshop = Workshop(1900, blocks=[Block.on_bench(-1500, -1500, 1500, 130, 600)])
    low = HAZARD | {"reach_height_mm": 100}
    scene, down_to_the_bed = workshop.teach(), WHOLE_PICTURE | {"far_mm": 1320}
    assert survey_of(scene, hazard=low).detection.distance_mm > 500  # it goes down to the floor
    survey = survey_of(scene, [down_to_the_bed], low)
    survey.check()
    assert survey.scene.bench.distance_mm == pytest.approx(1300, abs=10)
    assert 250 < survey.detection.distance_mm <= 130 + 280


def test_the_worst_zone_set_counts():
    short = ZONE | {"name": "short", "outline_mm": rectangle(-300, -450, 300, 0)}
    zones = [ZONE | {"sets": ["closing"]}, short | {"sets": ["opening"]}]
    survey = survey_of(zones=zones, inputs=SETS)
    assert survey.detection.zone_set == "opening"
    assert_true(survey)
    unguarded_up_stroke = survey_of(zones=zones[:1], inputs=SETS)
    assert unguarded_up_stroke.detection.distance_mm == survey_of().detection.distance_mm


def test_a_machine_that_moved_in_teaching_is_cured_by_its_cycle_and_no_object_size():
    scene = Workshop().teach(RAM)
    with pytest.raises(ConfigError, match="teach --cycle") as refusal:
        survey_of(scene).check()
    assert "It works with" not in str(refusal.value)
    with pytest.raises(ConfigError, match="could miss a whole arm"):
        survey_of(scene, min_object_mm=329).check()
    assert survey_of(scene, min_object_mm=329).detection.distance_mm == 0


@pytest.mark.parametrize("hazard", [None, HAZARD])
def test_a_clearance_above_the_zones_top_is_refused(hazard):
    zone = ZONE | {"outline_mm": rectangle(-300, -300, 300, 300), "height_mm": 200}
    with pytest.raises(ConfigError, match="cannot see an arm"):
        survey_of(zones=[zone | {"clearance_mm": 300}], hazard=hazard, min_object_mm=50).check()


def test_an_arm_passes_under_a_high_clearance():
    assert survey_of(zones=[ZONE | {"clearance_mm": 100}]).detection.distance_mm == 0
    zone = ZONE | {"outline_mm": rectangle(-200, -200, 200, 200), "height_mm": 400}
    with pytest.raises(ConfigError, match=r"pass under.*gap_under_zone"):
        survey_of(zones=[zone | {"clearance_mm": 100}], hazard=None).check()


def test_an_ignore_zone_is_blind_only_in_its_own_sets():
    chute = {"name": "chute", "level": "ignore", "sets": ["opening"], "height_mm": 150}
    survey = survey_of(
        zones=[ZONE, chute | {"outline_mm": rectangle(-80, 0, 80, 600)}], inputs=SETS
    )
    assert survey.detection.zone_set == "opening"
    detector = DepthInZoneSets(survey.assessment, survey.set_assessments)
    opening = {"set:closing": False, "set:opening": True}
    station = deciding.Station.running(opening, config=survey.config)
    frame = Workshop().frame([Block.on_bench(-40, 100, 40, 300, 100)])
    station.newest[DEPTH] = detector.examine(frame, station.now_s)
    assert station.at(station.now_s).permit
    closing = {"set:closing": True, "set:opening": False}
    assert station.at(station.now_s, closing).causes == ("intrusion:front",)


def test_every_cure_that_is_offered_passes_and_states_both_distances():
    survey = survey_of(min_object_mm=12, machine_stop_ms=1, max_frame_age_ms=20)
    assert survey.refusal and survey.cures
    for cure in survey.cures:
        cure.survey.check()
        assert "detection distance is" in cure.words and "safety distance is" in cure.words
    assert not survey_of(min_object_mm=12, machine_stop_ms=400).cures


def test_a_reach_during_teaching_is_seen_to_shorten_the_distance():
    assert survey_of(Workshop().teach(RAM, cycle=True)).distance_without_cycle_mm is None
    with_arm = [*RAM, [Block.on_bench(-40, -80, 40, 900, 120)]]
    survey = survey_of(Workshop().teach(with_arm, cycle=True))
    assert survey.detection.distance_mm < 200
    assert survey.distance_without_cycle_mm == pytest.approx(
        survey_of().detection.distance_mm, abs=15
    )


def test_with_no_hazard_marked_the_machines_own_space_is_the_hazard():
    ram = [[Block.on_bench(-80, -60, 80, 60, height_mm)] for height_mm in (40, 90, 140)]
    unmarked = {"zones": [WHOLE_PICTURE], "hazard": None, "guards": []}
    assert survey_of(**unmarked).detection is None
    survey = survey_of(Workshop().teach(ram, cycle=True), **unmarked)
    survey.check()
    assert 100 < survey.detection.distance_mm < 330
    with_chute = [*ram, [Block.on_bench(-900, -40, -80, 40, 60)]]
    with pytest.raises(ConfigError, match="into the machine's own space without being seen"):
        survey_of(Workshop().teach(with_chute, cycle=True), **unmarked).check()


def test_a_hands_only_zone_counts_as_watched():
    survey = survey_of(zones=[ZONE | {"detect": "hands"}])
    assert survey.detection.distance_mm == pytest.approx(survey_of().detection.distance_mm, abs=15)


def saved(folder, survey):
    save_config(path := folder / "press.toml", survey.config)
    survey.scene.save(scene_path(path))
    return path


def checked(capsys, *arguments):
    code = main(["check", *map(str, arguments), "--json"])
    printed = capsys.readouterr()
    return code, json.loads(printed.out), printed.err


def test_a_distance_under_the_safety_distance_arms_only_as_an_accepted_risk(tmp_path, capsys):
    survey = survey_of(machine_stop_ms=200)
    path = saved(tmp_path, survey)
    figures = f"{survey.detection.distance_mm:.0f} mm.*{survey.distance().distance_mm:.0f} mm"
    with pytest.raises(ConfigError, match=f"{figures}.*too_near"):
        load_station(path, "sim:bench")
    code, result, error = checked(capsys, path, "--drawing", tmp_path / "way.png")
    assert (code, result["arms"]) == (2, False) and "too_near" in error
    assert result["detection_distance_mm"] < result["safety_distance_mm"]
    assert abs(result["path_mm"][-1][1] - DIE[3]) < 20
    assert cv2.imread(str(tmp_path / "way.png")).std() > 10

    saved(tmp_path, survey_of(machine_stop_ms=200, accept=["too_near"]))
    load_station(path, "sim:bench")
    assert checked(capsys, path)[:2] == (0, result | {"arms": True, "refusal": None})


def test_no_risk_excuses_a_distance_of_zero(tmp_path, capsys):
    code, result, _ = checked(capsys, saved(tmp_path, survey_of(guards=[], accept=["too_near"])))
    assert (code, result["detection_distance_mm"], result["safety_distance_mm"]) == (2, 0, None)


def test_a_hazard_that_guards_enclose_has_no_way_in(tmp_path, capsys):
    enclosed = survey_of(hazard=HAZARD | {"closed": ["left", "top", "right", "bottom"]})
    code, result, _ = checked(capsys, saved(tmp_path, enclosed), "--drawing", tmp_path / "way.png")
    assert (code, result["enclosed"], result["path_mm"]) == (0, True, [])


def test_a_recipe_has_the_stations_hazard_and_guards_unless_it_gives_its_own(tmp_path, capsys):
    path = saved(tmp_path, survey_of())
    station, recipe = load_config(path), recipe_path(path, "B")
    recipe.write_text(f'[[zones]]\nname = "b"\npolygon = {rectangle(0.45, 0.45, 0.55, 0.55)}\n')
    empty_scene().save(scene_path(recipe))
    assert (load_config(recipe).hazard, load_config(recipe).guards) == (
        station.hazard,
        station.guards,
    )
    assert checked(capsys, path, "--recipe", "B")[1]["detection_distance_mm"] == 0

    save_config(recipe, revise(load_config(recipe), zones=[ZONE]))
    assert "hazard" not in recipe.read_text()
    save_config(recipe, revise(load_config(recipe), guards=[]))
    assert (load_config(recipe).guards, load_config(path)) == ((), station)
    with pytest.raises(ConfigError, match="uses the station's"):
        save_config(recipe, revise(load_config(recipe), hazard=None))


def test_a_boundary_needs_a_neighbour_that_guards(tmp_path):
    cameras = [{"name": name, "source": "sim:bench"} for name in ("left", "right")]
    boundary = GUARDS[0] | {"camera": "left", "covered_by": "right"}
    with pytest.raises(ConfigError, match="must name another"):
        revise(Config(), cameras=cameras, guards=[boundary | {"covered_by": "left"}])
    config = Config(cameras=cameras, guards=[boundary], zones=[ZONE | {"camera": "left"}])
    save_config(path := tmp_path / "cell.toml", config)
    with pytest.raises(ConfigError, match='relies on "right"'):
        load_station(path, None)


def test_a_permit_that_a_plc_reads_needs_marks_on_the_bench_like_any_other():
    def risks(**server):
        return Survey(revise(survey_of().config, modbus_server=server), empty_scene()).risks

    assert "unmarked_scene" in risks(reports_only=False)
    assert "unmarked_scene" not in risks(reports_only=True)
