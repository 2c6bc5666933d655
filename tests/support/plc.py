"""A real pymodbus server on loopback, which notes every coil that is written."""

import asyncio
import ctypes
import socket
import struct
import threading
import time
from collections import defaultdict

from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

WRITE_COIL = 5
SO_ATTACH_FILTER = 26
BPF_RETURN = 6


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Plc:
    """Unit 1, with 16 coils and 16 discrete inputs, of which `high_inputs` are high.

    It takes `delay_s` over each request, and passes each reply's bytes through `tamper`.
    """

    def __init__(self, high_inputs=(), delay_s=0.0, tamper=lambda reply: reply):
        self.delay_s, self.tamper = delay_s, tamper
        self.writes = []
        """Repeats included: (monotonic time, address, level)."""
        self.port = free_port()
        self.levels = defaultdict(list)
        self._inputs = [address in high_inputs for address in range(16)]
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.start()

    def start(self):
        self._server = self._await(self._serve())

    def stop(self):
        self._await(self._server.shutdown())

    def toml(self, table="outputs", **addresses):
        """The tables for such as `permit=0, permit_pulse=1`."""
        return "".join(
            f'\n[[{table}]]\nsignal = "{signal}"\ndriver = "modbus"\nhost = "127.0.0.1"\n'
            f"port = {self.port}\naddress = {address}\n"
            for signal, address in addresses.items()
        )

    def link(self, up):
        """Pull or replace its cable: Linux drops every packet that comes to its sockets."""
        self._await(self._keep_bytes(0xFFFFFFFF if up else 0))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _await(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(60)

    async def _serve(self):
        coils = [SimData(0, values=[False] * 16, datatype=DataType.BITS)]
        inputs = [SimData(0, values=self._inputs, datatype=DataType.BITS)]
        registers = [[SimData(0, datatype=DataType.REGISTERS)] for _ in range(2)]
        device = SimDevice(1, simdata=(coils, inputs, *registers))
        server = ModbusTcpServer(
            device,
            address=("127.0.0.1", self.port),
            trace_pdu=self._note,
            trace_packet=lambda sending, data: self.tamper(data) if sending else data,
        )
        await server.serve_forever(background=True)
        return server

    async def _keep_bytes(self, count):
        program = ctypes.create_string_buffer(struct.pack("HBBI", BPF_RETURN, 0, 0, count))
        option = struct.pack("HP", 1, ctypes.addressof(program))
        links = [link.transport for link in self._server.active_connections.values()]
        connected = [link.get_extra_info("socket") for link in links if link]
        for each in (*self._server.transport.sockets, *connected):
            each.setsockopt(socket.SOL_SOCKET, SO_ATTACH_FILTER, option)

    def _note(self, sending, pdu):
        if not sending:
            time.sleep(self.delay_s)
        elif pdu.function_code == WRITE_COIL:
            self.writes.append((time.monotonic(), pdu.address, pdu.bits[0]))
            levels = self.levels[pdu.address]
            if levels[-1:] != [pdu.bits[0]]:
                levels.append(pdu.bits[0])
        return pdu
