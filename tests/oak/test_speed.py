"""The simulated OAK's times, and what the product makes of them. No test has an upper bound that
a busy computer could miss."""

import time
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from handtracker.cameras import starting_oak
from handtracker.cameras.oak import notices, script
from handtracker.cameras.oak.device import follower
from handtracker.cameras.watchdog.recovery import Recovery
from handtracker.config import Safety
from handtracker.errors import CameraError
from handtracker.inference.cpu import CpuNetworks
from handtracker.settings import CameraSettings, TrackerSettings
from handtracker.simulation.oak import SimulatedOak, costs, split_name
from handtracker.simulation.oak.timeline import Timeline, Unit
from handtracker.simulation.scenes import open_scene
from handtracker.tracking import budget
from handtracker.tracking.tracker import HandTracker
from tests.support.oak import filmed, open_simulated, track

FRAME_AGE_S = 0.05  # when it reaches the tracker


def live(name="", **options):
    """It shows one black frame, so that this computer has nothing to render."""

    def dark(size_px, depth_size_px):
        image, depth_mm = np.zeros((*size_px[::-1], 3), "u1"), np.zeros(depth_size_px[::-1], "u2")
        return SimpleNamespace(render=lambda _: SimpleNamespace(image=image, depth_mm=depth_mm))

    device = SimulatedOak(dark, split_name(f"/{name}")[1], real_time=True)
    return open_simulated(device=device, **options)


def test_a_network_takes_longer_the_larger_it_is_and_the_fewer_shaves_it_has():
    lite_s, full_s = (costs.network_s(f"landmark_{size}", 4, False) for size in ("lite", "full"))
    assert costs.NETWORK_S < lite_s <= full_s < costs.network_s("landmark_full", 4, True)
    six_s, thirteen_s = (costs.network_s("landmark_full", shaves, False) for shaves in (6, 13))
    assert thirteen_s / six_s == pytest.approx(118 / 141, abs=0.01)


def test_a_late_computer_hands_no_lateness_on_to_the_camera():
    timeline, engines, done_s = Timeline(), Unit(2), []
    long_ago_s = time.monotonic() - 10
    for _ in range(3):
        timeline.at(long_ago_s, lambda: done_s.append(engines.book(timeline.now_s(), 0.04)))
    timeline.run(SimpleNamespace(is_set=lambda: len(done_s) == 3))
    assert np.subtract(done_s, long_ago_s) == pytest.approx([0.04, 0.04, 0.08])
    assert timeline.late_share == 1


@pytest.mark.parametrize(("cable", "least_s"), [("usb3", 0.037), ("poe", 0.047), ("usb2", 0.066)])
def test_a_frame_is_as_old_as_exposure_readout_and_link_make_it(cable, least_s):
    with live(cable, track_hands=False) as camera:
        ages_s = [-camera.read().captured_at_s + time.monotonic() for _ in range(4)]
    assert min(ages_s) >= least_s


def test_a_100_mbit_port_is_noticed_and_then_given_fewer_frames():
    with pytest.raises(CameraError, match=r"carries about \d+ Mbit/s.*379.*gigabit") as raised:
        live("poe100", track_hands=False)
    recovery = Recovery(CameraSettings())
    assert recovery.failed(raised.value.kind, "host", now_s=0) is None
    with live("poe100", track_hands=False, slow_network=recovery.settings.slow_network) as camera:
        assert camera.read().depth_mm is not None
    assert camera.info.warnings == (notices.SLOW_NETWORK.format(fps=6),)


@pytest.mark.parametrize(("cpu_s", "mode"), [(0, "cpu"), (0.25, "host")], ids=["laptop", "pi"])
def test_with_no_mode_the_quicker_of_camera_and_computer_is_taken(monkeypatch, cpu_s, mode):
    here = SimpleNamespace(
        input_px=(192, 224, 160), run=lambda *_: time.sleep(cpu_s), close=lambda: None
    )
    monkeypatch.setattr(starting_oak, "open_networks", lambda _: here)
    with live(frame_height_px=288) as camera:
        assert track(camera, 1)[0].mode == camera.choice.mode == mode
    hand_s, palm_s = (costs.network_s(f"{name}_lite", 4, True) for name in ("landmark", "palm"))
    assert camera.choice.oak_ms >= 1000 * max(palm_s, (palm_s + 2 * hand_s) / 2) - 1


def test_a_mode_that_was_given_is_not_measured():
    with live(mode="host", frame_height_px=288) as camera:
        assert (camera.mode, camera.choice) == ("host", None)


def test_at_a_myriads_speed_a_crowd_is_spread_over_frames_and_never_too_old(monkeypatch):
    """On a clock that only the networks advance, as the simulated OAK's two engines would."""
    clock = SimpleNamespace(now_s=0.0, monotonic=lambda: clock.now_s)
    monkeypatch.setattr(budget, "time", clock)
    palm_s, hand_s = (costs.network_s(f"{name}_full", 4, True) for name in ("palm", "landmark"))

    class Myriad(CpuNetworks):
        def __init__(self, settings):
            super().__init__(settings)
            # An OAK holds one landmark model, so none stands in for it.
            self.input_px = self.input_px._replace(fast_landmark=self.input_px.landmark)

        def run(self, palms, hands, stand_in=None):
            engines = Unit(costs.ENGINES)
            jobs_s = [len(palms) * palm_s, *[hand_s] * len(hands)]
            clock.now_s = max(engines.book(clock.now_s, job_s) for job_s in jobs_s)
            return super().run(palms, hands)

    scene, settings, began_s, counts = open_scene("crowd"), TrackerSettings(), [0.0], []
    with closing(HandTracker(settings, networks=Myriad(settings), live=True)) as tracker:
        for index in range(6):
            counts.append(len(tracker.track(scene.render(clock.now_s).frame(index)).hands))
            clock.now_s += 1 / 30
            began_s.append(clock.now_s)
    ages_ms = 1000 * (np.subtract(began_s[2:], began_s[:-2]) + FRAME_AGE_S)
    assert 0 < counts[0] < counts[-1] == 4
    assert ages_ms.max() < Safety().max_hands_age_ms


def test_a_script_without_time_spreads_a_crowd_over_frames(monkeypatch):
    hurried = script.program().replace(f"FRAME_S = {follower.FRAME_S}", "FRAME_S = -1")
    monkeypatch.setattr(
        script, "program", lambda: hurried.replace("not self._options['live']", "0")
    )
    with open_simulated(device=SimulatedOak(filmed("crowd")), mode="edge") as camera:
        assert [len(frame.hands) for frame in track(camera, 3)] == [2, 4, 4]
