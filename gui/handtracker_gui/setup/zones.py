"""The page for drawing the zones."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from handtracker.config import Zone, revise
from handtracker.safety.arming import depth_zones
from handtracker.settings import Outline
from handtracker_gui.language import tr
from handtracker_gui.session import Session
from handtracker_gui.setup.canvas import Figure
from handtracker_gui.setup.draft import Draft
from handtracker_gui.setup.editor import EditorStep
from handtracker_gui.setup.preview import Preview
from handtracker_gui.setup.zone_form import DEFAULT_HEIGHT_MM, ZoneForm
from handtracker_gui.views.station_geometry import StationGeometry
from handtracker_gui.widgets import Button, CheckBox, NameList, column, row
from handtracker_gui.wording import PlaceMarks, quoted

AROUND_MM = 200
_TRIANGLE = ((0.0, 0.0), (1.0, 0.0), (0.0, 1.0))


class ZonesStep(EditorStep):
    title = tr("Zones")

    def __init__(self, session: Session, draft: Draft, preview: Preview) -> None:
        super().__init__(session, draft, preview)
        self.form, self.list = ZoneForm(), NameList()
        self.add_stop = Button(tr("Add stop zone"), partial(self._sketch, "stop"), "primary")
        self.add_warning = Button(tr("Add warning zone"), partial(self._sketch, "warning"))
        self.delete = Button(tr("Delete zone"), self._delete)
        self.add_around = Button(tr("Warn around it"), self._add_around)
        self.add_own = Button(tr("Add own space"), partial(self._sketch, "ignore"))
        self.show_map = CheckBox(tr("Map of the smallest object"))
        self._index, self._level = 0, "stop"
        self.canvas.drawn.connect(self._add)
        self.canvas.picked.connect(lambda name: self._select(self._names.index(name)))
        self.canvas.reshaped.connect(self._reshape)
        self.form.edited.connect(self._edit)
        self.list.currentRowChanged.connect(self._select)
        fields = column(
            self.list,
            self.form,
            row(self.add_around, self.add_own),
            self.camera_views.side,
            spacing=4,
        )
        self.lay_out([self.add_stop, self.add_warning, self.delete], fields, self.show_map)

    def lacking(self) -> str:
        if not self._has_stop_zone:
            return tr("Add a stop zone around the hazard.")
        if (needy := depth_zones(self.draft.own)) and not (self._has_depth and self.draft.scene):
            return tr("{zone} needs depth and a taught scene.", zone=quoted(needy[0].name))
        return self.refusal() if self.survey.current else tr("Checking the zones…")

    def refusal(self) -> str:
        return super().refusal() if self._has_stop_zone else ""

    def figures(self, site: StationGeometry) -> Sequence[Figure]:
        return [
            Figure(
                shape.zone.name,
                tuple((x, y) for x, y in shape.corners.tolist()),
                stays_in_picture=shape.zone.polygon is not None,
            )
            for shape in site.shapes
            if shape.zone.radius_mm is None  # a round zone has no corners to drag
        ]

    def show_fields(self) -> None:
        self._index = max(min(self._index, len(self._zones) - 1), 0)
        self.list.show_names(self._names, self._index)
        zone = self._zones[self._index] if self._zones else None
        self.canvas.selected = zone.name if zone else None
        self.form.show_zone(zone, self._has_bench)
        self.delete.setEnabled(zone is not None)
        self.add_around.setEnabled(zone is not None and zone.around is None)

    def findings(self, marks: PlaceMarks) -> Sequence[str]:
        """Describe the selected zone."""
        if not self._zones:
            return ()
        zone, site = self._zones[self._index], self.canvas.site
        assessment, resolution = self.survey.assessment, self.survey.resolution
        said: list[str] = []
        if site and (size_mm := site.size_mm(zone)):
            width_mm, length_mm = size_mm
            said.append(
                tr(
                    "{zone} measures {width_mm:.0f} × {length_mm:.0f} mm.",
                    zone=quoted(zone.name),
                    width_mm=width_mm,
                    length_mm=length_mm,
                )
            )
        if resolution and (smallest_mm := resolution.smallest_mm.get(zone.name)):
            said.append(tr("Smallest object detected: {size_mm:.0f} mm", size_mm=smallest_mm))
        if assessment and zone.name in assessment.rays:
            if resolution and (gap_mm := resolution.gap_mm[zone.name]):
                said.append(tr("A gap of {gap_mm:.0f} mm under it is not guarded.", gap_mm=gap_mm))
            troubles = (t for t in assessment.warnings if t.zone == zone.name)
            said += [marks.point_at(t.words) for t in troubles]
        return said

    def tick(self) -> None:
        live = self.survey
        live.update(with_drawing=True, with_resolution=True)
        resolution = live.resolution if live.current and self.show_map.isChecked() else None
        wanted_mm = self.draft.config.safety.min_object_mm
        self.canvas.resolution = (resolution.map_mm, wanted_mm) if resolution else None
        super().tick()
        if self.canvas.sketch is not None:
            self.hint.say(tr("Click each corner, then the first one again. Esc cancels."))
        elif resolution:
            key = tr(
                "Green: {size_mm:g} mm is seen. Yellow: twice that. Orange: larger. Red: blind. "
                "Purple: left out. Blue: the machine's own space.",
                size_mm=wanted_mm,
            )
            self.hint.say(key)
        else:
            self.hint.say(tr("Drag a corner. A dot adds one, and a right click deletes one."))

    @property
    def _zones(self) -> tuple[Zone, ...]:
        return self.draft.own.zones

    @property
    def _names(self) -> list[str]:
        return [zone.name for zone in self._zones]

    @property
    def _has_stop_zone(self) -> bool:
        """Whether this camera has a zone, and the station has a stop zone."""
        return bool(self._zones) and any(zone.level == "stop" for zone in self.draft.config.zones)

    @property
    def _has_depth(self) -> bool:
        return self.preview.info is None or self.preview.info.has_depth

    @property
    def _has_bench(self) -> bool:
        return bool(self._has_depth and self.draft.scene and self.draft.scene.bench)

    def _select(self, index: int) -> None:
        self._index, self.canvas.corner = index, None
        self.show_fields()

    def _sketch(self, level: str) -> None:
        self._level, self.refused = level, ""
        self.canvas.start_sketch()

    def _add_around(self) -> None:
        core = self._zones[self._index]
        zone = Zone(
            name=self.free_zone_name("warning"),
            level="warning",
            detect=core.detect,
            around=core.name,
            radius_mm=AROUND_MM,
        )
        if self.change(lambda: self.draft.edit_own(zones=[*self._zones, zone])):
            self._select(len(self._zones) - 1)

    def _add(self, corners: Outline) -> None:
        blank = Zone(name=self.free_zone_name(self._level), polygon=_TRIANGLE)
        own = self.draft.own
        # Over a lower zone, a hand would get to a marked hazard unseen.
        height_mm = (
            own.reach_height_mm if own.hazard and self._level != "ignore" else DEFAULT_HEIGHT_MM
        )
        values = {
            "level": self._level,
            "polygon": _as_polygon(corners),
            "detect": "anything" if self._has_depth else "hands",
            "height_mm": height_mm if self._has_bench else None,
        }
        if self.change(lambda: self.draft.edit_own(zones=[*self._zones, revise(blank, **values)])):
            self.canvas.end_sketch()
            self._select(len(self._zones) - 1)

    def _delete(self) -> None:
        name = self._zones[self._index].name
        others = tuple(zone for zone in self._zones if name not in (zone.name, zone.around))
        self.change(partial(self.draft.edit_own, zones=others))

    def _reshape(self, corners: Outline, same_drag: bool) -> None:
        site, outline_mm = self.canvas.site, self._zones[self._index].outline_mm
        if outline_mm and site:
            self._edit({"outline_mm": site.on_bench(corners, known_mm=outline_mm)}, same_drag)
        else:
            self._edit({"polygon": _as_polygon(corners)}, same_drag)

    def _edit(self, changes: dict[str, Any], same_drag: bool = False) -> None:
        def edit() -> None:
            old = self._zones[self._index]
            new = revise(old, **changes)
            zones = [revise(z, around=new.name) if z.around == old.name else z for z in self._zones]
            zones[self._index] = new
            self.draft.edit_own(zones=zones)

        self.change(edit, same_drag)


def _as_polygon(corners: Outline) -> Outline:
    """Return the corners within the picture, and rounded for the config file."""
    return tuple((x, y) for x, y in np.clip(corners, 0, 1).round(4).tolist())
