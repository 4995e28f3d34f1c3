"""What a hook and a warm server say to each other, in this order:

server: READY
hook:   its identity, folder, host variables, arguments and payload
server: the answer, and whether anything is to be noted as sent
hook:   TAKEN
server: KEPT, once that is written

Either end may hang up before TAKEN, and then nothing has happened.
"""

import _socket
import marshal
import time

TYPE_CHECKING = False  # `typing` costs a third of an interpreter start
if TYPE_CHECKING:
    from typing import Any

READY = "ready"
TAKEN = "taken"
KEPT = "kept"
_HEAD_SIZE = 4


def send(connection: _socket.socket, message: "Any", seconds: float) -> None:
    body = marshal.dumps(message)
    connection.settimeout(seconds)
    connection.sendall(len(body).to_bytes(_HEAD_SIZE) + body)


def _read(connection: _socket.socket, size: int, deadline: float) -> bytearray:
    received = bytearray()
    while len(received) < size:
        connection.settimeout(max(0, deadline - time.monotonic()))
        more = connection.recv(min(size - len(received), 1 << 20))
        if not more:
            raise ConnectionResetError
        received += more
    return received


def receive(connection: _socket.socket, seconds: float) -> "Any":
    """Raises OSError when the other end hangs up, or takes longer."""
    deadline = time.monotonic() + seconds
    size = int.from_bytes(_read(connection, _HEAD_SIZE, deadline))
    return marshal.loads(_read(connection, size, deadline))
