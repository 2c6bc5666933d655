"""Stands in for Blinka's `digitalio`, with the quirks that its source has for the FT232H."""

from tests.support.pins import Pins

_handle_is_dead = False  # the handle is cached, so plugging in again does not mend it


def _use_handle():
    global _handle_is_dead
    _handle_is_dead |= Pins().is_set("unplugged")
    if _handle_is_dead:
        raise OSError("UsbError: [Errno 19] No such device")


class DigitalInOut:
    def __init__(self, pin):
        _use_handle()
        self._name, self._is_output = pin, False

    def switch_to_output(self, value=False):
        self._is_output = True
        self.value = False  # whatever was asked for
        self.value = value

    @property
    def value(self):
        _use_handle()
        return Pins().is_set(self._name)

    @value.setter
    def value(self, high):
        _use_handle()
        if not self._is_output:
            raise AttributeError("Not an output")
        Pins().record(self._name, high)
