"""The detection distance in teaching, in proving across cameras, and in the record."""

from contextlib import closing
from dataclasses import replace
from datetime import datetime

import cv2
import numpy as np
import pytest

from handtracker.cameras.sources.recording import Recorder
from handtracker.cli.main import main
from handtracker.commissioning.proving import Proving
from handtracker.config import Config, load_config, save_config
from handtracker.detectors.scene import scene_path
from handtracker.errors import InputError
from handtracker.history.journal import Event, journal_path, store
from handtracker.history.sign_off import accepted_too_near, latest_record
from handtracker.monitor import Status, View
from scripts.benchmarks.random_stations import Workshop
from tests.support import guarded
from tests.support.guarded import proven, show, write_guarded

TOO_NEAR = {"machine_stop_ms": 300, "accept": ["too_near"]}


@pytest.mark.parametrize(
    ("moments", "code"), [(guarded.STROKE, 0), (guarded.STROKE_WITH_A_FEEDER, 2)]
)
def test_a_cycle_that_shortens_the_distance_must_be_confirmed(tmp_path, capsys, moments, code):
    path, workshop = write_guarded(tmp_path, taught=False), Workshop()
    with closing(Recorder(tmp_path / "cycle.mcap", 30)) as recorder:
        for index in range(24):
            frame = workshop.frame(moments[index % len(moments)])
            grey = np.full((*frame.size_px[::-1], 3), 99, np.uint8)
            recorder.add(replace(frame, time_s=index / 30, image=grey), wait=True)
    assert main(["teach", str(path), "--cycle", "-i", str(tmp_path / "cycle.mcap")]) == code
    if code:
        assert "shortens the detection distance from" in capsys.readouterr().out
        assert cv2.imread(str(tmp_path / "press.scene.unconfirmed.png")).any()
        assert not scene_path(path).exists()
        assert main(["teach", str(path), "--confirm"]) == 0
    assert scene_path(path).exists()


def test_the_record_its_page_and_the_report_give_both_figures_of_a_risk(tmp_path):
    path = write_guarded(tmp_path, **TOO_NEAR)
    (unmeasured,) = accepted_too_near(path)
    proving = proven(path)
    _, page = proving.sign_off(proving.record("<b>night</b> shift"), "en")
    record, detection = latest_record(path), proving.surveys[""].detection
    way = record.ways_in[""]
    assert record.detection_distance_mm == way.detection_distance_mm == detection.distance_mm
    assert way.path_mm == detection.path_mm and way.drawing.shape == (640, 1200, 3)
    (said,) = record.too_near
    assert said == unmeasured
    assert f"{detection.distance_mm:.0f} mm" in said
    assert f"{record.safety_distance.distance_mm:.0f} mm" in said
    printed = page.read_text(encoding="utf-8")
    assert said in printed and way.drawing_png in printed and "<b>night" not in printed

    started = Event(at=datetime.now().astimezone(), kind="start", state="fault")
    store.append(journal_path(path, load_config(path)), [(started, None)], 1e6)
    assert main(["report", str(path), "-o", str(page)]) == 0
    assert said in page.read_text(encoding="utf-8")
    assert main(["report", str(path), "--sign-off", "--language", "zh_TW", "-o", str(page)]) == 0
    assert "已接受的風險：手" in page.read_text(encoding="utf-8")


def test_too_near_is_not_signed_off_unless_it_is_accepted(tmp_path):
    path = write_guarded(tmp_path, machine_stop_ms=300)
    with pytest.raises(InputError, match="before it is seen"):
        proven(path).record("day shift")
    assert main(["report", str(path), "--sign-off", "-o", str(tmp_path / "page.html")]) == 2


def write_neighbours(folder, *lines_mm):
    """The camera "a" has these boundaries, which "b" covers. Each zone has its camera's name."""
    path = folder / "cell.toml"
    boundaries = [{"line_mm": line, "camera": "a", "covered_by": "b"} for line in lines_mm]
    config = Config(
        cameras=[{"name": name, "source": "sim:empty"} for name in "ab"],
        zones=[guarded.ZONE | {"name": name, "camera": name} for name in "ab"],
        guards=boundaries,
        safety={"min_object_mm": 45},
    )
    save_config(path, config)
    for name in "ab":
        guarded.empty_scene().save(scene_path(path, name))
    return path


RIGHT, LEFT = ([[x_mm, -450], [x_mm, 450]] for x_mm in (280, -280))


@pytest.mark.parametrize(
    ("moments", "objection"),
    [
        (["a", "ab", "b"], None),
        (["b", "ab", "a"], None),
        (["a", "", "a", "ab", "b"], None),
        (["a", "ab", "a"], "is not proven"),
        (["ab", "b"], "is not proven"),
        (["a", *[""] * 40, "b"], "is not proven"),
        (["a", "", "b"], "has a gap"),
        (["a", "ab", "", "ab", "b"], "has a gap"),
    ],
)
def test_a_rod_must_cross_each_boundary_with_no_moment_of_clear(tmp_path, moments, objection):
    proving = show(Proving(write_neighbours(tmp_path, RIGHT)), "", *moments)
    assert proving.complete == (objection is None)
    if objection:
        assert objection in proving.objection(tested=())
    else:
        assert proving.record("day shift").boundaries_crossed == [("a", "b")]


def test_a_fault_spoils_a_crossing(tmp_path):
    proving = show(Proving(write_neighbours(tmp_path, RIGHT)), "", "a", "ab")
    proving.observe(Status(state="fault", config_checksum=proving.config.checksum))
    assert not show(proving, "ab", "b").boundaries[0].crossed


def test_one_crossing_proves_only_the_boundary_at_which_it_was(tmp_path):
    proving = show(Proving(write_neighbours(tmp_path, RIGHT, LEFT)), "", "a", "ab")
    mask = np.zeros(guarded.empty_scene().surface_mm.shape, np.uint8)
    mask[:, : mask.shape[1] // 2] = 255
    proving.see({"a": View(None, mask)})
    assert [each.crossed for each in show(proving, "b").boundaries] == [False, True]
