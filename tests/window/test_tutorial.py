"""docs/start.md works to the letter."""

import re

import pytest

from handtracker.config.writing import default_config_path
from handtracker.history.sign_off import latest_record
from handtracker.station.survey import Survey
from tests.support import tutorial
from tests.support.window import reset_until_permit


@pytest.mark.timeout(600)
def test_the_tutorial_leads_from_a_fresh_start_to_sign_off_and_a_passed_daily_test(open_window):
    window = open_window(None, "sim:empty", job=None)
    drafts = {}
    for page in tutorial.follow(window):
        drafts[page] = window.setup and window.setup.draft.config
    assert list(drafts) == re.findall(r"images/start-([\w-]+)\.png", tutorial.PAGE)

    config, record = drafts["safety"], latest_record(default_config_path())
    assert (config.safety.machine_stop_ms, config.safety.max_frame_age_ms) == (60, 180)
    assert not config.hazard.closed
    survey = Survey(config, window.session.scenes[""])
    assert not (survey.refusal or survey.risks), "only a slow computer may need a risk accepted"
    assert config.hazard.reach_height_mm == 600 and len(config.guards) == 1
    assert record.detection_distance_mm > 600 and record.holds_for(default_config_path())
    reset_until_permit(window)
