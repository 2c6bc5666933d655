"""The settings that few stations need to change, in one dialog."""

from collections.abc import Callable
from typing import Any

from PyQt6.QtWidgets import QLayout, QWidget

from handtracker.config import Camera, Journal, Safety, revise
from handtracker.inference.cpu import PROVIDERS
from handtracker_gui import dialogs
from handtracker_gui.fields import TableForm
from handtracker_gui.language import tr
from handtracker_gui.setup.draft import Draft
from handtracker_gui.widgets import STRETCH, Text, column, row
from handtracker_gui.wording import of_camera

TRACKING_KEYS = ("mode", "lm_model", "max_hands", "provider", "max_crop_px")
DEPTH_KEYS = ("stereo_resolution", "projector_percent", "confidence")
TIME_KEYS = (
    "clear_ms",
    "max_frame_age_ms",
    "max_hands_age_ms",
    "feedback_ms",
    "heartbeat_ms",
    "pulse_timer_ms",
    "set_switch_ms",
)
STORAGE_KEYS = ("clip_days", "clips_mb", "recording_days", "recordings_mb")
CHOICES: dict[str, dict[Any, str]] = {
    "mode": {
        None: tr("Automatic"),
        "cpu": tr("On this computer (CPU)"),
        "host": tr("Shared by both (host)"),
        "edge": tr("On the camera (edge)"),
    },
    "lm_model": {
        "full": tr("Full: finds the most"),
        "fast": tr("Fast: for a slow computer or many hands"),
        "lite": tr("Lite: the least exact"),
    },
    "stereo_resolution": {
        None: tr("Automatic"),
        "400p": tr("400p: quicker"),
        "800p": tr("800p: finer"),
    },
}


class ExpertSettings(QWidget):
    """The form of expert settings. It changes the draft only in `apply`."""

    def __init__(self, draft: Draft) -> None:
        super().__init__()
        self._draft, settings = draft, draft.settings
        providers = {name: name for name in (*PROVIDERS, settings.tracker.provider)}
        self.tracking = TableForm(Camera, TRACKING_KEYS, {**CHOICES, "provider": providers})
        self.stereo = TableForm(Camera, DEPTH_KEYS, CHOICES)
        self.times, self.storage = TableForm(Safety, TIME_KEYS), TableForm(Journal, STORAGE_KEYS)
        self._camera: dict[str, Any] = {}
        self._safety: dict[str, Any] = {}
        self._journal: dict[str, Any] = {}
        # The command line may have chosen these two, and not the config.
        camera = revise(draft.own.camera, mode=settings.mode, provider=settings.tracker.provider)
        for form, table, edits in (
            (self.tracking, camera, self._camera),
            (self.stereo, camera, self._camera),
            (self.times, draft.config.safety, self._safety),
            (self.storage, draft.config.journal, self._journal),
        ):
            form.show_table(table)
            form.edited.connect(edits.update)
        about_depth = tr("Teach the scene again after you change one of these.")
        about_times = tr("Longer delays hide false stops, but lengthen the safety distance.")
        about_storage = tr("The oldest are deleted first, unless they are marked to keep.")
        left = column(
            _section(of_camera(draft.camera, tr("Hand tracking")), self.tracking),
            _section(of_camera(draft.camera, tr("Depth")), self.stereo, about_depth),
            STRETCH,
            spacing=16,
        )
        right = column(
            _section(tr("Timing"), self.times, about_times),
            _section(tr("Pictures"), self.storage, about_storage),
            spacing=16,
        )
        self.setLayout(row(left, right, spacing=32))

    def apply(self) -> None:
        """Apply the edits to the draft. Raises ConfigError if they would make it invalid."""
        draft = self._draft
        draft.edit_safety(**self._safety)
        draft.edit(journal=revise(draft.config.journal, **self._journal))
        for key, value in self._camera.items():
            draft.tune(key, value)


def ask_for_expert_settings(
    page: QWidget, draft: Draft, confirmed: Callable[[ExpertSettings], object]
) -> None:
    settings = ExpertSettings(draft)
    advice = tr("Most stations need no change here.")
    answers = [dialogs.CANCEL, (tr("OK"), lambda: confirmed(settings))]
    dialogs.ask(page, tr("Expert settings"), advice, answers, [settings])


def _section(heading: str, form: TableForm, *notes: str) -> QLayout:
    texts = (Text(note, "note") for note in notes)
    return column(Text(heading, "value"), form, *texts, spacing=4)
