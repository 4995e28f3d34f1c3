"""`engram agent-hook` asks the chat's MCP server, which has everything loaded, and else does the work itself.

Until then it imports only `_socket`: `socket`, `json`, `re` or `pathlib` would each cost more than the answer.
"""

import _socket
import io
import os
import sys

from engram.hooks import address
from engram.hooks.messages import READY, TAKEN, receive, send

_READY_SECONDS = 0.15
"""A server that runs says so at once, however busy it is."""
_ANSWER_SECONDS = 2
_KEEP_SECONDS = 1

Answer = tuple[str, str, int]
"""Standard output, standard error and the exit code."""


def run(arguments: list[str]) -> int:
    if "-h" in arguments or "--help" in arguments or sys.stdin is None or sys.stdin.isatty():
        return _run_cold(arguments)
    payload = sys.stdin.buffer.read()
    answer = ask(arguments, payload)
    if answer is None:
        sys.stdin = io.TextIOWrapper(io.BytesIO(payload))
        return _run_cold(arguments)
    stdout, stderr, exit_code = answer
    sys.stderr.write(stderr)
    sys.stdout.write(stdout)
    return exit_code


def _run_cold(arguments: list[str]) -> int:
    from engram.hooks import agent

    return agent.run(arguments)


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
