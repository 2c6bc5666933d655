"""The process of the Modbus server. Clients can only read, at a limited rate.

pymodbus frames the messages. Its own server is not used, as it takes any number of clients and
requests, obeys diagnostic commands, and on Windows shares its port with a second monitor.
"""

import contextlib
import math
import socket
import struct
import time

from pymodbus.framer import FramerSocket
from pymodbus.pdu import DecodePDU, ExceptionResponse, ModbusPDU
from pymodbus.pdu.register_message import ReadHoldingRegistersResponse, ReadInputRegistersResponse

from handtracker.errors import OutputError
from handtracker.outputs.registers import COUNT, Registers
from handtracker.processes import Channel
from handtracker.processes.channel import start_thread
from handtracker.processes.memory import Handle
from handtracker.wording import Wording

MAX_CLIENTS = 16
PAUSE_S = 0.005  # after each connection and each answer, so that a flood takes no core
IDLE_S = 5.0  # a client that is silent for this long may lose its place to a new one
LISTEN_S = 0.1
MAX_FRAME_BYTES = 260
ILLEGAL_FUNCTION, ILLEGAL_ADDRESS, ILLEGAL_VALUE = 1, 2, 3
_READS = {3: ReadHoldingRegistersResponse, 4: ReadInputRegistersResponse}
_SPAN = struct.Struct(">HH")  # the first register, and how many
_FRAMER = FramerSocket(DecodePDU(True))


def serve(parent: Channel, host: str, port: int, handle: Handle) -> None:
    """Accept clients, and keep telling the parent that the server is alive, until it goes."""
    registers, clients = Registers(handle), list[Client]()
    with _listen(host, port) as listener:
        listener.settimeout(LISTEN_S)
        while True:
            parent.send("listening", topic="life")
            parent.receive(PAUSE_S)
            with contextlib.suppress(OSError):
                connection, _ = listener.accept()
                clients = _with_room([client for client in clients if client.connected])
                if len(clients) < MAX_CLIENTS:
                    clients.append(Client(connection, registers))
                else:
                    connection.close()


class Client:
    """One connection, served on its own thread so that a hung client delays no other."""

    def __init__(self, connection: socket.socket, registers: Registers) -> None:
        self.connected = True
        self.asked_at_s = -math.inf
        self._connection = connection
        start_thread(self._answer_all, registers)

    def drop(self) -> None:
        with contextlib.suppress(OSError):
            self._connection.shutdown(socket.SHUT_RDWR)

    def _answer_all(self, registers: Registers) -> None:
        with contextlib.suppress(OSError), self._connection as connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with connection.makefile("rb") as stream:
                while len(header := stream.read(6)) == 6:
                    _, protocol, length = struct.unpack(">HHH", header)
                    if protocol or not 2 <= length <= MAX_FRAME_BYTES - 6:
                        break  # not Modbus
                    _, unit, transaction, request = _FRAMER.decode(header + stream.read(length))
                    if not request:
                        break
                    self.asked_at_s = time.monotonic()
                    reply = _answer(request, registers)
                    reply.dev_id, reply.transaction_id = unit, transaction
                    connection.sendall(_FRAMER.buildFrame(reply))
                    time.sleep(PAUSE_S)
        self.connected = False


def _answer(request: bytes, registers: Registers) -> ModbusPDU:
    function, span = request[0], request[1:]
    if function not in _READS:
        return ExceptionResponse(function, ILLEGAL_FUNCTION)
    first, count = _SPAN.unpack(span) if len(span) == _SPAN.size else (0, 0)
    if not 1 <= count <= 125:
        return ExceptionResponse(function, ILLEGAL_VALUE)
    if first + count > COUNT:
        return ExceptionResponse(function, ILLEGAL_ADDRESS)
    return _READS[function](registers=registers.read()[first : first + count])


def _with_room(clients: list[Client]) -> list[Client]:
    """If the list is full, drop an idle client, such as the old connection of a restarted PLC."""
    if len(clients) >= MAX_CLIENTS:
        idlest = min(clients, key=lambda client: client.asked_at_s)
        if time.monotonic() - idlest.asked_at_s > IDLE_S:
            idlest.drop()
            clients.remove(idlest)
    return clients


def _listen(host: str, port: int) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        return socket.create_server(address, family=family)
    except OSError as error:
        raise OutputError(
            Wording(
                "Cannot serve Modbus on {host} port {port} ({reason}): give an address of this "
                "computer, and a free port above 1023.",
                host=host,
                port=port,
                reason=str(error.strerror).partition(" (while")[0],
            )
        ) from None
