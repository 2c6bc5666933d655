"""Drawing the zones."""

from functools import partial
from itertools import count
from typing import Any

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QKeySequence, QShortcut
from PyQt6.QtWidgets import QListWidget

from handtracker.config import Zone, revise
from handtracker.detectors.depth.teaching import Adjustment
from handtracker.safety.arming import depth_zones, misplaced
from handtracker.settings import Outline
from handtracker.station.survey import Cure
from handtracker_gui.language import Words, tr, translate
from handtracker_gui.session import Session
from handtracker_gui.setup.canvas import Canvas
from handtracker_gui.setup.draft import Draft
from handtracker_gui.setup.preview import Preview
from handtracker_gui.setup.step import Step
from handtracker_gui.setup.survey import LiveSurvey
from handtracker_gui.setup.zone_form import DEFAULT_HEIGHT_MM, ZoneForm
from handtracker_gui.views.sight import Sight
from handtracker_gui.widgets import STRETCH, Button, Check, Line, Text, card, column, row
from handtracker_gui.wording import LEVELS, quoted

Zones = tuple[Zone, ...]
COLUMN_PX = 290
_TRIANGLE = ((0.0, 0.0), (1.0, 0.0), (0.0, 1.0))


class ZonesStep(Step):
    title = tr("Zones")

    def __init__(self, session: Session, draft: Draft, preview: Preview) -> None:
        super().__init__(session, draft, preview)
        self.canvas, self.form, self.list = Canvas(), ZoneForm(), QListWidget()
        self.sight, self.survey = (
            Sight(self.canvas),
            LiveSurvey(draft, session.files, detailed=True),
        )
        self.hint, self.findings = Line(role="caption"), Text(wrap=True)
        self.add_stop = Button(tr("Add stop zone"), partial(self._sketch, "stop"), "primary")
        self.add_warning = Button(tr("Add warning zone"), partial(self._sketch, "warning"))
        self.show_map = Check(tr("Map of the smallest object"))
        self.cures = [Button("", partial(self._cure, index)) for index in range(2)]
        self._cures: list[Cure] = []
        self.delete = Button(tr("Delete zone"), self._delete)
        self._past: list[Zones] = []
        self._future: list[Zones] = []
        self.undo = Button(tr("Undo"), partial(self._travel, self._past, self._future))
        self.redo = Button(tr("Redo"), partial(self._travel, self._future, self._past))
        self._drag_began_with: Zones = ()
        self._index, self._level, self._camera = 0, "stop", draft.camera
        QShortcut(QKeySequence.StandardKey.Undo, self).activated.connect(self.undo.click)
        QShortcut(QKeySequence.StandardKey.Redo, self).activated.connect(self.redo.click)
        self.canvas.drawn.connect(self._add)
        self.canvas.picked.connect(lambda name: self._select(self._names().index(name)))
        self.canvas.reshaped.connect(self._reshape)
        self.form.edited.connect(self._edit)
        self.list.currentRowChanged.connect(self._select)
        self._lay_out()

    def lacking(self) -> Words:
        if not (self._zones and any(zone.level == "stop" for zone in self.draft.config.zones)):
            return tr("Add a stop zone around the hazard.")
        if (needy := depth_zones(self.draft.own)) and not (self._has_depth and self.draft.scene):
            return tr("{zone} needs depth and a taught scene.", zone=quoted(needy[0].name))
        if why := misplaced(self.draft.own):
            return translate(why)
        if not self.survey.current:
            return tr("Checking the zones…")
        if self.survey.report and self.survey.report.refusals:
            name = self.survey.report.refusals[0].zone
            return tr("Depth cannot guard {zone} yet. Select it to see why.", zone=quoted(name))
        return translate((self.survey.survey and self.survey.survey.refusal) or "")

    def enter(self) -> None:
        super().enter()
        if self._camera != self.draft.camera:  # what was done to another cannot be undone here
            self._camera = self.draft.camera
            self._past.clear()
            self._future.clear()
        self._select(self._index)

    def leave(self) -> None:
        self.canvas.end_sketch()

    def tick(self) -> None:
        self.survey.update()
        view, survey = self.survey.marked(self.preview.view), self.survey
        details = survey.details if self.show_map.isChecked() else None
        wanted_mm = self.draft.config.safety.min_object_mm
        self.canvas.resolution = (details.resolution_mm, wanted_mm) if details else None
        self.sight.show(view, self._zones, self.draft.scene, survey.occupied, self.preview.problem)
        if self.canvas.sketch is not None:
            self.hint.say(tr("Click each corner, then the first one again. Esc cancels."))
        elif details:
            key = tr(
                "Green: {size_mm:g} mm is seen. Yellow: twice that. Orange: larger. Red: blind. "
                "Blue: the machine's own.",
                size_mm=wanted_mm,
            )
            self.hint.say(key)
        else:
            self.hint.say(
                tr("Drag a corner or the zone. A dot adds a corner; a right click deletes one.")
            )
        self.undo.setEnabled(bool(self._past))
        self.redo.setEnabled(bool(self._future))
        self._show_findings()

    @property
    def _zones(self) -> Zones:
        return self.draft.own.zones

    @property
    def _has_depth(self) -> bool:
        return self.preview.info is None or self.preview.info.has_depth

    @property
    def _has_bench(self) -> bool:
        return bool(self._has_depth and self.draft.scene and self.draft.scene.bench)

    def _names(self) -> list[str]:
        return [zone.name for zone in self._zones]

    def _lay_out(self) -> None:
        tools = row(self.add_stop, self.add_warning, self.delete, STRETCH, self.undo, self.redo)
        self.findings.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        fields = card(column(Text(tr("Zones"), "caption"), self.list, self.form))
        feedback = column(Text(tr("Side view"), "caption"))
        feedback.addWidget(self.sight.side, 1)
        feedback.addWidget(self.findings, 2)
        feedback.addLayout(column(*self.cures, self.show_map))
        cards = fields, card(feedback)
        for each in cards:
            each.setFixedWidth(COLUMN_PX)
        self.setLayout(row(column(tools, self.canvas, self.hint), *cards))

    def _select(self, index: int) -> None:
        zones = self._zones
        self._index = max(min(index, len(zones) - 1), 0)
        self.list.blockSignals(True)
        if [self.list.item(i).text() for i in range(self.list.count())] != self._names():  # type: ignore[union-attr]
            self.list.clear()
            self.list.addItems(self._names())
        self.list.setCurrentRow(self._index)
        self.list.blockSignals(False)
        zone = zones[self._index] if zones else None
        self.canvas.selected = zone.name if zone else None
        self.form.show_zone(zone, self._has_bench)
        self.delete.setEnabled(zone is not None)

    def _show_findings(self) -> None:
        report, details, name = self.survey.report, self.survey.details, self.canvas.selected
        troubles = (*report.refusals, *report.warnings) if report else ()
        found = [trouble for trouble in troubles if trouble.zone == name]
        self.canvas.trouble_spots = [trouble.box for trouble in found if trouble.box]
        said: list[Words] = []
        site, zone = self.canvas.site, next((z for z in self._zones if z.name == name), None)
        if site and zone and (size_mm := site.size_mm(zone)):
            said.append(f"{size_mm[0]:.0f} × {size_mm[1]:.0f} mm")
        if details and name and (smallest_mm := details.smallest_mm.get(name)):
            said.append(tr("Smallest object detected: {size_mm:.0f} mm", size_mm=smallest_mm))
        if details and report and name in report.rays and (gap_mm := report.gap_mm(name)):
            said.append(tr("A gap of {gap_mm:.0f} mm under it is not guarded.", gap_mm=gap_mm))
        self.findings.say(*said, *(translate(trouble.words) for trouble in found[:1]))
        survey = self.survey.survey
        self._cures = survey.cures if survey and details and self.survey.current else []
        for index, button in enumerate(self.cures):
            button.setVisible(index < len(self._cures))
            button.say(_offer(self._cures[index].adjustment) if index < len(self._cures) else "")

    def _cure(self, index: int) -> None:
        config = self._cures[index].survey.config
        self.draft.edit(safety=config.safety)
        self._commit(config.zones)
        self._select(self._index)

    def _sketch(self, level: str) -> None:
        self._level, self.refused = level, ""
        self.canvas.start_sketch()

    def _add(self, corners: Outline) -> None:
        taken = [zone.name.casefold() for zone in self.draft.config.zones]
        names = (f"{LEVELS[self._level]} {number}" for number in count(1))
        blank = Zone(
            name=next(name for name in names if name.casefold() not in taken), polygon=_TRIANGLE
        )
        values = {
            "level": self._level,
            "polygon": _rounded(corners),
            "detect": "anything" if self._has_depth else "hands",
            "height_mm": DEFAULT_HEIGHT_MM if self._has_bench else None,
        }
        if self.attempt(lambda: self._commit((*self._zones, revise(blank, **values)))):
            self.canvas.end_sketch()
            self._select(len(self._zones) - 1)

    def _delete(self) -> None:
        others = *self._zones[: self._index], *self._zones[self._index + 1 :]
        self.attempt(lambda: self._commit(others))
        self._select(self._index)

    def _reshape(self, corners: Outline, same_drag: bool) -> None:
        site = self.canvas.site
        if self._zones[self._index].outline_mm and site:
            self._edit({"outline_mm": site.on_bench(corners)}, same_drag)
        else:
            self._edit({"polygon": _rounded(corners)}, same_drag)

    def _edit(self, changes: dict[str, Any], same_drag: bool = False) -> None:
        def edit() -> None:
            zones = list(self._zones)
            zones[self._index] = revise(zones[self._index], **changes)
            self._commit(tuple(zones), same_drag)

        if not same_drag:
            self._drag_began_with = self._zones
        self.attempt(edit)
        self._select(self._index)

    def _commit(self, zones: Zones, same_drag: bool = False) -> None:
        before = self._zones
        if zones != before:
            self.draft.edit_own(zones=zones)
            if not same_drag or before is self._drag_began_with:  # one drag is one step to undo
                self._past.append(before)
            self._future.clear()
        self.tick()

    def _travel(self, source: list[Zones], target: list[Zones]) -> None:
        target.append(self._zones)
        self.attempt(lambda: self.draft.edit_own(zones=source.pop()))
        self._select(self._index)
        self.tick()


def _offer(cure: Adjustment) -> Words:
    if cure.clearance_mm is None:
        return tr("Use objects of {size_mm:g} mm", size_mm=cure.min_object_mm)
    if cure.min_object_mm is None:
        return tr("Use a clearance of {clearance_mm:g} mm", clearance_mm=cure.clearance_mm)
    return tr(
        "Use {size_mm:g} mm, clearance {clearance_mm:g} mm",
        size_mm=cure.min_object_mm,
        clearance_mm=cure.clearance_mm,
    )


def _rounded(corners: Outline) -> Outline:
    return tuple((round(x, 4), round(y, 4)) for x, y in corners)
