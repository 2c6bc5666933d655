"""What set-up has changed, until it is saved."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from handtracker.config import Config, Output, Safety, load_config, merge, revise, save_config
from handtracker.detectors.scene import TaughtScene, scene_path
from handtracker.frames import Mode
from handtracker.monitor.commissioning import Proof, new_config_path
from handtracker.monitor.example import example_folder
from handtracker.sources.names import is_simulated
from handtracker_gui.session import Session


class Draft:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.config, self.scene, self.settings = session.config, session.scene, session.settings
        self.tested: set[Output] = set()
        self.proof: Proof | None = None
        # The example is written anew at each start, so work saved over it would be lost.
        self.is_new = not session.configured or session.path.parent == example_folder()
        self.path = new_config_path() if self.is_new else session.path
        if self.is_new:
            self.edit(safety=Safety())  # the example's automatic reset must not reach a machine
            self.choose_camera(self.settings.source, self.settings.mode, self.settings.device)
        self._saved = self.config, self.scene, self.settings

    @property
    def unsaved(self) -> bool:
        return (self.config, self.scene, self.settings) != self._saved

    def edit(self, **tables: Any) -> None:
        """Raises ConfigError, and changes nothing, if the result would be invalid."""
        self._become(revise(self.config, **tables), self.scene)

    def choose_camera(self, source: str, mode: Mode | None, device: str | None) -> None:
        camera = revise(
            self.config.camera, source=source, mode=mode, device=device, square=self.settings.square
        )
        faults = self.settings.sim_faults if is_simulated(source) else ()
        self.settings = replace(
            self.settings, source=camera.source, mode=mode, device=device, sim_faults=faults
        )
        self.edit(camera=camera)
        self.proof = None

    def choose_model(self, size: str) -> None:
        self.settings = replace(
            self.settings, tracker=replace(self.settings.tracker, lm_model=size)
        )
        self.edit(camera=revise(self.config.camera, lm_model=size))

    def teach(self, scene: TaughtScene) -> None:
        self._become(self.config, scene)

    def save(self, done: Callable[[], object]) -> None:
        """Write the files, and make them the session's."""
        session, path, scene = self._session, self.path, self.scene
        edited, settings = self.config, self.settings
        language = session.config.window.language  # it is switched outside set-up
        config = revise(edited, window=revise(edited.window, language=language))
        new_scene = scene if self.is_new or scene is not self._saved[1] else None

        base = None if self.is_new else session.config

        def write() -> Config:
            path.parent.mkdir(parents=True, exist_ok=True)
            # Somebody may have edited the file since it was read.
            merged = merge(base, config, load_config(path)) if base and path.exists() else config
            save_config(path, merged)
            if new_scene:
                new_scene.save(scene_path(path))
            return merged

        def adopt(merged: Config) -> None:
            self._become(merge(edited, self.config, merged), self.scene)
            self._saved, self.is_new = (merged, scene, settings), False
            session.path, session.configured, session.settings = path, True, settings
            session.config, session.scene = merged, scene
            done()

        session.files.run(write, adopt)

    def _become(self, config: Config, scene: TaughtScene | None) -> None:
        if config.checksum != self.config.checksum or scene is not self.scene:
            self.proof = None
        self.config, self.scene = config, scene
