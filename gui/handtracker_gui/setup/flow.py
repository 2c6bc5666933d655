"""Leads the user through the steps of set-up, in order."""

from collections.abc import Callable
from functools import partial

from PyQt6.QtWidgets import QComboBox, QStackedWidget, QWidget

from handtracker_gui.banner import Message
from handtracker_gui.language import tr
from handtracker_gui.session import Session
from handtracker_gui.setup.camera import CameraStep
from handtracker_gui.setup.draft import Draft
from handtracker_gui.setup.expert import ExpertSettings, ask_for_expert_settings
from handtracker_gui.setup.hazard import HazardStep
from handtracker_gui.setup.outputs import OutputsStep
from handtracker_gui.setup.plan import PlanStep
from handtracker_gui.setup.preview import Preview
from handtracker_gui.setup.prove import ProveStep
from handtracker_gui.setup.safety import SafetyStep
from handtracker_gui.setup.sign_off import SignOffStep
from handtracker_gui.setup.step import Step
from handtracker_gui.setup.teach import TeachStep
from handtracker_gui.setup.zones import ZonesStep
from handtracker_gui.widgets import STRETCH, Button, ErrorText, Text, column, row

TWO_LINES_PX = 44


class SetupFlow(QWidget):
    """The whole set-up. It stops the monitor, and calls `finish` after the last step."""

    def __init__(self, session: Session, finish: Callable[[], None]) -> None:
        super().__init__()
        session.stop()
        self._session, self._finish = session, finish
        self.draft, self.preview = Draft(session, self), Preview(session.devices)
        shared = session, self.draft, self.preview
        self.camera = CameraStep(*shared)
        self.teach = TeachStep(*shared)
        self.zones = ZonesStep(*shared)
        self.plan = PlanStep(*shared)
        self.hazard = HazardStep(*shared)
        self.outputs = OutputsStep(*shared)
        self.safety = SafetyStep(*shared)
        self.prove = ProveStep(*shared)
        self.record = SignOffStep(*shared)
        self.steps = (
            self.plan,
            self.camera,
            self.teach,
            self.hazard,
            self.zones,
            self.outputs,
            self.safety,
            self.prove,
            self.record,
        )
        self._of_each_camera = self.camera, self.teach, self.hazard, self.zones
        self.step: Step = self.camera if session.configured else self.plan
        self._build_widgets()
        self._pages.setCurrentWidget(self.step)
        self.step.enter()

    def _build_widgets(self) -> None:
        """Lay out a tab and a page for each step, with the buttons underneath."""
        self._pages = QStackedWidget()
        self.tabs = {}
        for number, step in enumerate(self.steps, 1):
            title = tr("{number}  {title}", number=number, title=step.title)
            self.tabs[step] = Button(title, partial(self.go_to, step), "tab")
            self.tabs[step].setCheckable(True)
            self._pages.addWidget(step)

        self.todo, self.refused = Text(wrap=True), ErrorText()
        self.save = Button(tr("Save"), partial(self.draft.save, lambda: None))
        self.back = Button(tr("Back"), partial(self._move, -1))
        self.next = Button(tr("Next"), partial(self._move, 1), "primary")
        self.next.setFixedWidth(170)
        self._said = QWidget()
        self._said.setLayout(column(self.todo, self.refused))
        bottom = row(self._said, self.save, self.back, self.next)
        bottom.setStretch(0, 1)

        self.cameras = QComboBox()
        self.cameras.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.cameras.textActivated.connect(lambda name: self._show(self.step, name))
        self.expert = Button(
            tr("Expert settings…"), partial(ask_for_expert_settings, self, self.draft, self._apply)
        )
        top = row(row(*self.tabs.values(), spacing=0), STRETCH, self.cameras, self.expert)
        layout = column(top, self._pages, bottom)
        layout.setStretch(1, 1)
        self.setLayout(layout)

    def message(self) -> Message:
        """Return what the banner is to say."""
        if self.step is self.prove:
            return self._session.message()
        if output := self.outputs.energised:
            danger = tr("No zone is guarded during the test. Keep everybody away from the machine.")
            return Message("warning", tr("OUTPUT TEST"), danger, permit=output.signal == "permit")
        permit = None if self._session.monitor.changing else False
        return Message("idle", tr("SET-UP"), tr("No permit is given during set-up"), permit=permit)

    def go_to(self, step: Step, camera: str | None = None) -> None:
        if step is self.prove and (self.draft.unsaved or self.draft.is_new):
            self.draft.save(partial(self._show, step))
        else:
            self._show(step, camera)

    def tick(self) -> None:
        step, draft = self.step, self.draft
        self.preview.poll()
        step.tick()
        lacking = step.lacking()
        self._say(lacking, step.refused or step.refusal())
        self.save.setEnabled(draft.unsaved)
        self.expert.setEnabled(step not in (self.prove, self.record))
        self.back.setEnabled(step is not self.plan)
        self.next.setEnabled(not lacking)
        ahead: dict[Step, str] = {self.safety: tr("Save and prove"), self.record: tr("Finish")}
        if step is self.zones and draft.camera != draft.config.camera_names[-1]:
            ahead[step] = tr("Next camera")
        self.next.say(ahead.get(step, tr("Next")))
        for each, tab in self.tabs.items():
            tab.setChecked(each is step)
        self.tabs[self.prove].setEnabled(bool(draft.config.zones) and not draft.unsaved)
        self.tabs[self.record].setEnabled(not self.prove.lacking())
        self._list_cameras()

    def end(self) -> None:
        """Let go of the camera and the outputs."""
        self.step.leave()
        self.preview.show(None)

    def _apply(self, settings: ExpertSettings) -> None:
        self.step.leave()
        self.step.attempt(settings.apply)
        self.step.enter()

    def _say(self, lacking: str, refusal: str) -> None:
        self.todo.say(lacking)
        self.todo.setVisible(not refusal)
        self.refused.show_reason(refusal)
        # It never shrinks on one page, or the picture would jump after each edit.
        needed_px = max(self._said.minimumHeight(), self.refused.minimumHeight(), TWO_LINES_PX)
        self._said.setMinimumHeight(needed_px)

    def _move(self, by: int) -> None:
        """Go forwards or back, through all of one camera's steps and then the next camera's."""
        own, names = self._of_each_camera, self.draft.config.camera_names
        way: list[tuple[Step, str | None]] = [(self.plan, None)]
        way += [(step, name) for name in names for step in own]
        way += [(step, None) for step in self.steps[1 + len(own) :]]
        index = way.index((self.step, self.draft.camera if self.step in own else None)) + by
        if index == len(way):
            self._finish()
        else:
            self.go_to(*way[index])

    def _list_cameras(self) -> None:
        names, box = self.draft.config.camera_names, self.cameras
        if names != tuple(map(box.itemText, range(box.count()))):
            box.clear()
            box.addItems(names)
        box.setCurrentIndex(names.index(self.draft.camera))
        box.setVisible(len(names) > 1 and self.step in self._of_each_camera)

    def _show(self, step: Step, camera: str | None = None) -> None:
        camera = camera or self.draft.camera
        # A save may finish after set-up has been left.
        if (step, camera) != (self.step, self.draft.camera) and self.isVisible():
            self.step.leave()
            self.step, step.refused, self.draft.camera = step, "", camera
            self._pages.setCurrentWidget(step)
            self._said.setMinimumHeight(0)
            step.enter()
            self.tick()
