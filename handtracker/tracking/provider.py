"""The networks on an onnxruntime provider that may be absent, crash, hang or be wrong.

Any provider but the CPU runs in a child process, and is checked against the CPU before use.
"""

import logging
import os
import weakref
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handtracker.errors import HandTrackerError, InputError
from handtracker.inference.cpu import PROVIDERS, CpuNetworks
from handtracker.inference.networks import InputSides, LandmarkOutput, Networks, PalmOutput, StandIn
from handtracker.processes import Channel, Child, PeerGoneError
from handtracker.settings import TrackerSettings

log = logging.getLogger(__name__)

PROVIDER_PROCESS = f"{__name__}:serve"
START_S = 30.0  # a provider may compile the models first
RUN_S = 1.0

_given_up: set[str] = set()  # these are not tried again, so that 100 photos give one warning


def open_networks(settings: TrackerSettings) -> Networks:
    if settings.provider not in PROVIDERS:
        raise InputError(f"provider is {settings.provider!r}: choose {', '.join(PROVIDERS)}.")
    if settings.provider == "cpu" or settings.provider in _given_up:
        return CpuNetworks(replace(settings, provider="cpu"))
    return _IsolatedNetworks(settings)


class _IsolatedNetworks:
    def __init__(self, settings: TrackerSettings) -> None:
        self._settings, self._pid = settings, os.getpid()
        self._cpu: CpuNetworks | None = None
        self._child = Child(PROVIDER_PROCESS, settings)
        weakref.finalize(self, self._child.kill)
        try:
            self.input_px: InputSides = self._answer(START_S)
        except HandTrackerError as error:
            self._fall_back(error)

    def run(
        self,
        palm_pictures: Sequence[NDArray[Any]],
        hand_pictures: Sequence[NDArray[Any]],
        stand_in: StandIn | None = None,
    ) -> tuple[list[PalmOutput], list[LandmarkOutput]]:
        if self._pid != os.getpid() and not self._cpu:
            raise HandTrackerError("This tracker was made before a fork: make a new one here.")
        if self._cpu:
            return self._cpu.run(palm_pictures, hand_pictures, stand_in)
        try:
            self._child.send((list(palm_pictures), list(hand_pictures)))
            return self._answer(RUN_S * (1 + len(palm_pictures) // 4))
        except HandTrackerError as error:
            return self._fall_back(error).run(palm_pictures, hand_pictures)

    def close(self) -> None:
        self._child.close()
        if self._cpu:
            self._cpu.close()

    def _answer(self, timeout_s: float) -> Any:
        try:
            answer = self._child.receive(timeout_s)
        except PeerGoneError:
            self._child.wait(0.1)
            raise HandTrackerError(f"It crashed, with exit code {self._child.exit_code}.") from None
        if answer is None:
            raise HandTrackerError(f"It gave no answer in {timeout_s:.0f} s.")
        return answer

    def _fall_back(self, error: HandTrackerError) -> CpuNetworks:
        self._child.kill()
        if isinstance(error, InputError):  # such as a damaged model, which the CPU cannot cure
            raise error
        name, reason = self._settings.provider, str(error)
        _given_up.add(name)
        log.warning(
            "The networks run on the CPU, not on %s. %s", name, reason, extra={"reason": reason}
        )
        self._cpu = CpuNetworks(replace(self._settings, provider="cpu"))
        self.input_px = self._cpu.input_px
        return self._cpu


def serve(parent: Channel, settings: TrackerSettings) -> None:
    from handtracker.inference.selfcheck import check_networks

    networks = CpuNetworks(settings)
    check_networks(networks, replace(settings, provider="cpu"))
    parent.send(networks.input_px)
    while True:
        if pictures := parent.receive(1.0):
            palms, hands = networks.run(*pictures)
            if not all(np.isfinite(part).all() for output in (*palms, *hands) for part in output):
                raise HandTrackerError("It returned values that are not numbers.")
            parent.send((palms, hands))
