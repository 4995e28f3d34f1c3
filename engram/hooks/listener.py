"""The other end of `client.py`. It runs in the MCP server, and answers hooks with the code that they would run."""

import gc
import math
import os
import socket
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from queue import SimpleQueue

from engram.app.warm import Warmth
from engram.cache import postponing
from engram.hooks import agent, client
from engram.hooks.client import KEPT, READY, TAKEN, receive, send

_TURN_SECONDS = 1.0
"""How long a hook may wait behind other hooks and tool calls."""
_HOOK_SECONDS = 1
"""How long a hook may take over its part."""
_REMOVE_WHEN_INPUT_ENDS = 'read -r line; rm -f "$1"; rmdir "$2"'


def _set_host_variables(variables: dict[str, str]) -> None:
    for name in client.host_variables():
        del os.environ[name]
    for name, value in variables.items():
        if name.startswith(client.HOST_VARIABLES):
            os.environ[name] = value


@contextmanager
def _in_place_of_hook(folder: str, variables: dict[str, str]) -> Iterator[None]:
    """The folder and the environment are the whole process's, so this needs the turn."""
    own = client.host_variables()
    try:
        _set_host_variables(variables)
        with chdir(folder):
            yield
    finally:
        _set_host_variables(own)


def _remove_if_dead(place: str) -> None:
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        try:
            probe.connect(place)
        except ConnectionRefusedError:
            os.unlink(place)


class Listener:
    def __init__(self, warmth: Warmth) -> None:
        """To be made as the process starts, so that a later upgrade is not taken for the code that runs here."""
        self._warmth = warmth
        self._identity = ""
        self._waiting: SimpleQueue[tuple[socket.socket, float]] = SimpleQueue()
        self._overdue_at = math.inf
        self._sweeper: subprocess.Popen[bytes] | None = None
        if client.HAS_SOCKETS:
            with suppress(OSError):
                self._identity = client.identity()

    def serve(self) -> None:
        """For as long as the process lives. Where it cannot listen, hooks do the work themselves."""
        if not self._identity:
            return
        self._warmth.warm_up()
        with suppress(OSError), socket.socket(socket.AF_UNIX) as listening:
            if not self._listen(listening):
                return
            threading.Thread(target=self._greet_all, args=[listening], daemon=True).start()
            while True:  # one thread gives all answers: each further one would keep a heap of its own
                self._answer_next()

    def _listen(self, listening: socket.socket) -> bool:
        for place in client.addresses(self._identity):
            with suppress(OSError):
                if client.SOCKETS_ARE_FILES:
                    self._bind_file(listening, place)
                else:
                    listening.bind(place)
                listening.listen()
                return True
        return False

    def _bind_file(self, listening: socket.socket, place: str) -> None:
        """A shell waits on a pipe that closes however this process ends, and then removes the file."""
        os.makedirs(client.own_folder(), 0o700, exist_ok=True)
        if not client.has_private_folder():
            raise PermissionError
        if os.path.exists(place):
            _remove_if_dead(place)
        listening.bind(place)
        command = ["/bin/sh", "-c", _REMOVE_WHEN_INPUT_ENDS, "engram", place, client.own_folder()]
        quiet = subprocess.DEVNULL
        self._sweeper = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
        )

    def _greet_all(self, listening: socket.socket) -> None:
        with suppress(OSError):
            while True:
                with suppress(ConnectionAbortedError):  # how BSD tells of a hook that hung up while it waited
                    self._greet(listening.accept()[0])

    def _greet(self, connection: socket.socket) -> None:
        """While one answer drags on, as when a large store is indexed, later hooks are turned away at once."""
        with suppress(OSError):
            if client.is_own(connection) and time.monotonic() < self._overdue_at:
                send(connection, READY, _HOOK_SECONDS)
                self._waiting.put((connection, time.monotonic() + _TURN_SECONDS))
                return
        connection.close()

    def _answer_next(self) -> None:
        """Whatever goes wrong, it hangs up, and the hook does the work itself."""
        connection, deadline = self._waiting.get()
        self._overdue_at = time.monotonic() + _TURN_SECONDS
        with connection, suppress(Exception):
            self._attend(connection, deadline)
        self._overdue_at = math.inf
        gc.collect()  # an index that a cycle holds on to would keep its read transaction

    def _attend(self, connection: socket.socket, deadline: float) -> None:
        identity, *request = receive(connection, _HOOK_SECONDS)
        seconds_left = deadline - time.monotonic()
        if identity != self._identity or seconds_left < 0 or not self._warmth.turn.acquire(timeout=seconds_left):
            return
        try:
            self._answer(connection, *request)
        finally:
            self._warmth.turn.release()

    def _answer(
        self, connection: socket.socket, folder: str, variables: dict[str, str], arguments: list[str], payload: bytes
    ) -> None:
        """No lock on the chat's record is held meanwhile, since a hook that gives up will need it."""
        with _in_place_of_hook(folder, variables), postponing() as writes:
            answer = agent.answer(arguments, payload)
        send(connection, (tuple(answer), bool(writes)), _HOOK_SECONDS)
        if writes and receive(connection, _HOOK_SECONDS) == TAKEN:
            for write in writes:
                write()
            send(connection, KEPT, _HOOK_SECONDS)
        self._warmth.hooks_answered += 1
