"""Accelerators, played by the CPU inside the real provider process."""

import os
import time
from dataclasses import replace

from handtracker.errors import HandTrackerError
from handtracker.inference.cpu import CpuNetworks
from handtracker.tracking import provider

VARIABLE = "TEST_PROVIDER_DOES"


def serve(*args):
    provider.CpuNetworks = Accelerator
    provider.serve(*args)


class Accelerator(CpuNetworks):
    """What it does "later", it does from the first black picture on."""

    def __init__(self, settings):
        self._does = os.environ[VARIABLE]
        if self._does == "refuses":
            raise HandTrackerError("cuda refuses palm_full: no kernel for Resize")
        if self._does == "crashes":
            os._exit(9)
        super().__init__(replace(settings, provider="cpu"))

    def run(self, palm_pictures, hand_pictures):
        palms, hands = super().run(palm_pictures, hand_pictures)
        if self._does == "is_wrong":
            hands = [hand._replace(landmarks=hand.landmarks[::-1].copy()) for hand in hands]
        if not any(picture.any() for picture in hand_pictures) and hand_pictures:
            if self._does == "crashes_later":
                os._exit(9)
            if self._does == "hangs_later":
                time.sleep(600)
            if self._does == "gives_nan_later":
                hands = [hand._replace(presence=float("nan")) for hand in hands]
        return palms, hands
