"""The window judges the wiring as the command does."""

from types import SimpleNamespace

import pytest
from handtracker_gui.session import Session
from handtracker_gui.setup.draft import Draft
from handtracker_gui.setup.outputs import OutputsStep
from PyQt6.QtCore import QTimer

from handtracker.settings import CameraSettings
from tests.support.monitor import PRESS, write_config
from tests.support.outputs import wire
from tests.support.pins import VARIABLE, Pins
from tests.support.window import answer, click, dialog_of, until


@pytest.fixture
def pins(tmp_path, monkeypatch):
    monkeypatch.setenv(VARIABLE, str(tmp_path))
    return Pins()


@pytest.fixture
def wired(tmp_path, pins):
    steps = []

    def open_step(function, outputs, inputs):
        place = {"function": f"tests.support.pins:{function}"}
        text = "".join(wire("outputs", name, "callback", **place) for name in outputs)
        text += "".join(wire("inputs", name, "callback", **place) for name in inputs)
        path = write_config(tmp_path, PRESS + text)
        session = Session(path, CameraSettings(source="sim:empty"), drive_outputs=True)
        step = OutputsStep(session, Draft(session), SimpleNamespace(show=lambda *_: None))
        steps.append(step)
        step.show()
        step.enter()
        step.tick()
        QTimer(step, timeout=step.tick).start(20)
        return step

    yield open_step
    for step in steps:
        step.findChild(QTimer).stop()
        step.leave()
        step.hide()
        step.session.close()


def begin_test(step, row):
    step.table.setCurrentItem(step.table.topLevelItem(row))
    click(step.test)


def passed(step):
    return {each.name for each in step.draft.tested}


def test_a_welded_relay_fails_although_the_user_saw_it_switch(wired):
    step = wired("welded_relay", ["permit", "permit_pulse"], ["feedback"])
    for row in (0, 1):
        begin_test(step, row)
        answer(step, "Energise")
        answer(step, "Yes")
    assert "welded?" in answer(step, "OK")
    assert passed(step) == {"permit", "feedback"}
    step.draft.edit(outputs=step.draft.config.outputs[:1])
    assert not passed(step), "another circuit must be tested again"


def test_the_feedback_must_follow_and_an_input_must_change(wired, pins):
    step = wired("callback", ["permit"], ["feedback", "reset"])
    begin_test(step, 0)
    answer(step, "Energise")
    answer(step, "Yes")
    assert "feedback input must be on" in answer(step, "OK")
    begin_test(step, 2)
    answer(step, "OK")
    answer(step, "OK")
    assert "stays off" in answer(step, "OK") and not passed(step)
    begin_test(step, 2)
    answer(step, "OK")
    dialog_of(step)
    pins.set("reset")
    answer(step, "OK")
    assert until(lambda: passed(step)) == {"reset"}


def test_leaving_the_page_switches_off_and_passes_nothing(wired, pins):
    step = wired("callback", ["permit"], [])
    begin_test(step, 0)
    answer(step, "Energise")
    until(lambda: True in pins.levels("permit"))
    step.leave()
    until(lambda: pins.levels("permit") == [False, True, False])
    assert not passed(step)
