"""A real pymodbus server on loopback, which notes every coil that is written."""

import asyncio
import socket
import threading
from collections import defaultdict

from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

WRITE_COIL = 5


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Plc:
    """Unit 1, with 16 coils and 16 discrete inputs, of which `high_inputs` are high."""

    def __init__(self, high_inputs=()):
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
        server = ModbusTcpServer(device, address=("127.0.0.1", self.port), trace_pdu=self._note)
        await server.serve_forever(background=True)
        return server

    def _note(self, sending, pdu):
        if sending and pdu.function_code == WRITE_COIL:
            levels = self.levels[pdu.address]
            if levels[-1:] != [pdu.bits[0]]:
                levels.append(pdu.bits[0])
        return pdu
