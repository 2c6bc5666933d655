import pytest

from tests.support.pins import VARIABLE, Pins
from tests.support.relay import Relay


@pytest.fixture
def relay():
    with Relay() as relay:
        yield relay


@pytest.fixture
def pins(tmp_path, monkeypatch):
    monkeypatch.setenv(VARIABLE, str(tmp_path))
    return Pins(tmp_path)
