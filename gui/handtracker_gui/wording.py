"""Puts the engine's states, causes and other names into the user's words."""

from collections.abc import Callable

from handtracker.cameras.watchdog.events import TEXTS
from handtracker.config.zones import Side
from handtracker.detectors.depth.assessment import PLACE
from handtracker.safety.causes import Cause, Reason
from handtracker.wording import Wording
from handtracker_gui.language import as_message, tr

STATES = {
    "clear": tr("CLEAR"),
    "warning": tr("WARNING"),
    "muted": tr("MUTED"),
    "stop": tr("STOP"),
    "await_reset": tr("RESET NEEDED"),
    "fault": tr("FAULT"),
}
CAMERA_HEALTH = {"starting": tr("Starting"), "running": tr("Running"), "failed": tr("Failed")}
MODES = {"edge": tr("Edge"), "host": tr("Host"), "cpu": tr("CPU")}
LEVELS = {
    "stop": tr("Stop zone"),
    "slow": tr("Slow zone"),
    "warning": tr("Warning zone"),
    "ignore": tr("Machine's own space"),
}
SIDES: dict[Side, str] = {
    "left": tr("Left"),
    "top": tr("Top"),
    "right": tr("Right"),
    "bottom": tr("Bottom"),
}
OUTPUTS = {
    "permit": tr("Permit"),
    "warning": tr("Warning"),
    "fault": tr("Fault"),
    "heartbeat": tr("Heartbeat"),
}
INPUTS = {
    "reset": tr("Input: reset button"),
    "feedback": tr("Input: contactor feedback"),
    "muting_a": tr("Input: muting A"),
    "muting_b": tr("Input: muting B"),
}


STARTING_REASONS = {Reason.STARTING, Reason.OUTPUTS_STARTING}


def look_and_word(state: str, causes: tuple[str, ...]) -> tuple[str, str]:
    """Return the banner's look for a state, and the word that names it.

    Starting up is a fault, but is shown as idle.
    """
    known = map(Cause.parse, causes)  # they may come from the journal
    if state == "fault" and all(cause and cause.reason in STARTING_REASONS for cause in known):
        return "idle", tr("STARTING")
    return state, STATES.get(state, state)


def cause_and_cure(cause: Cause) -> tuple[str, str]:
    reason, subject = cause.reason, cause.subject
    if reason is Reason.CAMERA_FAILED and subject in TEXTS:
        text, cure = TEXTS[subject]
    else:
        text, cure = reason.text, reason.cure
    named = MODES.get(subject, subject) if reason.subject == "mode" else quoted(subject)
    return of_camera(cause.camera, Wording(text, subject=named)), as_message(cure)


def of_camera(camera: str, words: str) -> str:
    return labelled(camera, words) if camera and words else words


def quoted(name: str) -> str:
    return tr('"{name}"', name=name)


def labelled(name: str, value: object) -> str:
    return tr("{name}: {value}", name=name, value=value)


def sentences(first: str, second: str) -> str:
    return tr("{first}. {second}", first=first, second=second) if second else first


class PlaceMarks:
    """Collects the places that a page's messages mention, so that its picture can mark them."""

    def __init__(self) -> None:
        self.boxes: list[tuple[float, ...]] = []
        """Left, top, right and bottom, as fractions of the picture."""

    def point_at(self, said: str) -> str:
        """Translate the engine's words, with the number of a mark in place of coordinates."""
        return as_message(_reworded(said, self._mark))

    def _mark(self, place: Wording) -> Wording:
        box = tuple(place.values[side] for side in SIDES)
        if box not in self.boxes:
            self.boxes.append(box)
        return Wording("at mark {number} in the picture", number=self.boxes.index(box) + 1)


def without_coordinates(said: str) -> str:
    """Translate the engine's words for a page that has no picture to mark its places in."""
    elsewhere = Wording("at a place that is marked in Set-up, under Zones")
    return as_message(_reworded(said, lambda _: elsewhere))


def _reworded(said: str, reword_place: Callable[[Wording], Wording]) -> str:
    if not isinstance(said, Wording):
        return said
    if said.template == PLACE:
        return reword_place(said)
    values = {key: _reworded(value, reword_place) for key, value in said.values.items()}
    return Wording(said.template, **values)
