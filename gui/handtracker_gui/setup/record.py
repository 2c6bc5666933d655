"""Save the commissioning record."""

from functools import partial
from pathlib import Path

from PyQt6.QtWidgets import QLineEdit, QPlainTextEdit

from handtracker.history.sign_off import Record, save_record
from handtracker_gui.language import Words, tr
from handtracker_gui.session import Session
from handtracker_gui.setup.draft import Draft
from handtracker_gui.setup.preview import Preview
from handtracker_gui.setup.step import Step, panel
from handtracker_gui.widgets import STRETCH, Button, Line, Text, card, column, form, row
from handtracker_gui.wording import MODES, SIDES, labelled, of_camera

CAPTIONS = (
    tr("Config checksum"),
    tr("Source"),
    tr("Zones proven"),
    tr("Outputs tested"),
    tr("Response, median / worst"),
    tr("Machine's stopping time"),
    tr("Indicative safety distance"),
)


class RecordStep(Step):
    title = tr("Sign off")

    def __init__(self, session: Session, draft: Draft, preview: Preview) -> None:
        super().__init__(session, draft, preview)
        self.figures = [Text(role="value") for _ in CAPTIONS]
        self.formula, self.saved_as = Text(), Line(role="caption")
        self.by, self.notes = QLineEdit(), QPlainTextEdit()
        self.by.setMaxLength(100)
        self.save = Button(tr("Save the record"), self._save, "primary")
        self._saved = False
        caution = tr(
            "The edge of each stop zone should be at least this far from the hazard. The formula "
            "is that of ISO 13855, which assumes a rated device. This one is not rated."
        )
        figures = form(*zip(CAPTIONS, self.figures, strict=True))
        figures.setHorizontalSpacing(30)
        figures.setVerticalSpacing(12)
        heading = Text(tr("Commissioning record"), "heading")
        summary = column(
            heading, figures, self.formula, Text(caution, "caption", True), STRETCH, spacing=12
        )
        advice = tr(
            "The record is kept beside the config. It lapses if the config or scene changes."
        )
        fields = form((tr("Your name"), self.by), (tr("Notes"), self.notes))
        self.setLayout(
            row(card(summary), panel(tr("Sign off"), advice, fields, self.save, self.saved_as))
        )

    def lacking(self) -> Words:
        return "" if self._saved else tr("Type your name, and save the record.")

    def enter(self) -> None:
        self._saved = False
        self.saved_as.say()
        record = self._record()
        response, distance = record.response, record.safety_distance
        origin = tr("Simulation") if record.simulated else tr("Camera")
        figures: tuple[Words, ...] = (
            record.config_checksum,
            tr(
                "{source}, {mode} mode, {fps:.0f} FPS",
                source=origin,
                mode=MODES[record.mode],
                fps=record.fps,
            ),
            f"{len(record.zones)} / {sum(z.level != 'ignore' for z in self.draft.config.zones)}",
            f"{sum(record.outputs_tested.values())} / {len(record.outputs_tested)}",
            f"{response.median_ms:.0f} / {response.worst_ms:.0f} ms",
            f"{record.machine_stop_ms:.0f} ms" if record.machine_stop_ms else tr("Not measured"),
            f"{distance.distance_mm:.0f} mm" if distance else "—",
        )
        for text, words in zip(self.figures, figures, strict=True):
            text.say(words)
        formula = [str(distance).replace(" x ", " × ").partition(":")[0]] if distance else []
        margins = [
            of_camera(camera, labelled(words, f"{mm:.0f} mm"))
            for camera in self.draft.config.camera_names
            for side, words in SIDES.items()
            if (mm := record.margins_mm.get(f"{camera}:{side}" if camera else side))
        ]
        self.formula.say(*formula, *margins)
        self.by.setFocus()

    def tick(self) -> None:
        self.save.setEnabled(bool(self.by.text().strip()) and not self._saved)

    def _record(self) -> Record:
        assert self.draft.proof
        return self.draft.proof.record(
            self.by.text(), self.notes.toPlainText()[:10_000], self.draft.tested
        )

    def _save(self) -> None:
        self.session.files.run(
            partial(save_record, self.draft.path, self._record()), self._show_saved
        )

    def _show_saved(self, path: Path) -> None:
        self._saved = True
        self.saved_as.say(tr("Saved as {path}", path=Path(path.parent.name) / path.name))
