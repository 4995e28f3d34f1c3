"""`engram agent-hook` asks the chat's MCP server, which has everything loaded, and else does the work itself.

Until then it imports only `_socket`: `socket`, `json`, `re` or `pathlib` would each cost more than the answer.

What a hook and a warm server say to each other, in this order:

server: READY
hook:   its identity, folder, host variables, arguments and payload
server: the answer, and whether anything is to be noted as sent
hook:   TAKEN
server: KEPT, once that is written

Either end may hang up before TAKEN, and then nothing has happened.
"""

import _socket
import marshal
import os
import sys
import time

from engram.hooks import address

TYPE_CHECKING = False  # `typing` costs a third of an interpreter start
if TYPE_CHECKING:
    from typing import Any

READY = "ready"
TAKEN = "taken"
KEPT = "kept"
_HEAD_SIZE = 4

_READY_SECONDS = 0.15
"""A server that runs says so at once, however busy it is."""
_ANSWER_SECONDS = 2
_KEEP_SECONDS = 1
_USAGE = """\
Usage: engram agent-hook --host HOST [--profile NAME] [--room BYTES]

  Answer one hook event of an agent host, given as JSON on standard input. `engram link` sets this up.
  --room is the most that the host takes from one reply.

Example:
  echo '{"hook_event_name": "UserPromptSubmit", "prompt": "add a migration"}' | engram agent-hook --host claude"""

Answer = tuple[str, str, int]
"""Standard output, standard error and the exit code."""


def run(arguments: list[str]) -> int:
    if "-h" in arguments or "--help" in arguments or sys.stdin.isatty():
        print(_USAGE)
        return 0
    payload = sys.stdin.buffer.read()
    answer = ask(arguments, payload)
    if answer is None:
        from engram.hooks import agent

        answer = agent.answer(arguments, payload)
    stdout, stderr, exit_code = answer
    sys.stderr.write(stderr)
    sys.stdout.write(stdout)
    return exit_code


def ask(arguments: list[str], payload: bytes) -> Answer | None:
    """None when no server answers. Nothing has then been noted as sent."""
    if not address.HAS_SOCKETS:
        return None
    try:
        identity = address.identity()
        for place in reversed(address.addresses(identity)):  # the newest chat is the least likely to be suspended
            connection = _ready_server(place)
            if connection:
                request = (identity, os.getcwd(), address.host_variables(), arguments, payload)
                return _exchange(connection, request)
    except OSError:
        return None
    return None


def _ready_server(place: str) -> _socket.socket | None:
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        connection.settimeout(_READY_SECONDS)
        connection.connect(place)
        is_ready = address.is_own(connection) and receive(connection, _READY_SECONDS) == READY
    except OSError:
        is_ready = False
    if is_ready:
        return connection
    connection.close()
    return None


def _exchange(connection: _socket.socket, request: tuple[object, ...]) -> Answer | None:
    try:
        send(connection, request, _ANSWER_SECONDS)
        reply: tuple[Answer, bool] = receive(connection, _ANSWER_SECONDS)
        answer, is_to_be_noted = reply
        if is_to_be_noted:
            _confirm(connection)
        return answer
    finally:
        connection.close()


def _confirm(connection: _socket.socket) -> None:
    """Has the answer noted as sent. If the server falls silent here, a memory may come twice."""
    try:
        send(connection, TAKEN, _KEEP_SECONDS)
        receive(connection, _KEEP_SECONDS)
    except OSError:
        pass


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
