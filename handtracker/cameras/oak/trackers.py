"""The computer's part of tracking with the OAK's networks, in host mode and in edge mode."""

from collections import deque

from handtracker.cameras.oak.captures import OakSource
from handtracker.cameras.oak.checks import CropCheck, NetworkCheck
from handtracker.cameras.oak.device import protocol
from handtracker.cameras.oak.link import Link
from handtracker.cameras.oak.networks import NONSENSE, DeviceNetworks
from handtracker.cameras.oak.plan import NetworkPlan
from handtracker.errors import SelfCheckError
from handtracker.frames import Capture, Frame
from handtracker.settings import CameraSettings
from handtracker.tracking.describe import Describer
from handtracker.tracking.motion import Motion
from handtracker.tracking.portable.geometry import palm_from_row, whole_picture
from handtracker.tracking.search import BUSY_SEARCH_EVERY_FRAMES
from handtracker.tracking.tracker import HandTracker

RESULTS_KEPT = 8


class HostTracker:
    """Tracks on the computer with the OAK's networks, and keeps checking those networks."""

    def __init__(self, link: Link, plan: NetworkPlan, settings: CameraSettings, live: bool) -> None:
        self.networks = networks = DeviceNetworks(link, plan)
        self._check = NetworkCheck(link, networks, plan)
        self._check.run()
        self._tracker = HandTracker(settings.tracker, networks=networks, live=live)

    def track(self, frame: Capture) -> Frame:
        tracked = self._tracker.track(frame)
        self._check.poll(frame.time_s)
        return tracked

    def close(self) -> None:
        self._tracker.close()


class EdgeTracker:
    """Joins the script's results with the picture and depth of the same sequence number."""

    def __init__(
        self, link: Link, plan: NetworkPlan, settings: CameraSettings, source: OakSource
    ) -> None:
        self._link, self._source = link, source
        self._describer = Describer(settings.tracker)
        self._motion = None if settings.tracker.searches_every_frame else Motion()
        self._searched_at = 0
        self._results: deque[protocol.FrameResult] = deque(maxlen=RESULTS_KEPT)
        self._network_check = NetworkCheck(link, DeviceNetworks(link, plan), plan)
        self._network_check.run()
        self._crop_check = CropCheck(link, settings.max_crop_px)
        self._crop_check.ask()
        source.wait()
        self._crop_check.await_result()

    def track(self, frame: Capture) -> Frame | None:
        """Return this frame with its hands. If live, return the newest finished frame instead."""
        sequence = self._source.sequence_of(frame)
        self._network_check.poll(frame.time_s)
        self._crop_check.poll(frame.time_s)
        oldest = 0 if self._link.live else sequence
        self._link.wait_for(lambda: self._receive(oldest), [protocol.RESULTS])
        newest = self._source.newest_sequence if self._link.live else sequence
        usable = [result for result in self._results if oldest <= result.sequence <= newest]
        while self._results and self._results[0].sequence <= newest:
            self._results.popleft()
        finished = [result for result in usable if result.outcome != protocol.SKIPPED]
        own_frame = self._source.claim(finished[-1].sequence) if finished else None
        if own_frame is None:
            return None
        if self._motion and own_frame.image is not None:
            self._hint(self._motion, finished[-1], own_frame)
        return self._describe(finished[-1], own_frame)

    def close(self) -> None:
        """Do nothing: the link is closed by whoever opened it."""

    def _receive(self, oldest: int) -> bool | None:
        for message in self._link.take(protocol.RESULTS):
            result = protocol.unpack_result(message.getData().tobytes())
            if result.outcome == protocol.NONSENSE:
                raise SelfCheckError(NONSENSE)
            self._results.append(result)
        return any(result.sequence >= oldest for result in self._results) or None

    def _hint(self, motion: Motion, result: protocol.FrameResult, frame: Capture) -> None:
        """Tell the script whether anything has moved, as it cannot compare pictures itself."""
        change = motion.change(frame, [track.sighting.points for track in result.tracks])
        if result.outcome == protocol.SEARCHED:
            motion.searched()
            self._searched_at = result.sequence
        overdue = result.sequence + 1 - self._searched_at >= BUSY_SEARCH_EVERY_FRAMES
        if change is None:
            self._link.command(protocol.NOTHING_MOVED, result.sequence)
        elif change.fresh or overdue or not result.tracks:
            self._link.command(protocol.SOMETHING_MOVED, result.sequence)

    def _describe(self, result: protocol.FrameResult, frame: Capture) -> Frame:
        view = whole_picture(*frame.size_px)
        return Frame.of(
            frame,
            hands=self._describer.hands(result.tracks, frame),
            views=(view,) if result.outcome == protocol.SEARCHED else (),
            palms=tuple(palm_from_row(row, view) for row in result.palm_rows),
        )
