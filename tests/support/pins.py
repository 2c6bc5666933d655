"""Pins that the output process can drive, and that a test can see and set through files."""

import os
import time
from pathlib import Path

VARIABLE = "HANDTRACKER_TEST_PINS"


class Pins:
    """A pin's log has a line for each level written. Its `.in` file makes it read high."""

    def __init__(self, folder=None):
        self.folder = Path(folder or os.environ[VARIABLE])

    def record(self, name, high):
        with (self.folder / f"{name}.log".replace(":", "-")).open("a") as log:
            log.write(f"{int(high)}\n")

    def writes(self, name):
        log = self.folder / f"{name}.log".replace(":", "-")
        return [line == "1" for line in log.read_text().split()] if log.exists() else []

    def levels(self, name):
        writes = self.writes(name)
        return [high for i, high in enumerate(writes) if i == 0 or high != writes[i - 1]]

    def set(self, name, high=True):
        path = self.folder / f"{name}.in"
        path.touch() if high else path.unlink()

    def is_set(self, name):
        return (self.folder / f"{name}.in").exists()


def callback(signal, high=None):
    pins = Pins()
    if high is None:
        return pins.is_set(signal)
    if pins.is_set("broken"):
        raise OSError("the lamp is\nbroken")
    return pins.record(signal, high)


def sticky_callback(signal, high):
    """Does not return from switching on for as long as the pin "stuck" is set."""
    pins = Pins()
    pins.record(signal, high)
    while high and pins.is_set("stuck"):
        time.sleep(0.01)


def contactor(signal, high=None):
    """A permit, and the normally closed contact that follows it."""
    if high is None:
        return Pins().levels("permit")[-1:] != [True]
    return Pins().record(signal, high)


def mock_factory():
    """gpiozero's own mock pins, which here also log each level that an output takes."""
    from gpiozero.pins.mock import MockFactory, MockPin

    class LoggedPin(MockPin):
        def _set_state(self, value):
            super()._set_state(value)
            Pins().record(self.info.name, self._state)

        def _get_state(self):
            if self._function == "input" and Pins().is_set(self.info.name):
                return self._pull != "up"  # a closed switch overcomes the pull
            return super()._get_state()

    return MockFactory(pin_class=LoggedPin)


def sleepy_callback(signal, high):
    """Lets the pin "slept" move the boot clock on, as a computer's sleep does."""
    clock = time.clock_gettime
    if not Pins().writes(signal):
        time.clock_gettime = lambda which: clock(which) + 60 * Pins().is_set("slept")
    Pins().record(signal, high)


def welded_relay(signal, high=None):
    """The manual's circuit with K1 welded: the contactor is in whenever the timer is fed."""
    if high is None:
        return Pins().levels("permit_pulse")[-1:] != [True]
    return Pins().record(signal, high)
