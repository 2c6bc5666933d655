"""Runs Python programs as a user would: with no display, or on an X server of our own."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

TIMEOUT_S = 150


def environment(**variables):
    unset = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM", "QT_QPA_PLATFORM_PLUGIN_PATH")
    return {name: value for name, value in os.environ.items() if name not in unset} | variables


def run_python(*arguments, cwd=None, **variables):
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        env=environment(**variables),
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=TIMEOUT_S,
    )


@contextmanager
def x_server():
    """Yields the value for DISPLAY."""
    if not shutil.which("Xvfb"):
        pytest.skip("Xvfb is not installed")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1366x768x24", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            yield f":{int(server.stdout.readline())}"
        finally:
            server.terminate()
