"""What a PLC reads, through mbpoll and a client of our own, and what no client can do."""

import contextlib
import math
import re
import shutil
import socket
import subprocess
import threading
import time

import psutil
import pytest

from handtracker.config import parse_config
from handtracker.errors import OutputError
from handtracker.outputs import Outputs
from handtracker.outputs.registers import PlcStatus
from tests.support.children import eventually
from tests.support.modbus_client import READ_ALL, ModbusClient
from tests.support.outputs import Loop
from tests.support.plc import Plc, free_port

ZONES = "".join(
    f'[[zones]]\nname = "z{index}"\ndetect = "hands"\npolygon = [[0, 0], [1, 0], [0, 1]]\n'
    for index in range(18)
)
RUN = {"permit": True, "state": "clear", "zones": ["z0", "z2", "z17"]}
RUNNING = [1, 5, 1234, 60, 0b101, 0b10]
ZEROS = [0] * 6


def config(port, wires="", host="127.0.0.1"):
    return f'{ZONES}{wires}\n[modbus_server]\nhost = "{host}"\nport = {port}\n'


@pytest.fixture(scope="module")
def station():
    """Its permit is a coil of a slow PLC, so that there is time to read between word and deed."""
    port = free_port()
    with Plc(delay_s=0.03) as plc, Loop(config(port, plc.toml(permit=0)), serve=True) as loop:
        loop.measured = {"judged": True, "nearest_mm": 1234.9, "speed_percent": 60}
        loop.plc, loop.port = plc, port
        yield loop


@pytest.fixture
def client(station):
    with ModbusClient(station.port) as client:
        run(station, client)
        yield client


def run(station, client):
    def running():
        station.ask(**RUN)
        return client.read()[1:] == RUNNING

    eventually(running)


def test_mbpoll_reads_the_map_as_input_and_holding_registers_and_cannot_write(station, client):
    def mbpoll(*arguments):
        command = ["mbpoll", "-1", "-0", "-r", "0", "-o", "10", "-p", str(station.port)]
        return subprocess.run([*command, *arguments], capture_output=True, text=True)

    def read(table):
        lines = mbpoll("-t", table, "-c", "7", "127.0.0.1").stdout
        return [int(value) for value in re.findall(r"^\[\d\]:\s+(\d+)", lines, re.MULTILINE)]

    if not shutil.which("mbpoll"):
        pytest.skip("needs mbpoll")
    inputs, holding = read("3"), read("4")
    assert inputs[1:] == holding[1:] == RUNNING
    eventually(lambda: read("3")[0] > inputs[0])
    assert "Illegal function" in mbpoll("-t", "4", "127.0.0.1", "9").stderr


def test_only_reads_within_the_map_are_answered(client):
    refusals = {
        "05 0000 ff00": "8501",
        "06 0001 0001": "8601",
        "10 0001 0001 02 0001": "9001",
        "16 0001 ffff 0001": "9601",
        "17 0000 0001 0001 0001 02 0001": "9701",
        "08 0004 0000": "8801",  # "listen only" would silence it for everybody
        "03 0006 0002": "8302",
        "03 0000 0000": "8303",
        "04 00": "8403",
    }
    assert {request: client.ask(request) for request in refusals} == refusals
    assert client.ask("03 0003 0002", unit=255) == "030404d2003c"


def test_the_permit_is_read_only_while_the_wire_has_it(station, client):
    writes, seen = station.plc.writes, []
    for permit in (False, True) * 3:
        station.ask(**RUN if permit else {"state": "stop"})
        while not seen or seen[-1][2][1] != permit or writes[-1][2] != permit:
            asked_s, values = time.monotonic(), client.read()
            seen.append((asked_s, time.monotonic(), values))
    for asked_s, answered_s, (_, permit, state, _, speed, *_) in seen:
        before = [on for at_s, _, on in writes if at_s <= asked_s][-1]
        during = [on for at_s, _, on in writes if asked_s < at_s <= answered_s]
        assert (permit, state, speed) in ((0, 0, 0), (0, 1, 0), (1, 5, 60))
        assert not permit or before or any(during)


def test_clients_that_hang_flood_or_babble_keep_neither_the_plc_nor_a_stop_waiting(station, client):
    def flood(connection):
        with contextlib.suppress(OSError):
            while True:
                connection.sendall(READ_ALL * 1000)  # and it never reads

    with contextlib.ExitStack() as stack:
        others = [stack.enter_context(ModbusClient(station.port)) for _ in range(24)]
        for other in others[-8:-4]:
            threading.Thread(target=flood, args=[other.socket], daemon=True).start()
            stack.callback(other.socket.shutdown, socket.SHUT_RDWR)
        others[-1].socket.sendall(READ_ALL[:9])
        others[-2].socket.sendall(b"GET / ")
        assert others[-2].socket.recv(1) == others[0].socket.recv(1) == b""  # both are dropped
        run(station, client)
        station.ask(state="stop")
        eventually(lambda: station.plc.levels[0][-1] is False)
        assert client.read()[1] == 0
        with ModbusClient(station.port) as newcomer:
            assert newcomer.read()[1] == 0


def test_all_is_zero_when_the_loop_and_the_output_process_both_hang():
    def running():
        outputs.poll()
        outputs.set(until_s=math.inf, **RUN)
        return client.read()[1]

    port = free_port()
    with Outputs(parse_config(config(port)), serve=True) as outputs, ModbusClient(port) as client:
        assert client.read() == [0, *ZEROS]
        keeper = psutil.Process(outputs.wait_until_ready().pid)
        outputs.show(judged=True, nearest_mm=math.inf, speed_percent=100)
        eventually(running)
        keeper.suspend()
        time.sleep(0.2)  # the longest lease
        assert client.read() == [1, *ZEROS]
        keeper.resume()
    with pytest.raises(ConnectionRefusedError):
        ModbusClient(port)


def test_a_server_that_dies_is_replaced_and_the_wire_keeps_its_permit(station, client):
    levels = list(station.plc.levels[0])
    children = psutil.Process().children()
    next(child for child in children if "modbus_server" in "".join(child.cmdline())).kill()
    eventually(lambda: station.state.server_down)
    eventually(lambda: not station.state.server_down)
    with ModbusClient(station.port) as again:
        assert again.read()[1:] == RUNNING
    assert station.plc.levels[0] == levels


def test_a_second_monitor_on_the_port_is_refused(station):
    with pytest.raises(OutputError, match=f"Cannot serve Modbus on 127.0.0.1 port {station.port}"):
        Outputs(parse_config(config(station.port)), serve=True)


def test_a_simulation_that_leaves_the_wires_off_shows_zeros_and_only_to_this_computer(station):
    port = free_port()
    text = config(port, station.plc.toml(permit=1), host="127.0.0.2")
    with Loop(text, drive=False, serve=True) as loop, ModbusClient(port) as client:
        loop.ask(**RUN)
        loop.measured = station.measured
        eventually(lambda: client.read()[0] > 5)
        assert client.read()[1:] == ZEROS


@pytest.mark.parametrize(
    ("state", "nearest_mm", "read"),
    [("clear", math.inf, 65535), ("clear", 1e6, 65535), ("clear", math.nan, 0), ("fault", 900, 0)],
)
def test_an_unknown_distance_never_reads_as_far(state, nearest_mm, read):
    registers = PlcStatus(frames=65537, state=state, nearest_mm=nearest_mm).registers(wired=True)
    assert (registers[0], registers[3]) == (1, read)
