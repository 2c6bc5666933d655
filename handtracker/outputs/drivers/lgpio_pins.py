"""gpiozero's back end for the kernel's GPIO device, the only one that works on a Pi 5."""

import os
import tempfile
from pathlib import Path

from handtracker.wording import Wording

# On import, lgpio makes a pipe in the working directory, and fails if it may not.
with tempfile.TemporaryDirectory(prefix="handtracker-") as _scratch:
    _before = Path.cwd()
    os.chdir(_scratch)
    try:
        import lgpio
        from gpiozero.pins.lgpio import LGPIOFactory, LGPIOPin
    finally:
        os.chdir(_before)


class _Pin(LGPIOPin):
    def output_with_state(self, state: bool) -> None:
        """Make the pin an output at this level. gpiozero would first drive it low for a moment."""
        lgpio.gpio_claim_output(self.factory._handle, self._number, int(state))


def open_factory() -> LGPIOFactory:
    try:
        factory = LGPIOFactory()
    except lgpio.error:
        raise OSError(Wording("cannot open /dev/gpiochip0: join the group gpio")) from None
    factory.pin_class = _Pin
    return factory
