"""Marking the hazard, and drawing the stop zone at the distance that it needs."""

from functools import partial
from typing import Any

import numpy as np

from handtracker.commissioning.stop_zone import outline_around
from handtracker.config import Hazard, Zone, revise
from handtracker.config.zones import Corners
from handtracker.settings import Outline
from handtracker_gui.language import Words, tr, translate
from handtracker_gui.session import Session
from handtracker_gui.setup.canvas import Canvas
from handtracker_gui.setup.draft import Draft
from handtracker_gui.setup.preview import Preview
from handtracker_gui.setup.step import Step, panel
from handtracker_gui.setup.survey import LiveSurvey
from handtracker_gui.views.sight import Sight
from handtracker_gui.widgets import STRETCH, Amount, Button, Check, Line, Text, column, form, row
from handtracker_gui.wording import LEVELS, SIDES, labelled

PANEL_PX = 470
_SQUARE = ((0.0, 0.0), (10.0, 0.0), (10.0, 10.0), (0.0, 10.0))


class HazardStep(Step):
    title = tr("Hazard")

    def __init__(self, session: Session, draft: Draft, preview: Preview) -> None:
        super().__init__(session, draft, preview)
        self.canvas, self.survey = Canvas(), LiveSurvey(draft, session.files)
        self.sight, self.result, self.hint = (
            Sight(self.canvas),
            Text(wrap=True),
            Line(role="caption"),
        )
        self.mark = Button(tr("Mark the hazard"), self.canvas.start_sketch)
        self.remove = Button(tr("Remove"), self._remove)
        self.draw = Button(tr("Draw the stop zone"), self._draw, "primary")
        self.edges = {side: Amount("mm", -20_000, 20_000, 10) for side in SIDES}
        self.closed = {side: Check(tr("Fixed guard")) for side in SIDES}
        self.amounts = {
            "machine_stop_ms": Amount("ms", 0, 3_600_000, 10, tr("Not measured")),
            "max_frame_age_ms": Amount("ms", 10, 60_000, 10),
        }
        self._shown: tuple[Any, tuple[Zone, ...]] = None, ()
        self.canvas.drawn.connect(self._outline)
        self.canvas.reshaped.connect(lambda corners, _: self._outline(corners))
        fields = form()
        for side, words in SIDES.items():
            self.edges[side].valueChanged.connect(self._move_edges)
            self.closed[side].clicked.connect(self._close_sides)
            fields.addRow(Text(words, "caption"), row(self.edges[side], self.closed[side]))
        captions = tr("Machine's stopping time"), tr("Oldest usable picture")
        for words, (key, amount) in zip(captions, self.amounts.items(), strict=True):
            amount.valueChanged.connect(partial(self._time, key))
            fields.addRow(Text(words, "caption"), amount)
        advice = tr("Edges count from the middle of the picture, and may lie outside it.")
        tools = row(self.mark, self.remove, STRETCH, self.draw)
        side_panel = panel(
            tr("What can hurt"), advice, fields, self.result, STRETCH, width_px=PANEL_PX
        )
        self.setLayout(row(column(tools, self.canvas, self.hint), side_panel))

    def enter(self) -> None:
        super().enter()
        self._show_fields()

    def leave(self) -> None:
        self.canvas.end_sketch()

    def tick(self) -> None:
        self.survey.update()
        draft, survey = self.draft, self.survey.survey
        hazard, has_bench = draft.own.hazard, bool(draft.scene and draft.scene.bench)
        self.sight.show(self.preview.view, self._zones(), draft.scene, notice=self.preview.problem)
        distance = survey.distance() if survey else None
        self.mark.setEnabled(has_bench)
        self.draw.setEnabled(bool(hazard and has_bench and distance and self.survey.current))
        for widget in (self.remove, *self.edges.values(), *self.closed.values()):
            widget.setEnabled(hazard is not None)
        sketching = self.canvas.sketch is not None
        self.hint.say(
            tr("Click each corner, then the first one again. Esc cancels.") if sketching else ""
        )
        if not has_bench:
            self.result.say(tr("The distance cannot be checked without a flat bench: teach one."))
        elif survey is None or distance is None:
            self.result.say(
                tr("Measure the machine's stopping time: there is no distance without it.")
            )
        else:
            said: list[Words] = [
                labelled(tr("Indicative safety distance"), f"{distance.distance_mm:.0f} mm")
            ]
            if any(zone.level == "stop" for zone in survey.config.zones) and survey.config.hazard:
                said.append(translate(survey.figures[0]))
                said.append(
                    translate(survey.refusal or survey.too_near(distance) or "")
                    or tr("Every open side is far enough.")
                )
            self.result.say(*said)

    def _zones(self) -> tuple[Zone, ...]:
        """With the hazard as one more, so that the editor can show and reshape it."""
        config, name = self.draft.own, f"\N{WARNING SIGN} {tr('Hazard')}"
        if self._shown[0] != (key := (config.zones, config.hazard, name)):
            outlines = [config.hazard.outline_mm] if config.hazard else []
            marks = [Zone(name=name, level="slow", outline_mm=o, height_mm=1) for o in outlines]
            self._shown, self.canvas.selected = (key, (*config.zones, *marks)), name
        return self._shown[1]

    def _outline(self, corners: Outline) -> None:
        if self.canvas.site and self._change(outline_mm=self.canvas.site.on_bench(corners)):
            self.canvas.sketch = None
            self.canvas.unsetCursor()

    def _move_edges(self) -> None:
        left, top, right, bottom = (amount.value() for amount in self.edges.values())
        self._change(outline_mm=((left, top), (right, top), (right, bottom), (left, bottom)))

    def _close_sides(self) -> None:
        self._change(closed=[side for side, check in self.closed.items() if check.isChecked()])

    def _change(self, **changes: Any) -> bool:
        hazard = self.draft.own.hazard or Hazard(outline_mm=_SQUARE)
        changed = self.attempt(lambda: self.draft.edit_own(hazard=revise(hazard, **changes)))
        self._show_fields()
        return changed

    def _remove(self) -> None:
        self.draft.edit_own(hazard=None)
        self._show_fields()

    def _time(self, key: str, time_ms: int) -> None:
        self.attempt(
            lambda: self.draft.edit(safety=revise(self.draft.config.safety, **{key: time_ms}))
        )

    def _draw(self) -> None:
        """Reshapes the first stop zone that depth guards, or adds one."""
        survey, zones = self.survey.survey, list(self.draft.own.zones)
        distance = survey.distance() if survey else None
        assert survey and survey.report and distance
        old = next((z for z in zones if (z.level, z.detect) == ("stop", "anything")), None)
        height_mm = survey.config.reach_height_mm
        outline_mm = outline_around(survey.config, distance.distance_mm)
        shape = {"outline_mm": outline_mm, "height_mm": height_mm}
        name = f"{LEVELS['stop']} {self.draft.camera}".strip()
        blank = old or Zone(name=name, outline_mm=_SQUARE, height_mm=height_mm)

        def edit() -> None:
            new = revise(blank, polygon=None, near_mm=None, far_mm=None, **shape)
            self.draft.edit_own(
                zones=[new if z is old else z for z in zones] if old else [*zones, new]
            )

        self.attempt(edit)

    def _show_fields(self) -> None:
        config = self.draft.own
        corners: Corners = config.hazard.outline_mm if config.hazard else ((0, 0),)
        ends_mm = (*np.min(corners, axis=0), *np.max(corners, axis=0))
        for (side, amount), end_mm in zip(self.edges.items(), ends_mm, strict=True):
            amount.show_value(end_mm)
            self.closed[side].setChecked(bool(config.hazard and side in config.hazard.closed))
        for key, amount in self.amounts.items():
            amount.show_value(getattr(config.safety, key))
