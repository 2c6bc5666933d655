"""Wrappers for two parts of PyQt whose type stubs disagree with the library."""

from collections.abc import Callable
from typing import Any

from PyQt6.QtCore import QObject, QTimer, pyqtSignal

Signal: Any = pyqtSignal


def repeat(call: Callable[[], object], every_ms: int, owner: QObject) -> QTimer:
    timer = QTimer(owner)
    timer.timeout.connect(call)
    timer.start(every_ms)
    return timer
