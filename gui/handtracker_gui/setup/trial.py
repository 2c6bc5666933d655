"""The trial run's part of the teaching page."""

from collections.abc import Callable
from functools import partial

from handtracker.cameras.sources.source import SourceInfo
from handtracker.cameras.watchdog import CameraUpdate
from handtracker.commissioning.teaching import for_teaching
from handtracker.commissioning.trial_run import TrialResult, TrialRun
from handtracker.config import Config
from handtracker.detectors.scene import TaughtScene
from handtracker.errors import ConfigError
from handtracker.safety.arming import depth_zones
from handtracker.station.survey import Survey
from handtracker.wording import joined, words_of
from handtracker_gui import dialogs
from handtracker_gui.background import JobQueue
from handtracker_gui.language import as_message, localise, tr
from handtracker_gui.setup.draft import Draft
from handtracker_gui.setup.preview import Preview
from handtracker_gui.widgets import Button, Text

MAX_WAITING_FRAMES = 60


class TrialControls:
    """Starts and ends a trial run, shows its count, and offers to learn from it."""

    def __init__(
        self, jobs: JobQueue, draft: Draft, preview: Preview, refuse: Callable[[str], None]
    ) -> None:
        self._jobs, self._draft, self._preview, self._refuse = jobs, draft, preview, refuse
        self.button, self.count = Button("", self._toggle), Text(wrap=True)
        self.running = False
        self._watch: _Watch | None = None
        self._waiting = 0

    def tick(self, may_start: bool) -> None:
        if self.running and (self._preview.ended or self._preview.problem):
            self._end()
        is_set_up = bool(self._draft.scene and depth_zones(self._draft.own))
        self.button.setEnabled(self.running or (may_start and is_set_up))
        self.button.say(tr("End the trial") if self.running else tr("Trial run"))
        hint = tr("Once the zones are drawn, come back here for a trial run.")
        self.button.setToolTip("" if is_set_up else localise(hint))

    def gather(self, update: CameraUpdate, info: SourceInfo) -> None:
        if (watch := self._watch) and self._waiting < MAX_WAITING_FRAMES:
            self._waiting += 1
            self._jobs.run(partial(watch.add, update, info), self._show, self._failed)

    def cancel(self) -> None:
        self.running, self._watch = False, None
        self.count.say()

    def _toggle(self) -> None:
        if self.running:
            self._end()
            return
        scene = self._draft.scene
        assert scene
        self._refuse("")
        self.count.say()
        self.running, self._watch = True, _Watch(self._draft.own, scene)
        self._preview.restart(for_teaching(self._draft.settings, scene.cycle))

    def _show(self, result: TrialResult | None) -> None:
        self._waiting -= 1
        if result and self.running:
            self.count.say(*map(as_message, result.words))

    def _failed(self, error: Exception) -> None:
        self._waiting -= 1
        self.cancel()
        self._refuse(as_message(error))

    def _end(self) -> None:
        watch, self._watch, self.running = self._watch, None, False
        assert watch
        self._jobs.run(watch.finish, partial(self._offer, self._draft.camera))

    def _offer(self, camera: str, watch: "_Watch") -> None:
        if watch.trial is None:
            return
        result = watch.trial.result
        self.count.say(*map(as_message, result.words))
        if not (result.flickers or result.lasting):
            return
        answers: list[dialogs.Answer] = [(tr("Leave the scene as it is"), None)]
        if watch.learnt:
            answers.insert(0, (tr("Learn them"), partial(self._draft.teach, camera, watch.learnt)))
        said = as_message(joined(*result.words, *watch.verdict))
        dialogs.ask(
            self.button.window(),
            tr("Where it stopped"),
            said,
            answers,
            picture=watch.trial.picture(),
        )


class _Watch:
    """The slow work of a trial run, which is done off the window's thread."""

    def __init__(self, config: Config, scene: TaughtScene) -> None:
        self._config, self._scene = config, scene
        self.trial: TrialRun | None = None
        self.learnt: TaughtScene | None = None
        self.verdict: list[str] = []
        """The question that goes with `learnt`, or why nothing can be learnt."""
        self._refused = False

    def add(self, update: CameraUpdate, info: SourceInfo) -> TrialResult | None:
        if self._refused:
            return None
        self._refused = True  # unless all goes well
        if self.trial is None:
            survey = Survey(self._config, self._scene)
            survey.check()
            assert survey.assessment
            self.trial = TrialRun(survey.assessment, info)
        self.trial.add(update)
        self._refused = False
        return self.trial.result

    def finish(self) -> "_Watch":
        if self.trial and self.trial.finish().flickers:
            try:
                survey, question = self.trial.learn()
                self.learnt, self.verdict = survey.scene, [question.words]
            except ConfigError as error:
                self.verdict = [words_of(error)]
        return self
