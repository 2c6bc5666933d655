"""Feeds a page's views with the newest picture, and greys them out when it is stale."""

import time
from collections.abc import Collection
from dataclasses import replace

from handtracker.config import Zone
from handtracker.detectors.scene import TaughtScene
from handtracker.frames import Intrinsics
from handtracker.station.status import Status, View
from handtracker_gui.language import localise, tr
from handtracker_gui.views.camera_view import CameraView
from handtracker_gui.views.depth_view import DepthView
from handtracker_gui.views.side_view import SideView
from handtracker_gui.views.station_geometry import StationGeometry

STALE_AFTER_S = 0.5


class CameraViews:
    """The three views of one camera: picture, depth and side. A page places those it wants."""

    def __init__(self, camera: CameraView | None = None) -> None:
        self.camera, self.depth, self.side = camera or CameraView(), DepthView(), SideView()
        self.small_views = True
        """If false, the depth and side views are not drawn, as another camera's are shown."""
        self._view: View | None = None
        self._notice = ""
        self._site: StationGeometry | None = None
        self._sides_turn = False

    def show(
        self,
        view: View | None,
        zones: tuple[Zone, ...] = (),
        scene: TaughtScene | None = None,
        lit: Collection[str] = (),
        notice: str = "",
    ) -> None:
        """Show the newest view. Call this on every tick: only what has changed is drawn."""
        site = self._site_for(view, zones, scene) if view else None
        notice = localise(notice or _staleness(view))
        live = None if notice else view
        changed = (view, site, bool(notice)) != (self._view, self._site, bool(self._notice))
        # While only the picture changes, the two small views take turns.
        same_zones = (site, lit) == (self.side.site, self.side.lit)
        taking_turns = bool(live and self.side.view and same_zones)
        if changed:
            self._sides_turn = not self._sides_turn

        side_due = (live, site, lit) != (self.side.view, self.side.site, self.side.lit)
        if side_due and self.small_views and (not taking_turns or (changed and self._sides_turn)):
            self.side.lit = lit
            self.side.show_view(live, site)
        if view and site and changed:
            # A stale picture shows no hands, since they have moved on.
            self.camera.show_view(live or View(replace(view.frame, hands=())), site)
            if self.small_views and not (taking_turns and self._sides_turn):
                self.depth.show_frame(view.frame, site)
        elif self._view and not view:
            self.camera.site = None
            self.camera.show_picture(None)
            self.depth.picture.show_picture(None)

        self._view, self._site, self._notice = view, site, notice
        self.camera.light_zones(lit)
        self.camera.show_notice(notice)
        no_depth = view is not None and view.frame.depth_mm is None
        self.depth.picture.show_notice(localise(tr("No depth")) if no_depth else notice)

    def _site_for(
        self, view: View, zones: tuple[Zone, ...], scene: TaughtScene | None
    ) -> StationGeometry:
        lens = view.frame.intrinsics or Intrinsics.guess(*view.frame.size_px)
        site = self._site
        if site and site.zones is zones and site.scene is scene and site.lens == lens:
            return site
        return StationGeometry(zones, scene, lens)


def occupied_zones(status: Status) -> set[str]:
    return {name for name, state in status.zones.items() if state in ("hand", "object")}


def _staleness(view: View | None) -> str:
    if view is None:
        return tr("No picture yet")
    age_s = time.monotonic() - view.frame.captured_at_s
    if age_s <= STALE_AFTER_S:
        return ""
    return tr("NOT LIVE: this picture is {seconds} s old", seconds=round(age_s))
