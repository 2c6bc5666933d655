"""Whether Modbus clients delay a stop, or ever read a permit that the relay does not have.

Run it from the project's root, on Linux: python -m scripts.benchmarks.modbus
"""

import argparse
import bisect
import contextlib
import json
import multiprocessing
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from handtracker.commissioning.example import example_config
from handtracker.processes.channel import start_thread
from tests.support.modbus_client import READ_ALL, ModbusClient
from tests.support.plc import free_port
from tests.support.relay import Relay

FLOODERS = 12
SAFETY = '[safety]\nmax_hands_age_ms = 5000\naccept = ["no_heartbeat"]\n'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    seconds = parser.parse_args().seconds
    for flooded in (False, True):
        print("With a flood:" if flooded else "With one PLC:", trial(seconds, flooded))


def trial(seconds: float, flooded: bool) -> str:
    port = free_port()
    with Relay() as relay, tempfile.TemporaryDirectory() as folder:
        config, lines = example_config("sim:bench", Path(folder)), Path(folder, "status.jsonl")
        tables = config.read_text().replace("[safety]\n", SAFETY)
        config.write_text(f"{tables}{relay.toml(permit=1)}[modbus_server]\nport = {port}\n")
        command = [sys.executable, "-m", "handtracker", "monitor", str(config), "--cpu"]
        command += ["--headless", "--jsonl", "--drive-outputs"]
        with lines.open("w") as out, contextlib.ExitStack() as stack:
            monitor = stack.enter_context(subprocess.Popen(command, stdout=out))
            stack.callback(monitor.terminate)
            relay.wait_for(1, True)
            plc = stack.enter_context(ModbusClient(port))
            family = psutil.Process(monitor.pid).children()
            server = next(each for each in family if "modbus_server" in each.cmdline()[-1])
            server.cpu_percent()
            reads = [read(plc, relay)]
            if flooded:
                crowd = multiprocessing.get_context("spawn").Process(target=flood, args=[port])
                crowd.start()
                stack.callback(crowd.kill)
            while reads[-1][1] < reads[0][0] + seconds:
                reads.append(read(plc, relay))
            cpu, changes = server.cpu_percent(), relay.changes(1)
            response = json.loads(lines.read_text().split("\n")[-2])["response"]
    wrong = sum(permit and not was_on(changes, *span) for *span, permit in reads)
    return (
        f"{len(reads)} reads over {len(changes) // 2} stops, {wrong} with a permit that the relay "
        f"lacked. Capture to output: median {response['median_ms']:.0f} ms, worst "
        f"{response['worst_ms']:.0f} ms; of that, decision to output {response['write_ms']:.0f} ms "
        f"at worst. The server took {cpu:.0f}% of a core."
    )


def read(plc: ModbusClient, relay: Relay) -> tuple[float, float, int]:
    asked_s, permit = time.monotonic(), plc.read()[1]
    relay.is_on()  # it dates a command as it takes it in, and its own thread may be late
    return asked_s, time.monotonic(), permit


def was_on(changes: list[tuple[float, bool]], start_s: float, end_s: float) -> bool:
    """At any moment of that time."""
    first, last = (bisect.bisect(changes, (moment_s, True)) for moment_s in (start_s, end_s))
    return any(on for _, on in changes[first - 1 : last])


def flood(port: int) -> None:
    """Clients that ask without pause, and one that connects without end."""

    def ask(connection: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while True:
                connection.sendall(READ_ALL * 100)

    def drain(connection: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while connection.recv(65536):
                time.sleep(0.1)

    for _ in range(FLOODERS):
        connection = ModbusClient(port).socket
        start_thread(ask, connection)
        start_thread(drain, connection)
    while True:
        with contextlib.suppress(OSError), ModbusClient(port):
            time.sleep(0.002)


if __name__ == "__main__":
    main()
