"""The page for proving each zone by hand, on the real monitor with the permit withheld."""

from collections import deque
from collections.abc import Iterator
from functools import partial

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QColor
from PyQt6.QtWidgets import QListWidget

from handtracker.commissioning.proving import Proving, for_proving, replay_objection
from handtracker.config import Zone
from handtracker.history.report.sign_off_page import SEEN_AS
from handtracker.station.status import Status
from handtracker_gui import theme
from handtracker_gui.language import as_message, localise, tr
from handtracker_gui.session import Session
from handtracker_gui.setup.distances import ACCEPT_TOO_NEAR, with_effect
from handtracker_gui.setup.draft import Draft
from handtracker_gui.setup.preview import Preview
from handtracker_gui.setup.step import Step, panel
from handtracker_gui.views.camera_grid import CameraGrid
from handtracker_gui.widgets import Button, CheckBox, row
from handtracker_gui.wording import labelled


class ProveStep(Step):
    title = tr("Prove")

    def __init__(self, session: Session, draft: Draft, preview: Preview) -> None:
        super().__init__(session, draft, preview)
        self.camera_grid, self.list = CameraGrid(), QListWidget()
        self.list.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.setWordWrap(True)
        advice = tr(
            "Isolate the machine first. The permit stays off. Leave every zone clear, then reach "
            "into each one from every side that an operator can."
        )
        self.tighten = Button("", self._tighten)
        self.accept = CheckBox(ACCEPT_TOO_NEAR)
        self.accept.clicked.connect(self._accept_too_near)
        self._statuses: deque[Status] = deque()  # every one, as a gap may last a single frame
        self._age_ms: int | None = None
        parts = self.list, self.tighten, self.accept, self.camera_grid.sides
        self.setLayout(row(self.camera_grid, panel(tr("Prove each zone"), advice, *parts)))

    def lacking(self) -> str:
        return self.refusal() or ("" if self._is_proven else tr("Reach into each zone."))

    def refusal(self) -> str:
        if objection := replay_objection(self.draft.cameras):
            return as_message(objection)
        proving = self.draft.proving
        return (
            as_message(proving.objection(self.draft.tested) or "")
            if proving and self._is_proven
            else ""
        )

    def enter(self) -> None:
        self.preview.show(None)
        self.list.clear()
        self._statuses = deque()
        self.session.start_monitor(
            withhold_permit=True, on_status=self._statuses.append, adapt=for_proving
        )
        if self.draft.proving:
            self.draft.proving.measured = None  # the new monitor measures its response afresh
        else:
            self.session.files.run(
                partial(Proving, self.draft.path, self.session.drive_outputs),
                partial(setattr, self.draft, "proving"),
            )

    def leave(self) -> None:
        self.session.stop()

    def tick(self) -> None:
        session, proving = self.session, self.draft.proving
        self.camera_grid.follow(session)
        while self._statuses:
            status = self._statuses.popleft()
            if proving:
                proving.observe(status)
        if proving and proving.boundaries:
            views = {name: session.newest_view(name) for name in proving.config.camera_names}
            proving.see({name: view for name, view in views.items() if view})
        self._age_ms = proving.shorter_frame_age_ms if proving else None
        self.tighten.setVisible(self._age_ms is not None)
        if proving and self._age_ms is not None:
            self.tighten.say(_offer(proving, self._age_ms, session.status))
        accepted = "too_near" in self.draft.config.safety.accept
        self.accept.setChecked(accepted)
        # The earlier pages cannot offer this risk if only the measured response brings it on.
        self.accept.setVisible(accepted or bool(proving and self._is_proven and proving.too_near))
        for index, (words, proven) in enumerate(self._rows(proving)):
            if index == self.list.count():
                self.list.addItem("")
            if item := self.list.item(index):
                item.setText(f"{'✓' if proven else '○'}  {localise(words)}")
                item.setForeground(QColor(theme.BRIGHT_GREEN if proven else theme.TEXT))

    def _rows(self, proving: Proving | None) -> Iterator[tuple[str, bool]]:
        """Yield a line for each zone and each boundary, and whether that is proven."""
        for zone in self._zones:
            seen = proving.proven.get(zone.name) if proving else None
            words = as_message(SEEN_AS[seen]) if seen else tr("not proven yet")
            yield labelled(zone.name, words), seen is not None
        for boundary in proving.boundaries if proving else ():
            yield as_message(boundary.objection or boundary.name), boundary.crossed

    @property
    def _is_proven(self) -> bool:
        proving = self.draft.proving
        return bool(proving and proving.measured and len(proving.proven) == len(proving.zones))

    @property
    def _zones(self) -> list[Zone]:
        return [zone for zone in self.draft.config.zones if zone.level != "ignore"]

    def _tighten(self) -> None:
        self.draft.edit_safety(max_frame_age_ms=self._age_ms)
        self._prove_anew()

    def _accept_too_near(self, accepted: bool) -> None:
        self.draft.accept_risk("too_near", accepted)
        self._prove_anew()

    def _prove_anew(self) -> None:
        """Save and start proving again, as the results hold for one config only."""
        self.draft.save(lambda: self.enter() if self.isVisible() else None)


def _offer(proving: Proving, age_ms: int, status: Status) -> str:
    change = tr("Shorten the longest picture delay to {age_ms} ms", age_ms=age_ms)
    if (distance := proving.distance_with(age_ms)) is None:
        return change
    detection_mm = status.detection_distance_mm
    detection = "—" if detection_mm is None else f"{detection_mm:.0f} mm"
    return with_effect(change, detection, f"{distance.distance_mm:.0f} mm")
