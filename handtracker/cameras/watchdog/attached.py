"""Lists the attached OAKs from a child process, because depthai can hang or crash."""

from contextlib import suppress

from handtracker.errors import HandTrackerError
from handtracker.processes import Channel, Child, PeerGoneError

LIST_TIMEOUT_S = 20.0


def attached_ids(search_network: bool = False) -> list[str]:
    """Return the ids of the attached OAKs, or none on failure. It takes about a second."""
    with (
        suppress(HandTrackerError, PeerGoneError, OSError),
        Child(f"{__name__}:serve", search_network) as child,
    ):
        return list(child.receive(LIST_TIMEOUT_S) or ())
    return []


def serve(parent: Channel, search_network: bool) -> None:
    from handtracker.cameras.oak.connection import attached_devices

    ids = (info.getMxId() for info in attached_devices(search_network))
    parent.send(sorted(filter(None, ids)))  # without permission, a camera shows no id
