import numpy as np
import onnxruntime
import pytest

from handtracker.errors import InputError
from handtracker.inference.cpu import PROVIDERS, CpuNetworks
from handtracker.settings import TrackerSettings
from handtracker.tracking import provider
from handtracker.tracking.tracker import HandTracker
from tests.support import providers
from tests.support.children import PATIENCE_S

BLACK = np.zeros((224, 224, 3), np.uint8)


@pytest.fixture(autouse=True)
def _forget_failures(monkeypatch):
    monkeypatch.setattr(provider, "_given_up", set())


@pytest.mark.parametrize(
    ("does", "reason"),
    [
        ("works", None),
        ("refuses", "no kernel for Resize"),
        ("crashes", "crashed"),
        ("is_wrong", "CPU"),
        ("crashes_later", "crashed"),
        ("hangs_later", "no answer"),
        ("gives_nan_later", "not numbers"),
    ],
)
def test_a_bad_provider_gives_way_to_the_cpu_and_says_why(does, reason, monkeypatch, caplog):
    monkeypatch.setenv(providers.VARIABLE, does)
    monkeypatch.setattr(provider, "PROVIDER_PROCESS", "tests.support.providers:serve")
    monkeypatch.setattr(provider, "RUN_S", 0.2 if does == "hangs_later" else PATIENCE_S)
    networks = provider.open_networks(TrackerSettings(provider="cuda", lm_model="lite"))
    _, [hand] = networks.run([], [BLACK])
    networks.close()
    _, [expected] = CpuNetworks(TrackerSettings(lm_model="lite")).run([], [BLACK])
    np.testing.assert_allclose(hand.landmarks, expected.landmarks, atol=0.01)
    assert hand.presence == pytest.approx(expected.presence)
    assert len(caplog.records) == (reason is not None)
    assert all("not on cuda" in r.message and reason in r.reason for r in caplog.records)


def test_an_absent_provider_is_reported_once_however_many_trackers_ask(caplog):
    present = onnxruntime.get_available_providers()
    absent = next(name for name, official in PROVIDERS.items() if official not in present)
    for _ in range(2):
        with HandTracker(provider=absent, lm_model="lite") as tracker:
            assert tracker.process(BLACK, time_s=0) == []
    assert len(caplog.messages) == 1
    assert f"has no {absent} provider" in caplog.messages[0]


def test_a_misspelt_provider_is_refused():
    with pytest.raises(InputError, match="cuda"):
        provider.open_networks(TrackerSettings(provider="coda"))
