"""The failures that a door turns into a message and an exit code. Each message names the cause and the next step."""

import errno
import os
from typing import Literal, NamedTuple, Self

WAITING = 3
FAILED_CHECK = 4
LOCKED = "it is encrypted in this clone; run `git-crypt unlock`"
_IN_SANDBOX = (
    "In an agent's sandbox, save with the MCP tool `engram_save_session`, which runs outside it; "
    "the user then approves with `engram review`. Elsewhere, make that place writable and try again."
)


class EngramError(Exception):
    exit_code = 1
    code = "ENG_ERROR"
    position: int | None = None
    """Which request of a batch is refused, counting from 0."""
    field: str = ""
    """Which of its fields is at fault, if it is one."""

    def about(self, field: str) -> Self:
        self.field = field
        return self


class UsageError(EngramError):
    exit_code = 2
    code = "ENG_USAGE"


class CannotCommit(EngramError):
    """Git cannot take a commit now. The gate queues the proposal."""

    exit_code = WAITING
    code = "ENG_WAITING"


class CheckFailed(EngramError):
    exit_code = FAILED_CHECK
    code = "ENG_INTEGRITY"


class InvalidMemory(CheckFailed):
    def __init__(self, line: int, cause: str, field: str = "") -> None:
        super().__init__(f"line {line}: {cause}")
        self.line = line
        self.cause = cause
        self.field = field


def explain(error: Exception) -> str:
    """One message for any failure, expected or not."""
    if isinstance(error, EngramError):
        return str(error)
    if isinstance(error, OSError):
        return _explain_refusal(error)
    if isinstance(error, RuntimeError) and str(error).startswith("Symlink loop"):  # `Path.resolve`, before Python 3.13
        return f"{error}. Delete that link, or point it at a file."
    if isinstance(error, UnicodeEncodeError):
        return "a name or a text here has bytes that are not UTF-8. Rename it, or save it as UTF-8."
    return f"unexpected {type(error).__name__}: {error}. This is a bug in Engram; ENGRAM_DEBUG=1 shows where."


def _explain_refusal(error: OSError) -> str:
    if error.errno == errno.ENOENT and _is_folder_gone():
        return "the current folder has been deleted. Change to one that exists, and try again."
    where = f": {error.filename}" if error.filename else ""
    advice = "Check the path, its permissions and the free space, then try again."
    if error.errno in (errno.EROFS, errno.EPERM):  # as sandboxes refuse on Linux, and on macOS
        advice = _IN_SANDBOX
    return f"{error.strerror or error}{where}. {advice}"


def _is_folder_gone() -> bool:
    try:
        os.getcwd()
    except FileNotFoundError:
        return True
    return False


class Finding(NamedTuple):
    """One thing that `doctor` looked at."""

    severity: Literal["ok", "warning", "error"]
    subject: str
    message: str
    fix: str = ""
    """What to run or do. Everything that is not ok has one."""


class Problem(NamedTuple):
    """Something that no memory file may hold, and where it is."""

    kind: str
    line: int
    cause: str
    file: str = ""
    scope: str = ""
    field: str = ""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.cause}"
