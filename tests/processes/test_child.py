import gc
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from handtracker.errors import ConfigError
from handtracker.processes import PeerGoneError
from tests.support import children
from tests.support.children import PATIENCE_S, eventually, is_gone, start

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


def all_messages(child):
    try:
        while True:
            yield child.receive(PATIENCE_S)
    except PeerGoneError:
        return


def test_printing_reaches_neither_the_channel_nor_our_output(capfd, caplog, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("print('before our code runs', end='')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with start(children.echo) as child:
        for number in range(1, 50):
            child.send({"number": number})
        assert [child.receive(PATIENCE_S)["number"] for _ in range(1, 50)] == list(range(1, 50))
    assert "a stray line" in child.output
    assert capfd.readouterr().out == ""
    assert "Echoing for you" in caplog.messages


def test_the_working_folder_is_kept_but_shadows_nothing(tmp_path, monkeypatch):
    for name in ("handtracker", "json", "pickle", "psutil"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit(9)")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", ["", *sys.path])
    with start(children.describe) as child:
        found = child.receive(PATIENCE_S)
    assert found["cwd"] == tmp_path
    assert found["pid"] == child.pid
    assert "numpy" not in found["modules"]


def test_an_error_comes_after_the_messages_before_it():
    with start(children.refuse) as child:
        assert child.receive(PATIENCE_S) == "last words"
        with pytest.raises(ConfigError, match="No zones"):
            child.receive(PATIENCE_S)
        with pytest.raises(PeerGoneError):
            child.receive(PATIENCE_S)


def test_a_stopped_child_blocks_nothing_and_then_gets_the_newest():
    with start(children.echo) as child:
        psutil.Process(child.pid).suspend()
        for number in range(200):
            child.send((number, bytes(200_000)), topic="lease")
        assert child.receive(0.01) is None
        psutil.Process(child.pid).resume()
        numbers = [child.receive(PATIENCE_S)[0]]
        while numbers[-1] < 199:
            numbers.append(child.receive(PATIENCE_S)[0])
        assert len(numbers) <= 3
        psutil.Process(child.pid).suspend()
        child.close(grace_s=0.05)
        assert child.wait(PATIENCE_S)


@pytest.mark.parametrize("shape", [(648, 1152, 3), (9, 7, 3), (2160, 3840, 3)])
def test_frames_are_whole_and_in_order(shape):
    count = 6 if shape[0] > 2000 else 300  # the largest do not fit a slot
    with start(children.paint, shape, count, frames=True) as child:
        numbers = []
        for number, picture, depth in all_messages(child):
            assert picture.shape == shape and picture.flags.writeable
            assert picture.min() == picture.max() == depth.min() == depth.max() == number % 251
            numbers.append(number)
    assert numbers == sorted(set(numbers))
    assert numbers[-1] == count - 1


def test_a_slow_reader_gets_only_the_newest_frame():
    with start(children.paint, (64, 64, 3), 100, frames=True) as child:
        eventually(lambda: not child.connected)
        assert [number for number, *_ in all_messages(child)] == [99]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_killed_children_leave_nothing():
    def held():
        mappings = Path("/proc/self/maps").read_text().count("handtracker-frames")
        return psutil.Process().num_fds(), mappings, len(psutil.Process().children())

    gc.collect()
    before = held()
    for _ in range(3):
        child = start(children.paint, (480, 640, 3), frames=True)
        assert child.receive(PATIENCE_S)
        paths = [mapping.path for mapping in psutil.Process(child.pid).memory_maps()]
        assert not [path for path in paths if path.startswith("/dev/shm")]
        child.kill()
    eventually(lambda: all(now <= then for now, then in zip(held(), before, strict=True)))


@pytest.mark.parametrize("state", ["waiting", "stopped", "hung"])
def test_no_orphan_outlives_a_killed_parent(state, tmp_path):
    note = tmp_path / "note"
    work = (children.hang,) if state == "hung" else (children.tidy_up, note)
    with start(children.be_a_parent, *work) as parent:
        orphan = psutil.Process(parent.receive(PATIENCE_S))
        family = psutil.Process(parent.pid).children(recursive=True)
        if state == "stopped":
            orphan.suspend()
        parent.kill()
        eventually(lambda: all(map(is_gone, family)))
    assert orphan in family
    if state == "waiting" or (state == "stopped" and sys.platform != "win32"):
        assert note.read_text() == "outputs off"


@posix_only
def test_sigterm_ends_a_child_in_good_order(tmp_path):
    with start(children.tidy_up, tmp_path / "note") as child:
        assert child.receive(PATIENCE_S) == "ready"
        os.kill(child.pid, signal.SIGTERM)
        assert child.wait(PATIENCE_S)
    assert (child.exit_code, (tmp_path / "note").read_text()) == (0, "outputs off")


@posix_only
def test_ctrl_c_reaches_the_parent_alone():
    script = """
import os, signal
from tests.support import children
signal.signal(signal.SIGINT, lambda *_: print("interrupted"))
with children.start(children.echo) as child:
    os.killpg(0, signal.SIGINT)
    child.send("still here")
    print(child.receive(60))
"""
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=children.ROOT,
        start_new_session=True,
        capture_output=True,
        text=True,
    )
    assert done.stdout.splitlines() == ["interrupted", "still here"]
