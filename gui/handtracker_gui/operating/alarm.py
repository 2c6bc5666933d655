"""Sounds an alarm while the monitor needs a person's attention."""

import shutil
import sys
import wave
from pathlib import Path

import numpy as np
from PyQt6.QtCore import QObject, QProcess, QTemporaryDir, QTimer
from PyQt6.QtWidgets import QApplication

from handtracker.safety.causes import Reason
from handtracker.station.status import Status
from handtracker_gui.wording import STARTING_REASONS

PERIOD_MS = 1000
RATE_HZ = 22_050
# Qt's own audio needs system libraries that small computers lack, and its beep is often mute.
PLAYERS = ("paplay", "pw-play", "aplay", "afplay")
ROUTINE_REASONS = {*STARTING_REASONS, Reason.CLEARING}


class Alarm(QObject):
    """Sounds during a stop or a fault and, on a station that only warns, during a warning.

    Once silenced, it stays silent until that ends or has a new cause.
    """

    def __init__(self) -> None:
        super().__init__()
        self.enabled = True
        self._causes: set[str] = set()
        self._silenced: set[str] = set()
        self._folder = QTemporaryDir()
        self._player = QProcess(self)
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._play)

    @property
    def sounding(self) -> bool:
        return self._timer.isActive()

    def follow(self, status: Status | None) -> None:
        loud = ("warning", "fault") if status and status.warns_only else ("stop", "fault")
        if status and status.state in loud and not status.replay:
            self._causes = {c for c in status.causes if c.reason not in ROUTINE_REASONS}
        else:
            self._causes, self._silenced = set(), set()
        if not (self.enabled and self._causes - self._silenced):
            self._timer.stop()
        elif not self.sounding:
            self._timer.start(PERIOD_MS)
            self._play()

    def silence(self) -> None:
        self._silenced |= self._causes
        self._timer.stop()

    def close(self) -> None:
        self._timer.stop()
        self._player.close()

    def _play(self) -> None:
        path = Path(self._folder.filePath("alarm.wav"))
        if not path.exists():
            _write_two_tones(path)
        if sys.platform == "win32":
            import winsound

            winsound.PlaySound(str(path), winsound.SND_FILENAME | winsound.SND_ASYNC)
        elif not (player := next(filter(None, map(shutil.which, PLAYERS)), None)):
            QApplication.beep()
        elif self._player.state() == QProcess.ProcessState.NotRunning:
            self._player.start(player, [str(path)])


def _write_two_tones(path: Path) -> None:
    time_s = np.arange(RATE_HZ // 4) / RATE_HZ
    fade = np.clip(np.minimum(time_s, time_s[::-1]) * 100, 0, 1)  # or each end would click
    tones = [np.sin(2 * np.pi * pitch_hz * time_s) * fade for pitch_hz in (950, 700)]
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE_HZ, 0, "NONE", ""))
        file.writeframes((np.concatenate(tones) * 24_000).astype("<i2").tobytes())
