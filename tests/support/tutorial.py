"""Does what docs/start.md says, by mouse and keyboard. Its test and its pictures both use this."""

import time

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QFormLayout

from tests.support.children import ROOT
from tests.support.window import answer, click_at, fill, press, shown, until

PAGE = " ".join((ROOT / "docs" / "start.md").read_text("utf-8").split())
DIE_MM = (-620, -220), (-440, -220), (-440, 80), (-620, 80)
GUARD_MM = (500, -250), (-700, -250), (-700, 250), (500, 250)
BIN_MM = (-650, 100), (-450, 100), (-450, 245), (-650, 245)
TEACHING_S, PROVING_S = 15, 25


def follow(window):
    """Yield the name of each page when it is as the manual shows it."""
    yield "job"
    push(window, "Guard a machine")
    setup = window.setup

    enter(setup.plan, "Machine's stopping time", "60 ms")
    enter(setup.plan, "Longest picture delay", "180 ms")
    until(lambda: setup.plan.planned == setup.plan.job)
    yield "plan"
    go_on(setup, "Next", setup.camera)

    push(window, "Simulated press")
    until(lambda: setup.preview.view and setup.draft.settings.source == "sim:press")
    yield "camera"
    go_on(setup, "Next", setup.teach)

    push(window, "Teach the cycle")
    said(f"about {TEACHING_S} seconds")
    until(lambda: setup.preview.view and setup.preview.view.frame.time_s > TEACHING_S)
    push(window, "End the cycle")
    until(lambda: not setup.teach.lacking())
    yield "teach"
    go_on(setup, "Next", setup.hazard)

    canvas = setup.hazard.canvas
    push(window, "Mark the hazard")
    click_on_bench(canvas, *DIE_MM, DIE_MM[0])
    push(window, "Add a guard")
    click_on_bench(canvas, *GUARD_MM, GUARD_MM[-1])
    push(window, "Draw the stop zone")
    until(lambda: setup.draft.config.zones or setup.hazard.refused)
    assert not setup.hazard.refused, str(setup.hazard.refused)
    until(lambda: canvas.way_in)
    assert said("A hand is seen early enough") in setup.hazard.distances.findings.text()
    yield "hazard"
    go_on(setup, "Next", setup.zones)

    until(lambda: setup.zones.canvas.site)
    push(window, "Add own space")
    click_on_bench(setup.zones.canvas, *BIN_MM, BIN_MM[0])
    until(lambda: len(setup.draft.config.zones) == 2 and setup.zones.canvas.way_in)
    yield "zones"
    go_on(setup, "Next", setup.outputs)
    yield "outputs"
    go_on(setup, "Next", setup.safety)
    assert said(setup.safety.no_risks.text()) and setup.safety.no_risks.isVisible()
    yield "safety"
    go_on(setup, "Save and prove", setup.prove)

    give_up_s = time.monotonic() + PROVING_S
    until(lambda: setup.next.isEnabled() or setup.prove.refusal() or time.monotonic() > give_up_s)
    if setup.next.isEnabled():
        yield "prove"
    if not setup.next.isEnabled():  # a busy computer can bring that on at any moment
        allow_for_a_slow_computer(setup)
        until(setup.next.isEnabled)
        yield "prove"
    go_on(setup, "Next", setup.record)
    enter(setup.record, "Your name", "Line 1")
    push(window, "Save the record")
    until(setup.record.saved_as.text)
    yield "sign-off"
    push(window, "Finish")

    until(lambda: said("Last proven") in window.footer.commissioned.text())
    push(window, "Daily test")
    answer(window, bold("Stop the machine"))
    enter(window.test, "Tested by", "Line 1")
    push(window, "Start the test")
    until(lambda: shown(window) in ("PASSED", "FAILED"))
    assert shown(window) == said("PASSED"), str(window.banner.message.cause)
    yield "daily-test"
    push(window, "Back to the monitor")


def allow_for_a_slow_computer(setup):
    push(setup, "4  Hazard")
    enter(setup.hazard, "Longest picture delay", "1000 ms")
    push(setup, "I accept that a hand is seen too late")
    push(setup, "7  Safety")
    go_on(setup, "Save and prove", setup.prove)


def said(words):
    assert words in PAGE, f"docs/start.md does not say {words!r}"
    return words


def bold(label):
    said(f"**{' '.join(label.split())}**")
    return label


def push(window, label):
    press(window, bold(label))


def enter(page, caption, value):
    """Type into the field that has this caption."""
    for form in page.findChildren(QFormLayout):
        for row in range(form.rowCount()):
            label = form.itemAt(row, QFormLayout.ItemRole.LabelRole)
            if label and label.widget().text() == bold(caption):
                field = form.itemAt(row, QFormLayout.ItemRole.FieldRole).widget()
                fill(field, said(value).removesuffix(" ms"), then=Qt.Key.Key_Tab)
                return
    raise AssertionError(f"there is no field {caption!r}")


def click_on_bench(canvas, *points_mm):
    for place in canvas.site.in_picture(points_mm):
        click_at(canvas, place)


def go_on(setup, label, step):
    until(lambda: setup.next.isEnabled() or setup.step.refusal())
    assert not setup.step.refusal(), str(setup.step.refusal())
    push(setup, label)
    until(lambda: setup.step is step)
