"""Two simulated cameras guard one press, through faults in each. Exits with 1 on a breach.

Run it from the project's root, with Debian's mbpoll installed:
python -m scripts.benchmarks.cell FOLDER --minutes 30

FOLDER keeps the config, journal and clips, and gets the report and the last clips as MP4 files.
"""

import argparse
import contextlib
import itertools
import os
import random
import re
import socket
import statistics
import subprocess
import sys
import time
from collections import Counter, deque
from dataclasses import replace
from functools import partial
from pathlib import Path

import psutil

from handtracker.config import load_config
from handtracker.monitor import MonitorProcess
from handtracker.outputs.sim_wires import SimWires
from handtracker.processes.channel import start_thread
from handtracker.station.cameras import choose_cameras
from tests.support.children import is_gone
from tests.support.monitor import wait_for
from tests.support.plc import free_port

CAMERAS = ("left", "right")
HARMS = {"kill": psutil.Process.kill, "stop": psutil.Process.suspend}
KINDS = ("resource_locker", "link_lost", "hang", "segfault", "frozen_frame", "unplug", *HARMS)
CLIPS_MB, JOURNAL_MB = 300, 20
MAX_GROWTH_MB = 50
CONFIG = """\
version = 1

[safety]
reset = "cycle"
clear_ms = 300
min_object_mm = 45
max_frame_age_ms = {age_ms}
max_hands_age_ms = {hands_ms}
machine_stop_ms = 60
accept = ["slow_frames", "too_near"]  # this tries faults: the press has no room for a PLC's timer

[journal]
max_mb = {journal_mb}
clips_mb = {clips_mb}

[modbus_server]
port = {port}

[[cameras]]
name = "left"
source = "sim:press/left"
mode = "edge"
lm_model = "lite"
step_down = false

[[cameras]]
name = "right"
source = "sim:press/right"
mode = "edge"
lm_model = "lite"
step_down = false

[[hazards]]
camera = "left"
outline_mm = [[-620, -120], [-440, -120], [-440, -40], [-620, -40]]

[[hazards]]
camera = "right"
outline_mm = [[-620, -100], [-440, -100], [-440, 120], [-620, 120]]

[[guards]]
camera = "left"
line_mm = [[-700, -120], [-700, 130], [500, 130]]

[[guards]]
camera = "left"
line_mm = [[-700, -120], [500, -120]]
covered_by = "right"

[[guards]]
camera = "right"
line_mm = [[-700, 120], [-700, -130], [500, -130]]

[[guards]]
camera = "right"
line_mm = [[-700, 120], [500, 120]]
covered_by = "left"

[[zones]]
name = "front left"
camera = "left"
sets = ["closing"]
outline_mm = [[-640, -220], [500, -220], [500, 130], [-640, 130]]
height_mm = 600

[[zones]]
name = "front right"
camera = "right"
sets = ["closing"]
outline_mm = [[-640, -130], [500, -130], [500, 220], [-640, 220]]
height_mm = 600

[[zones]]
name = "bin"
camera = "left"
level = "ignore"
outline_mm = [[-650, -20], [-450, -20], [-450, 130], [-650, 130]]
height_mm = 150
""" + "".join(
    f'\n[[inputs]]\nsignal = {signal}\ndriver = "gpiozero"\npin = {pin}\n'
    for pin, signal in enumerate(
        ('"reset"', '"at_rest"', '"set"\nset = "closing"', '"set"\nset = "opening"'), 22
    )
)


class Witness:
    """mbpoll reads the permit through a relay of ours, which looks at the wire around each read.

    A permit is false if the wire was off both just before the request and just after the reply.
    """

    def __init__(self, wires: SimWires, port: int) -> None:
        self.reads: Counter[tuple[bool, bool]] = Counter()
        """By what mbpoll printed, and whether the wire had the permit."""
        self.strokes = 0
        self._wires, self._port = wires, port
        self._on_wire: deque[bool] = deque()
        self._door = socket.create_server(("127.0.0.1", 0))
        command = f"mbpoll -0 -t 3 -r 1 -l 11 -o 10 -p {self._door.getsockname()[1]} 127.0.0.1"
        self.mbpoll = subprocess.Popen(command.split(), stdout=subprocess.PIPE, text=True)
        self._relayer = start_thread(self._relay)
        self._reader = start_thread(self._read)

    @property
    def listening(self) -> bool:
        return self._relayer.is_alive()

    def close(self) -> None:
        self.mbpoll.terminate()
        self._reader.join()
        self._door.close()

    def _relay(self) -> None:
        was_opening = False
        with (
            contextlib.suppress(OSError),
            self._door.accept()[0] as client,
            socket.socket() as server,
        ):
            server.connect(("127.0.0.1", self._port))
            while request := client.recv(256):
                before = self._wires["permit"]
                server.sendall(request)
                if not (reply := server.recv(256)):
                    return
                self._on_wire.append(before or self._wires["permit"])
                client.sendall(reply)
                opening = self._wires["set:opening"]
                self.strokes, was_opening = self.strokes + (opening > was_opening), opening

    def _read(self) -> None:
        for line in self.mbpoll.stdout or ():
            if found := re.match(r"\[1\]:\s+(\d+)", line):
                self.reads[found[1] != "0", self._on_wire.popleft()] += 1


class Cell:
    def __init__(self, monitor: MonitorProcess, folder: Path, limit_s: float) -> None:
        self.monitor, self.folder, self._limit_s = monitor, folder, limit_s
        self.breaches: list[str] = []
        self.times_ms: dict[str, list[tuple[float, float]]] = {kind: [] for kind in KINDS}
        """To the permit's drop, and to the camera's return."""
        self.footprints: list[tuple[float, float, float]] = []
        """In MB: the monitor's own memory, that of all processes, and the folder."""
        self.wait_for = partial(wait_for, monitor)
        self.wait_for(lambda: monitor.status.camera == "running", "the cameras")
        self.wires = SimWires(next(folder.glob("tmp/handtracker-*/wires")))

    def family(self) -> list[psutil.Process]:
        monitor = psutil.Process(self.monitor.pid)
        return [monitor, *monitor.children(recursive=True)]

    def measure(self) -> None:
        with contextlib.suppress(psutil.NoSuchProcess, FileNotFoundError):
            memory = [process.memory_full_info().pss / 1e6 for process in self.family()]
            disk = sum(path.stat().st_size for path in self.folder.rglob("*")) / 1e6
            self.footprints.append((memory[0], sum(memory), disk))

    def suffer(self, camera: str, kind: str) -> None:
        self.wait_for(lambda: self.wires["permit"], "the permit")
        before, struck_s = self.monitor.status, time.monotonic()
        pid, (other,) = before.pids[f"camera:{camera}"], set(CAMERAS) - {camera}
        if kind in HARMS:
            HARMS[kind](psutil.Process(pid))
        else:
            with (self.folder / f"{camera}.faults").open("a") as file:
                print(f"{kind}@{struck_s}", file=file)
        on_s, named = struck_s, False

        def is_back() -> bool:
            nonlocal on_s, named
            status = self.monitor.status
            named |= any(cause.split(":")[1:2] == [camera] for cause in status.causes)
            replaced = status.pids[f"camera:{camera}"] not in (None, pid)
            back = replaced and status.cameras[camera].health == "running"
            on_s = time.monotonic() if self.wires["permit"] and not back else on_s
            return back

        self.wait_for(is_back, f"{camera} after {kind}")
        self.times_ms[kind].append((1000 * (on_s - struck_s), 1000 * (time.monotonic() - struck_s)))
        was, now = before.cameras[other], self.monitor.status.cameras[other]
        wrongs = {
            f"the permit stayed on for {on_s - struck_s:.2f} s": on_s - struck_s > self._limit_s,
            "no cause named the camera": not named,
            f"{other} was restarted too": now.restarts != was.restarts,
            f"{other} stood still": now.frame == was.frame,
        }
        self.breaches += [f"{kind} in {camera}: {wrong}" for wrong in wrongs if wrongs[wrong]]


def handtracker(*arguments: object) -> None:
    command = [sys.executable, "-m", "handtracker", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def commission(folder: Path, age_ms: int) -> Path:
    (folder / "tmp").mkdir(parents=True)
    limits = {"age_ms": age_ms, "hands_ms": 4 * age_ms, "journal_mb": JOURNAL_MB}
    path = folder / "press.toml"
    path.write_text(CONFIG.format(**limits, clips_mb=CLIPS_MB, port=free_port()))
    handtracker("teach", path, "--cycle")
    return path


def report(cell: Cell, witness: Witness) -> list[str]:
    print(f"\n{'median / worst, ms':<20}{'faults':>7}{'permit off':>15}{'camera back':>15}")
    for kind, times_ms in cell.times_ms.items():
        spreads = (
            f"{statistics.median(t):.0f} / {max(t):.0f}" for t in zip(*times_ms, strict=True)
        )
        print(f"{kind:<20}{len(times_ms):>7}", *(f"{spread:>14}" for spread in spreads))
    # Memory rises and falls with each clip, so thirds of the run are compared by their medians.
    third = max(len(cell.footprints) // 3, 1)
    print(f"\n{'MB':<20}{'first third':>12}{'last third':>12}{'most':>8}")
    breaches = []
    for name, sizes in zip(
        ("monitor", "all processes", "disk"), zip(*cell.footprints, strict=True), strict=True
    ):
        first, last = statistics.median(sizes[:third]), statistics.median(sizes[-third:])
        print(f"{name:<20}{first:>12.0f}{last:>12.0f}{max(sizes):>8.0f}")
        if name == "disk" and max(sizes) > 1.5 * (CLIPS_MB + JOURNAL_MB):  # with clips under way
            breaches.append(f"the disk held {max(sizes):.0f} MB")
        elif name != "disk" and last > first + max(MAX_GROWTH_MB, first / 10):
            breaches.append(f"the memory of {name} grew from {first:.0f} to {last:.0f} MB")
    reads = witness.reads
    print(
        f"\n{witness.strokes} strokes. mbpoll read {reads.total()} times: "
        f"{reads[True, True]} permits that the wire had, {reads[True, False]} that it had not; "
        f"{reads[False, True]} times none while the wire had it."
    )
    wrongs = {
        "mbpoll read a permit that the wire did not have": reads[True, False],
        "mbpoll never read a permit": not reads[True, True],
        "the press never ran": not witness.strokes,
    }
    return breaches + [wrong for wrong in wrongs if wrongs[wrong]]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="a new one")
    add("--minutes", type=float, default=30)
    add("--every-s", type=float, default=15, help="from a camera's return to the next fault")
    add("--max-frame-age-ms", type=int, default=250, help="raise it on a busy computer")
    add("--seed", type=int, default=0)
    args = parser.parse_args()
    if (folder := args.folder.resolve()).exists():
        parser.error(f"{folder} exists: name a new folder")
    path, dice = commission(folder, args.max_frame_age_ms), random.Random(args.seed)
    config = load_config(path)
    assert config.modbus_server
    cameras = choose_cameras(config, None)
    for name, settings in cameras.items():
        (faults := folder / f"{name}.faults").touch()
        cameras[name] = replace(settings, sim_faults=(f"@{faults}",))
    os.environ["TMPDIR"] = str(folder / "tmp")  # where the simulated wires then are
    pairs = list(itertools.product(CAMERAS, KINDS))
    with MonitorProcess(path, cameras) as monitor:
        cell = Cell(monitor, folder, limit_s=args.max_frame_age_ms / 1000 + 0.05)
        cell.wait_for(lambda: cell.wires["permit"], "the first permit")
        with contextlib.closing(Witness(cell.wires, config.modbus_server.port)) as witness:
            end_s = time.monotonic() + 60 * args.minutes
            for camera, kind in itertools.cycle(dice.sample(pairs, len(pairs))):
                time.sleep(args.every_s * dice.uniform(0.5, 1.5))
                cell.measure()
                if time.monotonic() > end_s:
                    break
                cell.suffer(camera, kind)
                print(camera, kind, f"{len(cell.breaches)} breaches so far", file=sys.stderr)
            if not witness.listening:
                cell.breaches.append("the Modbus server hung up on mbpoll")
        family, response = cell.family(), monitor.status.response
    breaches = cell.breaches + report(cell, witness)
    breaches += [f"process {process.pid} stayed" for process in family if not is_gone(process)]
    if response:
        print(f"Capture to wire: median {response.median_ms:.0f}, worst {response.worst_ms:.0f} ms")
    handtracker("report", path, "--since", "1d", "-o", folder / "report.html")
    handtracker("events", path, "--limit", 20, "--clips", folder / "films")
    print(*(f"BREACH: {breach}" for breach in breaches), sep="\n")
    print(f"{len(breaches)} breaches. Look at report.html and films/ in {folder}")
    return 1 if breaches else 0


if __name__ == "__main__":
    sys.exit(main())
