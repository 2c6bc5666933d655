import pytest

from handtracker import HandTracker, TrackerSettings
from handtracker.inference.cpu import CpuNetworks
from handtracker.simulation.scenes import Scene


class CountingNetworks(CpuNetworks):
    """The real networks, kept open between tests, with their runs counted."""

    palm_runs = landmark_runs = stand_in_runs = 0

    def run(self, palm_pictures, hand_pictures, stand_in=None):
        self.palm_runs += len(palm_pictures)
        self.landmark_runs += len(hand_pictures)
        self.stand_in_runs += len(hand_pictures) if stand_in else 0
        return super().run(palm_pictures, hand_pictures, stand_in)

    def forget(self):
        self.palm_runs = self.landmark_runs = self.stand_in_runs = 0


@pytest.fixture(scope="session")
def networks():
    return CountingNetworks(TrackerSettings())


@pytest.fixture
def new_tracker(networks):
    networks.forget()
    return lambda **options: HandTracker(networks=networks, **options)


@pytest.fixture(scope="session")
def scene():
    return Scene()
