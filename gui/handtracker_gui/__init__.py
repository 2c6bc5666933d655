"""The PyQt6 windows. They only display and ask: every decision is made in `handtracker`."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from handtracker_gui.app import run_monitor

__all__ = ["run_monitor"]


def __getattr__(name: str) -> Any:
    # On first use only, so that the demo window does not load the whole safety engine.
    if name == "run_monitor":
        from handtracker_gui.app import run_monitor

        return run_monitor
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
