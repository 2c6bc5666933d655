"""The page for planning a station before there is a camera."""

from functools import partial

from handtracker.commissioning.plan import CAMERAS, LONGEST_MM, MOST_TILT_DEG, Job, plan
from handtracker.commissioning.plan_drawing import KEY, draw_layout
from handtracker.commissioning.plan_words import assumptions, describe_layout
from handtracker.config import Hazard, Safety
from handtracker.frames import Picture
from handtracker_gui.fields import amount_for, caption_of
from handtracker_gui.language import as_message, tr
from handtracker_gui.picture import PictureView
from handtracker_gui.session import Session
from handtracker_gui.setup.draft import Draft
from handtracker_gui.setup.preview import Preview
from handtracker_gui.setup.step import Step, panel
from handtracker_gui.widgets import (
    STRETCH,
    CheckBox,
    ComboBox,
    SpinBox,
    Text,
    column,
    form,
    row,
    scrolling,
)
from handtracker_gui.wording import SIDES

PANEL_PX = 470
DRAWING_SIZE_PX = (900, 300)
_AS_NEEDED = ("guard_mm", "bed_depth_mm")  # for these, 0 stands for as far as is needed
_TIMES = ("machine_stop_ms", "max_frame_age_ms")

Planned = tuple[Picture, list[str], list[str]]  # the drawing, the result and the assumptions


class PlanStep(Step):
    """The planning page. For a new station, what the user types carries over to later pages."""

    title = tr("Plan")

    def __init__(self, session: Session, draft: Draft, preview: Preview) -> None:
        super().__init__(session, draft, preview)
        self.drawing, self.result = PictureView(), Text(wrap=True)
        self.assumed = Text(role="caption", wrap=True)
        self.camera = ComboBox({name: model.title for name, model in CAMERAS.items()})
        self.open = {side: CheckBox(words) for side, words in SIDES.items()}
        self.planned: Job | None = None
        """The job whose result is shown."""
        self._busy = False
        as_needed = tr("As far as is needed")
        rows = {
            "machine_stop_ms": (caption_of(Safety, "machine_stop_ms"), SpinBox("ms", 10, 5000, 10)),
            "max_frame_age_ms": (
                caption_of(Safety, "max_frame_age_ms"),
                SpinBox("ms", 50, 1000, 10),
            ),
            "opening_mm": (tr("Hazard's width"), SpinBox("mm", 50, LONGEST_MM, 50)),
            "depth_mm": (tr("Hazard's depth"), SpinBox("mm", 50, LONGEST_MM, 50)),
            "guard_mm": (tr("Guards past the hazard"), SpinBox("mm", 0, LONGEST_MM, 50, as_needed)),
            "bed_depth_mm": (
                tr("Bed past the hazard"),
                SpinBox("mm", 0, LONGEST_MM, 50, as_needed),
            ),
            "bed_height_mm": (tr("Bed's height"), SpinBox("mm", 0, LONGEST_MM, 50)),
            "ceiling_mm": (tr("Ceiling's height"), SpinBox("mm", 500, 20_000, 50)),
            "headroom_mm": (tr("Headroom"), SpinBox("mm", 0, LONGEST_MM, 50)),
            "tilt_deg": (tr("Camera's tilt"), SpinBox("\N{DEGREE SIGN}", 0, MOST_TILT_DEG, 5)),
            "reach_height_mm": (
                caption_of(Hazard, "reach_height_mm"),
                amount_for(Hazard, "reach_height_mm"),
            ),
        }
        self.amounts = {key: amount for key, (_, amount) in rows.items()}
        job = Job(machine_stop_ms=100, opening_mm=400)
        for key, amount in self.amounts.items():
            amount.show_value(getattr(job, key))
        for key in (*_TIMES, "reach_height_mm"):
            self.amounts[key].valueChanged.connect(partial(self._carry_over, key))
        for side, check in self.open.items():
            check.setChecked(side in job.open_sides)
        sides = row(Text(tr("Open sides"), "caption"), *self.open.values())
        fields = column(sides, form((tr("Camera"), self.camera), *rows.values()), STRETCH)
        advice = tr("These are estimates. Teaching and proving measure the real station.")
        said = column(
            self.result, self.assumed, Text(as_message(KEY), "caption", wrap=True), STRETCH
        )
        shown = column(self.drawing, scrolling(said))
        shown.setStretch(0, 3)
        shown.setStretch(1, 2)
        side_panel = panel(tr("Plan the station"), advice, scrolling(fields), width_px=PANEL_PX)
        self.setLayout(row(shown, side_panel))

    @property
    def job(self) -> Job:
        """The job as the fields describe it."""
        values = {key: amount.value() for key, amount in self.amounts.items()}
        return Job(
            camera=self.camera.value,
            open_sides=tuple(side for side, check in self.open.items() if check.isChecked()),
            **{key: value for key, value in values.items() if value or key not in _AS_NEEDED},
        )

    def enter(self) -> None:
        self.preview.show(None)
        for key in _TIMES:
            if time_ms := getattr(self.draft.config.safety, key):
                self.amounts[key].show_value(time_ms)
        self.amounts["reach_height_mm"].show_value(self.draft.reach_height_mm)

    def tick(self) -> None:
        """Plan the newest job away from the window's thread, as a search takes a second or two."""
        job = self.job
        if job == self.planned or self._busy:
            return
        self._busy = True
        self.result.say(tr("Planning…"))
        self.assumed.say()
        self.session.files.run(
            partial(_plan, job), partial(self._show, job), partial(self._refuse, job)
        )

    def _carry_over(self, key: str, value: int) -> None:
        if not self.draft.is_new:
            return
        if key in _TIMES:
            self.draft.edit_safety(**{key: value})
        else:
            self.draft.set_reach_height(value)

    def _show(self, job: Job, planned: Planned) -> None:
        drawing, told, assumed = planned
        self._busy, self.planned = False, job
        self.drawing.show_picture(drawing)
        self.result.say(*map(as_message, told))
        self.assumed.say(tr("The plan assumes:"), *map(as_message, assumed))

    def _refuse(self, job: Job, error: Exception) -> None:
        self._busy, self.planned = False, job
        self.drawing.show_picture(None)
        self.result.say(as_message(error))


def _plan(job: Job) -> Planned:
    layout = plan(job)
    return draw_layout(layout, DRAWING_SIZE_PX), describe_layout(layout), [*assumptions(layout)]
