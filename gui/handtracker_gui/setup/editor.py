"""The base of the hazard's and the zones' pages: the canvas, the distances, and undo."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import count

from PyQt6.QtGui import QKeySequence, QShortcut
from PyQt6.QtWidgets import QLayout, QWidget

from handtracker.config import Config, Safety, Zone
from handtracker.station.survey import Cure, Survey
from handtracker_gui.language import localise, tr
from handtracker_gui.session import Session
from handtracker_gui.setup.canvas import ZOOMS, Canvas, Figure
from handtracker_gui.setup.distances import DistancePanel
from handtracker_gui.setup.draft import Draft
from handtracker_gui.setup.preview import Preview
from handtracker_gui.setup.step import Step
from handtracker_gui.setup.survey import LiveSurvey
from handtracker_gui.views.camera_views import CameraViews
from handtracker_gui.views.station_geometry import StationGeometry
from handtracker_gui.widgets import STRETCH, Button, Text, card, column, row, scrolling
from handtracker_gui.wording import LEVELS, PlaceMarks

FORM_PX, DISTANCES_PX = 320, 340
HINT_HEIGHT_PX = 42  # fixed, so that the picture never moves under the mouse
EDITED_TABLES = ("zones", "hazard", "hazards", "guards", "safety")


class EditorStep(Step):
    """A page with a canvas. A subclass supplies the figures to edit, and shows their fields."""

    def __init__(self, session: Session, draft: Draft, preview: Preview) -> None:
        super().__init__(session, draft, preview)
        self.canvas, self.distances = Canvas(), DistancePanel(session.files)
        self.camera_views, self.hint = CameraViews(self.canvas), Text(role="caption", wrap=True)
        self.zoom_out = Button(tr("Zoom out"), partial(self.canvas.zoom_out, 1))
        self.zoom_in = Button(tr("Zoom in"), partial(self.canvas.zoom_out, -1))
        self._past: list[Config] = []
        self._future: list[Config] = []
        self.undo = Button(tr("Undo"), partial(self._travel, self._past, self._future))
        self.redo = Button(tr("Redo"), partial(self._travel, self._future, self._past))
        self._drag_began_with: Config | None = None
        self._refusal: str = ""
        self._refused_at: tuple[str, list[tuple[float, ...]]] = "", []
        self._fitted = False
        QShortcut(QKeySequence.StandardKey.Undo, self).activated.connect(self.undo.click)
        QShortcut(QKeySequence.StandardKey.Redo, self).activated.connect(self.redo.click)
        self.distances.cured.connect(self._cure)
        self.distances.risk_accepted.connect(self._accept_too_near)

    @property
    def survey(self) -> LiveSurvey:
        return self.draft.survey_of(self.draft.camera)

    def figures(self, site: StationGeometry) -> Sequence[Figure]:
        """Return what the mouse can reshape on this page."""
        raise NotImplementedError

    def show_fields(self) -> None:
        """Fill the page's fields from the draft."""
        raise NotImplementedError

    def findings(self, marks: PlaceMarks) -> Sequence[str]:
        """Return what to say under the distances."""
        return ()

    def refusal(self) -> str:
        return self._refusal if self.survey.current else ""

    def enter(self) -> None:
        super().enter()
        self._past.clear()  # undoing here must not undo what another page has done since
        self._future.clear()
        self._fitted = False
        self.show_fields()

    def leave(self) -> None:
        self.canvas.end_sketch()

    def lay_out(self, tools: Sequence[QWidget], fields: QLayout, *options: QWidget) -> None:
        """Put `tools` over the picture, `fields` beside it, and `options` under the distances."""
        self.hint.setFixedHeight(HINT_HEIGHT_PX)
        below = row(self.hint, self.zoom_out, self.zoom_in)
        below.setStretch(0, 1)
        picture = column(row(*tools, STRETCH, self.undo, self.redo), self.canvas, below)
        form = card(column(scrolling(fields)))
        distances = card(column(self.distances, *options, spacing=4))
        form.setFixedWidth(FORM_PX)
        distances.setFixedWidth(DISTANCES_PX)
        self.setLayout(row(picture, form, distances))

    def tick(self) -> None:
        live, draft, canvas = self.survey, self.draft, self.canvas
        canvas.station = draft.own
        view = live.marked(self.preview.view)
        self.camera_views.show(
            view, draft.own.zones, draft.scene, live.occupied, self.preview.problem
        )
        canvas.figures = self.figures(canvas.site) if canvas.site else ()
        if canvas.site and self.isVisible() and not self._fitted:
            self._fitted = True
            canvas.show_all_figures()

        survey = live.survey if live.current else None
        marks = PlaceMarks()
        reason, boxes = self._refused_at
        if self.refused is reason:
            marks.boxes += boxes
        self._refusal = marks.point_at(survey.refusal or _unaccepted(survey)) if survey else ""
        self.distances.show_survey(live, *(self.findings(marks) if survey else ()))
        way_in = survey.detection if survey and live.drawing is not None else None
        if (marks.boxes, way_in) != (canvas.marks, canvas.way_in):
            canvas.marks, canvas.way_in = marks.boxes, way_in
            canvas.update()

        self.undo.setEnabled(bool(self._past))
        self.redo.setEnabled(bool(self._future))
        self.zoom_in.setEnabled(canvas.zoom_step > 0)
        self.zoom_out.setEnabled(canvas.zoom_step < len(ZOOMS) - 1)

    def change(self, edit: Callable[[], object], same_drag: bool = False) -> bool:
        """Make an edit that can be undone, and return whether it was valid. A drag is one edit."""
        before = self.draft.config
        if not same_drag:
            self._drag_began_with = before
        valid = self.attempt(edit)
        if self.draft.config != before:
            if before == self._drag_began_with:
                self._past.append(before)
            self._future.clear()
        self._show_draft()
        return valid

    def adopt(self, safety: Safety, zones: Sequence[Zone]) -> None:
        """Apply the changes of a cure or a proposal, as one edit that can be undone."""

        def edit() -> None:
            self.draft.edit_own(zones=zones)
            self.draft.edit(safety=safety)

        self.change(edit)

    def refuse(self, why: str) -> None:
        """Say why nothing was changed, and keep the places in that reason marked."""
        marks = PlaceMarks()
        self.refused = marks.point_at(why)
        self._refused_at = self.refused, marks.boxes

    def free_zone_name(self, level: str) -> str:
        taken = [zone.name.casefold() for zone in self.draft.config.zones]
        names = (f"{localise(LEVELS[level])} {number}" for number in count(1))
        return next(name for name in names if name.casefold() not in taken)

    def _show_draft(self) -> None:
        self.show_fields()
        self.tick()
        self.canvas.update()

    def _cure(self, cure: Cure) -> None:
        self.adopt(cure.survey.config.safety, cure.survey.config.zones)

    def _accept_too_near(self, accepted: bool) -> None:
        self.change(partial(self.draft.accept_risk, "too_near", accepted))

    def _travel(self, source: list[Config], target: list[Config]) -> None:
        target.append(self.draft.config)
        config = source.pop()
        self.attempt(
            lambda: self.draft.edit(**{key: getattr(config, key) for key in EDITED_TABLES})
        )
        self._show_draft()


def _unaccepted(survey: Survey) -> str:
    """Return a warning if a hand gets too near and the user has not accepted that risk."""
    return "" if "too_near" in survey.config.safety.accept else survey.risks.get("too_near", "")
