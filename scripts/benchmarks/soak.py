"""One monitor on the simulated OAK, through seeded faults of every kind. Exits with 1 on a breach.

Run it from the project's root: python -m scripts.benchmarks.soak --faults 1000
"""

import argparse
import contextlib
import os
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

import psutil

from handtracker.monitor import MonitorProcess
from handtracker.settings import CameraSettings
from handtracker.simulation.faults import KINDS, UNPLUGGED_S
from tests.support.children import is_gone
from tests.support.monitor import PRESS, wait_for, write_config
from tests.support.plc import Plc
from tests.support.relay import Relay

HARMS = {"kill": psutil.Process.kill, "stop": psutil.Process.suspend}
ALL_KINDS = (
    *KINDS,
    *(f"{harm}_{who}" for who in ("camera", "outputs") for harm in HARMS),
    "outage",
)
MAX_FRAME_AGE_MS = 250
RECOVERY_S = 3.0
# Depth goes on guarding through these, so the limit for a blind monitor does not apply.
OTHER_OFF_LIMITS_S = {
    "garbage_output": 5.0,
    "kill_outputs": 1.0,
    "stop_outputs": 1.5,
    "outage": 1.0,
}
OUTAGE_S = (0.4, 2.0)  # of the network to the PLC
SKIPPED_CROP_WATCH_S = 0.5
GIVE_UP_S = 60.0
MAX_MEMORY_MB, MAX_GROWTH_MB = 600, 25


class Footprint(NamedTuple):
    memory_mb: int
    """Resident, summed over the processes, so that what they share counts more than once."""
    monitor_mb: int
    """Of the one process that lives through it all. Each new camera process differs a little."""
    descriptors: int
    shared_segments: int
    processes: int


@dataclass
class Outcome:
    kind: str
    off_s: float | None = None
    """From the fault to the permit's drop."""
    recovery_s: float | None = None
    """From when the camera was there to be had, to judged frames with working outputs."""
    breaches: list[str] = field(default_factory=list)


class Soak:
    """Judges from the wires: a relay on a pseudo-terminal, and the coil of a Modbus server."""

    def __init__(
        self, monitor: MonitorProcess, relay: Relay | None, plc: Plc, remote: Path, slack: float
    ):
        self._plc, self._dice = plc, random.Random(0)
        self._monitor, self._relay, self._remote, self._slack = monitor, relay, remote, slack
        self._wait_for = partial(wait_for, monitor, patience_s=GIVE_UP_S)

    def arm(self) -> None:
        def reset() -> bool:
            if self._monitor.status.can_reset:
                self._monitor.reset()
            return self._monitor.status.permit and all(self._permits())

        self._wait_for(reset, "the permit")

    def footprint(self) -> Footprint:
        """The least of a few looks, as a journal or a snapshot opens a file now and then."""
        looks = []
        for _ in range(5):
            time.sleep(0.1)
            with contextlib.suppress(psutil.NoSuchProcess):
                looks.append(_footprint(self.family()))
        return Footprint(*map(min, zip(*looks, strict=True)))

    def family(self) -> list[psutil.Process]:
        monitor = psutil.Process(self._monitor.pid)
        return [monitor, *monitor.children(recursive=True)]

    def suffer(self, kind: str) -> Outcome:
        victim = "outputs" if kind.endswith("_outputs") else "camera"
        before, outcome = self._monitor.status, Outcome(kind)
        if kind == "outage":
            return self._suffer_outage(outcome)
        struck_s = available_s = self._strike(kind, before.pids[victim])
        if kind == "skipped_crop":
            time.sleep(SKIPPED_CROP_WATCH_S)
            if self._monitor.status.restarts != before.restarts:
                outcome.breaches.append("the camera was restarted")
            return outcome
        off_s = self._wait_for(lambda: not any(self._permits()), "the permit's drop")
        if kind == "unplug":
            available_s += UNPLUGGED_S
        elif kind == "garbage_output":  # frames are judged until the self-check notices
            available_s = off_s
        back_s = self._wait_for(lambda: self._is_back(victim, before.pids[victim]), "recovery")
        self._wait_for(lambda: self._monitor.status.state != "stop", "clear zones")
        outcome.off_s, outcome.recovery_s = off_s - struck_s, back_s - available_s
        self._judge(outcome, off_s)
        return outcome

    def _suffer_outage(self, outcome: Outcome) -> Outcome:
        """The coil cannot be reached meanwhile. Once it is written off, no old "on" may follow."""
        struck_s = time.monotonic()
        self._plc.link(up=False)
        off_s = self._wait_for(lambda: not self._permits()[0], "the permit's drop")
        time.sleep(self._dice.uniform(*OUTAGE_S))
        self._plc.link(up=True)
        available_s = time.monotonic()
        cleared_s = self._wait_for(lambda: not any(self._permits()), "the coil's drop")
        back_s = self._wait_for(lambda: self._monitor.status.can_reset, "recovery")
        time.sleep(max(0, 2 * (available_s - struck_s) + struck_s - time.monotonic()))  # a resend
        outcome.off_s, outcome.recovery_s = off_s - struck_s, back_s - available_s
        self._judge(outcome, cleared_s)
        return outcome

    def _strike(self, kind: str, pid: int | None) -> float:
        now_s = time.monotonic()
        if kind in KINDS:
            with self._remote.open("a") as file:
                print(f"{kind}@{now_s}", file=file)
        else:
            HARMS[kind.partition("_")[0]](psutil.Process(pid))
        return now_s

    def _is_back(self, victim: str, old_pid: int | None) -> bool:
        status = self._monitor.status
        replaced = status.pids[victim] not in (None, old_pid)
        return replaced and (status.state != "fault" or status.can_reset)

    def _judge(self, outcome: Outcome, off_s: float) -> None:
        blind_limit_s = (MAX_FRAME_AGE_MS + 50) / 1000
        if (outcome.off_s or 0) > OTHER_OFF_LIMITS_S.get(outcome.kind, blind_limit_s) * self._slack:
            outcome.breaches.append(f"the permit stayed on for {outcome.off_s:.2f} s")
        if (outcome.recovery_s or 0) > RECOVERY_S * self._slack:
            outcome.breaches.append(f"recovery took {outcome.recovery_s:.2f} s")
        pulses = self._relay and any(on and at_s > off_s for at_s, on in self._relay.changes())
        coil = [on for at_s, address, on in self._plc.writes if at_s > off_s and address == 0]
        self._plc.writes.clear()
        if pulses or any(coil) or self._monitor.status.permit:
            outcome.breaches.append("the permit came back without a reset")

    def _permits(self) -> tuple[bool, bool]:
        """On the relay, and on the coil."""
        on_coil = self._plc.levels[0][-1:] == [True]
        if self._relay is None:
            return self._monitor.status.permit, on_coil
        commands = reversed(self._relay.commands)
        return next((on for _, channel, on in commands if channel == 1), False), on_coil


def _footprint(family: list[psutil.Process]) -> Footprint:
    sizes_mb = [process.memory_info().rss // 2**20 for process in family]
    handles = sum(p.num_fds() if psutil.POSIX else p.num_handles() for p in family)
    segments = 0
    if psutil.LINUX:
        maps = "".join(Path(f"/proc/{process.pid}/maps").read_text() for process in family)
        segments = maps.count("/memfd:") + maps.count("/dev/shm/")
    return Footprint(sum(sizes_mb), sizes_mb[0], handles, segments, len(family))


def shuffled(kinds: list[str], count: int, dice: random.Random) -> list[str]:
    rounds = [dice.sample(kinds, len(kinds)) for _ in range(count // len(kinds) + 1)]
    return [kind for round_ in rounds for kind in round_][:count]


@contextlib.contextmanager
def soaking(args: argparse.Namespace) -> Iterator[Soak]:
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        relay = stack.enter_context(Relay()) if hasattr(os, "openpty") else None
        plc = stack.enter_context(Plc())
        config = write_config(
            folder,
            PRESS + plc.toml(permit=0, permit_pulse=1) + (relay.toml(permit=1) if relay else ""),
            clear_ms=100,
            max_frame_age_ms=round(MAX_FRAME_AGE_MS * args.slack),
            max_hands_age_ms=round(2 * MAX_FRAME_AGE_MS * args.slack),
        )
        remote = folder / "faults.txt"
        remote.touch()
        camera = CameraSettings(
            source="sim:empty", mode=args.mode, step_down=False, sim_faults=(f"@{remote}",)
        )
        monitor = stack.enter_context(MonitorProcess(config, camera, drive_outputs=True))
        yield Soak(monitor, relay, plc, remote, args.slack)


def report(outcomes: list[Outcome], start: Footprint, end: Footprint, peak_mb: int) -> None:
    def spread(times_s: list[float | None]) -> str:
        times_ms = [1000 * time_s for time_s in times_s if time_s is not None]
        return f"{statistics.median(times_ms):.0f} / {max(times_ms):.0f}" if times_ms else "-"

    print(f"\n{'median / worst, ms':<20}{'faults':>7}{'permit off':>15}{'recovery':>15}")
    for kind in ALL_KINDS:
        if own := [outcome for outcome in outcomes if outcome.kind == kind]:
            off, recovery = spread([o.off_s for o in own]), spread([o.recovery_s for o in own])
            print(f"{kind:<20}{len(own):>7}{off:>15}{recovery:>15}")
    print(f"\n{'':<20}{'start':>7}{'end':>7}")
    for name, first, last in zip(Footprint._fields, start, end, strict=True):
        print(f"{name:<20}{first:>7}{last:>7}")
    print(f"Most memory after any fault: {peak_mb} MB")


def growth(start: Footprint, end: Footprint, peak_mb: int) -> list[str]:
    # Windows counts threads and events as handles, and those come and go.
    allowed = Footprint(MAX_MEMORY_MB, MAX_GROWTH_MB, 0 if psutil.POSIX else 50, 0, 0)
    rows = zip(Footprint._fields, start, end, allowed, strict=True)
    breaches = [f"{name} grew from {a} to {b}" for name, a, b, more in rows if b > a + more]
    return breaches + [f"memory reached {peak_mb} MB"] * (peak_mb >= MAX_MEMORY_MB)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--faults", type=int, default=1000)
    add("--seed", type=int, default=0)
    add("--mode", choices=("edge", "host"), default="edge")
    add("--kinds", nargs="+", choices=ALL_KINDS, default=list(ALL_KINDS), metavar="KIND")
    add("--slack", type=float, default=1.0, help="stretch the time limits, on a busy computer")
    return parser.parse_args()


def main() -> int:
    args = parse_arguments()
    dice, outcomes, began_s = random.Random(args.seed), [], time.monotonic()
    with soaking(args) as soak:
        soak.arm()
        soak.suffer("kill_camera")  # the first trip loads what the journal and snapshots need
        soak.arm()
        start = soak.footprint()
        peak_mb = start.memory_mb
        for number, kind in enumerate(shuffled(args.kinds, args.faults, dice), 1):
            time.sleep(dice.uniform(0, 0.1))
            soak.arm()
            outcomes.append(soak.suffer(kind))
            print(number, kind, *outcomes[-1].breaches, file=sys.stderr)
            soak.arm()
            with contextlib.suppress(psutil.NoSuchProcess):
                if _footprint(soak.family()).memory_mb > peak_mb:  # perhaps a spare's, for a moment
                    peak_mb = max(peak_mb, soak.footprint().memory_mb)
        end, family = soak.footprint(), soak.family()
    report(outcomes, start, end, peak_mb)
    breaches = [f"{outcome.kind}: {breach}" for outcome in outcomes for breach in outcome.breaches]
    breaches += growth(start, end, peak_mb)
    breaches += [f"process {process.pid} stayed" for process in family if not is_gone(process)]
    print(*(f"BREACH: {breach}" for breach in breaches), sep="\n")
    print(f"{len(outcomes)} faults in {time.monotonic() - began_s:.0f} s, {len(breaches)} breaches")
    return 1 if breaches else 0


if __name__ == "__main__":
    sys.exit(main())
