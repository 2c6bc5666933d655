"""The window's planning page."""

from tests.support.window import click, fill, until


def test_the_plan_follows_its_fields_and_says_what_it_assumes(open_window):
    window = open_window(None, "sim:empty")
    page = window.setup.plan
    fill(page.amounts["max_frame_age_ms"], 120)
    fill(page.amounts["reach_height_mm"], 650)
    draft = window.setup.draft
    assert (draft.config.safety.max_frame_age_ms, draft.reach_height_mm) == (120, 650)
    assert not draft.config.safety.machine_stop_ms, "a value that nobody typed is not measured"
    fill(page.amounts["reach_height_mm"], 600)

    def result():
        until(lambda: page.planned == page.job)
        return page.result.text()

    assert "Mount the camera" in result() and page.drawing.picture.any()
    assert "The bed is 850 mm above the floor" in page.assumed.text()
    fill(page.amounts["ceiling_mm"], 1500)
    assert "takes a ceiling at 2100 mm" in result() and page.drawing.picture is None
    click(page.open["bottom"])
    assert "Leave a side open" in result()
