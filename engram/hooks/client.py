"""`engram agent-hook` asks the chat's MCP server, which has everything loaded, and else does the work itself.

Until then it imports only `_socket`: `socket`, `json`, `re` or `pathlib` would each cost more than the answer.

What a hook and a warm server say to each other, in this order:

server: READY
hook:   its identity, folder, host variables, arguments and payload
server: the answer, and whether anything is to be noted as sent
hook:   TAKEN
server: KEPT, once that is written

Either end may hang up before TAKEN, and then nothing has happened.

Linux has sockets that are no files, so nothing can be left behind. Elsewhere they lie in a folder of the user's own.
"""

import _socket
import marshal
import os
import sys
import time

import engram

TYPE_CHECKING = False  # `typing` costs a third of an interpreter start
if TYPE_CHECKING:
    from typing import Any

HAS_SOCKETS = hasattr(_socket, "AF_UNIX") and hasattr(os, "getuid")
SOCKETS_ARE_FILES = sys.platform != "linux"
SHARED_FOLDER = "/tmp"  # not $TMPDIR, which may differ between a server and a hook, or be too long for a socket
_SERVERS_A_REPOSITORY = 8
_LARGE_PRIME = 2**61 - 2373

_SETTINGS = ("ENGRAM_", "GIT_")
_OTHER_SETTINGS = ("HOME", "TZ", "XDG_CONFIG_HOME")
# Hosts and editors set these for the commands that they run, and none changes what a hook reads.
_IDLE_SETTINGS = (
    *("GIT_ASKPASS", "GIT_AUTHOR_", "GIT_COMMITTER_", "GIT_EDITOR", "GIT_OPTIONAL_LOCKS", "GIT_PAGER"),
    *("GIT_SEQUENCE_EDITOR", "GIT_SSH", "GIT_SSL_", "GIT_TERMINAL_PROMPT"),
)
HOST_VARIABLES = (
    *("CLAUDE", "CODEX_", "COPILOT_", "CURSOR_", "DEVIN_", "DROID_", "FACTORY_", "GEMINI_", "OPENCODE", "QWEN_"),
    *("VSCODE_", "XDG_DATA_HOME"),
)
"""How the names start of the variables that a hook lends to the server for one answer."""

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
    if not HAS_SOCKETS:
        return None
    try:
        own = identity()
        for place in reversed(addresses(own)):  # the newest chat is the least likely to be suspended
            connection = _ready_server(place)
            if connection:
                return _exchange(connection, (own, os.getcwd(), host_variables(), arguments, payload))
    except OSError:
        pass
    return None


def _ready_server(place: str) -> _socket.socket | None:
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        connection.settimeout(_READY_SECONDS)
        connection.connect(place)
        if is_own(connection) and receive(connection, _READY_SECONDS) == READY:
            return connection
    except OSError:
        pass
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


def host_variables() -> dict[str, str]:
    return {name: os.environ[name] for name in os.environ if name.startswith(HOST_VARIABLES)}


def _is_setting(name: str) -> bool:
    return name in _OTHER_SETTINGS or (name.startswith(_SETTINGS) and not name.startswith(_IDLE_SETTINGS))


def _settings() -> list[tuple[str, str]]:
    found = {name: os.environ[name] for name in os.environ if _is_setting(name)}
    found.setdefault("XDG_CONFIG_HOME", os.path.expanduser("~/.config"))  # Codex does not pass it to its server
    return sorted(found.items())


def _git_folder(marker: str) -> str:
    """That of the main work tree, so that all worktrees have the same."""
    if os.path.isdir(marker):
        return marker
    with open(marker, "rb") as file:
        named = os.fsdecode(file.readline(8192)).removeprefix("gitdir:").strip()
    folder = os.path.join(os.path.dirname(marker), named)
    if os.path.exists(os.path.join(folder, "commondir")):
        return os.path.dirname(os.path.dirname(folder))
    return folder


def _repository(folder: str) -> str:
    """Found without git. It only chooses a server: the answer asks git, so a wrong guess costs time alone."""
    while not os.path.exists(os.path.join(folder, ".git")):
        if folder == os.path.dirname(folder):
            return ""
        folder = os.path.dirname(folder)
    return os.path.realpath(_git_folder(os.path.join(folder, ".git")))


def identity() -> str:
    """All that a hook and a server must have in common."""
    installed = os.stat(engram.__file__)  # an upgrade writes the file anew, whatever its version
    program = (sys.version, sys.prefix, engram.__file__, engram.__version__, installed.st_ino, installed.st_mtime_ns)
    return ascii((os.getuid(), program, _repository(os.getcwd()), _settings()))


def own_folder() -> str:
    return f"{SHARED_FOLDER}/engram-{os.getuid()}"


def addresses(of_identity: str) -> list[str]:
    """Each chat's server takes the first that is free."""
    name = f"{int.from_bytes(of_identity.encode()) % _LARGE_PRIME:x}"  # hashlib would take longer to import
    start = "\0engram-"
    if SOCKETS_ARE_FILES:
        start = f"{own_folder()}/"
    return [f"{start}{name}-{place}" for place in range(_SERVERS_A_REPOSITORY)]


def has_private_folder() -> bool:
    found = os.lstat(own_folder())
    return found.st_uid == os.getuid() and found.st_mode & 0o170777 == 0o040700  # a folder, closed to others


def is_own(connection: _socket.socket) -> bool:
    """Whether the other end is this user's, and sees the same files: it is in no other container or sandbox."""
    if SOCKETS_ARE_FILES:
        return has_private_folder()
    credentials = connection.getsockopt(_socket.SOL_SOCKET, _socket.SO_PEERCRED, 12)
    process, user, _group = memoryview(credentials).cast("I")
    return user == os.getuid() and os.readlink(f"/proc/{process}/ns/mnt") == os.readlink("/proc/self/ns/mnt")
