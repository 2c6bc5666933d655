"""Shows the detection distance beside the safety distance, the worst way in, and the cures."""

import math
from functools import partial

from PyQt6.QtWidgets import QWidget

from handtracker.detectors.depth.assessment import Adjustment
from handtracker.station.survey import Cure, Survey
from handtracker.station.way_drawing import KEY, draw_way_in
from handtracker_gui import dialogs, theme
from handtracker_gui.background import JobQueue
from handtracker_gui.language import as_message, localise, tr
from handtracker_gui.picture import PictureView
from handtracker_gui.qt import Signal
from handtracker_gui.setup.survey import LiveSurvey
from handtracker_gui.widgets import STRETCH, Button, CheckBox, Text, column, row, scrolling

DRAWING_HEIGHT_PX = 158
LARGE_DRAWING_PX = (1000, 520)
MOST_CURES = 2
ACCEPT_TOO_NEAR = tr("I accept that a hand is seen too late")


class DistancePanel(QWidget):
    """Shows both distances, the verdict on them, and any cures."""

    cured = Signal(object)
    risk_accepted = Signal(bool)

    def __init__(self, jobs: JobQueue) -> None:
        super().__init__()
        self._jobs = jobs
        self.detection, self.safety = Text(role="heading"), Text(role="heading")
        self.drawing = PictureView(theme.PANEL)
        self.drawing.setFixedHeight(DRAWING_HEIGHT_PX)
        self.enlarge = Button(tr("Enlarge…"), self._enlarge)
        self.findings = Text(wrap=True)
        self.cures = [Button("", partial(self._cure, index)) for index in range(MOST_CURES)]
        self.accept = CheckBox(ACCEPT_TOO_NEAR)
        self.accept.clicked.connect(self.risk_accepted)
        self._survey: Survey | None = None
        self._cures: list[Cure] = []
        figures = row(
            column(Text(tr("Detection distance"), "caption"), self.detection, spacing=0),
            column(Text(tr("Safety distance"), "caption"), self.safety, spacing=0),
        )
        caption = row(Text(tr("The worst way in"), "caption"), STRETCH, self.enlarge)
        findings = scrolling(column(self.findings, STRETCH))
        self.setLayout(
            column(figures, caption, self.drawing, findings, *self.cures, self.accept, spacing=4)
        )

    def show_survey(self, live: LiveSurvey, *findings: str) -> None:
        """Show the distances of the current draft, with `findings` under the verdict."""
        self._survey = survey = live.survey if live.current else None
        self.detection.say(_detection_figure(survey) if survey else "…")
        self.safety.say(_safety_figure(survey) if survey else "…")
        self.findings.say(*filter(None, [_verdict(survey) if survey else "", *findings]))
        self._show_drawing(live)
        self._cures = (live.cures or []) if survey else []
        for index, button in enumerate(self.cures):
            button.setVisible(index < len(self._cures))
            button.say(_offer(self._cures[index]) if index < len(self._cures) else "")
        if survey:
            accepted = "too_near" in survey.config.safety.accept
            self.accept.setChecked(accepted)
            self.accept.setVisible(accepted or ("too_near" in survey.risks and not survey.refusal))
        elif live.survey is None:
            self.accept.hide()

    def _show_drawing(self, live: LiveSurvey) -> None:
        survey = self._survey
        ready = survey is not None and live.drawing is not None
        if survey and not survey.detection:
            picture, notice = None, localise(tr("No hazard is marked"))
        elif ready:
            picture, notice = live.drawing, ""
        else:
            picture, notice = self.drawing.picture, localise(tr("Searching…"))
        if picture is not self.drawing.picture:
            self.drawing.show_picture(picture)
        self.drawing.show_notice(notice)
        self.enlarge.setEnabled(ready)

    def _cure(self, index: int) -> None:
        self.cured.emit(self._cures[index])

    def _enlarge(self) -> None:
        assert self._survey and self._survey.detection
        heading, answers = tr("The worst way in"), [(tr("OK"), None)]
        self._jobs.run(
            partial(draw_way_in, self._survey.detection, LARGE_DRAWING_PX),
            lambda picture: dialogs.ask(self, heading, as_message(KEY), answers, picture=picture),
        )


def with_effect(change: str, detection: str, safety: str) -> str:
    """Return a button's label: what it changes, and under that what both distances become."""
    return tr(
        "{change}\nDetection {detection}, safety {safety}",
        change=change,
        detection=detection,
        safety=safety,
    )


def _detection_figure(survey: Survey) -> str:
    if survey.detection is None:
        return "—"
    if math.isinf(survey.detection.distance_mm):
        return tr("No way in")
    return f"{survey.detection.distance_mm:.0f} mm"


def _safety_figure(survey: Survey) -> str:
    distance = survey.distance()
    return f"{distance.distance_mm:.0f} mm" if distance else "—"


def _verdict(survey: Survey) -> str:
    """Say what the figures mean, unless the page's refusal does so."""
    distance = survey.distance()
    if not any(zone.level == "stop" for zone in survey.config.zones):
        return tr("There is no stop zone yet.")
    if survey.refusal:
        return ""
    if too_near := survey.too_near(distance):
        return as_message(too_near) if "too_near" in survey.config.safety.accept else ""
    if objection := survey.objection(distance):
        return as_message(objection)
    if survey.detection and distance:
        return tr("✓ A hand is seen early enough for the machine to stop.")
    return ""


def _offer(cure: Cure) -> str:
    change = _change(cure.adjustment)
    if not cure.survey.has_figures:
        return change
    return with_effect(change, _detection_figure(cure.survey), _safety_figure(cure.survey))


def _change(adjustment: Adjustment) -> str:
    size_mm, clearance_mm = adjustment.min_object_mm, adjustment.clearance_mm
    if clearance_mm is None:
        return tr("Use objects of {size_mm:g} mm", size_mm=size_mm)
    if size_mm is None:
        return tr("Use a clearance of {clearance_mm:g} mm", clearance_mm=clearance_mm)
    return tr(
        "Use {size_mm:g} mm, clearance {clearance_mm:g} mm",
        size_mm=size_mm,
        clearance_mm=clearance_mm,
    )
