"""Functions for child processes to run, and ways to watch processes from outside."""

import ctypes
import itertools
import logging
import os
import sys
import time
from pathlib import Path

import psutil

from handtracker.errors import ConfigError
from handtracker.processes import Child

PATIENCE_S = 60
ROOT = Path(__file__).parents[2]


def eventually(condition):
    """Wait for a true value, and return it."""
    deadline_s = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline_s, "it never happened"
        time.sleep(0.01)
    return value


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def start(function, *args, **options):
    return Child(f"{__name__}:{function.__name__}", *args, **options)


def echo(parent):
    print("a stray line")
    os.write(1, b"\xff\x00 and stray bytes\n")
    logging.getLogger("handtracker.test").warning("Echoing for %s", "you")
    while True:
        if message := parent.receive(1):
            parent.send(message)


def describe(parent):
    parent.send({"cwd": Path.cwd(), "pid": os.getpid(), "modules": set(sys.modules)})


def refuse(parent):
    parent.send("last words")
    raise ConfigError("No zones.")


def paint(parent, shape, count=None):
    """Frames of one grey each, so that a torn one would show."""
    import numpy as np

    for number in itertools.islice(itertools.count(), count):
        picture = np.full(shape, number % 251, np.uint8)
        parent.send((number, picture, picture[::2, ::3].astype(np.uint16)), topic="frame")
        parent.receive()


def tidy_up(parent, path):
    try:
        parent.send("ready")
        while True:
            parent.receive(1)
    finally:
        Path(path).write_text("outputs off")


def hang(parent):
    """Block in C without letting go of the interpreter, so that no thread of ours runs."""
    parent.send("ready")
    parent.hang_up(flush_s=PATIENCE_S)
    if sys.platform == "win32":
        ctypes.PyDLL("kernel32").Sleep(600_000)
    else:
        ctypes.PyDLL(None).sleep(600)


def be_a_parent(parent, function, *args):
    child = start(function, *args, frames=True)
    child.receive(PATIENCE_S)
    parent.send(child.pid)
    time.sleep(600)
