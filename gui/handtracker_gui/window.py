"""Shows the monitor's pages in one window, and asks the user before leaving a page."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QCloseEvent, QKeyEvent
from PyQt6.QtWidgets import QApplication, QLineEdit, QStackedWidget, QWidget

from handtracker.cameras.sources.names import is_file, is_real, is_simulated
from handtracker.commissioning.alert import ball_of
from handtracker.config import Safety, revise
from handtracker.config.recipes import recipe_name, recipes_of, remove_recipe
from handtracker.history.clips import new_recording_path, recordings_folder
from handtracker.history.sign_off import latest_record
from handtracker.station.status import Status
from handtracker_gui import dialogs, language
from handtracker_gui.banner import Banner
from handtracker_gui.bars import TITLE, Footer, Header
from handtracker_gui.daily_test import DailyTestPage
from handtracker_gui.events import EventsPage
from handtracker_gui.jobs.alert import AlertPage
from handtracker_gui.jobs.question import JobQuestion
from handtracker_gui.jobs.watch import WatchPage
from handtracker_gui.language import as_message, localise, tr
from handtracker_gui.operating.page import OperatingPage
from handtracker_gui.qt import repeat
from handtracker_gui.seeking import ReplayBar
from handtracker_gui.session import Session
from handtracker_gui.setup.flow import SetupFlow
from handtracker_gui.widgets import ComboBox, ErrorText, column
from handtracker_gui.wording import labelled

TICK_MS = 20
SLIM_BANNER_PX = 58
_STOPS_THE_MACHINE = tr("The permit drops, and the machine stops.")
_STOPS_WARNING = tr("The warning is off meanwhile.")


class MonitorWindow(QWidget):
    """The main window. It switches between the pages, and keeps them up to date."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.header, self.banner, self.footer = Header(), Banner(), Footer()
        self.refusal = ErrorText()
        self.replay_bar = ReplayBar(session)
        self.operating = OperatingPage(session.reset, self._restart, self.replay_bar)
        self.events = EventsPage(session)
        self.setup: SetupFlow | AlertPage | None = None
        self.intro: JobQuestion | WatchPage | None = None
        self.test: DailyTestPage | None = None
        self._pages = QStackedWidget()
        self._pages.addWidget(self.operating)
        self._pages.addWidget(self.events)
        layout = column(self.header, self.banner, self.refusal, self._pages, self.footer)
        layout.setContentsMargins(10, 6, 10, 6)
        layout.setStretch(3, 1)
        self.setLayout(layout)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self._connect()
        self._use_language(session.config.window.language or language.system_language())
        if session.configured:
            self._start_monitor()
        else:
            self._ask_for_job()
        self._timer = repeat(self.tick, TICK_MS, self)
        self.setFocus()

    @property
    def _task(self) -> SetupFlow | AlertPage | DailyTestPage | JobQuestion | WatchPage | None:
        """The page that is using the cameras instead of the monitor, if any."""
        return self.setup or self.test or self.intro

    def tick(self) -> None:
        session, status, page = self.session, self.session.status, self._pages.currentWidget()
        if self._task:
            self._task.tick()
        else:
            self.operating.alarm.follow(None if session.replaying else status)
            self.operating.show_status(status, session.ended)
            slows = any(zone.level == "slow" for zone in session.config.zones)
            self.operating.show_speed(slows or session.config.robot is not None)
        if page is self.operating:
            notice = tr("End of the replay") if session.replay_ended else ""
            self.operating.camera_grid.follow(session, notice)
            self.replay_bar.tick()
        message = (self._task or session).message()
        self.banner.show_message(message)
        self.refusal.show_reason(message.refusal)
        self.banner.setFixedHeight(self.height() // 6 if page is self.operating else SLIM_BANNER_PX)
        self.footer.show_notices(status, session.config, keep_room=bool(self._task))
        self._update_header(status)

    def shut_down(self) -> None:
        """Stop everything, and wait until the outputs are off."""
        self._timer.stop()
        self.operating.alarm.close()
        if self._task:
            self._task.end()
        self.session.close()

    def closeEvent(self, event: QCloseEvent | None) -> None:
        if event and self.setup and self.setup.draft.unsaved:
            event.ignore()
            self._after_saving(self._close_anyway)

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        key = event.key() if event else None
        if key == Qt.Key.Key_F11 or (key == Qt.Key.Key_Escape and self.isFullScreen()):
            self._toggle_full_screen()

    def _connect(self) -> None:
        header = self.header
        header.monitor.clicked.connect(lambda: self._show(self.operating))
        header.events.clicked.connect(lambda: self._show(self.events))
        header.test.clicked.connect(self._ask_for_test)
        header.setup.clicked.connect(self._ask_for_setup)
        header.recipe.clicked.connect(self._ask_for_recipe)
        header.record.clicked.connect(self._toggle_recording)
        header.replay.clicked.connect(self._toggle_replay)
        header.full_screen.clicked.connect(self._toggle_full_screen)
        header.language.activated.connect(self._choose_language)
        self.session.files.failed.connect(
            lambda error: dialogs.tell(self, tr("That did not work"), as_message(error))
        )

    def _update_header(self, status: Status) -> None:
        header, session = self.header, self.session
        pages = self.operating, self.events, self.test, self.setup
        for tab, page in zip(header.tabs, pages, strict=True):
            tab.setChecked(page is self._pages.currentWidget())

        cameras = (self.setup.draft if self.setup else session).cameras
        sources = [settings.source for settings in cameras.values() if not session.replaying]
        header.simulated.setVisible(status.simulated or any(map(is_simulated, sources)))
        header.replayed.setVisible(status.replay or not sources or any(map(is_file, sources)))

        header.record.setChecked(bool(status.recording))
        header.record.say(tr("Stop recording") if status.recording else tr("Record"))
        may_record = session.config.journal.snapshots and not (status.replay or session.ended)
        header.record.setEnabled(may_record and not self._task)
        header.replay.say(tr("Back to live") if session.replaying else tr("Replay…"))
        name = recipe_name(session.path)
        header.recipe.say(labelled(tr("Recipe"), _short(name)) if name else tr("Recipe…"))

        header.recipe.setEnabled(session.configured and not self._task)
        header.replay.setEnabled(not self._task)
        header.test.setEnabled(session.configured and not self.setup)
        header.setup.setEnabled(not (self.test or self.intro))

        in_other_job = self.intro or self.setup or session.config.warns_only
        guards = isinstance(self.setup, SetupFlow) or not in_other_job
        for only_for_guarding in (header.test, header.recipe, self.footer.commissioned):
            only_for_guarding.setVisible(guards)
        header.monitor.setEnabled(session.configured)
        header.events.setEnabled(session.configured)
        header.full_screen.setChecked(self.isFullScreen())

    def _start_monitor(self) -> None:
        self.session.start_monitor()
        done = self.footer.commissioned.say
        unreadable = tr("The commissioning record cannot be read")
        self.session.files.run(
            partial(_commissioning, self.session.path), done, lambda _: done(unreadable)
        )

    def _show(self, page: QWidget) -> None:
        if self._task:
            self._after_saving(partial(self._leave_task, page))
        else:
            self._pages.setCurrentWidget(page)

    def _restart(self) -> None:
        if self.session.replaying:
            self.session.replay(self.session.replaying)
        else:
            self._if_it_may_stop(tr("Start again"), self._start_monitor)

    def _ask_for_recipe(self) -> None:
        if self.session.config.window.pin_hash:
            self._unlock(tr("Recipes are locked"), "", self._offer_recipes)
        else:
            self._offer_recipes()

    def _offer_recipes(self) -> None:
        names = recipes_of(self.session.path)
        choice, new = (
            ComboBox({None: tr("No recipe"), **{name: name for name in names}}),
            QLineEdit(),
        )
        choice.value = name if (name := recipe_name(self.session.path)) in names else None
        new.setPlaceholderText(localise(tr("Or type the name of a new one")))

        def choose() -> None:
            self.session.use_recipe(new.text().strip() or choice.value, self._start_monitor)

        def remove() -> None:
            if chosen := choice.value:
                self._remove_recipe(chosen)

        advice = tr(
            "The machine stops. A new recipe starts with the present zones: teach it in Set-up."
        )
        answers = [dialogs.CANCEL, (tr("OK"), choose)]
        if names:
            answers.insert(0, (tr("Remove"), remove))
        dialogs.ask(self, tr("Recipe"), advice, answers, [choice, new])

    def _remove_recipe(self, name: str) -> None:
        session = self.session

        def remove() -> None:
            session.files.run(
                partial(remove_recipe, session.path, name), lambda _: self._start_monitor()
            )

        in_force = recipe_name(session.path)
        session.use_recipe(None if in_force == name else in_force, remove)

    def _ask_for_setup(self) -> None:
        if self.setup:
            return
        if self.session.config.window.pin_hash:
            caution = _STOPS_WARNING if self.session.config.warns_only else _STOPS_THE_MACHINE
            self._unlock(tr("Set-up is locked"), caution, self._enter_setup)
        else:
            self._if_it_may_stop(tr("Enter set-up?"), self._enter_setup)

    def _unlock(self, heading: str, detail: str, then: Callable[[], None]) -> None:
        """Ask for the PIN, and go on only if it is right."""
        pin = dialogs.pin_field(tr("PIN"))

        def check() -> None:
            self.session.files.run(partial(self.session.config.window.accepts, pin.text()), answer)

        def answer(accepted: bool) -> None:
            if accepted:
                then()
            else:
                dialogs.tell(self, tr("Wrong PIN"), tr("Ask the person who set up this machine."))

        dialogs.ask(self, heading, detail, [dialogs.CANCEL, (tr("Unlock"), check)], [pin])

    def _if_it_may_stop(self, question: str, then: Callable[[], None]) -> None:
        """Call `then`, but ask first if that would stop a real machine."""
        session = self.session
        real = all(is_real(settings.source) for settings in session.cameras.values())
        if real and not (session.ended or session.replaying):
            dialogs.ask(self, question, _STOPS_THE_MACHINE, [dialogs.CANCEL, (tr("OK"), then)])
        else:
            then()

    def _enter_setup(self) -> None:
        if self.setup:
            return
        config = self.session.config
        if config.warns_only and ball_of(config) and not config.cameras:
            self._set_up_alert()
        else:
            self._set_up_guarding()

    def _ask_for_job(self) -> None:
        self._end_task()
        self.intro = JobQuestion(self._watch_hands, self._set_up_alert, self._guard_instead)
        self._enter_task(self.intro)

    def _watch_hands(self) -> None:
        self._end_task()
        self.intro = WatchPage(self.session, self._ask_for_job)
        self._enter_task(self.intro)

    def _set_up_alert(self) -> None:
        self._end_task()
        self.setup = AlertPage(self.session, partial(self._show, self.operating), self._ask_for_job)
        self._enter_task(self.setup)

    def _guard_instead(self) -> None:
        draft = self._set_up_guarding().draft
        if draft.config.warns_only:  # an alert's long time limits must not apply to a machine
            draft.edit(safety=Safety(), journal=revise(draft.config.journal, snapshots=True))

    def _set_up_guarding(self) -> SetupFlow:
        self._end_task()
        self.setup = SetupFlow(self.session, partial(self._show, self.operating))
        self._enter_task(self.setup)
        self.footer.commissioned.say()
        return self.setup

    def _ask_for_test(self) -> None:
        def enter() -> None:
            self.test = DailyTestPage(self.session, partial(self._show, self.operating))
            self._enter_task(self.test)

        if not self._task:
            detail = tr("The machine stops, and gets no permit until you leave the test.")
            answers = [(tr("Stop the machine"), enter), dialogs.CANCEL]
            dialogs.ask(self, tr("Begin the daily test?"), detail, answers)

    def _enter_task(self, task: QWidget) -> None:
        self._pages.setCurrentIndex(self._pages.addWidget(task))
        self.operating.alarm.follow(None)

    def _leave_task(self, page: QWidget) -> None:
        if self._task:
            self._end_task()
            self._pages.setCurrentWidget(page)
            self._start_monitor()

    def _end_task(self) -> None:
        if task := self._task:
            self.setup = self.test = self.intro = None
            task.end()
            self._pages.removeWidget(task)
            task.deleteLater()

    def _after_saving(self, then: Callable[[], None]) -> None:
        if not (self.setup and self.setup.draft.unsaved):
            then()
            return
        save = partial(self.setup.draft.save, then)
        answers = dialogs.CANCEL, (tr("Discard"), then), (tr("Save"), save)
        dialogs.ask(
            self, tr("Save the changes?"), tr("Set-up has work that is not saved."), answers
        )

    def _close_anyway(self) -> None:
        self.hide()
        QApplication.exit()

    def _toggle_recording(self) -> None:
        path = new_recording_path(self.session.path)
        if self.session.status.recording:
            self.session.record(None)
        else:
            make_folder = partial(path.parent.mkdir, exist_ok=True)
            self.session.files.run(make_folder, lambda _: self.session.record(path))

    def _toggle_replay(self) -> None:
        def replay(path: Path) -> None:
            self._if_it_may_stop(tr("Play this recording?"), partial(self.session.replay, path))
            self._pages.setCurrentWidget(self.operating)

        if self.session.replaying:
            self._start_monitor()
        else:
            start = recordings_folder(self.session.path) / "any.mcap"
            dialogs.choose_file(self, tr("Replay…"), start, replay)

    def _toggle_full_screen(self) -> None:
        self.setWindowState(self.windowState() ^ Qt.WindowState.WindowFullScreen)

    def _choose_language(self) -> None:
        self._use_language(self.header.language.value)
        self.session.remember(language=self.header.language.value)

    def _use_language(self, code: str) -> None:
        language.set_language(code)
        self.header.language.value = code
        self.setWindowTitle(localise(TITLE))
        self.update()


def _short(name: str) -> str:
    return (name if len(name) <= 14 else f"{name[:13]}…").replace("&", "&&")


def _commissioning(config_path: Path) -> str:
    record = latest_record(config_path)
    if record is None:
        return tr("Not commissioned")
    if lapse := record.lapse(config_path):
        return as_message(lapse)
    return tr(
        "Last proven {date} · {checksum}",
        date=f"{record.at:%Y-%m-%d %H:%M}",
        checksum=record.config_checksum,
    )
