"""The safety page: how the machine restarts, accepted risks, the lock, and kept pictures."""

from collections.abc import Callable
from functools import partial
from typing import Any, get_args

from handtracker.config import Journal, Robot, Safety, Window, revise
from handtracker.config.models import Risk
from handtracker.safety.arming import risks, slow_tracking, uncovered_boundary, unsafe_wire
from handtracker.wording import Wording
from handtracker_gui import dialogs
from handtracker_gui.fields import TableForm
from handtracker_gui.language import as_message, tr
from handtracker_gui.session import Session
from handtracker_gui.setup.draft import Draft
from handtracker_gui.setup.preview import Preview
from handtracker_gui.setup.step import Step, panel
from handtracker_gui.setup.survey import LiveSurvey
from handtracker_gui.widgets import (
    STRETCH,
    Button,
    CheckBox,
    ElidedText,
    Text,
    column,
    row,
    scrolling,
)
from handtracker_gui.wording import labelled, of_camera, without_coordinates

MIN_PIN_LENGTH = 4
HAND_DURING_MUTING = tr("During muting, the machine may run with a hand in a stop zone.")
RESETS = {
    "manual": tr("Only by a reset"),
    "auto": tr("By itself"),
    "cycle": tr("By itself after loading"),
}


class SafetyStep(Step):
    title = tr("Safety")

    def __init__(self, session: Session, draft: Draft, preview: Preview) -> None:
        super().__init__(session, draft, preview)
        keys = "reset", "loadings_per_stroke", "machine_stop_ms", "min_object_mm", "test_every_h"
        self.machine = TableForm(Safety, keys, {"reset": RESETS})
        self.robot = TableForm(Robot, ["speed_mm_s", "braking_mm", "slow_mm_s"])
        self.pictures = TableForm(Journal, ["snapshots", "clips"])
        self.risks = {
            name: (Text(wrap=True), CheckBox(tr("I accept this risk"))) for name in get_args(Risk)
        }
        self.no_risks = Text(tr("There is no risk to accept."), wrap=True)
        self.lock_state, self.place = Text(wrap=True), ElidedText(role="caption")
        self.set_pin = Button(tr("Set PIN…"), self._ask_for_pin)
        self.remove_pin = Button(
            tr("Remove PIN"), lambda: self._lock(draft.config.window.with_pin(None))
        )
        self.machine.edited.connect(lambda keys: self._edit(partial(draft.edit_safety, **keys)))
        self.robot.edited.connect(self._edit_robot)
        self.pictures.edited.connect(self._edit_journal)
        for name, (_, check) in self.risks.items():
            check.clicked.connect(partial(self._accept, name))
        self._lay_out()

    def lacking(self) -> str:
        if not all(survey.current for survey in self._surveys.values()):
            return tr("Checking the zones…")
        if refusal := self.refusal():
            return refusal
        refused = self._risks().keys() - set(self.draft.config.safety.accept)
        return tr("Accept each risk, or go back and remove it.") if refused else ""

    def refusal(self) -> str:
        config = self.draft.config
        if config.safety.reset == "cycle" and all(w.signal != "at_rest" for w in config.inputs):
            return tr("Add the input that says when the machine is at rest.")
        for camera, live in self._surveys.items():
            if live.current and live.survey and (why := live.survey.refusal):
                return of_camera(camera, without_coordinates(why))
        why = slow_tracking(config) or unsafe_wire(config) or uncovered_boundary(config)
        return as_message(why or "")

    def enter(self) -> None:
        super().enter()
        self._show_fields()

    def tick(self) -> None:
        for survey in self._surveys.values():
            survey.update()
        self._show_risks()
        locked = self.draft.config.window.pin_hash is not None
        self.lock_state.say(
            tr("Set-up is locked with a PIN.") if locked else tr("There is no PIN.")
        )
        self.remove_pin.setEnabled(locked)
        self.place.say(labelled(tr("Config file"), self.draft.path))

    @property
    def _surveys(self) -> dict[str, LiveSurvey]:
        return {camera: self.draft.survey_of(camera) for camera in self.draft.owns}

    def _lay_out(self) -> None:
        about_machine = tr(
            "A machine that restarts by itself may move as soon as the zones are clear. "
            "Measure the stopping time: the safety distance depends on it."
        )
        about_risks = tr("The monitor arms with a weaker set-up only if you accept its risks.")
        about_lock = tr("A PIN keeps operators out of set-up. It does not protect the config file.")
        about_pictures = tr("Pictures show why the machine stopped. They also show people.")
        checks = [part for pair in self.risks.values() for part in pair]
        risk_list = scrolling(column(self.no_risks, *checks, STRETCH))
        lock = self.lock_state, row(self.set_pin, self.remove_pin, STRETCH)
        machine = self.machine, self.robot, STRETCH
        layout = row()
        for panels in (
            [panel(tr("The machine"), about_machine, *machine, width_px=None)],
            [panel(tr("Risks"), about_risks, risk_list, width_px=None)],
            [
                panel(tr("Lock"), about_lock, *lock, STRETCH, width_px=None),
                panel(tr("Pictures"), about_pictures, self.pictures, STRETCH, width_px=None),
            ],
        ):
            layout.addLayout(column(*panels), 1)
        self.setLayout(column(layout, self.place))

    def _show_fields(self) -> None:
        config = self.draft.config
        self.machine.show_table(config.safety)
        self.machine.show_key("loadings_per_stroke", config.safety.reset == "cycle")
        self.robot.show_table(config.robot)
        for key in ("braking_mm", "slow_mm_s"):
            self.robot.show_key(key, config.robot is not None)
        self.pictures.show_table(config.journal)
        self.pictures.fields["clips"].setEnabled(config.journal.snapshots)
        self._show_risks()

    def _edit(self, edit: Callable[[], object]) -> None:
        self.attempt(edit)
        self._show_fields()

    def _edit_journal(self, keys: dict[str, Any]) -> None:
        self._edit(lambda: self.draft.edit(journal=revise(self.draft.config.journal, **keys)))

    def _edit_robot(self, keys: dict[str, Any]) -> None:
        robot = {"braking_mm": 0, **dict(self.draft.config.robot or ()), **keys}
        self._edit(partial(self.draft.edit, robot=robot if robot["speed_mm_s"] else None))

    def _accept(self, name: Risk, accepted: bool) -> None:
        self._edit(partial(self.draft.accept_risk, name, accepted))

    def _risks(self) -> dict[Risk, Wording]:
        found = risks(self.draft.config)
        for live in self._surveys.values():
            found |= live.survey.risks if live.survey else {}
        return found

    def _show_risks(self) -> None:
        config = self.draft.config
        shown: dict[str, str] = {
            name: tr("You accepted the risk {name}, which this station no longer has.", name=name)
            for name in config.safety.accept
        }
        if any(wire.signal == "muting_a" for wire in config.inputs):
            shown["hand_during_muting"] = HAND_DURING_MUTING
        shown |= {name: as_message(why) for name, why in self._risks().items()}
        self.no_risks.setVisible(not shown)
        for name, (text, check) in self.risks.items():
            text.say(shown.get(name, ""))
            text.setVisible(name in shown)
            check.setVisible(name in shown)
            check.setChecked(name in config.safety.accept)

    def _ask_for_pin(self) -> None:
        pin, again = dialogs.pin_field(tr("PIN")), dialogs.pin_field(tr("The same again"))
        advice = tr("Type at least {count} characters, twice.", count=MIN_PIN_LENGTH)

        def set_pin() -> None:
            if pin.text() != again.text() or len(pin.text()) < MIN_PIN_LENGTH:
                dialogs.tell(self, tr("The PIN was not set"), advice)
            else:
                self.session.files.run(
                    partial(self.draft.config.window.with_pin, pin.text()), self._lock
                )

        dialogs.ask(
            self, tr("Set PIN…"), advice, [dialogs.CANCEL, (tr("OK"), set_pin)], [pin, again]
        )

    def _lock(self, window: Window) -> None:
        self.draft.edit(window=window)
