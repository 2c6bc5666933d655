"""Holds the changes that the user makes in set-up, until they are saved."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from PyQt6.QtWidgets import QWidget

from handtracker.cameras.sources.names import is_file, is_real, is_simulated
from handtracker.commissioning.confirming import Question, large_own_space
from handtracker.commissioning.example import example_folder
from handtracker.commissioning.proving import Proving
from handtracker.commissioning.wiring import Wire, drives_wires, still_passed
from handtracker.config import Config, Safety, load_config, merge, revise, save_config
from handtracker.config.editing import with_camera, with_own, with_renamed, without_camera
from handtracker.config.models import Risk
from handtracker.config.recipes import recipes_of
from handtracker.config.writing import new_config_path
from handtracker.config.zones import REACH_HEIGHT_MM
from handtracker.detectors.scene import TaughtScene, scene_path
from handtracker.errors import ConfigError
from handtracker.frames import Mode
from handtracker.settings import CameraSettings
from handtracker.station.cameras import choose_cameras
from handtracker.station.survey import Survey
from handtracker.wording import Wording
from handtracker_gui import dialogs
from handtracker_gui.language import as_message, tr
from handtracker_gui.session import Scenes, Session
from handtracker_gui.setup.survey import LiveSurvey
from handtracker_gui.wording import of_camera


class Draft:
    """Holds the unsaved config and scenes.

    `camera` names the camera that is being edited. `own`, `scene` and `settings` are its config,
    its scene and its settings.
    """

    def __init__(self, session: Session, page: QWidget | None = None) -> None:
        """Start from the session's config. Any questions are shown over `page`."""
        self._session, self._page = session, page
        self._unconfirmed: set[TaughtScene] = set()  # cycles that were taught in this set-up
        self.config, self.scenes = session.config, session.scenes
        self.cameras = dict(session.cameras)
        self.camera = next(iter(self.cameras))
        self._tested: dict[bool, set[Wire]] = {True: set(), False: set()}  # with real wires or not
        self.proving: Proving | None = None
        self._planned_reach_mm: float = REACH_HEIGHT_MM
        self._surveys: dict[str, LiveSurvey] = {}
        self._become(self.config, self.scenes)
        # The example is written anew at each start, so work saved over it would be lost.
        self.is_new = not session.configured or session.path.parent == example_folder()
        self._example = self.config if self.is_new and session.configured else None
        self.path = new_config_path() if self.is_new else session.path
        if self.is_new:
            if self.config.safety.reset == "auto":
                self.edit_safety(reset="manual")
            self.choose_camera(self.settings.source, self.settings.mode, self.settings.device)
        self._saved = self.config, self.scenes, self.cameras

    @property
    def own(self) -> Config:
        return self.owns[self.camera]

    @property
    def scene(self) -> TaughtScene | None:
        return self.scenes.get(self.camera)

    @property
    def settings(self) -> CameraSettings:
        return self.cameras[self.camera]

    @property
    def reach_height_mm(self) -> float:
        """The hazard's reach height or, until a hazard is marked, the one that it will get."""
        return self.own.hazard.reach_height_mm if self.own.hazard else self._planned_reach_mm

    @property
    def tested(self) -> set[Wire]:
        """The wires that have passed. A test that drove no real wires counts separately."""
        return self._tested[drives_wires(self.cameras, self._session.drive_outputs)]

    @property
    def unsaved(self) -> bool:
        return (self.config, self.scenes, self.cameras) != self._saved

    def survey_of(self, camera: str) -> LiveSurvey:
        """Return this camera's survey, which follows the edits."""
        if camera not in self._surveys:
            self._surveys[camera] = LiveSurvey(
                lambda: (self.owns[camera], self.scenes[camera]), self._session.files
            )
        return self._surveys[camera]

    def edit(self, **tables: Any) -> None:
        """Replace tables of the config. Raises ConfigError, and changes nothing, if invalid."""
        self._become(revise(self.config, **tables), self.scenes)

    def edit_safety(self, **keys: Any) -> None:
        """Change keys of `[safety]`, as `edit` does."""
        self.edit(safety=revise(self.config.safety, **keys))

    def set_reach_height(self, height_mm: float) -> None:
        self._planned_reach_mm = height_mm
        if self.own.hazard:
            self.edit_own(hazard=revise(self.own.hazard, reach_height_mm=height_mm))

    def accept_risk(self, name: Risk, accepted: bool) -> None:
        others = [each for each in self.config.safety.accept if each != name]
        self.edit_safety(accept=[*others, name] if accepted else others)

    def edit_own(self, **tables: Any) -> None:
        """Change this camera's `camera`, `zones`, `hazard` or `guards`, as `edit` does."""
        self._become(with_own(self.config, self.camera, **tables), self.scenes)

    def choose_camera(self, source: str, mode: Mode | None, device: str | None) -> None:
        """Choose the source. A file is only shown, and the config keeps its camera."""
        chosen = {"source": source, "mode": mode, "device": device}
        camera = revise(self.own.camera, **chosen, square=self.settings.square)
        if not is_file(camera.source):
            self.edit_own(camera=camera)
        if is_real(camera.source):
            self._forget_example()
        faults = self.settings.sim_faults if is_simulated(source) else ()
        self._use(replace(self.settings, source=camera.source, mode=mode, device=device))
        self._use(replace(self.settings, sim_faults=faults))
        self.proving = None

    def tune(self, key: str, value: Any) -> None:
        """Change one more key of this camera's table."""
        self.edit_own(camera=revise(self.own.camera, **{key: value}))
        self.proving = None
        settings = self.settings
        if hasattr(settings.tracker, key):
            self._use(replace(settings, tracker=replace(settings.tracker, **{key: value})))
        else:
            self._use(replace(settings, **{key: value}))

    def add_camera(self, names: Iterable[str]) -> None:
        """Add a camera under the first free name. An unnamed camera gets a name in the same way."""
        taken = [name.casefold() for name in self.config.camera_names]
        free = (name for name in names if name.casefold() not in taken)
        if not self.camera:
            self.rename_camera(next(free))
        self._check_no_recipes()
        source = self.own.camera.source if is_simulated(self.own.camera.source) else "rgb"
        self._become(with_camera(self.config, name := next(free), source), self.scenes)
        self.camera = name

    def rename_camera(self, name: str) -> None:
        self._check_no_recipes()
        config, old = with_renamed(self.config, self.camera, name), self.camera
        new = config.camera_names[self.config.camera_names.index(old)]
        self.cameras = {**self.cameras, new: self.settings}
        self.camera = new
        self._become(config, {**self.scenes, new: self.scenes.get(old)})

    def remove_camera(self) -> None:
        self._check_no_recipes()
        self._become(without_camera(self.config, self.camera), self.scenes)

    def teach(self, camera: str, scene: TaughtScene) -> None:
        if scene.cycle:
            self._unconfirmed.add(scene)
        self._become(self.config, {**self.scenes, camera: scene})

    def save(self, done: Callable[[], object]) -> None:
        """Write the files, once the user has confirmed each large own space of a new scene.

        That is asked here and not at teaching, because the hazard is marked after teaching.
        """
        config, scenes, owns = self.config, self.scenes, self.owns
        waiting = {name: scene for name, scene in scenes.items() if scene in self._unconfirmed}

        def find_question() -> tuple[str, Question] | None:
            for name, scene in waiting.items():
                if question := large_own_space(Survey(owns[name], scene)):
                    return name, question
            return None

        def confirm(camera: str) -> None:
            self._unconfirmed -= {scenes[camera]}
            self.save(done)

        def go_on(found: tuple[str, Question] | None) -> None:
            if (config, scenes) != (self.config, self.scenes):  # edited during the search
                self.save(done)
            elif found is None:
                self._write(done)
            else:
                camera, question = found
                answers = [(tr("Only the machine: save"), partial(confirm, camera)), dialogs.CANCEL]
                heading = of_camera(camera, tr("Is all of this the machine's own space?"))
                words = as_message(question.words)
                dialogs.ask(self._page, heading, words, answers, picture=question.picture)

        if waiting:
            self._session.files.run(find_question, go_on)
        else:
            self._write(done)

    def _write(self, done: Callable[[], object]) -> None:
        """Write the files, and make them the session's."""
        session, path, scenes = self._session, self.path, self.scenes
        edited, cameras = self.config, self.cameras
        language = session.config.window.language  # it is switched outside set-up
        config = revise(edited, window=revise(edited.window, language=language))
        stored = {} if self.is_new else self._saved[1]
        base = None if self.is_new else session.config

        def write() -> Config:
            path.parent.mkdir(parents=True, exist_ok=True)
            # Somebody may have edited the file since it was read.
            merged = merge(base, config, load_config(path)) if base and path.exists() else config
            save_config(path, merged)
            for name, scene in scenes.items():
                if scene and scene is not stored.get(name):
                    scene.save(scene_path(path, name))
            return merged

        def adopt(merged: Config) -> None:
            self._become(merge(edited, self.config, merged), self.scenes)
            session.path, session.configured, self.is_new = path, True, False
            session.config, session.scenes = merged, _for_each(merged, scenes)
            session.cameras = _settings_for(merged, cameras)
            self._saved = merged, session.scenes, session.cameras
            done()

        session.files.run(write, adopt)

    def _forget_example(self) -> None:
        """Take out the example's values that the user has not changed.

        A real machine must not inherit a simulated one's stopping time, guards or accepted risks.
        """
        example, self._example = self._example, None
        if example is None:
            return
        edited = {
            key: value for key, value in self.config.safety if value != dict(example.safety)[key]
        }
        self.edit(safety=Safety(**edited))
        if self.own.hazard == example.hazard:
            self.edit_own(hazard=None)
        self.edit_own(guards=[guard for guard in self.own.guards if guard not in example.guards])

    def _use(self, settings: CameraSettings) -> None:
        self.cameras = {**self.cameras, self.camera: settings}

    def _check_no_recipes(self) -> None:
        if not self.is_new and recipes_of(self.path):
            raise ConfigError(
                Wording("Every recipe has zones for these cameras. Remove the recipes first.")
            )

    def _become(self, config: Config, scenes: Scenes) -> None:
        scenes = _for_each(config, scenes)
        if config.checksum != self.config.checksum or scenes != self.scenes:
            self.proving = None
        for passed in self._tested.values():
            passed &= still_passed(passed, self.config, config)
        self.config, self.scenes = config, scenes
        self.cameras = _settings_for(config, self.cameras)
        self.owns = {name: config.for_camera(name) for name in config.camera_names}
        self.camera = self.camera if self.camera in self.owns else config.camera_names[0]


def _for_each(config: Config, scenes: Scenes) -> Scenes:
    return {name: scenes.get(name) for name in config.camera_names}


def _settings_for(config: Config, known: dict[str, CameraSettings]) -> dict[str, CameraSettings]:
    return {name: known.get(name, own) for name, own in choose_cameras(config, None).items()}
