"""The expert settings, and the forms that are made from the config's own fields."""

from types import SimpleNamespace

import pytest
from handtracker_gui.fields import amount_for
from handtracker_gui.session import Session
from handtracker_gui.setup import flow
from handtracker_gui.setup.expert import ExpertSettings

from handtracker.config import Camera, Hazard, Safety
from handtracker.settings import CameraSettings
from tests.support.monitor import PRESS, write_config
from tests.support.window import choose, click, dialog_of, press

WANTED = {"mode": "cpu", "stereo_resolution": "800p", "projector_percent": 70, "confidence": 201}


@pytest.fixture
def setup(tmp_path, monkeypatch):
    shown = []
    preview = SimpleNamespace(show=shown.append, shown=shown)
    monkeypatch.setattr(flow, "Preview", lambda _: preview)
    session = Session(write_config(tmp_path, PRESS), CameraSettings(source="sim:empty"))
    setup = flow.SetupFlow(session, finish=lambda: None)
    setup.show()
    yield setup
    setup.hide()
    session.close()


def set_all(setup, button):
    click(setup.expert)
    settings = dialog_of(setup).findChild(ExpertSettings)
    choose(settings.tracking.fields["mode"], "cpu")
    choose(settings.stereo.fields["stereo_resolution"], "800p")
    settings.stereo.fields["projector_percent"].stepUp()
    settings.stereo.fields["confidence"].stepUp()
    settings.times.fields["clear_ms"].stepUp()
    settings.storage.fields["clip_days"].stepDown()
    press(dialog_of(setup), button)


def test_they_reach_the_config_and_restart_the_camera_once_unless_cancelled(setup):
    set_all(setup, "Cancel")
    assert not setup.draft.unsaved
    clear_ms = setup.draft.config.safety.clear_ms
    set_all(setup, "OK")
    config, (_, restarted) = setup.draft.config, setup.preview.shown
    for holder in (config.camera, restarted):
        assert {key: getattr(holder, key) for key in WANTED} == WANTED
    assert (config.safety.clear_ms, config.journal.clip_days) == (clear_ms + 10, 29)


@pytest.mark.parametrize(
    ("table", "key", "shown"),
    [
        (Hazard, "reach_height_mm", (100, 2500, " mm")),
        (Safety, "min_object_mm", (1, 65_535, " mm")),
        (Safety, "feedback_ms", (1, 3_600_000, " ms")),
        (Safety, "set_switch_ms", (0, 1000, " ms")),
        (Safety, "test_every_h", (0, 8784, " h")),
        (Camera, "max_crop_px", (224, 448, " px")),
    ],
)
def test_a_field_takes_the_range_that_the_config_takes(table, key, shown):
    amount = amount_for(table, key)
    assert (amount.minimum(), amount.maximum(), amount.suffix()) == shown
