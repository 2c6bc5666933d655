"""Each test makes the simulated device wrong in a way that looks plausible."""

import cv2
import numpy as np
import pytest

from handtracker.errors import SelfCheckError
from handtracker.inference.catalogue import BLOB_NAMES
from handtracker.inference.cpu import CpuNetworks, Model
from handtracker.inference.selfcheck import Reference, check_networks, output_roles
from handtracker.settings import TrackerSettings
from handtracker.simulation.oak import SimulatedOak, manip
from handtracker.simulation.oak.nodes import NeuralNetwork
from tests.support.oak import filmed, open_simulated, showing, track


def distort(monkeypatch, layer, change):
    work = NeuralNetwork.work

    def distorted(self, frame):
        answer = work(self, frame)
        if layer in answer.layers:
            answer.layers[layer] = change(answer.layers[layer])
        return answer

    monkeypatch.setattr(NeuralNetwork, "work", distorted)


def turn_crops_the_wrong_way(monkeypatch):
    manipulate = manip._manipulate

    def wrong(config, picture):
        if config.rect:
            config.rect.angle *= -1
        return manipulate(config, picture)

    monkeypatch.setattr(manip, "_manipulate", wrong)


@pytest.mark.parametrize(
    ("mode", "layer", "change"),
    [
        ("host", "boxes", lambda values: values + 16),  # as a wrong resize mode does
        ("host", "logits", lambda values: values - 20),  # it would never find a hand
        ("host", "logits", lambda values: np.maximum(values, 1)),  # it would find them everywhere
        ("edge", "palms", lambda values: values / 2),
        ("edge", "landmarks", lambda values: values * 1.05),
    ],
)
def test_wrong_numbers_at_start_are_a_named_fault(monkeypatch, mode, layer, change):
    distort(monkeypatch, layer, change)
    with pytest.raises(SelfCheckError, match=f"on the OAK gives wrong {layer}"):
        open_simulated(device=SimulatedOak(filmed("crowd")), mode=mode)


@pytest.mark.parametrize("mode", ["host", "edge"])
def test_a_network_that_goes_blind_later_is_caught_within_seconds(monkeypatch, mode):
    device = SimulatedOak(filmed("empty"))
    with open_simulated(device=device, mode=mode, fps=2, frame_height_px=288) as camera:
        track(camera, 1)
        distort(monkeypatch, "presence", np.zeros_like)
        with pytest.raises(SelfCheckError, match="wrong presence"):
            track(camera, 14)


def test_a_device_that_crops_otherwise_than_we_do_is_refused(monkeypatch):
    turn_crops_the_wrong_way(monkeypatch)
    with pytest.raises(SelfCheckError, match="crop differs from ours"):
        open_simulated(device=SimulatedOak(filmed("bench")), mode="edge")


def test_a_thumbnail_that_is_stretched_not_letterboxed_is_refused(monkeypatch):
    monkeypatch.setattr(manip, "_letterbox", lambda picture, size, _: cv2.resize(picture, size))
    with pytest.raises(SelfCheckError, match="crop differs from ours"):
        open_simulated(device=SimulatedOak(filmed("bench")), mode="edge")


def test_crops_are_checked_again_if_the_first_picture_showed_nothing(monkeypatch):
    turn_crops_the_wrong_way(monkeypatch)
    bench = filmed("empty")((512, 288), (640, 360)).render(0).image
    device = showing([np.zeros_like(bench), bench])
    with open_simulated(device=device, mode="edge", fps=2, frame_height_px=288) as camera:
        track(camera, 5)
        with pytest.raises(SelfCheckError, match="crop differs from ours"):
            track(camera, 10)


@pytest.mark.parametrize("name", BLOB_NAMES)
def test_errors_of_the_size_of_rounding_are_no_fault(name):
    """Noise of two grey levels stands in for a chip that sums in 16 bits."""
    reference, roles = Reference(name, None), output_roles(name)
    model, dice = Model(name, roles, None), np.random.default_rng(0)
    for _ in range(8):
        outputs = model(reference.picture + dice.normal(0, 2, reference.picture.shape))
        reference.compare(dict(zip(roles, outputs, strict=True)), "a noisy chip")


def test_any_networks_can_be_checked_against_the_cpu():
    settings = TrackerSettings(lm_model="lite")
    networks = CpuNetworks(settings)
    check_networks(networks, settings)

    class SwapsColours:
        def run(self, *batches):
            return networks.run(*([p[..., ::-1] for p in batch] for batch in batches))

    with pytest.raises(SelfCheckError, match="Self-check failed"):
        check_networks(SwapsColours(), settings)
    networks.close()
