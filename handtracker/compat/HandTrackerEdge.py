# ruff: noqa: N999  (scripts import it by this name)
"""Edge mode, on an OAK or its simulation. A file or a webcam is tracked on the computer."""

import os
from dataclasses import dataclass
from typing import Any

from handtracker.cameras.sources.names import default_mode
from handtracker.compat import HandTracker as host  # noqa: N813


@dataclass(eq=False, kw_only=True)
class HandTracker(host.HandTracker):
    solo: bool = True
    pp_model: str | os.PathLike[str] | None = None
    use_same_image: bool = True

    def _options(self) -> dict[str, Any]:
        on_oak = default_mode(self.source) != "cpu"
        return super()._options() | ({"mode": "edge"} if on_oak else {})
