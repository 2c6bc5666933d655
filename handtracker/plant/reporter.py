"""The interface of every reporter."""

from collections.abc import Mapping
from typing import Any, Protocol

Json = Mapping[str, Any]


class Reporter(Protocol):
    problem: str | None

    def status(self, status: Json) -> None: ...

    def event(self, event: Json) -> None: ...

    def close(self) -> None: ...
