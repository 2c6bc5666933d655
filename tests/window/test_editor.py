"""The zone editor and the list of outputs, by mouse and keyboard, on one rendered picture."""

from types import SimpleNamespace

import numpy as np
import pytest
from handtracker_gui import language
from handtracker_gui.qt import repeat
from handtracker_gui.session import Session
from handtracker_gui.setup.draft import Draft
from handtracker_gui.setup.hazard import HazardStep
from handtracker_gui.setup.outputs import OutputsStep
from handtracker_gui.setup.zones import ZonesStep
from PyQt6.QtCore import Qt
from PyQt6.QtTest import QTest

from handtracker.config import load_config
from handtracker.settings import CameraSettings
from tests.support.monitor import GLOVE, GUARDED, PRESS, write_config
from tests.support.window import (
    CONTROL,
    RIGHT,
    SQUARE,
    choose,
    click,
    click_at,
    drag,
    draw,
    fill,
    until,
    view_of,
)


@pytest.fixture
def open_step(tmp_path):
    opened = []

    def open_(kind=ZonesStep, tables=PRESS):
        session = Session(write_config(tmp_path, tables), CameraSettings(source="sim:empty"))
        preview = SimpleNamespace(view=view_of(), problem="", info=None, show=lambda _: None)
        step = kind(session, Draft(session), preview)
        opened.append((step, repeat(step.tick, 10, step)))
        step.resize(1346, 560)
        step.show()
        step.activateWindow()
        step.enter()
        until(step.isActiveWindow)
        step.tick()
        return step

    yield open_
    for step, timer in opened:
        timer.stop()
        step.leave()
        step.session.close()
        step.close()


def corners(step, index=0):
    return np.array(step.draft.config.zones[index].polygon)


def near(expected):
    return pytest.approx(np.array(expected), abs=0.004)


def test_corners_are_dragged_added_and_deleted_and_each_is_one_step_to_undo(open_step):
    step = open_step()
    drag(step.canvas, SQUARE[0], (0.33, 0.29), (0.3, 0.27))
    dragged = [(0.3, 0.27), *SQUARE[1:]]
    assert corners(step) == near(dragged)
    drag(step.canvas, (0.5, 0.7), (0.5, 0.75), (0.5, 0.8))
    added = [*dragged[:3], (0.5, 0.8), SQUARE[3]]
    assert corners(step) == near(added)
    click_at(step.canvas, SQUARE[1], RIGHT)
    assert corners(step) == near([added[0], *added[2:]])

    for before in (added, dragged, SQUARE):
        QTest.keyClick(step.canvas, Qt.Key.Key_Z, CONTROL)
        assert corners(step) == near(before)
    assert not step.undo.isEnabled() and not step.draft.unsaved
    click(step.redo)
    assert corners(step) == near(dragged)


def test_a_zone_is_moved_whole_and_stays_in_the_picture(open_step):
    step = open_step()
    drag(step.canvas, (0.6, 0.5), (0.3, 0.5), (0.0, 0.5))
    assert corners(step) == near(np.array(SQUARE) - (0.35, 0))


def test_keys_nudge_and_delete_the_chosen_corner_but_three_stay(open_step):
    step = open_step()
    click_at(step.canvas, SQUARE[2])
    QTest.keyClick(step.canvas, Qt.Key.Key_Right)
    assert (corners(step) > SQUARE).sum() == 1
    QTest.keyClick(step.canvas, Qt.Key.Key_Delete)
    click_at(step.canvas, SQUARE[0], RIGHT)
    assert len(corners(step)) == 3 and "give 3" in str(step.refused)


def test_an_outline_that_crosses_itself_is_refused_in_the_users_language(open_step):
    step = open_step()
    language.set_language("zh_TW")
    drag(step.canvas, SQUARE[0], (0.8, 0.5))
    assert corners(step) == near(SQUARE) and "交叉" in language.localise(step.refused)


def test_zones_are_drawn_picked_and_deleted(open_step):
    step = open_step()
    around = ((0.25, 0.25), (0.75, 0.25), (0.75, 0.8), (0.25, 0.8))
    click(step.add_warning)
    click_at(step.canvas, (0.1, 0.1))
    QTest.keyClick(step.canvas, Qt.Key.Key_Escape)
    click(step.add_warning)
    draw(step.canvas, around)
    assert corners(step, 1) == near(around) and step.form.level.value == "warning"
    fill(step.form.name, "PRESS")
    assert "used twice" in str(step.refused)

    click_at(step.canvas, (0.5, 0.5))
    assert step.form.name.text() == "press"
    click(step.delete)
    assert [zone.level for zone in step.draft.config.zones] == ["warning"]
    assert "Add a stop zone" in str(step.lacking())


def test_height_and_depth_give_live_feedback(open_step):
    step = open_step()
    step.preview.view = view_of([GLOVE])
    until(lambda: "press" in step.survey.occupied)
    fill(step.form.far_mm, 500)
    until(lambda: step.survey.current and "press" not in step.survey.occupied)

    choose(step.form.extent, "height")
    fill(step.form.height_mm, 800)
    assert step.draft.config.zones[0].far_mm is None
    assert step.canvas.site.shapes[0].side[:, 1].max() == pytest.approx(800)
    until(lambda: "reaches out of the picture" in str(step.refusal()))
    assert step.lacking() == step.refusal()


def test_an_outline_in_millimetres_stays_one(open_step):
    outline = "[[-100, -80], [100, -80], [100, 80], [-100, 80]]"
    step = open_step(tables=f'[[zones]]\nname = "die"\noutline_mm = {outline}\nheight_mm = 100\n')
    drag(step.canvas, step.canvas.site.shapes[0].corners[0], (0.5, 0.5))
    (zone,) = step.draft.config.zones
    assert zone.outline_mm[0] == pytest.approx((0, 0), abs=4) and zone.outline_mm[2] == (100, 80)


def click_on_bench(step, *points_mm):
    for place in step.canvas.site.in_picture(points_mm):
        click_at(step.canvas, place)


def detection_mm(step):
    until(lambda: step.survey.current and step.distances.detection.text() != "…")
    return int(step.distances.detection.text().removesuffix(" mm"))


def test_a_guard_is_drawn_beyond_the_picture_edited_and_deleted(open_step):
    step = open_step(HazardStep, GUARDED)
    unguarded_mm = detection_mm(step)
    click(step.zoom_out)
    click(step.zoom_out)
    click(step.add_guard)
    line_mm = [(-900, -230), (0, -230), (900, -230)]
    click_on_bench(step, *line_mm, line_mm[-1])
    (guard,) = step.draft.config.guards
    assert np.array(guard.line_mm) == pytest.approx(np.array(line_mm), abs=6)
    assert step.canvas.figures[1].corners[0][0] < 0
    assert detection_mm(step) > unguarded_mm + 100
    until(lambda: step.canvas.way_in and step.distances.drawing.picture is not None)

    click_on_bench(step, line_mm[2])
    until(lambda: step.guard_form.corner.value() == 3)
    fill(step.guard_form.x_mm, 5000)
    assert step.draft.config.guards[0].line_mm[2][0] == 5000
    assert step.canvas.way_in is None, "the way in from before the edit is not shown"
    drag(step.canvas, step.canvas.figures[1].corners[1], (0.5, 0.1))
    assert step.draft.config.guards[0].line_mm[::2] == (
        guard.line_mm[0],
        (5000, guard.line_mm[2][1]),
    )

    click(step.remove)
    assert step.draft.config.hazard and not step.draft.config.guards
    for _ in range(3):
        click(step.undo)
    assert step.draft.config.guards == (guard,)


def test_a_guard_becomes_the_boundary_to_another_camera(open_step):
    step = open_step(HazardStep, GUARDED + "[[guards]]\nline_mm = [[400, -200], [400, 200]]\n")
    step.draft.add_camera(["left", "right"])
    step.draft.camera = "left"
    click_on_bench(step, (400, 100))
    QTest.keyClick(step.guard_form.covered_by, Qt.Key.Key_Down)
    (guard,) = step.draft.config.guards
    assert (guard.camera, guard.covered_by) == ("left", "right")


def test_a_station_that_is_too_near_goes_on_only_with_that_risk_accepted(open_step):
    step = open_step(HazardStep, GUARDED)
    fill(step.hazard_form.reach.fields["reach_height_mm"], 600)
    assert detection_mm(step) == 0 and "without being seen" in str(step.lacking())
    assert not step.distances.accept.isVisible()

    click(step.undo)
    click(step.hazard_form.closed["top"])
    fill(step.times.fields["machine_stop_ms"], 100)
    figures = f"{detection_mm(step)} mm", step.distances.safety.text()
    assert all(figure in str(step.refusal()) for figure in figures) and step.lacking()
    click(step.distances.accept)
    until(lambda: not step.lacking())
    assert step.draft.config.safety.accept[-1] == "too_near"


def test_a_stop_zone_is_drawn_only_if_it_passes(open_step):
    step = open_step(HazardStep, GUARDED)
    fill(step.times.fields["machine_stop_ms"], 1000)
    before = step.draft.config
    click(step.draw)
    refused = until(lambda: str(step.refused))
    assert refused.startswith("No stop zone was drawn. A hand can get within")
    assert step.draft.config == before


def test_a_refusal_points_at_its_place_and_its_cure_passes(open_step):
    step = open_step()
    step.draft.edit_safety(min_object_mm=3)
    refusal = until(lambda: str(step.refusal()))
    assert "at mark 1 in the picture" in refusal and len(step.canvas.marks) == 1
    click(step.distances.cures[0])
    until(lambda: not step.lacking())
    click(step.undo)
    assert step.draft.config.safety.min_object_mm == 3


def test_a_recipe_that_is_made_in_the_window_inherits_the_hazard(open_step):
    session = open_step(HazardStep, GUARDED).session
    station, done = session.path, []
    session.use_recipe("die B", lambda: done.append(True))
    until(lambda: done)
    assert load_config(session.path).hazard == load_config(station).hazard
    assert "[hazard]" not in session.path.read_text("utf-8")


def test_wires_are_checked_and_muting_inputs_come_in_pairs(open_step):
    step = open_step(OutputsStep)
    click(step.add)
    assert "port is missing" in str(step.refused)

    choose(step.form.driver, "gpiozero")
    for signal, pin in (("muting_a", 5), ("muting_b", 6), ("permit", 17)):
        choose(step.form.signal, signal)
        fill(step.form.keys["pin"], pin)
        click(step.add)
    assert [wire.pin for wire in step.draft.config.inputs] == ["GPIO5", "GPIO6"]

    for _ in range(3):
        QTest.keyClick(step.table, Qt.Key.Key_Down)
    click(step.remove)
    assert not step.draft.config.inputs and step.draft.config.outputs[0].pin == "GPIO17"
