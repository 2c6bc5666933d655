"""Runs the networks on the OAK for a tracker on the computer."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handtracker.cameras.oak.device.protocol import (
    FIRST_HOST_TICKET,
    LANDMARK,
    PALM,
    answers,
    is_plausible,
    questions,
)
from handtracker.cameras.oak.link import Link, picture_message
from handtracker.cameras.oak.pipeline import MAX_BATCH
from handtracker.cameras.oak.plan import NetworkPlan
from handtracker.errors import SelfCheckError
from handtracker.frames import Picture
from handtracker.inference.networks import InputSides, LandmarkOutput, PalmOutput, StandIn

Layers = dict[str, NDArray[Any]]

NONSENSE = "Self-check failed: a network on the OAK gives nonsense. Run it on the CPU."
TICKETS = 2**30


class DeviceNetworks:
    """Implements `Networks`. Each picture carries a ticket, which its answer brings back."""

    def __init__(self, link: Link, plan: NetworkPlan) -> None:
        landmark_px = plan.landmark.input_px
        self.input_px = InputSides(plan.palm.input_px, landmark_px, landmark_px)
        self._layers = {PALM: plan.palm.outputs, LANDMARK: plan.landmark.outputs}
        self._link = link
        self._tickets = itertools.count()
        self._arrived: dict[int, Any] = {}

    def run(
        self,
        palm_pictures: Sequence[Picture],
        hand_pictures: Sequence[Picture],
        stand_in: StandIn | None = None,
    ) -> tuple[list[PalmOutput], list[LandmarkOutput]]:
        work = [(PALM, picture) for picture in palm_pictures]
        work += [(LANDMARK, picture) for picture in hand_pictures]
        found: list[Layers] = []
        size = MAX_BATCH - 1  # the self-check's picture may be on its way too
        for start in range(0, len(work), size):
            batch = work[start : start + size]
            asked = [(name, self.ask(name, picture)) for name, picture in batch]
            found += [self.await_answer(name, ticket) for name, ticket in asked]
        palms, hands = found[: len(palm_pictures)], found[len(palm_pictures) :]
        return (
            [PalmOutput(palm["boxes"].reshape(-1, 18), palm["logits"]) for palm in palms],
            [
                LandmarkOutput(
                    hand["landmarks"],
                    hand["presence"].item(),
                    hand["handedness"].item(),
                    hand["world"],
                )
                for hand in hands
            ],
        )

    def ask(self, network: str, picture: Picture) -> int:
        ticket = FIRST_HOST_TICKET + next(self._tickets) % TICKETS
        self._link.send(questions(network), picture_message(picture, ticket))
        return ticket

    def answer(self, network: str, ticket: int) -> Layers | None:
        """Return the network's outputs by role, or None if they have not arrived yet."""
        self._arrived |= {m.getSequenceNum(): m for m in self._link.take(answers(network))}
        if ticket not in self._arrived:
            return None
        message, layers = self._arrived.pop(ticket), {}
        for role, layer in self._layers[network].items():
            values = message.getLayerFp16(layer)
            if not is_plausible(role, values):
                raise SelfCheckError(NONSENSE)
            layers[role] = np.array(values, np.float32)
        return layers

    def await_answer(self, network: str, ticket: int) -> Layers:
        return self._link.wait_for(lambda: self.answer(network, ticket), [answers(network)])

    def close(self) -> None:
        """Do nothing: the link is closed by whoever opened it."""
