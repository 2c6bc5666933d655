"""The page for marking the hazard and its guards, and for proposing a stop zone."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from PyQt6.QtCore import pyqtSlot

from handtracker.commissioning.stop_zone import Proposal, propose_stop_zone
from handtracker.config import Config, Guard, Hazard, Safety, revise
from handtracker.config.zones import Corners
from handtracker.detectors.scene import TaughtScene
from handtracker.settings import Outline
from handtracker.wording import Wording, joined
from handtracker_gui import language
from handtracker_gui.fields import TableForm
from handtracker_gui.language import tr
from handtracker_gui.session import Session
from handtracker_gui.setup.canvas import Figure
from handtracker_gui.setup.draft import Draft
from handtracker_gui.setup.editor import EditorStep
from handtracker_gui.setup.hazard_forms import GuardForm, HazardForm
from handtracker_gui.setup.preview import Preview
from handtracker_gui.views.station_geometry import StationGeometry
from handtracker_gui.widgets import STRETCH, Button, NameList, Text, column
from handtracker_gui.wording import PlaceMarks

HAZARD = 0  # its row in the list, where the guards follow it
_ANY_HAZARD = Hazard(outline_mm=((0, 0), (10, 0), (0, 10)))
_ANY_GUARD = Guard(line_mm=((0, 0), (10, 0)))


class HazardStep(EditorStep):
    title = tr("Hazard")

    def __init__(self, session: Session, draft: Draft, preview: Preview) -> None:
        super().__init__(session, draft, preview)
        self.mark = Button(tr("Mark the hazard"), partial(self._sketch, guard=False))
        self.add_guard = Button(tr("Add a guard"), partial(self._sketch, guard=True))
        self.remove = Button(tr("Remove"), self._remove)
        self.draw = Button(tr("Draw the stop zone"), self._draw, "primary")
        self.list, self.hazard_form, self.guard_form = NameList(), HazardForm(), GuardForm()
        self.times = TableForm(Safety, ["machine_stop_ms", "max_frame_age_ms", "min_object_mm"])
        self._row = HAZARD
        self._shown_corner: int | None = None
        self._drawing = False
        # The config in which proposing the stop zone also changed the object size.
        self._resized_in: Config | None = None
        self.canvas.drawn.connect(self._add)
        self.canvas.picked.connect(lambda name: self._select(int(name)))
        self.canvas.reshaped.connect(self._reshape)
        self.list.currentRowChanged.connect(self._select)
        self.hazard_form.edited.connect(self._edit_hazard)
        self.guard_form.edited.connect(self._edit_guard)
        self.guard_form.corner_chosen.connect(partial(setattr, self.canvas, "corner"))
        self.times.edited.connect(lambda keys: self.change(partial(draft.edit_safety, **keys)))
        language.changed.connect(self.show_fields)
        origin = Text(tr("Lengths count from the middle of the picture."), "note", wrap=True)
        fields = column(
            self.list, origin, self.hazard_form, self.guard_form, STRETCH, self.times, spacing=4
        )
        fields.setStretch(0, 100)
        self.lay_out([self.mark, self.add_guard, self.remove], fields, self.draw)

    def lacking(self) -> str:
        if self._drawing:
            return tr("Drawing the stop zone…")
        if self._can_be_judged and not self.survey.current:
            return tr("Checking the zones…")
        return self.refusal()

    def refusal(self) -> str:
        return super().refusal() if self._can_be_judged else ""

    def figures(self, site: StationGeometry) -> Sequence[Figure]:
        if site.bench is None:
            return ()
        return [
            Figure(str(row), site.in_picture(corners_mm), is_line=row != HAZARD)
            for row, corners_mm in enumerate(self._corners_mm)
            if corners_mm
        ]

    def findings(self, marks: PlaceMarks) -> Sequence[str]:
        if self.draft.config is not self._resized_in:
            return ()
        resized = tr(
            "The smallest object is now {size_mm:g} mm, to suit what depth can see here.",
            size_mm=self.draft.config.safety.min_object_mm,
        )
        return [resized]

    @pyqtSlot()
    def show_fields(self) -> None:
        own = self.draft.own
        self._row = min(self._row, len(own.guards))
        names = [tr("Guard {number}", number=n + 1) for n in range(len(own.guards))]
        self.list.show_names([tr("Hazard"), *names], self._row)
        self.canvas.selected = str(self._row)
        self.hazard_form.setVisible(self._row == HAZARD)
        self.guard_form.setVisible(self._row != HAZARD)
        self.hazard_form.show_hazard(own.hazard, self.draft.reach_height_mm)
        if self._row != HAZARD:
            others = [name for name in self.draft.config.camera_names if name != self.draft.camera]
            self.guard_form.show_guard(own.guards[self._row - 1], self.canvas.corner or 0, others)
        self.times.show_table(own.safety)
        self._shown_corner = self.canvas.corner

    def tick(self) -> None:
        self.survey.update(with_drawing=True)
        super().tick()
        if self.canvas.corner != self._shown_corner:
            self.show_fields()
        own, site = self.draft.own, self.canvas.site
        has_bench = bool(site and site.bench)
        self.mark.setEnabled(has_bench)
        self.add_guard.setEnabled(has_bench)
        self.remove.setEnabled(bool(self._corners_mm[self._row]))
        self.draw.setEnabled(has_bench and own.hazard is not None and not self._drawing)
        self.hint.say(self._hint())

    @property
    def _can_be_judged(self) -> bool:
        """Whether there is a hazard and a stop zone. If not, the zones' page does the check."""
        own = self.draft.own
        return own.hazard is not None and any(zone.level == "stop" for zone in own.zones)

    @property
    def _corners_mm(self) -> list[Corners]:
        """The corners of each row of the list."""
        own = self.draft.own
        return [own.hazard.outline_mm if own.hazard else (), *(g.line_mm for g in own.guards)]

    def _hint(self) -> str:
        draft, sketching = self.draft, self.canvas.sketch is not None
        if not (draft.scene and draft.scene.bench):
            return tr("The distance cannot be checked without a flat bench: teach one.")
        if sketching and self.canvas.sketches_line:
            return tr("Click where the guard meets the bench. Click the last corner twice.")
        if sketching:
            return tr("Click each corner, then the first one again. Esc cancels.")
        if draft.own.hazard is None:
            return tr("Mark what can hurt. To draw beyond the picture, zoom out.")
        if not draft.own.safety.machine_stop_ms:
            return tr("Add the fixed guards, and give the machine's stopping time.")
        return tr("Drag a corner. A dot adds one, and a right click deletes one.")

    def _select(self, row: int) -> None:
        self._row, self.canvas.corner = max(row, HAZARD), None
        self.show_fields()

    def _sketch(self, guard: bool) -> None:
        self.refused = ""
        self.canvas.start_sketch(line=guard)

    def _add(self, corners: Outline) -> None:
        assert self.canvas.site
        corners_mm, guards = self.canvas.site.on_bench(corners), self.draft.own.guards

        def add_guard() -> None:
            self.draft.edit_own(guards=[*guards, revise(_ANY_GUARD, line_mm=corners_mm)])

        if self.canvas.sketches_line:
            row, added = len(guards) + 1, self.change(add_guard)
        else:
            row, added = HAZARD, self._edit_hazard({"outline_mm": corners_mm})
        if added:
            self.canvas.end_sketch()
            self._select(row)

    def _reshape(self, corners: Outline, same_drag: bool) -> None:
        assert self.canvas.site
        corners_mm = self.canvas.site.on_bench(corners, known_mm=self._corners_mm[self._row])
        if self._row == HAZARD:
            self._edit_hazard({"outline_mm": corners_mm}, same_drag)
        else:
            self._edit_guard({"line_mm": corners_mm}, same_drag)

    def _edit_hazard(self, keys: dict[str, Any], same_drag: bool = False) -> bool:
        hazard = self.draft.own.hazard or revise(
            _ANY_HAZARD, reach_height_mm=self.draft.reach_height_mm
        )
        return self.change(lambda: self.draft.edit_own(hazard=revise(hazard, **keys)), same_drag)

    def _edit_guard(self, keys: dict[str, Any], same_drag: bool = False) -> None:
        def edit() -> None:
            guards = list(self.draft.own.guards)
            guards[self._row - 1] = revise(guards[self._row - 1], **keys)
            self.draft.edit_own(guards=guards)

        self.change(edit, same_drag)

    def _remove(self) -> None:
        self.canvas.corner = None
        if self._row == HAZARD:
            self.change(partial(self.draft.edit_own, hazard=None))
        else:
            others = [g for row, g in enumerate(self.draft.own.guards, 1) if row != self._row]
            self.change(partial(self.draft.edit_own, guards=others))

    def _draw(self) -> None:
        draft = self.draft
        self._drawing, self.refused = True, ""
        self.session.files.run(
            partial(propose_stop_zone, draft.own, draft.scene),
            partial(self._take, draft.own, draft.scene),
        )

    def _take(self, asked: Config, scene: TaughtScene | None, proposal: Proposal) -> None:
        """Use the proposed stop zone if it passes, and otherwise say what is lacking."""
        self._drawing, draft = False, self.draft
        if (asked, scene) != (draft.own, draft.scene) or not self.isVisible():
            return  # the user has made another edit meanwhile
        if proposal.lacking:
            self.refuse(joined(Wording("No stop zone was drawn."), proposal.lacking))
            return
        known, name = [zone.name for zone in asked.zones], self.free_zone_name("stop")
        zones = [z if z.name in known else revise(z, name=name) for z in proposal.config.zones]
        self.adopt(proposal.config.safety, zones)
        if proposal.config.safety.min_object_mm != asked.safety.min_object_mm:
            self._resized_in = draft.config
