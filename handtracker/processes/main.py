"""The entry point of a `Child`: takes over the pipes, and calls the named function."""

import contextlib
import faulthandler
import json
import logging
import logging.handlers
import os
import pkgutil
import signal
import sys

from handtracker.errors import HandTrackerError
from handtracker.processes.channel import Channel, PeerGoneError
from handtracker.processes.child import SETUP_VARIABLE
from handtracker.processes.memory import Slots

FLUSH_S = 1.0


def main(target: str) -> int:
    faulthandler.enable()
    setup = json.loads(os.environ.pop(SETUP_VARIABLE))
    with contextlib.suppress(OSError):  # a service may start in a folder that it cannot enter
        os.chdir(setup["cwd"])
    # The parent's folders come last: they can be imported from, but shadow nothing.
    sys.path[:] = dict.fromkeys([*sys.path[1:], *setup["path"]])
    parent = _take_over_pipes(setup["frames"])
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: parent.stop_listening())
    logging.root.addHandler(logging.handlers.QueueHandler(parent))  # type: ignore[arg-type]
    logging.getLogger("handtracker").setLevel(setup["log_level"])
    try:
        with contextlib.suppress(PeerGoneError):
            function = pkgutil.resolve_name(target)
            while (args := parent.receive(1.0)) is None:
                pass
            function(parent, *args)
    except HandTrackerError as error:
        parent.send(error)
        return 1
    finally:
        parent.hang_up(FLUSH_S)
    return 0


def _take_over_pipes(frames: int | str | None) -> Channel:
    """Move the channel off stdin and stdout, so that nothing that a library prints can reach it."""
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "rb") as nothing:  # noqa: PTH123
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return Channel(incoming, outgoing, None if frames is None else Slots(frames, writer=True))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
