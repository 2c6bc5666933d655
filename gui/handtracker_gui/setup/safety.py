"""The timing, the risks that are taken, the lock, and the pictures that are kept."""

import math
from functools import partial
from typing import Any, get_args

from PyQt6.QtWidgets import QFrame, QScrollArea, QWidget

from handtracker.config import Robot, Window, revise
from handtracker.config.models import Risk
from handtracker.safety.arming import risks, slow_tracking
from handtracker.wording import Wording
from handtracker_gui import dialogs
from handtracker_gui.language import Words, tr, translate
from handtracker_gui.session import Session
from handtracker_gui.setup.draft import Draft
from handtracker_gui.setup.preview import Preview
from handtracker_gui.setup.step import Step, panel
from handtracker_gui.setup.storage_form import StorageForm
from handtracker_gui.setup.survey import LiveSurvey
from handtracker_gui.widgets import (
    STRETCH,
    Amount,
    Button,
    Check,
    Choice,
    Line,
    Text,
    column,
    form,
    row,
)
from handtracker_gui.wording import labelled

MIN_PIN_LENGTH = 4
HAND_DURING_MUTING = tr("During muting, the machine may run with a hand in a stop zone.")


class SafetyStep(Step):
    title = tr("Safety")

    def __init__(self, session: Session, draft: Draft, preview: Preview) -> None:
        super().__init__(session, draft, preview)
        self.reset = Choice(
            {"manual": tr("Manual"), "auto": tr("Automatic"), "cycle": tr("After loading at rest")}
        )
        self.surveys: dict[str, LiveSurvey] = {}
        self.test_every = Amount("h", 0, 8784, 1, tr("Never"))
        self.test_every.valueChanged.connect(lambda h: self._edit("test_every_h", h or None))
        self.robot = {
            "speed_mm_s": Amount("mm/s", 0, 20_000, 100, tr("No robot")),
            "braking_mm": Amount("mm", 0, 65_535, 10),
            "slow_mm_s": Amount("mm/s", 0, 20_000, 50),
        }
        for amount in self.robot.values():
            amount.valueChanged.connect(self._edit_robot)
        self.amounts = {
            "loadings_per_stroke": Amount("", 1, 10, 1),
            "clear_ms": Amount("ms", 0, 3_600_000, 100),
            "max_frame_age_ms": Amount("ms", 10, 60_000, 50),
            "max_hands_age_ms": Amount("ms", 10, 60_000, 50),
            "min_object_mm": Amount("mm", 1, 65_535, 5),
            "machine_stop_ms": Amount("ms", 0, 3_600_000, 10, tr("Not measured")),
            "pulse_timer_ms": Amount("ms", 1, 3_600_000, 50),
        }
        self.risks = {
            name: (Text(wrap=True), Check(tr("I accept this risk"))) for name in get_args(Risk)
        }
        self.storage = StorageForm(self._edit_journal)
        self.no_risks = Text(tr("This config takes none of them."), wrap=True)
        self.lock_state, self.place = Text(wrap=True), Line(role="caption")
        self.set_pin = Button(tr("Set PIN…"), self._ask_for_pin)
        self.remove_pin = Button(
            tr("Remove PIN"), lambda: self._lock(draft.config.window.with_pin(None))
        )
        self.reset.activated.connect(lambda: self._edit("reset", self.reset.value))
        for key, amount in self.amounts.items():
            amount.valueChanged.connect(partial(self._edit, key))
        for name, (_, check) in self.risks.items():
            check.clicked.connect(partial(self._accept, name))
        self._lay_out()

    def lacking(self) -> Words:
        config = self.draft.config
        if not all(survey.current for survey in self._surveys()):
            return tr("Checking the zones…")
        if config.safety.reset == "cycle" and all(w.signal != "at_rest" for w in config.inputs):
            return tr("Add the input that says when the machine is at rest.")
        if why := slow_tracking(config):
            return translate(why)
        refused = self._risks().keys() - set(config.safety.accept)
        return tr("Accept each risk, or go back and remove it.") if refused else ""

    def enter(self) -> None:
        super().enter()
        config = self.draft.config
        self.reset.value = config.safety.reset
        self.storage.show_journal(config.journal)
        self.test_every.show_value(math.ceil(config.safety.test_every_h or 0))
        for key, amount in self.amounts.items():
            amount.show_value(getattr(config.safety, key))
        for key, amount in self.robot.items():
            amount.show_value(getattr(config.robot, key, 0))
        if config.robot is None:
            self.robot["slow_mm_s"].show_value(Robot.model_fields["slow_mm_s"].default)

    def tick(self) -> None:
        for survey in self._surveys():
            survey.update()
        self._show_risks()
        locked = self.draft.config.window.pin_hash is not None
        self.lock_state.say(
            tr("Set-up is locked with a PIN.") if locked else tr("There is no PIN.")
        )
        self.remove_pin.setEnabled(locked)
        self.place.say(labelled(tr("Config file"), self.draft.path))

    def _lay_out(self) -> None:
        captions = (
            tr("Loadings for each stroke"),
            tr("Clear before a reset"),
            tr("Oldest usable picture"),
            tr("Oldest usable tracking"),
            tr("Smallest object"),
            tr("Machine's stopping time"),
            tr("Delay of the pulse's timer"),
        )
        timing = form((tr("Reset"), self.reset), *zip(captions, self.amounts.values(), strict=True))
        for words, amount in zip(
            (tr("Robot's full speed"), tr("Robot's braking distance"), tr("Robot's slow speed")),
            self.robot.values(),
            strict=True,
        ):
            timing.addRow(Text(words, "caption"), amount)
        timing.addRow(Text(tr("Demand the daily test every"), "caption"), self.test_every)
        about_timing = tr(
            "With an automatic reset, the machine may restart as soon as the zones are clear. "
            "Measure the stopping time: the safety distance depends on it."
        )
        about_risks = tr("The monitor arms with a weaker set-up only if you accept its risks.")
        about_lock = tr("A PIN keeps operators out of set-up. It does not protect the config file.")
        checks = [part for pair in self.risks.values() for part in pair]
        risk_list, scroll = QWidget(), QScrollArea()
        risk_list.setLayout(column(self.no_risks, *checks, STRETCH))
        scroll.setWidget(risk_list)
        scroll.setWidgetResizable(True)
        scroll.setFrameShape(QFrame.Shape.NoFrame)
        scroll.setStyleSheet("QScrollArea, QScrollArea > QWidget > QWidget { background: none }")
        lock = self.lock_state, row(self.set_pin, self.remove_pin, STRETCH)
        about_storage = tr("The oldest go first, unless they are marked to keep.")
        layout = row()
        for panels in (
            [panel(tr("Timing"), about_timing, timing, STRETCH, width_px=None)],
            [
                panel(tr("Risks"), about_risks, scroll, width_px=None),
                panel(tr("Lock"), about_lock, *lock, width_px=None),
            ],
            [panel(tr("Pictures"), about_storage, self.storage, STRETCH, width_px=None)],
        ):
            layout.addLayout(column(*panels), 1)
        self.setLayout(column(layout, self.place))

    def _edit(self, key: str, value: Any) -> None:
        self.attempt(
            lambda: self.draft.edit(safety=revise(self.draft.config.safety, **{key: value}))
        )
        self._show_risks()

    def _edit_journal(self, key: str, value: Any) -> None:
        draft = self.draft
        self.attempt(lambda: draft.edit(journal=revise(draft.config.journal, **{key: value})))
        self.storage.show_journal(draft.config.journal)

    def _edit_robot(self) -> None:
        values = {key: amount.value() for key, amount in self.robot.items()}
        robot = {**dict(self.draft.config.robot or ()), **values} if values["speed_mm_s"] else None
        self.attempt(lambda: self.draft.edit(robot=robot))

    def _surveys(self) -> list[LiveSurvey]:
        for name in self.draft.owns.keys() - self.surveys.keys():
            self.surveys[name] = LiveSurvey(self.draft, self.session.files, camera=name)
        return [self.surveys[name] for name in self.draft.owns]

    def _risks(self) -> dict[Risk, Wording]:
        of_scenes = (live.survey.risks for live in self._surveys() if live.survey)
        return risks(self.draft.config) | {k: why for each in of_scenes for k, why in each.items()}

    def _show_risks(self) -> None:
        config = self.draft.config
        shown: dict[str, Words] = {
            name: tr("Accepted, but not run by this config: {name}", name=name)
            for name in config.safety.accept
        }
        if any(wire.signal == "muting_a" for wire in config.inputs):
            shown["hand_during_muting"] = HAND_DURING_MUTING
        shown |= {name: translate(why) for name, why in self._risks().items()}
        self.no_risks.setVisible(not shown)
        for name, (text, check) in self.risks.items():
            text.say(shown.get(name, ""))
            text.setVisible(name in shown)
            check.setVisible(name in shown)
            check.setChecked(name in config.safety.accept)

    def _accept(self, name: Risk, accepted: bool) -> None:
        others = [each for each in self.draft.config.safety.accept if each != name]
        self._edit("accept", [*others, name] if accepted else others)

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
