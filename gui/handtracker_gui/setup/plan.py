"""Planning, before there is a camera."""

from handtracker.commissioning.plan import CAMERAS, Job, plan, tell
from handtracker.commissioning.plan_drawing import draw_layout
from handtracker_gui.language import tr, translate
from handtracker_gui.picture import PictureView
from handtracker_gui.session import Session
from handtracker_gui.setup.draft import Draft
from handtracker_gui.setup.preview import Preview
from handtracker_gui.setup.step import Step, panel
from handtracker_gui.widgets import STRETCH, Amount, Check, Choice, Text, column, form, row
from handtracker_gui.wording import SIDES


class PlanStep(Step):
    """It changes no setting: its times are wishes, and the later steps take measured ones."""

    title = tr("Plan")

    def __init__(self, session: Session, draft: Draft, preview: Preview) -> None:
        super().__init__(session, draft, preview)
        self.drawing, self.result = PictureView(), Text(wrap=True)
        self.camera = Choice({name: model.title for name, model in CAMERAS.items()})
        self.amounts = {
            "machine_stop_ms": Amount("ms", 10, 5000, 10),
            "max_frame_age_ms": Amount("ms", 50, 1000, 10),
            "opening_mm": Amount("mm", 50, 5000, 50),
            "depth_mm": Amount("mm", 50, 5000, 50),
        }
        self.open = {side: Check(words) for side, words in SIDES.items()}
        job = Job(machine_stop_ms=draft.config.safety.machine_stop_ms or 100, opening_mm=400)
        for key, amount in self.amounts.items():
            amount.show_value(getattr(job, key))
            amount.valueChanged.connect(self._plan)
        for side, check in self.open.items():
            check.setChecked(side in job.open_sides)
            check.clicked.connect(self._plan)
        self.camera.activated.connect(self._plan)
        captions = (
            tr("Machine's stopping time"),
            tr("Oldest usable picture"),
            tr("Hazard's width"),
            tr("Hazard's depth"),
        )
        fields = form(
            (tr("Camera"), self.camera), *zip(captions, self.amounts.values(), strict=True)
        )
        sides = row(Text(tr("Open sides"), "caption"), *self.open.values())
        advice = tr("These are estimates. Teaching and proving measure the real station.")
        legend = tr(
            "Blue: what is seen. Red: the stop zone. Yellow: the hazard. Grey: fixed guards."
        )
        parts = fields, sides, self.result, STRETCH
        drawn = column(self.drawing, Text(legend, "caption"))
        self.setLayout(row(drawn, panel(tr("Plan the station"), advice, *parts)))
        self._plan()

    def enter(self) -> None:
        self.preview.show(None)

    def _plan(self) -> None:
        layout = plan(
            Job(
                camera=self.camera.value,
                open_sides=tuple(side for side, check in self.open.items() if check.isChecked()),
                **{key: amount.value() for key, amount in self.amounts.items()},
            )
        )
        self.drawing.show_picture(draw_layout(layout))
        self.result.say(*map(translate, tell(layout)))
